// All that the user has chosen, and its place in the address. Values are text or flags, and name
// things rather than number them, so that a link also fits a later page of the same program.

export const INITIAL_STATE = {
  // Which samples count.
  event: "",
  idle: false,
  container: "",
  comm: "",
  lanes: "", // Lanes' keys, with dots between them.
  time: "", // As --time takes it.
  // The timeline.
  stretch: "", // The period in view.
  order: "", // "busiest" or "family".
  folds: "", // The lanes that are not folded as they were at first.
  // The graphs.
  allFrames: false,
  inverted: false,
  function: "",
  zoom: "", // A box's path.
  callers: "", // The same, among the function's callers.
  wakers: false, // In place of those graphs, the stacks that ended their waits.
  waker: "", // The zoom among those.
  search: "",
  // The tables.
  tab: "", // "table" or "waits".
  by: "",
  sort: "", // A column's key; with "-" before it, against its usual order.
};

export const NO_ZOOM = { zoom: "", callers: "", waker: "" };

/** The change that shows a function's callers, callees and lines; for "", the whole profile. */
export function chooseFunction(name) {
  return { ...NO_ZOOM, function: name };
}

export function readAddress(hash) {
  const given = new URLSearchParams(hash.slice(1));
  const read = (key, initial) => (initial === false ? given.has(key) : (given.get(key) ?? ""));
  return Object.fromEntries(
    Object.entries(INITIAL_STATE).map(([key, initial]) => [key, read(key, initial)]),
  );
}

export function writeAddress(state) {
  return `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
}

export function splitKeys(text) {
  return text ? text.split(".") : [];
}

export function toggleKey(text, key) {
  const keys = splitKeys(text);
  return (keys.includes(key) ? keys.filter((other) => other !== key) : [...keys, key]).join(".");
}
