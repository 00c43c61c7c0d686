// What a search means, in the page and in the SVGs.

/**
 * A flag for each name. `text` is a whole name if there is such a one; else a regular expression
 * if that finds any; else a part of a name. In those two, capitals make it heed case.
 */
export function searchNames(names, text) {
  const heedsCase = text !== text.toLowerCase();
  const tests = [(name) => name === text];
  try {
    const pattern = new RegExp(text, heedsCase ? "" : "i");
    tests.push((name) => pattern.test(name));
  } catch {
    // Such as "operator(" or "c++".
  }
  tests.push((name) => (heedsCase ? name : name.toLowerCase()).includes(text));
  const test = tests.find((candidate) => names.some(candidate)) ?? tests[0];
  return { flags: Uint8Array.from(names, test), isExact: test === tests[0] };
}
