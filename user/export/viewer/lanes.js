// The timeline's lanes: processes in the order of their family tree, each above its threads.

import { formatDuration, formatExit, formatMoment } from "./format.js";

/** With more threads than this, a process starts folded. */
const MOST_THREADS_UNFOLDED = 32;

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
    owner.name ??= thread.name;
    owner.threads.push(id);
    owner.threadLanes.push(threadLane(thread, id, owner));
    return owner.threadLanes.at(-1);
  });
  for (const program of programs) lanes[program.process]?.programs.push(program);
  const living = lanes.filter((lane) => lane?.threads.length).sort((a, b) => a.start - b.start);
  for (const lane of living) {
    lane.programs.sort((a, b) => a.start - b.start);
    lane.name = lane.programs.at(-1)?.name || lane.name;
    lane.creator = byThread[lane.parentThread] ?? null;
    lane.threadLanes.sort((a, b) => a.start - b.start);
    lane.foldable = lane.threads.length > 1;
    lane.folded = !lane.foldable || lane.threads.length > MOST_THREADS_UNFOLDED;
  }
  return living;
}

/** Every process's lane, each after its parent's and with its `depth` in the family. */
export function buildLanes(profile) {
  const lanes = processLanes(profile);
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

/** The lanes to list: those with a thread that is `wanted`, in the order that `arrange` gives. */
export function listLanes(processes, wanted, arrange) {
  const among = (lanes) => arrange(lanes.filter((lane) => lane.threads.some(wanted)));
  return among(processes).flatMap((lane) =>
    lane.folded ? [lane] : [lane, ...among(lane.threadLanes)],
  );
}

export function nameLane(lane) {
  return `${lane.name} ${lane.id < 0 ? "(unknown id)" : lane.id}`;
}

function describeExec({ start, name, execTid }, lane) {
  const maker = execTid > 0 && execTid !== lane.id ? ` by thread ${execTid}` : "";
  return `Exec of ${name} at ${formatMoment(start)}${maker}`;
}

/** Lines for a tooltip about a lane as it was at `moment`. */
export function describeLane(lane, moment) {
  const program = lane.programs.findLast(({ start }) => start <= moment) ?? lane.programs[0];
  const creator = lane.creator ? `, forked by ${nameLane(lane.creator)}` : "";
  const life = lane.start >= 0 ? `, after ${formatDuration((lane.end - lane.start) * 1e3)}` : "";
  return [
    `${lane.owner ? "Thread" : "Process"} ${nameLane(lane)}`,
    lane.innerPid > 0 && lane.innerPid !== lane.id && `Pid ${lane.innerPid} in its own namespace`,
    program?.arguments,
    lane.start >= 0 && `Started at ${formatMoment(lane.start)}${creator}`,
    program?.fromExec && describeExec(program, lane),
    lane.end !== null && `At ${formatMoment(lane.end)} it ${formatExit(lane.status ?? -1)}${life}`,
  ];
}
