// Periods, { from, to } in microseconds, and their text as --time takes it.

import { formatMoment } from "../format.js";

export const SHORTEST_PERIOD = 10;

/** Null for anything else. */
export function parsePeriod(text) {
  const [from, to] = (/^([\d.]+)s\.\.([\d.]+)s$/.exec(text) ?? [])
    .slice(1)
    .map((seconds) => Math.round(seconds * 1e6));
  return from < to && to < Infinity ? { from, to } : null;
}

/** With the digits that tell moments `step` apart. */
export function formatPeriod({ from, to }, step = (to - from) / 100) {
  return [from, to].map((moment) => formatMoment(moment, step)).join("..");
}
