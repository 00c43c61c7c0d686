// The numbers that html_page.c wrote into the page: named columns, gzipped and in base64.

async function unpack(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Response(packed).body.pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

export class Columns {
  #bytes = new Map();

  /** `sizes` has each column's name and its length in bytes, in their order. */
  static async load(base64, sizes) {
    const columns = new Columns();
    let rest = await unpack(base64);
    for (const [name, size] of sizes) {
      columns.#bytes.set(name, rest.subarray(0, size));
      rest = rest.subarray(size);
    }
    return columns;
  }

  /** A column of LEB128 numbers, as an array of that type. */
  integers(name, Type = Uint32Array) {
    const bytes = this.#bytes.get(name);
    const column = new Type(bytes.length);
    let count = 0;
    for (let position = 0; position < bytes.length;) {
      let byte = bytes[position++];
      let value = byte & 0x7f;
      // Shifts would stop at 32 bits.
      for (let scale = 128; byte & 0x80; scale *= 128) {
        byte = bytes[position++];
        value += (byte & 0x7f) * scale;
      }
      column[count++] = value;
    }
    return column.subarray(0, count);
  }

  /** All the columns of a group, which hold doubles, by their own names. */
  reals(group) {
    const found = [...this.#bytes].filter(([name]) => name.startsWith(`${group}.`));
    return Object.fromEntries(
      found.map(([name, bytes]) => [
        name.slice(group.length + 1),
        new Float64Array(bytes.slice().buffer),
      ]),
    );
  }
}
