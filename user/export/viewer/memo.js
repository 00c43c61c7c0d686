/** A function that does `compute` again only when its arguments are not those of its last call. */
export function memo(compute) {
  let last = null;
  return (...inputs) => {
    if (!last?.inputs.every((input, i) => input === inputs[i]))
      last = { inputs, result: compute(...inputs) };
    return last.result;
  };
}
