import { isTime } from "./format.js";

/** The samples of one event, by thread, and how busy they make each stretch of time. */
export class Activity {
  constructor(profile, samples) {
    this.samples = samples;
    this.layerCount = samples.kind ? profile.waitKinds.length : 1;
    const threadOf = Uint32Array.from(profile.contexts, (context) => context?.thread ?? 0);
    this.starts = new Uint32Array(profile.threads.length + 1);
    for (let i = 0; i < samples.count; i++) this.starts[threadOf[samples.context[i]] + 1]++;
    for (let i = 1; i < this.starts.length; i++) this.starts[i] += this.starts[i - 1];
    this.totals = new Float64Array(profile.threads.length);
    for (let i = 0; i < samples.count; i++)
      this.totals[threadOf[samples.context[i]]] += samples.weight[i];
    this.order = new Uint32Array(samples.count);
    const next = this.starts.slice();
    for (let i = 0; i < samples.count; i++) this.order[next[threadOf[samples.context[i]]]++] = i;
  }

  /** The indexes of a thread's samples, in time order. */
  of(thread) {
    return this.order.subarray(this.starts[thread], this.starts[thread + 1]);
  }

  total(threads) {
    return threads.reduce((sum, thread) => sum + this.totals[thread], 0);
  }

  /** The wait that a thread was in at `moment`, or undefined. */
  waitAt(thread, moment) {
    const { time, length } = this.samples;
    return length && this.of(thread).find((i) => time[i] <= moment && moment < time[i] + length[i]);
  }

  /**
   * Cuts `view` into `count` bins, each with the mean number of threads in that state: one layer
   * for CPU time, or one for each kind of wait. For an event that is no time, a bin has how much
   * of it there was in a second. `peak` is the largest sum.
   */
  bin(threads, chosen, view, count) {
    const layers = Array.from({ length: this.layerCount }, () => new Float32Array(count));
    for (const thread of threads) this.#spread(this.of(thread), chosen, view, layers);
    let peak = 0;
    for (let bin = 0; bin < count; bin++) {
      peak = Math.max(
        peak,
        layers.reduce((sum, layer) => sum + layer[bin], 0),
      );
    }
    return { layers, peak };
  }

  #spread(indexes, chosen, { from, to }, layers) {
    const { time, weight, length, kind, context } = this.samples;
    const count = layers[0].length;
    const timed = isTime(this.samples);
    const scale = count / (to - from);
    for (let n = 0; n < indexes.length; n++) {
      const i = indexes[n];
      if (!chosen[context[i]]) continue;
      // A CPU sample stands for the period that led up to it; a wait, for what followed.
      const amount = timed ? weight[i] / 1e3 : weight[i] * 1e6;
      const span = timed ? Math.max(1, length ? length[i] : amount) : 1;
      const left = (time[i] - (length ? 0 : span) - from) * scale;
      const right = Math.min(count, left + span * scale);
      const layer = layers[kind ? kind[i] : 0];
      for (let bin = Math.max(0, Math.floor(left)); bin < right; bin++) {
        layer[bin] += ((Math.min(right, bin + 1) - Math.max(left, bin)) * amount) / span;
      }
    }
  }
}
