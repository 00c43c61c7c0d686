// Which samples the filters leave.

/** A flag for each context. An empty filter takes all; `threads` is a Set, or null. */
export function chooseContexts({ contexts }, container, comm, threads) {
  return Uint8Array.from(
    contexts,
    (context) =>
      context !== null &&
      (!container || context.container === container) &&
      (!comm || context.name === comm) &&
      (!threads || threads.has(context.thread)),
  );
}

/** How much of a sample lies in the period: all or none, or any part of a wait. */
function partWithin(start, length, { from, to }) {
  if (length === 0) return start >= from && start < to ? 1 : 0;
  return Math.max(0, Math.min(to, start + length) - Math.max(from, start)) / length;
}

export function isWait({ stacks, waitKinds }, stack) {
  return stacks.activity[stack] < waitKinds.length;
}

/** The waits that a kept one stands for, with itself. */
export function countWaits({ value, length }, i) {
  return length[i] > 0 ? value[i] / length[i] : 1;
}

/** `values` has what counts of each sample, and `idle` is the idle time, whether it counts or not. */
export function selectSamples(profile, samples, contexts, period, withIdle) {
  const { time, context, stack, value, length, passing, until } = samples;
  const values = new Float64Array(time.length);
  const selection = { values, sum: 0, idle: 0, sampleCount: 0, waitCount: 0 };
  for (let i = 0; i < values.length; i++) {
    if (!contexts[context[i]]) continue;
    const part = period ? partWithin(time[i], length[i] / 1e3, period) : 1;
    const isPassing = passing?.[i] > 0;
    if (part === 0 || (isPassing && !(until[i] > period?.to))) continue;
    // Whole numbers add up alike in any order.
    const amount = Math.round(part * (isPassing ? passing : value)[i]);
    if (profile.stacks.idle[stack[i]]) {
      selection.idle += amount;
      if (!withIdle) continue;
    }
    values[i] = amount;
    selection.sum += amount;
    if (isWait(profile, stack[i])) selection.waitCount += countWaits(samples, i);
    else selection.sampleCount++;
  }
  return selection;
}
