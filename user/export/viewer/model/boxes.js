// A graph's boxes, and where they lie. Children are made on first need, so the cost follows what
// is wide enough to draw rather than the size of the profile.

import { hashText, pluralize } from "../format.js";
import { splitKeys } from "../state.js";

const NARROWEST_BOX = 1; // Pixels.
const WIDEST_RUN = 0.25; // Of the view, so that zooming into one always shows more.

/** Calls of one function, merged. Its weight is that of `nodes`, in the tree of calls. */
export class Box {
  #children = null;
  nodes = [];
  total = 0;
  offset = 0; // The weight to its left in the whole graph.

  constructor(graph, parent, label) {
    this.graph = graph;
    this.parent = parent;
    this.depth = parent ? parent.depth + 1 : 0;
    this.label = label;
    this.fn = graph.framing.functions[label];
  }

  get children() {
    if (!this.#children) {
      this.#children = this.graph.expand(this).filter(({ total }) => total > 0);
      let offset = this.offset;
      for (const child of this.#children) {
        child.offset = offset;
        offset += child.total;
      }
    }
    return this.#children;
  }

  /** Tells it from its siblings, in few characters. */
  get key() {
    return (hashText(`${this.fn.name}\n${this.fn.module}`) >>> 1).toString(36);
  }
}

/** Neighbouring siblings that are each too narrow to draw. */
class Run {
  constructor(first) {
    const { graph, parent, depth, offset } = first;
    Object.assign(this, { graph, parent, depth, offset, boxes: [], total: 0 });
  }

  add(box) {
    this.boxes.push(box);
    this.total += box.total;
  }

  get nodes() {
    return this.boxes.flatMap(({ nodes }) => nodes);
  }

  get key() {
    return `${this.boxes[0].key}-${this.boxes.at(-1).key}`;
  }
}

export function nameItem({ fn, boxes }) {
  if (fn) return fn.name;
  return boxes.length === 1 ? boxes[0].fn.name : pluralize(boxes.length, "narrow frame");
}

/** The sum over a box or a run of any amounts by node. */
export function sumOver({ nodes }, amounts) {
  let sum = 0;
  for (const node of nodes) sum += amounts[node];
  return sum;
}

/** From the root to a box or a run. */
export function lineageOf(item) {
  const lineage = [];
  for (; item; item = item.parent) lineage.push(item);
  return lineage.reverse();
}

export function pathOf(item) {
  return lineageOf(item)
    .slice(1)
    .map(({ key }) => key)
    .join(".");
}

/** The box or run that has as much of `path` as the graph still has. */
export function followPath({ root }, path) {
  let box = root;
  for (const step of splitKeys(path)) {
    const { children } = box;
    const ends = step.split("-").map((key) => children.findIndex((child) => child.key === key));
    if (ends.includes(-1)) break;
    if (ends.length > 1) {
      const boxes = children.slice(Math.min(...ends), Math.max(...ends) + 1);
      const run = new Run(boxes[0]);
      for (const member of boxes) run.add(member);
      return run;
    }
    box = children[ends[0]];
  }
  return box;
}

function addSiblings(row, siblings, least, most) {
  let run = null;
  for (const box of siblings) {
    if (box.total >= least) {
      row.push(box);
      run = null;
      continue;
    }
    if (!run || run.total >= most) row.push((run = new Run(box)));
    run.add(box);
  }
}

/** Boxes and runs by depth: those that lead to `zoom`, then what it holds, in `width` pixels. */
export function layOutRows(zoom, width) {
  const limits = [(zoom.total * NARROWEST_BOX) / width, zoom.total * WIDEST_RUN];
  const rows = lineageOf(zoom).map((item) => [item]);
  if (zoom.boxes) addSiblings((rows[zoom.depth] = []), zoom.boxes, ...limits);
  for (;;) {
    const row = [];
    for (const item of rows.at(-1)) if (!item.boxes) addSiblings(row, item.children, ...limits);
    if (row.length === 0) return rows;
    rows.push(row);
  }
}
