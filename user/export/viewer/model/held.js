// Held memory: how much there was over time, and what was held only for a while.

import { formatValue } from "../format.js";

/**
 * As samples at the times of their allocation. They have no `value`, since none is held at the end,
 * but were `passing` bytes up to `until`.
 */
export function readFreed(columns) {
  const read = (name, Type) => columns.integers(`freed.${name}`, Type);
  const time = read("time", Float64Array);
  for (let i = 1; i < time.length; i++) time[i] += time[i - 1];
  return {
    time,
    context: read("context"),
    stack: read("stack"),
    value: new Float64Array(time.length),
    length: new Float64Array(time.length),
    passing: read("value", Float64Array),
    until: read("life", Float64Array).map((life, i) => time[i] + life),
  };
}

/** A track, with the most that the whole target held in each bin. */
export function readHeldTrack({ held, span }, columns) {
  const levels = columns.integers("held.level", Float64Array);
  const chart = ({ from, to }, count) => {
    const slotAt = (bin) => (from + ((to - from) * bin) / count - span.from) / held.slot;
    const values = Float64Array.from({ length: count }, (_, bin) =>
      levels
        .subarray(Math.max(0, Math.floor(slotAt(bin))), Math.max(0, Math.ceil(slotAt(bin + 1))))
        .reduce((most, level) => Math.max(most, level), 0),
    );
    return { layers: [{ name: "accent", values }], peak: Math.max(...values) };
  };
  return {
    title: "Memory held",
    chart,
    formatPeak: (peak) => formatValue(peak, { unit: "bytes" }),
  };
}
