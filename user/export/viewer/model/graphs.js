// Flame graphs: the tree of calls merged towards the callees or towards the callers, of the whole
// profile or around a function. They are the trees of `report --tree`, `--callees` and `--callers`.

import { compareText } from "../format.js";
import { Box, sumOver } from "./boxes.js";
import { findInnermost, mapSides, sumByKey, sumSelves, sumTotals } from "./sums.js";

/** A subclass says what a node's amount is, and which boxes lie beyond a box. */
class Graph {
  /** `chosen` has a flag for each function that the graph starts from, or is null. */
  constructor(framing, weights, chosen) {
    Object.assign(this, { framing, tree: framing.tree, weights, chosen });
  }

  weigh() {
    const { byStack, sides } = this.weights;
    this.amounts = this.amountsOf(byStack);
    this.sides = sides && mapSides(sides, (side) => this.amountsOf(side));
    // What only the other side has takes no room, but is part of a box's change.
    this.present = this.sides?.both ?? this.amounts;
    this.root = new Box(this, null, Math.max(0, this.chosen?.indexOf(1) ?? 0));
  }

  join(box, node) {
    box.nodes.push(node);
    box.total += this.amounts[node];
  }

  /** The child of `box` for a function, among those that `made` has so far. */
  childOf(box, label, made) {
    if (!made.has(label)) made.set(label, new Box(this, box, label));
    return made.get(label);
  }

  /** Before, after and their variance; undefined unless this is a comparison. */
  changeOf(item) {
    return this.sides && mapSides(this.sides, (amounts) => sumOver(item, amounts));
  }
}

function heaviestFirst(boxes) {
  return boxes.sort((a, b) => b.total - a.total || compareText(a.fn.name, b.fn.name));
}

/** A stack counts from its outermost call of the chosen function. */
export class CalleeGraph extends Graph {
  constructor(framing, weights, chosen) {
    super(framing, weights, chosen);
    const { tree } = this;
    this.weigh();
    this.selves = sumSelves(tree, weights.byStack);
    for (let node = 0; node < tree.count;) {
      const starts = !chosen || chosen[tree.label[node]];
      if (starts) this.join(this.root, node);
      node = starts ? tree.end[node] : node + 1;
    }
  }

  amountsOf(byStack) {
    return sumTotals(this.tree, byStack);
  }

  /** The whole profile's boxes keep the tree's order, so that filters do not shuffle them. */
  expand(box) {
    const { label, end } = this.tree;
    const made = new Map();
    for (const parent of box.nodes) {
      for (let node = parent + 1; node < end[parent]; node = end[node])
        if (this.present[node] > 0) this.join(this.childOf(box, label[node], made), node);
    }
    return this.chosen ? heaviestFirst([...made.values()]) : [...made.values()];
  }

  /** A flag for each stack that passes through a box or a run. */
  stacksOf({ nodes }) {
    const within = new Uint8Array(this.tree.count);
    for (const node of nodes) within.fill(1, node, this.tree.end[node]);
    return this.tree.leaf.map((leaf) => within[leaf]);
  }
}

/** A stack counts from its innermost call of the chosen function; with none, from its self. */
export class CallerGraph extends Graph {
  #nextFrames = new Map(); // By box: for each of its nodes, the node of the next caller.

  constructor(framing, weights, chosen) {
    super(framing, weights, chosen);
    const { tree } = this;
    this.origins = chosen ? findInnermost(tree, chosen) : tree.self;
    this.weigh();
    for (let node = 1; node < tree.count; node++)
      if (this.present[node] > 0) this.join(this.root, node);
    this.#nextFrames.set(
      this.root,
      this.root.nodes.map((node) => (chosen ? tree.parent[node] : node)),
    );
  }

  amountsOf(byStack) {
    return sumByKey(byStack, this.origins, this.tree.count);
  }

  expand(box) {
    const { label, parent } = this.tree;
    const made = new Map();
    this.#nextFrames.get(box).forEach((frame, i) => {
      if (frame === 0) return;
      const caller = this.childOf(box, label[frame], made);
      if (caller.nodes.length === 0) this.#nextFrames.set(caller, []);
      this.join(caller, box.nodes[i]);
      this.#nextFrames.get(caller).push(parent[frame]);
    });
    this.#nextFrames.delete(box);
    return heaviestFirst([...made.values()]);
  }

  stacksOf({ nodes }) {
    const within = new Uint8Array(this.tree.count);
    for (const node of nodes) within[node] = 1;
    return this.origins.map((origin) => within[origin]);
  }
}
