// Reads what html.c wrote into the page: tables as JSON, and the call tree and the samples as
// columns of LEB128 numbers, gzipped and in base64.

import { byId } from "./dom.js";

async function unpack(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Response(packed).body.pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

class ColumnReader {
  constructor(bytes) {
    this.bytes = bytes;
    this.position = 0;
  }

  read(Type, count) {
    const column = new Type(count);
    const bytes = this.bytes;
    let position = this.position;
    for (let i = 0; i < count; i++) {
      let byte = bytes[position++];
      let value = byte & 0x7f;
      // Shifts would stop at 32 bits.
      for (let scale = 128; byte & 0x80; scale *= 128) {
        byte = bytes[position++];
        value += (byte & 0x7f) * scale;
      }
      column[i] = value;
    }
    this.position = position;
    return column;
  }
}

/** Nodes are in preorder, so each is written as its depth. Node 0 is the root. */
function readTree(reader, count, functionCount) {
  const depth = reader.read(Uint32Array, count);
  const fn = reader.read(Uint32Array, count);
  const parent = new Uint32Array(count);
  const end = new Uint32Array(count).fill(count); // Just past the node's descendants.
  const outermost = new Uint8Array(count); // No ancestor is the same function.
  const active = new Uint32Array(functionCount);
  for (let node = 1; node < count; node++) {
    let above = node - 1;
    for (; depth[above] >= depth[node]; above = parent[above]) {
      end[above] = node;
      active[fn[above]]--;
    }
    parent[node] = above;
    outermost[node] = active[fn[node]]++ === 0 ? 1 : 0;
  }
  return { count, fn, parent, end, outermost };
}

/** In time order. */
function readSamples(reader, count) {
  const time = reader.read(Float64Array, count);
  for (let i = 1; i < count; i++) time[i] += time[i - 1];
  const context = reader.read(Uint32Array, count);
  const node = reader.read(Uint32Array, count);
  const weight = reader.read(Float64Array, count);
  return { count, time, context, node, weight };
}

function readWaits(reader, count) {
  return {
    ...readSamples(reader, count),
    length: reader.read(Float64Array, count),
    kind: reader.read(Uint8Array, count),
    waker: reader.read(Uint8Array, count),
    wakerContext: reader.read(Uint32Array, count),
  };
}

/** The events that can be chosen, each with its samples. The waits come first in the columns. */
function readEvents(reader, listed) {
  const events = listed.map((event) => ({
    ...event,
    ...(event.isWaits ? readWaits : readSamples)(reader, event.count),
  }));
  const offered = events.filter(({ isWaits, count }) => !isWaits || count || events.length === 1);
  return offered.sort((a, b) => a.isWaits - b.isWaits);
}

export async function loadProfile() {
  const tables = JSON.parse(byId("tables").textContent);
  const reader = new ColumnReader(await unpack(byId("columns").textContent));
  return {
    ...tables,
    functions: tables.functions.map(([name, kind, module, file]) => ({
      name,
      kind,
      module: tables.paths[module],
      file: tables.paths[file],
    })),
    tree: readTree(reader, tables.nodeCount, tables.functions.length),
    events: readEvents(reader, tables.events),
  };
}
