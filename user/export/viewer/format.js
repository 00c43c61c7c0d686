// Quantities as the terminal's views write them. Values are in their measure's unit; moments are
// microseconds from the start of the recording.

import { isNoise } from "./model/sums.js";

export function formatCount(count) {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function pluralize(count, thing) {
  return `${formatCount(count)} ${thing}${count === 1 ? "" : "s"}`;
}

export function formatDuration(ns) {
  const seconds = Math.floor(ns / 1e9);
  const pair = (count, units) =>
    `${Math.floor(count / 60)}${units[0]}${String(count % 60).padStart(2, "0")}${units[1]}`;
  if (ns > 0 && ns < 1e3) return `${Number(ns.toPrecision(3))} ns`;
  if (ns > 0 && ns < 1e6) return `${(ns / 1e3).toFixed(0)} µs`;
  if (ns < 1e9) return `${(ns / 1e6).toFixed(ns > 0 && ns < 1e7 ? 1 : 0)} ms`;
  if (seconds < 120) return `${(ns / 1e9).toFixed(2)} s`;
  return seconds < 3600 ? pair(seconds, "ms") : pair(Math.floor(seconds / 60), "hm");
}

function formatSize(bytes) {
  const power = clamp(Math.floor(Math.log2(bytes) / 10), 0, 3);
  return `${(bytes / 1024 ** power).toFixed(power < 2 ? 0 : 1)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

export function isTime({ unit }) {
  return unit === "nanoseconds";
}

/** For each unit of work, an event may happen less than once. */
export function formatValue(value, measure) {
  if (isTime(measure)) return formatDuration(value);
  if (measure.unit === "bytes") return formatSize(value);
  return value < 100 ? String(Number(value.toPrecision(3))) : formatCount(Math.round(value));
}

export function formatDelta(delta, measure) {
  return `${delta < 0 ? "-" : "+"}${formatValue(Math.abs(delta), measure)}`;
}

/** With what it is of: "3.20 s of CPU time", "12,345 page-faults". */
export function describeValue(value, measure) {
  const links = { nanoseconds: "of ", samples: "samples of ", unknown: "unknown units of " };
  const what = measure.isWaits ? "off CPU" : `${links[measure.unit] ?? ""}${measure.title}`;
  return `${formatValue(value, measure)} ${what}`;
}

/** Only all is 100%, and only none is 0%. */
export function formatShare(part, whole) {
  if (part <= 0) return "0%";
  if (part >= whole) return "100%";
  const percent = (100 * part) / whole;
  return percent < 0.05 ? "<0.1%" : `${Math.min(percent, 99.9).toFixed(1)}%`;
}

export function describeShare(value, whole, measure) {
  return `${formatValue(value, measure)} (${formatShare(value, whole)})`;
}

export function describeChange(change, measure) {
  const { before, after } = change;
  const percent = before > 0 ? (100 * (after - before)) / before : null;
  return [
    `${formatValue(before, measure)} before, ${formatValue(after, measure)} after: `,
    formatDelta(after - before, measure),
    percent === null ? "" : ` (${percent < 0 ? "" : "+"}${percent.toFixed(1)}%)`,
    isNoise(change) ? ", within noise" : "",
  ].join("");
}

/** In seconds, as --time takes it, with the digits that tell moments `step` apart. */
export function formatMoment(moment, step = 1000) {
  const digits = Math.max(0, Math.min(6, Math.ceil(6 - Math.log10(step))));
  return `${(moment / 1e6).toFixed(digits)}s`;
}

/** From a status as wait() gives it. */
export function formatExit(status) {
  if (status < 0) return "ended";
  return status & 0x7f ? `killed by signal ${status & 0x7f}` : `exited with ${status >> 8}`;
}

export function hashText(text) {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) >>> 0;
}

export function compareText(left, right) {
  return Number(left > right) - Number(left < right);
}

export function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}
