// Waits gathered by site, and by what ended them, as `report --off-cpu` ranks them.

import { countWaits, isWait } from "./selection.js";

/** Threads that waited, or whatever ended waits, each with its time by stack. */
class Parties {
  #all = new Map();

  add(party, stack, value) {
    if (!this.#all.has(party.key))
      this.#all.set(party.key, { ...party, total: 0, stacks: new Map() });
    const known = this.#all.get(party.key);
    known.total += value;
    known.stacks.set(stack, (known.stacks.get(stack) ?? 0) + value);
  }

  /** The most time first; `stack` is each one's commonest. */
  rank() {
    const commonest = (stacks) => [...stacks].reduce((a, b) => (b[1] > a[1] ? b : a))[0];
    return [...this.#all.values()]
      .sort((a, b) => b.total - a.total)
      .map(({ name, total, stacks }) => ({ name, total, stack: commonest(stacks) }));
  }
}

/** Who ended a wait: { key, name }. */
export function wakerOf({ wakerKinds }, lanes, samples, i) {
  const name = wakerKinds[samples.wakerKind[i]];
  return lanes.byContext[samples.wakerContext[i]] ?? { key: name, name };
}

/** `values` has what counts of each sample. Waits for a CPU are gathered by the thread's name. */
export function gatherWaits(profile, lanes, samples, values) {
  const { stacks, contexts, lockFunctions } = profile;
  const sites = new Map();
  const wakers = new Parties();
  values.forEach((value, i) => {
    const stack = samples.stack[i];
    if (value === 0 || !isWait(profile, stack)) return;
    const key = stacks.site[stack] || contexts[samples.context[i]].name;
    if (!sites.has(key)) {
      const [activity, idle] = [stacks.activity[stack], stacks.idle[stack]];
      const lock = lockFunctions[stacks.lock[stack]];
      const parties = { threads: new Parties(), wakers: new Parties() };
      sites.set(key, { activity, idle, lock, total: 0, count: 0, longest: 0, ...parties });
    }
    const site = sites.get(key);
    site.total += value;
    site.count += countWaits(samples, i);
    site.longest = Math.max(site.longest, (samples.length[i] * value) / samples.value[i]);
    site.threads.add(lanes.byContext[samples.context[i]], stack, value);
    if (samples.wakerStack[i] === 0) return;
    const waker = wakerOf(profile, lanes, samples, i);
    for (const parties of [site.wakers, wakers]) parties.add(waker, samples.wakerStack[i], value);
  });
  return {
    wakers: wakers.rank(),
    sites: [...sites.values()]
      .sort((a, b) => b.total - a.total)
      .map((site) => ({ ...site, threads: site.threads.rank(), wakers: site.wakers.rank() })),
  };
}

/** A stack's functions, outermost first: those up to its self, and those beyond. */
export function framesOf({ tree, functions }, stack) {
  const own = [];
  const beyond = [];
  for (let node = tree.leaf[stack]; node > 0; node = tree.parent[node])
    (node > tree.self[stack] ? beyond : own).push(functions[tree.label[node]]);
  return { own: own.reverse(), beyond: beyond.reverse() };
}
