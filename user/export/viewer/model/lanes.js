// The timeline's lanes: processes in the order of their family tree, each above its threads.

import { formatDuration, formatExit, formatMoment } from "../format.js";
import { splitKeys } from "../state.js";

/** With more threads than this, a process starts folded. */
const MOST_THREADS_UNFOLDED = 32;
const LONGEST_SHORT_NAME = 28;

function threadLane(thread, id, owner) {
  const { name, tid, start, end } = thread;
  return { name, id: tid, start, end, threads: [id], programs: [], owner, creator: null };
}

function processLanes({ processes, threads, programs }) {
  const lanes = processes.map(
    (process) =>
      process && {
        ...process,
        id: process.pid,
        containers: new Set(),
        threads: [],
        threadLanes: [],
        programs: [],
        children: [],
        owner: null,
      },
  );
  const byThread = threads.map((thread, id) => {
    const owner = thread && lanes[thread.process];
    if (!owner) return null;
    owner.name ||= thread.name;
    owner.threads.push(id);
    owner.threadLanes.push(threadLane(thread, id, owner));
    return owner.threadLanes.at(-1);
  });
  for (const program of programs) lanes[program.process]?.programs.push(program);
  const living = lanes.filter((lane) => lane?.threads.length).sort((a, b) => a.start - b.start);
  for (const lane of living) {
    lane.programs.sort((a, b) => a.start - b.start);
    lane.creator = byThread[lane.parentThread] ?? null;
    lane.threadLanes.sort((a, b) => a.start - b.start);
    lane.foldable = lane.threads.length > 1;
  }
  return { living, byThread };
}

/** Each after its parent, and with its `depth` in the family. */
function orderByFamily(lanes) {
  const pending = [];
  for (const lane of lanes) {
    // A parent is one that came earlier, so that no history can make a cycle.
    const parent = lane.creator?.owner;
    const known = parent?.depth !== undefined;
    (known ? parent.children : pending).push(lane);
    lane.depth = known ? parent.depth + 1 : 0;
  }
  const ordered = [];
  pending.reverse();
  while (pending.length > 0) {
    const lane = pending.pop();
    ordered.push(lane);
    for (let i = lane.children.length - 1; i >= 0; i--) pending.push(lane.children[i]);
  }
  return ordered;
}

/** "p12" for a process and "t12" for a thread, with a number after it if the id was used before. */
function giveKeys(lanes) {
  const byKey = new Map();
  const uses = new Map();
  for (const lane of lanes) {
    const plain = `${lane.owner ? "t" : "p"}${lane.id}`;
    uses.set(plain, (uses.get(plain) ?? 0) + 1);
    lane.key = uses.get(plain) > 1 ? `${plain}_${uses.get(plain)}` : plain;
    byKey.set(lane.key, lane);
  }
  return byKey;
}

/** A context's thread as lists of waits have it. One that has no lane is known by its id. */
function nameContext({ name, tid, thread }, lane) {
  if (lane) {
    const whole = nameLane(lane.owner.foldable ? lane : lane.owner);
    const end = whole.length > LONGEST_SHORT_NAME ? "…" : "";
    return { key: lane.key, name: whole.slice(0, LONGEST_SHORT_NAME) + end };
  }
  return { key: tid, name: `${nameLane({ name, id: tid })}${thread ? "" : " (outside)"}` };
}

export function buildLanes(profile) {
  const { living, byThread } = processLanes(profile);
  const byKey = giveKeys([...living, ...byThread.filter(Boolean)]);
  const byContext = profile.contexts.map((context) => {
    const lane = byThread[context?.thread];
    if (context?.container) lane?.owner.containers.add(context.container);
    return context && nameContext(context, lane);
  });
  return { processes: orderByFamily(living), byThread, byKey, byContext };
}

export function lanesOfKeys({ byKey }, keys) {
  return splitKeys(keys).flatMap((key) => byKey.get(key) ?? []);
}

/** A Set, or null if no lane is chosen. */
export function threadsOfLanes(lanes, keys) {
  return keys ? new Set(lanesOfKeys(lanes, keys).flatMap(({ threads }) => threads)) : null;
}

/** `folds` is a Set of the keys of those that the user has folded or unfolded. */
export function isUnfolded(lane, folds) {
  return lane.foldable && lane.threads.length > MOST_THREADS_UNFOLDED === folds.has(lane.key);
}

/** The lanes to list: those with a thread that is `wanted`, in the order that `arrange` gives. */
export function listLanes(processes, folds, wanted, arrange) {
  const among = (lanes) => arrange(lanes.filter((lane) => lane.threads.some(wanted)));
  return among(processes).flatMap((lane) =>
    isUnfolded(lane, folds) ? [lane, ...among(lane.threadLanes)] : [lane],
  );
}

export function nameLane(lane) {
  return `${lane.id < 0 ? "?" : lane.id} ${lane.name}`;
}

function describeExec({ start, name, execTid }, lane) {
  const maker = execTid > 0 && execTid !== lane.id ? ` by thread ${execTid}` : "";
  return `Exec of ${name} at ${formatMoment(start)}${maker}`;
}

/** Lines for a tooltip about a lane as it was at `moment`. */
export function describeLane(lane, moment) {
  const program = lane.programs.findLast(({ start }) => start <= moment) ?? lane.programs[0];
  const creator = lane.creator ? `, forked by ${nameLane(lane.creator)}` : "";
  const containers = [...(lane.owner ?? lane).containers].filter((name) => name !== "[host]");
  const life = lane.start >= 0 ? `, after ${formatDuration((lane.end - lane.start) * 1e3)}` : "";
  return [
    `${lane.owner ? "Thread" : "Process"} ${nameLane(lane)}`,
    containers.length > 0 && `In ${containers.join(", ")}`,
    lane.innerPid > 0 && lane.innerPid !== lane.id && `Pid ${lane.innerPid} in its own namespace`,
    program?.arguments,
    lane.start >= 0 && `Started at ${formatMoment(lane.start)}${creator}`,
    program?.fromExec && describeExec(program, lane),
    lane.end !== null && `At ${formatMoment(lane.end)} it ${formatExit(lane.status ?? -1)}${life}`,
  ];
}
