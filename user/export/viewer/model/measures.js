// What can be added up: each event, CPU time and waits together, or a side of a comparison.

import { memo } from "../memo.js";
import { readFreed } from "./held.js";

const WAIT_COLUMNS = ["wakerKind", "wakerContext", "wakerStack"];

/** In time order. A wait's `length` is its own; its `value` also stands for waits not kept. */
function readSamples(columns, { id, isWaits }) {
  const read = (name, Type) => columns.integers(`event${id}.${name}`, Type);
  const time = read("time", Float64Array);
  for (let i = 1; i < time.length; i++) time[i] += time[i - 1];
  const samples = {
    time,
    context: read("context"),
    stack: read("stack"),
    value: read("value", Float64Array),
    length: isWaits ? read("length", Float64Array) : new Float64Array(time.length),
  };
  if (isWaits) for (const name of WAIT_COLUMNS) samples[name] = read(name);
  return samples;
}

/** In time order, with the columns of `wider`. */
function joinSamples(plain, wider) {
  const count = plain.time.length + wider.time.length;
  const columns = Object.entries(wider).map(([name, like]) => [name, new like.constructor(count)]);
  for (let i = 0, nextPlain = 0; i < count; i++) {
    const isPlain = plain.time[nextPlain] < (wider.time[i - nextPlain] ?? Infinity);
    const [from, index] = isPlain ? [plain, nextPlain++] : [wider, i - nextPlain];
    for (const [name, column] of columns) column[i] = from[name]?.[index] ?? 0;
  }
  return Object.fromEntries(columns);
}

function measureEvents({ events, held }, columns) {
  const measures = events
    .filter(({ isWaits, count }) => !isWaits || count > 0 || events.length === 1)
    .sort((a, b) => a.isWaits - b.isWaits)
    .map((event) => ({
      ...event,
      label: event.isWaits ? "Off-CPU time" : event.title,
      hasWaits: event.isWaits,
      readSamples: memo(() => {
        const samples = readSamples(columns, event);
        return event.id === held?.event ? joinSamples(samples, readFreed(columns)) : samples;
      }),
    }));
  const cpu = measures.find(({ isCpu }) => isCpu);
  const waits = measures.find(({ isWaits }) => isWaits);
  if (cpu && waits) {
    measures.push({
      key: "wall",
      label: "Wall time",
      title: "wall time",
      unit: cpu.unit,
      hasWaits: true,
      readSamples: memo(() => joinSamples(cpu.readSamples(), waits.readSamples())),
    });
  }
  return measures;
}

/** They differ only in the widths of boxes. */
function measureSides({ comparison }, columns) {
  const sides = columns.reals("stacks");
  const { before, after } = sides;
  const widths = { both: before.map((value, stack) => value + after[stack]), before, after };
  return Object.entries(widths).map(([key, byStack]) => ({
    ...comparison,
    key,
    label: `Widths: ${key}`,
    weights: {
      byStack,
      sum: byStack.reduce((sum, value) => sum + value, 0),
      sides: { ...sides, both: widths.both },
    },
  }));
}

export function listMeasures(tables, columns) {
  return (tables.comparison ? measureSides : measureEvents)(tables, columns);
}

/** The one that `key` names, or else the one that the page opens with. */
export function findMeasure({ measures, opensWith }, key) {
  const named = (wanted) => measures.find((measure) => measure.key === wanted);
  return named(key) ?? named(opensWith) ?? measures.find(({ count }) => count > 0) ?? measures[0];
}
