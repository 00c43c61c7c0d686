// Reads what html.c or html_diff.c wrote into the page. Whatever is large is decoded on first need.
//
// A sample names a stack. Stacks are only numbers: a "framing" gives them their frames, as a tree
// of calls. Stack 0 is none.

import { byId } from "../dom.js";
import { memo } from "../memo.js";
import { Columns } from "./columns.js";
import { readHeldTrack } from "./held.js";
import { listMeasures } from "./measures.js";

/** Nodes are in preorder, so each is written as its depth. Node 0 is the root. */
function readTree(columns, name) {
  const depth = columns.integers(`${name}.depth`);
  const count = depth.length;
  const parent = new Uint32Array(count);
  const end = new Uint32Array(count).fill(count); // Just past the node's descendants.
  for (let node = 1; node < count; node++) {
    let above = node - 1;
    for (; depth[above] >= depth[node]; above = parent[above]) end[above] = node;
    parent[node] = above;
  }
  // By stack: the node where it ends, and the one that has it as its self.
  const leaf = columns.integers(`${name}.leaf`);
  const self = leaf.slice();
  columns.integers(`${name}.selfAbove`).forEach((steps, stack) => {
    while (steps-- > 0) self[stack] = parent[self[stack]];
  });
  return { count, parent, end, label: columns.integers(`${name}.label`), leaf, self };
}

function readFraming(columns, { name, functions, strings }) {
  return {
    functions: functions.map(([name, kind, module, shortModule, file, language, whyNoLines]) => ({
      name,
      kind: strings[kind],
      module: strings[module],
      shortModule: strings[shortModule],
      file: strings[file],
      language: strings[language],
      whyNoLines: strings[whyNoLines],
    })),
    tree: readTree(columns, `${name}.calls`),
    /** The frames that have lines, as a tree whose labels are places. */
    readLines: memo(() => ({
      tree: readTree(columns, `${name}.lines`),
      fn: columns.integers(`${name}.places.function`),
      file: Array.from(columns.integers(`${name}.places.file`), (id) => strings[id]),
      line: columns.integers(`${name}.places.line`),
    })),
  };
}

function readRecording(columns) {
  return {
    stacks: {
      activity: columns.integers("stacks.activity", Uint8Array),
      idle: columns.integers("stacks.idle", Uint8Array),
      site: columns.integers("stacks.site"),
      lock: columns.integers("stacks.lock"),
    },
  };
}

export async function loadProfile() {
  const tables = JSON.parse(byId("tables").textContent);
  const columns = await Columns.load(byId("columns").textContent, tables.columns);
  const framings = tables.framings.map((framing) => memo(() => readFraming(columns, framing)));
  const languages = framings[0]().functions.map(({ language }) => language);
  return {
    ...tables,
    ...(tables.comparison ? {} : readRecording(columns)),
    languages: [...new Set(languages)].filter(Boolean).sort(),
    framings,
    heldTrack: tables.held && readHeldTrack(tables, columns),
    measures: listMeasures(tables, columns),
  };
}
