// The table of functions, and the callers and callees of the picked one.

import { byId, link, make, note, quiet, refill, swatch } from "./dom.js";
import { fraction, percent, points } from "./numbers.js";
import { ROW_SIZE, data, frames, hasStacks, stacks } from "./profile.js";
import { OFF_CPU, amount, currentEvent, currentFunction, currentSearch, currentSelection, emptySums, sumBy } from "./selection.js";
import { change, remembered, state } from "./state.js";
import { numberColumn, shareColumn, table } from "./table.js";
/** @import { Frame } from "./profile.js" */
/** @import { Selection, Side, Sums } from "./selection.js" */
/** @import { Column } from "./table.js" */

const functions = frames.filter(({ id, host }) => id === host);

/**
 * @param {string} title
 * @returns {Column<Frame>}
 */
function nameColumn(title) {
  return { title, value: ({ name }) => name, show: ({ kind, name }) => [swatch(kind), name] };
}

/**
 * @param {string} title
 * @param {Side | undefined} side
 * @param {"functionSelf" | "functionTotal"} measure
 * @returns {Column<Frame>}
 */
function functionShare(title, side, measure) {
  return shareColumn(title, ({ id }) => fraction(side?.[measure].weight[id] ?? 0, side?.weight ?? 0));
}

/**
 * It sorts by the size of the change, in either direction.
 * @param {Column<Frame>} after
 * @param {Column<Frame>} before
 * @returns {Column<Frame>}
 */
function changeColumn(after, before) {
  /** @param {Frame} frame */
  const changeOf = (frame) => Number(after.value(frame)) - Number(before.value(frame));
  return {
    ...numberColumn(`Δ ${after.title}`, (frame) => Math.abs(changeOf(frame)), points, "72px"),
    show: (frame) => points(changeOf(frame)),
    help: "The change of share, in percentage points",
  };
}

/**
 * @param {Selection} selection
 * @param {boolean} wide
 * @returns {Column<Frame>[]}
 */
function functionColumns({ after, before }, wide) {
  /**
   * @param {string} title
   * @param {"functionSelf" | "functionTotal"} measure
   * @param {string} help
   */
  function group(title, measure, help) {
    const now = { ...functionShare(title, after, measure), help };
    const earlier = functionShare(`${title} was`, before, measure);
    const unit = currentEvent() === OFF_CPU ? "time" : "samples";
    const count = numberColumn(`${title} ${unit}`,
      (/** @type {Frame} */ { id }) => after[measure].count[id], amount, "112px");
    if (before) return [...(wide ? [{ ...earlier, width: "88px" }] : []), now, changeColumn(now, earlier)];
    return wide ? [now, count] : [now];
  }
  /** @type {Column<Frame>} */
  const image = { title: "Image", value: (frame) => frame.image, style: "quiet", width: "22%" };
  return [
    ...group("Self", "functionSelf", "In the function itself, with what was inlined into it"),
    ...(hasStacks ? group("Total", "functionTotal", "With all that it calls") : []),
    nameColumn("Function"),
    ...(wide || !before ? [image] : []),
  ];
}

/** @param {Frame} frame */
function pickFunction({ id }, passing = false) {
  change({ fn: String(id) }, passing);
}

const fillFunctions = remembered((
  /** @type {Selection} */ selection, /** @type {boolean[] | undefined} */ found,
  /** @type {boolean} */ wide, /** @type {string | undefined} */ _order,
) => {
  const { after, before } = selection;
  const hosts = found && new Set(frames.filter(({ id }) => found[id]).map(({ host }) => host));
  const shown = functions.filter(({ id }) => (hosts?.has(id) ?? true) &&
    (after.functionTotal.count[id] || before?.functionTotal.count[id]));
  shown.sort((a, b) => after.functionTotal.weight[b.id] - after.functionTotal.weight[a.id]);
  refill(byId("functions"), table(shown, functionColumns(selection, wide), {
    name: "sort", order: before ? "Δ Self" : "Self",
    key: ({ id }) => id, pick: pickFunction, followsFocus: true,
    isCurrent: ({ id }) => id === currentFunction(),
  }), shown.length ? "" : note("No function matches."));
});

/** Picking a function leaves the table as it is, however far it was opened. */
function markCurrentRow() {
  const all = [...byId("functions").querySelectorAll("tbody tr")];
  const current = all.find((row) => row.getAttribute("data-key") === String(currentFunction()));
  for (const row of all) {
    row.setAttribute("aria-current", String(row === current));
    row.setAttribute("tabindex", row === (current ?? all[0]) ? "0" : "-1");
  }
  current?.scrollIntoView({ block: "nearest" });
}

/**
 * @param {Side} side
 * @param {(caller: number, callee: number) => number} keyOf Negative for none.
 */
function sumCalls(side, keyOf) {
  if (hasStacks)
    return sumBy(side, "total", frames.length, (stack) => stacks.host[stack] === stacks.frame[stack] ?
      keyOf(stacks.host[stacks.parent[stack]], stacks.host[stack]) : -1);
  const sums = emptySums(frames.length);
  for (let at = 0; at < data.arcs.length; at += ROW_SIZE) {
    const [context, caller, callee, count, weight] = data.arcs.slice(at, at + ROW_SIZE);
    const key = side.contexts[context] ? keyOf(caller, callee) : -1;
    if (key < 0) continue;
    sums.count[key] += count;
    sums.weight[key] += weight;
  }
  return sums;
}

/**
 * @param {string} title
 * @param {Sums} sums
 * @param {Side} side
 */
function callTable(title, { count, weight }, side) {
  const shown = functions.filter(({ id }) => count[id]);
  if (!shown.length) return note(`No ${title.toLowerCase()}.`);
  // Pairs are sampled apart from the functions, so they have a total of their own.
  const whole = hasStacks ? side.weight : weight.reduce((sum, part) => sum + part);
  const element = table(shown, [
    {
      ...shareColumn("Share", ({ id }) => fraction(weight[id], whole)),
      help: hasStacks ? "Of all selected samples" : "Of the pairs in this list",
    },
    numberColumn(currentEvent() === OFF_CPU ? "Time" : "Samples", ({ id }) => count[id], amount, "72px"),
    nameColumn(title),
  ], {
    order: "Share", limit: state.view === "functions" ? 15 : 5,
    key: ({ id }) => `${title} ${id}`, pick: pickFunction,
  });
  element.className = title.toLowerCase();
  return element;
}

/**
 * @param {number} picked
 * @param {Side} side
 */
export function functionHeading(picked, side) {
  const { name, image } = frames[picked];
  const self = percent(fraction(side.functionSelf.weight[picked], side.weight));
  const total = percent(fraction(side.functionTotal.weight[picked], side.weight));
  return make("h2", {}, name,
    quiet(`${image} · self ${self}${hasStacks ? ` · total ${total}` : ""}`));
}

function callsPanel() {
  const picked = currentFunction();
  const { after } = currentSelection();
  if (picked < 0) return [note("Pick a function for its callers, callees and code.")];
  const heading = functionHeading(picked, after);
  if (state.view !== "code" && data.hot.some(({ frame }) => frame === picked))
    heading.append(" ", link("Show code", () => change({ view: "code" })));
  if (data.after.stacks === "none")
    return [heading, note("Callers and callees need stacks: record with operf -g.")];
  return [
    heading,
    callTable("Callers", sumCalls(after, (from, to) => (to === picked ? from : -1)), after),
    callTable("Callees", sumCalls(after, (from, to) => (from === picked ? to : -1)), after),
  ];
}

export function showFunctions() {
  fillFunctions(currentSelection(), currentSearch()?.frames, state.view === "functions", state.sort);
  refill(byId("calls"), ...callsPanel());
  markCurrentRow();
}
