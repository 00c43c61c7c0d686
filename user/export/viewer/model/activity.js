// How busy threads were over time. A chart is { layers, peak }: the layers lie one on another, each
// with a value for every bin of a period, and `peak` is their largest sum.

import { isTime } from "../format.js";

/** The indexes of each thread's samples, in time order. */
export function indexByThread({ contexts, threads }, { context }) {
  const threadOf = Uint32Array.from(contexts, (entry) => entry?.thread ?? 0);
  const starts = new Uint32Array(threads.length + 1);
  for (let i = 0; i < context.length; i++) starts[threadOf[context[i]] + 1]++;
  for (let i = 1; i < starts.length; i++) starts[i] += starts[i - 1];
  const order = new Uint32Array(context.length);
  const next = starts.slice();
  for (let i = 0; i < context.length; i++) order[next[threadOf[context[i]]]++] = i;
  return (thread) => order.subarray(starts[thread], starts[thread + 1]);
}

/**
 * Calls visit(sample, from, to) for the stretches of one thread's time, which never overlap. A wait
 * lies where it happened. The time that a sample only stands for fills the gaps that follow it.
 */
function layOutTime({ time, value, length }, indexes, visit) {
  let now = -Infinity;
  let owing = 0; // The first sample whose time is not all laid out,
  let paid = 0; // and how much of it is.
  for (let n = 0; n <= indexes.length; n++) {
    const next = n < indexes.length ? time[indexes[n]] : Infinity;
    while (owing < n && now < next) {
      const i = indexes[owing];
      const end = now + Math.max(0, (value[i] - length[i]) / 1e3 - paid);
      visit(i, now, Math.min(end, next));
      paid = end > next ? paid + next - now : 0;
      if (end <= next) owing++;
      now = Math.min(end, next);
    }
    if (n === indexes.length) return;
    const start = Math.max(now, next);
    now = Math.max(start, next + length[indexes[n]] / 1e3);
    visit(indexes[n], start, now);
  }
}

export class Activity {
  /** `contexts` has a flag for each that counts. */
  constructor(profile, measure, samplesOf, contexts, withIdle) {
    Object.assign(this, { profile, measure, samplesOf, contexts, withIdle });
    this.samples = measure.readSamples();
  }

  #isHidden(i) {
    return !this.withIdle && this.profile.stacks.idle[this.samples.stack[i]];
  }

  /** Over the whole profile: { counted, idle }. */
  total(threads) {
    const { context, value } = this.samples;
    const sums = { counted: 0, idle: 0 };
    for (const thread of threads) {
      for (const i of this.samplesOf(thread))
        if (this.contexts[context[i]]) sums[this.#isHidden(i) ? "idle" : "counted"] += value[i];
    }
    return sums;
  }

  /** The kept wait that a thread was in at `moment`, or undefined. */
  waitAt(thread, moment) {
    const { time, length } = this.samples;
    return this.samplesOf(thread).find(
      (i) => time[i] <= moment && moment < time[i] + length[i] / 1e3,
    );
  }

  /**
   * For time, a bin has the mean number of threads in each activity; for another event, how much of
   * it there was in a second. Idle waits that do not count are apart, in `idle`.
   */
  chart(threads, { from, to }, count) {
    const { profile, samples } = this;
    const names = [...profile.waitKinds, "running"];
    const layers = names.map((name) => ({ name, values: new Float32Array(count) }));
    const idle = new Float32Array(count);
    const scale = count / (to - from);
    const spread = (i, start, end, height = 1) => {
      if (end <= start || !this.contexts[samples.context[i]]) return;
      const [left, right] = [(start - from) * scale, Math.min(count, (end - from) * scale)];
      const { values } = layers[profile.stacks.activity[samples.stack[i]]];
      const bins = this.#isHidden(i) ? idle : values;
      for (let bin = Math.max(0, Math.floor(left)); bin < right; bin++)
        bins[bin] += (Math.min(right, bin + 1) - Math.max(left, bin)) * height;
    };
    for (const thread of threads) {
      const indexes = this.samplesOf(thread);
      if (isTime(this.measure)) layOutTime(samples, indexes, spread);
      else
        for (const i of indexes)
          spread(i, samples.time[i], samples.time[i] + 1, samples.value[i] * 1e6);
    }
    let peak = 0;
    for (let bin = 0; bin < count; bin++) {
      let sum = 0;
      for (const { values } of layers) sum += values[bin];
      peak = Math.max(peak, sum);
    }
    return { layers, peak, idle };
  }
}
