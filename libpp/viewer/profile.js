// The page's data, in the form that the views read. Stacks are numbered depth
// first, so those that start with stack `s` are the range from `s` to `end[s]`.

import { byId } from "./dom.js";
/** @import { Data } from "./types.js" */

/**
 * @typedef {object} Frame
 * @property {number} id
 * @property {string} kind One of KINDS.
 * @property {string} name
 * @property {string} image
 * @property {number} host Its function: itself unless inlined; -1 for a group.
 */

export const KINDS = ["group", "program", "library", "kernel", "jit", "inlined"];
export const ROW_SIZE = 5;

/** @type {Data} */
export const data = JSON.parse(byId("data").textContent ?? "");

/** @type {Frame[]} */
export const frames = data.frames.map(([kind, name, place], id) => {
  const host = typeof place === "number" ? place : id;
  const image = String(data.frames[host][2]);
  return {
    id,
    kind: KINDS[kind],
    name: name ?? (image.startsWith("[") ? image : `[${image}]`),
    image,
    host: KINDS[kind] === "group" ? -1 : host,
  };
});

/** @param {number[]} written */
function numberDepthFirst(written) {
  const count = written.length / 3;
  const column = () => new Int32Array(count);
  const [parent, end, frame, site] = [column(), column(), column(), column()];
  const size = column().fill(1), numbers = column();
  for (let id = count - 1; id > 0; id--) size[id - written[3 * id]] += size[id];
  parent[0] = -1;
  end[0] = 1;
  // Each `end` grows as the children take their places.
  for (let id = 1; id < count; id++) {
    const above = numbers[id - written[3 * id]];
    const own = numbers[id] = end[above];
    end[above] += size[id];
    end[own] = own + 1;
    parent[own] = above;
    frame[own] = written[3 * id + 1];
    site[own] = written[3 * id + 2];
  }
  const host = frame.map((id) => frames[id].host);
  return { count, parent, end, frame, site, host, numbers };
}

export const stacks = numberDepthFirst(data.stacks);
export const rows = data.rows;
for (let at = 2; at < rows.length; at += ROW_SIZE) rows[at] = stacks.numbers[rows[at]];

export const events = Object.keys(data.after.units);
export const hasStacks = data.after.stacks === "whole";

/**
 * Which stacks pass through a frame that `wanted` accepts.
 * @param {(frame: number) => boolean} wanted
 */
export function stacksThrough(wanted) {
  const through = new Uint8Array(stacks.count);
  for (let stack = 1; stack < stacks.count; stack++)
    through[stack] = through[stacks.parent[stack]] || Number(wanted(stacks.frame[stack]));
  return through;
}
