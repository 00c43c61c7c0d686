// Adding up: from samples to stacks, from stacks to the nodes of a tree, and from nodes to groups.

/** For each of `count` keys, the sum of the values that have it. */
export function sumByKey(values, keys, count) {
  const sums = new Float64Array(count);
  for (let i = 0; i < values.length; i++) sums[keys[i]] += values[i];
  return sums;
}

export function sumAll(values) {
  let sum = 0;
  for (let i = 0; i < values.length; i++) sum += values[i];
  return sum;
}

/** The values whose keys have a flag; the others become 0. */
export function keepFlagged(values, keys, flags) {
  return values.map((value, i) => (flags[keys[i]] ? value : 0));
}

export function sumSelves(tree, byStack) {
  return sumByKey(byStack, tree.self, tree.count);
}

export function sumTotals(tree, byStack) {
  const total = sumByKey(byStack, tree.leaf, tree.count);
  for (let node = tree.count - 1; node > 0; node--) total[tree.parent[node]] += total[node];
  return total;
}

/** `groupOf` gives each label one of `count` groups. A stack counts once in a group's total. */
export function sumGroups(tree, byStack, groupOf, count) {
  const [selves, totals] = [sumSelves(tree, byStack), sumTotals(tree, byStack)];
  const self = new Float64Array(count);
  const total = new Float64Array(count);
  const countedUntil = new Uint32Array(count);
  for (let node = 1; node < tree.count; node++) {
    const group = groupOf[tree.label[node]];
    self[group] += selves[node];
    if (node < countedUntil[group]) continue;
    total[group] += totals[node];
    countedUntil[group] = tree.end[node];
  }
  return { self, total };
}

/** The self and total of all the flagged labels together. */
export function sumFlagged(tree, byStack, flags) {
  const { self, total } = sumGroups(tree, byStack, flags, 2);
  return { self: self[1], total: total[1] };
}

/** For each stack: its innermost node whose label has a flag, or 0. */
export function findInnermost(tree, flags) {
  const nearest = new Uint32Array(tree.count);
  for (let node = 1; node < tree.count; node++)
    nearest[node] = flags[tree.label[node]] ? node : nearest[tree.parent[node]];
  return tree.leaf.map((leaf) => nearest[leaf]);
}

/** Applies `compute` to each side of a comparison, and to what measures its noise. */
export function mapSides(sides, compute) {
  return Object.fromEntries(Object.entries(sides).map(([side, of]) => [side, compute(of)]));
}

/** As in `bpfthr diff`: within three standard deviations, or the spread of several runs. */
export function isNoise(change) {
  const residuals = Object.keys(change).filter((key) => key.startsWith("residual"));
  const spread = Math.hypot(...residuals.map((key) => change[key]));
  return Math.abs(change.after - change.before) <= Math.max(3 * Math.sqrt(change.variance), spread);
}
