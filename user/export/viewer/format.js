// Quantities as people write them. Weights are in their event's unit; moments are microseconds
// from the start of the recording.

export function formatCount(count) {
  return count.toLocaleString("en-US");
}

export function formatDuration(ns) {
  if (ns === 0) return "0";
  if (ns < 999.5e3) return `${(ns / 1e3).toFixed(0)} µs`;
  if (ns < 999.5e6) return `${(ns / 1e6).toPrecision(3)} ms`;
  if (ns < 999.5e9) return `${(ns / 1e9).toPrecision(3)} s`;
  return ns < 7200e9 ? `${(ns / 60e9).toFixed(1)} min` : `${(ns / 3600e9).toFixed(1)} h`;
}

function formatSize(bytes) {
  const power = clamp(Math.floor(Math.log2(bytes) / 10), 0, 4);
  if (power === 0) return `${Math.round(bytes)} B`;
  return `${(bytes / 1024 ** power).toFixed(1)} ${"KMGT"[power - 1]}iB`;
}

export function isTime({ unit }) {
  return unit === "nanoseconds";
}

export function formatValue(value, event) {
  if (isTime(event)) return formatDuration(value);
  return event.unit === "bytes" ? formatSize(value) : formatCount(Math.round(value));
}

/** With what it is of: "3.20 s of CPU time", "12,345 page-faults". */
export function describeValue(value, event) {
  const links = { nanoseconds: "of ", samples: "samples of ", unknown: "unknown units of " };
  const what = event.isWaits ? "off CPU" : `${links[event.unit] ?? ""}${event.title}`;
  return `${formatValue(value, event)} ${what}`;
}

/** Only all is 100%, and only none is 0%. */
export function formatShare(part, whole) {
  if (part <= 0) return "0%";
  if (part >= whole) return "100%";
  const percent = (100 * part) / whole;
  return percent < 0.05 ? "<0.1%" : `${Math.min(percent, 99.9).toFixed(1)}%`;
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

export function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function compareText(left, right) {
  return Number(left > right) - Number(left < right);
}

export function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}
