// The flame graph's boxes. Children are made on first need, so the cost follows what is wide
// enough to draw rather than the size of the profile.

import { compareText } from "./format.js";

class Box {
  #children = null;

  constructor(source, parent, fn, total) {
    this.source = source;
    this.parent = parent;
    this.depth = parent ? parent.depth + 1 : 0;
    this.fn = fn;
    this.total = total;
    this.offset = 0; // The weight to its left in the whole graph.
  }

  get children() {
    if (!this.#children) {
      this.#children = this.expand();
      let offset = this.offset;
      for (const child of this.#children) {
        child.offset = offset;
        offset += child.total;
      }
    }
    return this.#children;
  }

  /** The weight that none of its children has. */
  get self() {
    return this.children.reduce((left, child) => left - child.total, this.total);
  }

  /** From the root to this box. */
  get path() {
    const path = [];
    for (let box = this; box; box = box.parent) path.push(box);
    return path.reverse();
  }
}

/** A node of the call tree; its children are what it calls, by name. */
class CalleeBox extends Box {
  constructor(source, parent, node) {
    super(source, parent, source.tree.fn[node], source.weights.total[node]);
    this.node = node;
  }

  expand() {
    const { tree, weights } = this.source;
    const children = [];
    for (let node = this.node + 1; node < tree.end[this.node]; node = tree.end[node]) {
      if (weights.total[node] > 0) children.push(new CalleeBox(this.source, this, node));
    }
    return children;
  }
}

/** Stacks that end alike; its children are its callers, the heaviest first. */
class CallerBox extends Box {
  stacks = []; // Pairs: the node of a stack's next frame outwards, and the stack's leaf.

  expand() {
    const { tree, weights, functions } = this.source;
    const callers = new Map();
    for (let i = 0; i < this.stacks.length; i += 2) {
      const node = this.stacks[i];
      const leaf = this.stacks[i + 1];
      if (node === 0) continue;
      let caller = callers.get(tree.fn[node]);
      if (!caller) {
        caller = new CallerBox(this.source, this, tree.fn[node], 0);
        callers.set(caller.fn, caller);
      }
      caller.total += weights.self[leaf];
      caller.stacks.push(tree.parent[node], leaf);
    }
    this.stacks = null;
    return [...callers.values()].sort(
      (a, b) => b.total - a.total || compareText(functions[a.fn].name, functions[b.fn].name),
    );
  }
}

export function rootBox({ tree, functions }, weights, inverted) {
  const source = { tree, functions, weights };
  if (!inverted) return new CalleeBox(source, null, 0);
  const root = new CallerBox(source, null, 0, weights.sum);
  for (let node = 1; node < tree.count; node++) {
    if (weights.self[node] > 0) root.stacks.push(node, node);
  }
  return root;
}

/** The box under `root` that has as much of `box`'s path as still exists. */
export function findAgain(root, box) {
  let found = root;
  for (const { fn } of box.path.slice(1)) {
    const child = found.children.find((candidate) => candidate.fn === fn);
    if (!child) break;
    found = child;
  }
  return found;
}

/** Row by row: the path to `zoom`, then its descendants that have at least `least` weight. */
export function layOutRows(zoom, least) {
  const rows = zoom.path.map((box) => [box]);
  for (;;) {
    const row = rows.at(-1).flatMap((box) => box.children.filter(({ total }) => total >= least));
    if (row.length === 0) return rows;
    rows.push(row);
  }
}
