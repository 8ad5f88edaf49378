// What is on show. All of it lives in the URL's fragment, so that a link, a
// reload and the Back button give the same view.

/** @typedef {Record<string, string | undefined>} State A missing key is a default. */

/** @type {State} */
export let state = {};
let followedHash = "";
let onChange = () => {};

function readFragment() {
  followedHash = location.hash;
  state = Object.fromEntries(new URLSearchParams(followedHash.slice(1)));
  onChange();
}

/** @param {() => void} listener Called now, and after each change. */
export function followState(listener) {
  onChange = listener;
  addEventListener("hashchange", () => {
    if (location.hash !== followedHash) readFragment();
  });
  readFragment();
}

/**
 * @param {State} changes An empty value restores the default.
 * @param {boolean} passing It is no step for the Back button.
 */
export function change(changes, passing = false) {
  const fragment = new URLSearchParams();
  for (const [key, value] of Object.entries({ ...state, ...changes }))
    if (value) fragment.set(key, value);
  if (passing) location.replace(`#${fragment}`);
  else location.hash = `#${fragment}`;
  readFragment();
}

/**
 * The numbers in a value such as "3.14.15".
 * @param {string | undefined} value
 */
export function numbersIn(value) {
  return value?.match(/\d+/g)?.map(Number) ?? [];
}

/**
 * Remember the last result of `compute`, for as long as its arguments stay.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...values: Arguments) => Result} compute
 * @returns {(...values: Arguments) => Result}
 */
export function remembered(compute) {
  /** @type {{values: Arguments, result: Result} | undefined} */
  let last;
  return (...values) => {
    if (!last?.values.every((value, i) => value === values[i]))
      last = { values, result: compute(...values) };
    return last.result;
  };
}
