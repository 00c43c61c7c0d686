// Adds up the samples that the filters leave. Two events are never added together.

/** A flag for each context: whether it passes the filters on container, thread name and lane. */
export function chooseContexts(profile, { container, threadName, lane }) {
  const threads = lane && new Set(lane.threads);
  return Uint8Array.from(
    profile.contexts,
    (context) =>
      context !== null &&
      (container === null || context.container === container) &&
      (threadName === null || context.name === threadName) &&
      (!threads || threads.has(context.thread)),
  );
}

/** How much of a sample lies in the range: all or none, or any part of a wait. */
function partWithin(samples, i, { from, to }) {
  const start = samples.time[i];
  const length = samples.length ? samples.length[i] : 0;
  if (length === 0) return start >= from && start < to ? 1 : 0;
  return Math.max(0, Math.min(to, start + length) - Math.max(from, start)) / length;
}

/** The weight in each node of the call tree, itself and with its descendants. */
export function weighTree(profile, state) {
  const { tree } = profile;
  const samples = state.event;
  const chosen = chooseContexts(profile, state);
  const self = new Float64Array(tree.count);
  let count = 0;
  for (let i = 0; i < samples.count; i++) {
    if (!chosen[samples.context[i]]) continue;
    const part = state.range ? partWithin(samples, i, state.range) : 1;
    if (part === 0) continue;
    // Whole numbers add up alike in any order.
    self[samples.node[i]] += Math.round(part * samples.weight[i]);
    count++;
  }
  const total = self.slice();
  for (let node = tree.count - 1; node > 0; node--) total[tree.parent[node]] += total[node];
  return { event: state.event, self, total, count, sum: total[0] };
}

/** The weight in each function. Recursion counts once. */
export function weighFunctions({ tree, functions }, weights) {
  const self = new Float64Array(functions.length);
  const total = new Float64Array(functions.length);
  for (let node = 1; node < tree.count; node++) {
    self[tree.fn[node]] += weights.self[node];
    if (tree.outermost[node]) total[tree.fn[node]] += weights.total[node];
  }
  return { self, total };
}

export function escapePattern(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** A flag for each function, or null for no search. Capitals make it heed case. */
export function matchFunctions({ functions }, text) {
  if (!text) return null;
  const flags = text === text.toLowerCase() ? "i" : "";
  let pattern;
  try {
    pattern = new RegExp(text, flags);
  } catch {
    // Such as "operator(" or "c++".
    pattern = new RegExp(escapePattern(text), flags);
  }
  return Uint8Array.from(functions, ({ name }) => pattern.test(name));
}

/** The weight in stacks that have a matching function. */
export function weighMatches({ tree }, weights, matches) {
  let sum = 0;
  for (let node = 1; node < tree.count;) {
    const matched = matches[tree.fn[node]];
    if (matched) sum += weights.total[node];
    node = matched ? tree.end[node] : node + 1;
  }
  return sum;
}
