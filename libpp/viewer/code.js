// The source and the assembly of the picked function, with their samples.

import { byId, make, note } from "./dom.js";
import { functionHeading } from "./functions.js";
import { fraction } from "./numbers.js";
import { data, hasStacks, stacks } from "./profile.js";
import { currentFunction, currentSelection, sumBy } from "./selection.js";
import { remembered } from "./state.js";
import { shareColumn, table } from "./table.js";
/** @import { Side } from "./selection.js" */
/** @import { Column } from "./table.js" */
/** @import { HotFunction } from "./types.js" */

/**
 * A line or an instruction, with its weights.
 * @typedef {object} CodeRow
 * @property {string} place
 * @property {string} text
 * @property {number} self
 * @property {number} total
 * @property {string} [origin]
 */

/** Lines on each side of a sampled one, as in libpp/format/html_code.c. */
const CONTEXT = 6;
/** @type {CodeRow} */
const GAP = { place: "⋯", text: "", self: 0, total: 0 };

/**
 * Group the sites of a function, and sum the samples of each group.
 * @param {Side} side
 * @param {number} picked
 * @param {(site: [number, number, string?]) => string | undefined} groupOf
 */
function sumSites(side, picked, groupOf) {
  /** @type {Map<string | undefined, number>} */
  const ids = new Map([[undefined, -1]]);
  const idOfSite = data.sites.map((site, id) => {
    const group = groupOf(site);
    if (!ids.has(group)) ids.set(group, id);
    return ids.get(group) ?? -1;
  });
  /** @param {"self" | "total"} measure */
  const sum = (measure) => sumBy(side, measure, data.sites.length,
    (stack) => (stacks.host[stack] === picked ? idOfSite[stacks.site[stack]] : -1)).weight;
  const self = sum("self"), total = sum("total");
  return [...ids.values()].filter((id) => total[id]).map((id) => {
    const [file, line, address] = data.sites[id];
    return { file, line, address, self: self[id], total: total[id] };
  });
}

/**
 * @param {CodeRow[]} items
 * @param {Side} side
 * @param {Column<CodeRow>[]} columns
 */
function codeTable(items, side, columns) {
  /**
   * @param {string} title
   * @param {"self" | "total"} measure
   * @param {string} help
   */
  const share = (title, measure, help) => ({
    ...shareColumn(title, (/** @type {CodeRow} */ item) => fraction(item[measure], side.weight)),
    full: fraction(items.reduce((most, item) => Math.max(most, item[measure]), 0), side.weight),
    help,
  });
  return table(items, [
    share("Self", "self", "Of all selected samples"),
    share("Total", "total", `With what is inlined ${hasStacks ? "and called " : ""}there`),
    ...columns,
  ], { limit: 3000 });
}

/**
 * @param {number} file
 * @param {Map<number, {self: number, total: number}>} sampled By line.
 * @param {number} start The function's first line, if it is in this file.
 */
function sourceRows(file, sampled, start) {
  const { lines } = data.files[file - 1];
  /** @type {CodeRow[]} */
  const items = [];
  let next = 1;
  for (const centre of [...sampled.keys(), start].filter(Boolean).sort((a, b) => a - b)) {
    const first = Math.max(next, centre - (centre === start ? 2 : CONTEXT));
    for (let line = first; line <= centre + CONTEXT; line++) {
      if (!(line in lines) && !sampled.has(line)) continue;
      if (items.length && line > next) items.push(GAP);
      items.push({ ...GAP, ...sampled.get(line), place: String(line), text: lines[line] ?? "" });
      next = line + 1;
    }
  }
  return items;
}

/**
 * The function's own file comes first, and then those of inlined code.
 * @param {HotFunction} hot
 * @param {Side} side
 */
function sourcePane(hot, side) {
  const [home, start] = data.sites[hot.start];
  const sums = sumSites(side, hot.frame, ([file, line]) => (file ? `${file}:${line}` : undefined));
  sums.sort((a, b) => Number(b.file === home) - Number(a.file === home) || b.self - a.self);
  const parts = [...new Set(sums.map(({ file }) => file))].flatMap((file) => {
    const { name, trouble } = data.files[file - 1];
    const sampled = new Map(sums.filter((sum) => sum.file === file).map((sum) => [sum.line, sum]));
    return [
      trouble ? note(`${name} ${trouble}.`) : "",
      codeTable(sourceRows(file, sampled, file === home ? start : 0), side, [
        { title: "Line", value: ({ place }) => place, style: "number quiet", width: "60px" },
        { title: name, value: ({ text }) => text, style: "code", help: name },
      ]),
    ];
  });
  return pane("source", parts, "No source lines: the binary has no debug information (-g) here.");
}

/**
 * A caller's address is the last byte of its call, so each sum goes to the
 * instruction that holds it.
 * @param {HotFunction} hot
 * @param {Side} side
 */
function assemblyRows({ assembly, frame }, side) {
  const code = assembly.map(([address, text]) => ({ start: BigInt(address), text }));
  code.sort((a, b) => Number(a.start - b.start) || Number(!b.text) - Number(!a.text));
  /** @type {CodeRow[]} */
  const items = code.map(({ start, text }) =>
    (text === null ? GAP : { ...GAP, place: start.toString(16), text }));
  const sums = sumSites(side, frame, ([, , address]) => address)
    .map((sum) => ({ ...sum, start: BigInt(sum.address ?? 0) }))
    .sort((a, b) => Number(a.start - b.start));
  let at = -1;
  for (const { start, self, total, file, line } of sums) {
    while (at + 1 < code.length && code[at + 1].start <= start) at++;
    const item = items[at] ?? GAP;
    if (item === GAP) continue;
    item.self += self;
    item.total += total;
    if (file) item.origin = `${data.files[file - 1].name.split("/").pop()}:${line}`;
  }
  return items.slice(0, -1);
}

/**
 * @param {HotFunction} hot
 * @param {Side} side
 */
function assemblyPane(hot, side) {
  const items = assemblyRows(hot, side);
  const digits = Math.max(8, items[0]?.place.length ?? 0);
  /** @type {Column<CodeRow>} */
  const origins = { title: "Line", value: ({ origin }) => origin ?? "", style: "quiet", width: "20%" };
  const listing = codeTable(items, side, [
    { title: "Address", value: ({ place }) => place, style: "number quiet code", width: `${digits + 3}ch` },
    { title: "Instruction", value: ({ text }) => text, style: "code" },
    ...(items.some(({ origin }) => origin) ? [origins] : []),
  ]);
  return pane("assembly", items.length ? [listing] : [],
    `No assembly: ${hot.trouble ?? "its samples are spread too thinly; lower opreport's --threshold"}.`);
}

/**
 * @param {string} name
 * @param {(Node | string)[]} parts
 * @param {string} excuse Shown if there are no parts.
 */
function pane(name, parts, excuse) {
  return parts.length ? make("div", { className: name, tabIndex: 0 }, ...parts) :
    make("div", { className: `${name} brief` }, note(excuse));
}

/** @param {Element} element */
function scrollToHottest(element) {
  let hottest, most = 0;
  for (const cell of element.querySelector("table")?.querySelectorAll("td") ?? []) {
    const part = parseFloat(cell.style.getPropertyValue("--part"));
    if (part > most && cell.cellIndex === 0) [hottest, most] = [cell, part];
  }
  hottest?.scrollIntoView({ block: "center" });
}

/**
 * The hottest function, of those with source text if there are any.
 * @param {Side} side
 */
function firstToShow({ functionSelf: { weight } }) {
  const ranked = [...data.hot].sort((a, b) => weight[b.frame] - weight[a.frame]);
  return ranked.find(({ frame, start }) => {
    const [file, line] = data.sites[start];
    return weight[frame] && data.files[file - 1]?.lines[line];
  }) ?? ranked.at(0);
}

const fillCode = remembered((/** @type {number} */ picked, /** @type {Side} */ side) => {
  const hot = picked >= 0 ? data.hot.find(({ frame }) => frame === picked) : firstToShow(side);
  const shown = hot?.frame ?? picked;
  const heading = functionHeading(shown, side);
  if (!hot || !side.functionTotal.count[shown]) {
    byId("code").replaceChildren(heading, note(hot ? "It has no samples that match these filters." :
      "The page holds the code of hot functions only: opreport's --threshold says how hot."));
    return;
  }
  const panes = [sourcePane(hot, side), assemblyPane(hot, side)];
  byId("code").replaceChildren(heading, make("div", { className: "panes" }, ...panes));
  panes.forEach(scrollToHottest);
});

export function showCode() {
  fillCode(currentFunction(), currentSelection().after);
}
