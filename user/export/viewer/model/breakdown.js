// The rows of the table, as `report --by` has them. A row's `choice` is the change of state that
// choosing it makes.

import { chooseFunction } from "../state.js";
import { nameLane } from "./lanes.js";
import { mapSides, sumByKey, sumGroups } from "./sums.js";

/** Which functions a search leaves. Without one, those that are code, and cuts. */
function isListed({ kind }, label, self, matches) {
  return matches ? matches.flags[label] : self > 0 || !["marker", "program"].includes(kind);
}

function functionRow(fn) {
  return { name: fn.name, detail: fn.shortModule, fn, choice: chooseFunction(fn.name) };
}

function sumFunctions({ tree, functions }, byStack) {
  return sumGroups(tree, byStack, Uint32Array.from(functions.keys()), functions.length);
}

export function rowsByFunction(framing, { byStack }, matches) {
  const { self, total } = sumFunctions(framing, byStack);
  return framing.functions.flatMap((fn, label) =>
    total[label] > 0 && isListed(fn, label, self[label], matches)
      ? { ...functionRow(fn), self: self[label], total: total[label] }
      : [],
  );
}

/** `part` is "self" or "total". */
export function rowsOfComparison(framing, { sides }, matches, part) {
  const sums = mapSides(sides, (byStack) => sumFunctions(framing, byStack)[part]);
  return framing.functions.flatMap((fn, label) =>
    sums.both[label] > 0 && (!matches || matches.flags[label])
      ? { ...functionRow(fn), ...mapSides(sums, (sum) => sum[label]) }
      : [],
  );
}

export function rowsByModule({ tree, functions }, { byStack }) {
  const groups = new Map([["", 0]]);
  const names = ["[unknown]"];
  const groupOf = functions.map(({ module, shortModule }) => {
    if (!groups.has(module)) groups.set(module, names.push(shortModule) - 1);
    return groups.get(module);
  });
  const { self, total } = sumGroups(tree, byStack, groupOf, groups.size);
  // Every stack begins with a program's name, which is in no module.
  total[0] = self[0];
  return [...groups]
    .filter(([, group]) => total[group] > 0)
    .map(([path, group]) => ({
      name: names[group],
      detail: path,
      self: self[group],
      total: total[group],
    }));
}

function laneRow(lane, context) {
  if (!lane)
    return { key: `${context.tid}`, name: nameLane({ name: context.name, id: context.tid }) };
  return { key: lane.key, name: nameLane(lane), choice: { lanes: lane.key } };
}

/** For each way to group contexts: the row of one, given its thread's lane. */
export const CONTEXT_ROWS = {
  process: (context, lane) => laneRow(lane?.owner, context),
  thread: (context, lane) => laneRow(lane, context),
  comm: ({ name }) => ({ key: name, name, choice: { comm: name } }),
  container: ({ container }) => ({ key: container, name: container, choice: { container } }),
};

export function rowsByContext({ contexts }, lanes, samples, { values }, by) {
  const rows = new Map();
  sumByKey(values, samples.context, contexts.length).forEach((value, id) => {
    if (value === 0) return;
    const row = CONTEXT_ROWS[by](contexts[id], lanes.byThread[contexts[id].thread]);
    if (!rows.has(row.key)) rows.set(row.key, { ...row, self: 0 });
    rows.get(row.key).self += value;
  });
  return [...rows.values()];
}
