// The samples that the filters leave, summed by stack and by function.

import { duration, fraction, grouped } from "./numbers.js";
import { ROW_SIZE, data, events, frames, rows, stacks, stacksThrough } from "./profile.js";
import { change, numbersIn, remembered, state } from "./state.js";

/** @typedef {{count: Float64Array, weight: Float64Array}} Sums */

/**
 * One side of the selection. Shares go by weight.
 * @typedef {object} Side
 * @property {boolean[]} contexts Whether each is selected.
 * @property {Sums} self By stack.
 * @property {Sums} total By stack, with the stacks that start with it.
 * @property {Sums} functionSelf By frame, with what was inlined into it.
 * @property {Sums} functionTotal
 * @property {number} count
 * @property {number} weight
 */

/** @typedef {{after: Side, before?: Side}} Selection */

/** The keys of contexts that can be filtered by, with their plural titles. */
export const FILTERS = {
  app: "applications", process: "processes", thread: "threads", cpu: "CPUs",
  cgroup: "cgroups", task: "tasks", state: "states", futex: "futexes",
};
const SELECTING = ["event", "time", ...Object.keys(FILTERS)];
/** These mean nothing in another recording, so they leave a baseline whole. */
const FLEETING = ["process", "thread", "futex"];
export const OFF_CPU = "off-cpu";

export function currentEvent() {
  return events.find((name) => name === state.event) ??
    events.find((name) => name !== OFF_CPU) ?? events[0];
}

/** @param {number} count Of the current event. */
export function amount(count) {
  return currentEvent() === OFF_CPU ? duration(count * 1000) : grouped(count);
}

/** The first and the last of the selected slices, from 1; else nothing. */
export function currentRange() {
  const [first, last = first] = numbersIn(state.time);
  return first >= 1 && first <= last && last <= data.slices.length ? [first, last] : [];
}

/** The event that the current one is compared with. */
export function baselineEvent() {
  const own = Object.keys(data.before?.units ?? {});
  const event = currentEvent();
  return own.includes(event) ? event : own.filter((name) => !events.includes(name))[
    events.filter((name) => !own.includes(name)).indexOf(event)];
}

/** @param {number} size */
export function emptySums(size) {
  return { count: new Float64Array(size), weight: new Float64Array(size) };
}

/**
 * Sum stacks by a key. With `total`, a sample counts once for a key, however
 * often recursion repeats it.
 * @param {{self: Sums, total: Sums}} side
 * @param {"self" | "total"} measure
 * @param {number} size Keys are below this.
 * @param {(stack: number) => number} keyOf Negative for none.
 */
export function sumBy(side, measure, size, keyOf) {
  const { count, weight } = side[measure];
  const sums = emptySums(size);
  const countedTo = new Int32Array(size);
  for (let stack = 1; stack < stacks.count; stack++) {
    const key = count[stack] ? keyOf(stack) : -1;
    if (key < 0 || stack < countedTo[key]) continue;
    if (measure === "total") countedTo[key] = stacks.end[stack];
    sums.count[key] += count[stack];
    sums.weight[key] += weight[stack];
  }
  return sums;
}

/** @param {"before" | "after"} name */
function selectContexts(name) {
  const event = name === "after" ? currentEvent() : baselineEvent();
  const keys = Object.keys(FILTERS).filter(
    (key) => state[key] && (name === "after" || !FLEETING.includes(key)));
  return data.contexts.map((context) => context.side === name &&
    context.event === event && keys.every((key) => context[key] === state[key]));
}

/**
 * @param {"before" | "after"} name
 * @param {number[]} range
 * @returns {Side}
 */
function selectSide(name, [first = 0, last = Infinity]) {
  const contexts = selectContexts(name);
  const self = emptySums(stacks.count);
  for (let at = 0; at < rows.length; at += ROW_SIZE) {
    if (!contexts[rows[at]] || rows[at + 1] < first || rows[at + 1] > last) continue;
    self.count[rows[at + 2]] += rows[at + 3];
    self.weight[rows[at + 2]] += rows[at + 4];
  }
  const total = { count: self.count.slice(), weight: self.weight.slice() };
  for (let stack = stacks.count - 1; stack > 0; stack--) {
    total.count[stacks.parent[stack]] += total.count[stack];
    total.weight[stacks.parent[stack]] += total.weight[stack];
  }
  /** @param {"self" | "total"} measure */
  const byFunction = (measure) =>
    sumBy({ self, total }, measure, frames.length, (stack) => stacks.host[stack]);
  return {
    contexts, self, total,
    functionSelf: byFunction("self"), functionTotal: byFunction("total"),
    count: total.count[0], weight: total.weight[0],
  };
}

const selectionFor = remembered((/** @type {string} */ _filters) => ({
  after: selectSide("after", currentRange()),
  before: data.before && selectSide("before", []),
}));

/** @returns {Selection} The same object until a filter changes. */
export function currentSelection() {
  return selectionFor(JSON.stringify(SELECTING.map((key) => state[key])));
}

/**
 * Go to the whole flame graph of `filters`, and of no others.
 * @param {Record<string, string>} filters
 */
export function openFlame(filters) {
  const cleared = [...SELECTING, "view", "zoom", "fn"].map((key) => [key, ""]);
  change({ ...Object.fromEntries(cleared), ...filters });
}

/** The frame of the function that is picked, or -1. */
export function currentFunction() {
  return frames[numbersIn(state.fn)[0]]?.host ?? -1;
}

/**
 * Names are full of brackets and stars, so a search is text as well as pattern.
 * @param {string} text
 */
function findFrames(text) {
  const lower = text.toLowerCase();
  let pattern = /$./;
  try {
    pattern = new RegExp(text, "i");
  } catch {
    // It is text alone.
  }
  const found = frames.map(({ name, id }) =>
    id > 0 && (name.toLowerCase().includes(lower) || pattern.test(name)));
  return { frames: found, stacks: stacksThrough((frame) => found[frame]) };
}

const searchFor = remembered(findFrames);

/** The frames that the search finds, and the stacks through them. */
export function currentSearch() {
  return state.search ? searchFor(state.search) : undefined;
}

/**
 * @param {Side} side
 * @param {Uint8Array} marked By stack.
 */
export function shareOfStacks(side, marked) {
  return fraction(
    side.self.weight.reduce((sum, weight, stack) => sum + weight * marked[stack], 0),
    side.weight);
}
