// A function's source lines, as `report --lines` has them.

import { compareText } from "../format.js";
import { sumFlagged, sumGroups } from "./sums.js";

const LINES_AROUND = 3;

function sumLines(framing, byStack, chosen) {
  const { tree, fn, file, line } = framing.readLines();
  const groups = new Map([["", 0]]);
  const lines = [null];
  const groupOf = fn.map((label, place) => {
    const key = chosen[label] ? `${line[place]} ${file[place]}` : "";
    if (!groups.has(key)) groups.set(key, lines.push({ file: file[place], line: line[place] }) - 1);
    return groups.get(key);
  });
  const { self, total } = sumGroups(tree, byStack, groupOf, lines.length);
  return lines
    .map((place, group) => ({ ...place, self: self[group], total: total[group] }))
    .filter((row, group) => group > 0 && row.total > 0)
    .sort((a, b) => compareText(a.file, b.file) || a.line - b.line);
}

/** Adds the text that the page has, from a little before the first line to a little after the last. */
function addSource(hot, source) {
  const rows = new Map(hot.map((row) => [row.line, row]));
  const first = (hot.find(({ line }) => line > 0)?.line ?? Infinity) - LINES_AROUND;
  const last = hot.at(-1).line + LINES_AROUND;
  for (const [line, text] of source?.lines ?? []) {
    if (line >= first && line <= last)
      rows.set(line, { line, self: 0, total: 0, ...rows.get(line), text });
  }
  return [...rows.values()].sort((a, b) => a.line - b.line);
}

/** `files` has the lines. `unplaced` is the self that is at none, and `why` the reason. */
export function listLines({ sources }, framing, { byStack }, chosen) {
  const hot = sumLines(framing, byStack, chosen);
  const { self } = sumFlagged(framing.tree, byStack, chosen);
  const files = [...new Set(hot.map(({ file }) => file))].map((path) => {
    const source = sources?.find((candidate) => candidate.path === path);
    const own = hot.filter(({ file }) => file === path);
    return { path, note: source?.note, lines: addSource(own, source) };
  });
  return {
    files,
    unplaced: hot.reduce((left, row) => left - row.self, self),
    why: framing.functions.find((fn, label) => chosen[label] && fn.whyNoLines)?.whyNoLines,
  };
}
