// The timeline: a bar for each slice, as high as its rate. Dragging picks a range.

import { byId, link, make } from "./dom.js";
import { dateAndTime, duration, fraction } from "./numbers.js";
import { ROW_SIZE, data, frames, rows, stacksThrough } from "./profile.js";
import { currentFunction, currentRange, currentSearch, currentSelection } from "./selection.js";
import { change, remembered } from "./state.js";

/** A pause between recordings takes at most this part of their own length. */
const LONGEST_PAUSE = 0.05;

const strip = byId("slices");
const lengths = data.slices.map(([start, end]) => Math.max(end - start, 1));
const bars = lengths.map(() => make("div", {}, make("i"), make("i")));
/** The slice where a range began, and the one where it has got to. */
let anchor = 0, reach = 0;

export const hasTimeline = bars.length > 1;

/** @param {number[]} range */
function markRange([first, last]) {
  bars.forEach((bar, i) => bar.classList.toggle("within", i + 1 >= first && i + 1 <= last));
  const label = byId("time-range");
  if (!first) {
    label.replaceChildren("Drag to pick a range");
    return;
  }
  const [start, end] = [data.slices[first - 1][0], data.slices[last - 1][1]];
  label.replaceChildren(`${duration((end - start) * 1e6)} from ${dateAndTime(start)} `,
    link("Clear", () => change({ time: "" })));
}

function draggedRange() {
  return [Math.min(anchor, reach), Math.max(anchor, reach)];
}

/** @param {PointerEvent} event */
function sliceAt({ clientX }) {
  return bars.findIndex((bar) => bar.getBoundingClientRect().right > clientX) + 1 || bars.length;
}

/** @param {KeyboardEvent} event */
function onTimelineKey(event) {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (event.key === "Escape") {
    event.stopPropagation();
    change({ time: "" });
  }
  if (!step || event.altKey) return;
  event.preventDefault();
  const [first = 0, last = 0] = currentRange();
  if (String(draggedRange()) !== String([first, last])) [anchor, reach] = [first, last];
  reach = Math.max(1, Math.min(reach + step, bars.length));
  if (!event.shiftKey || !anchor) anchor = reach;
  change({ time: draggedRange().join("-") }, true);
}

const stacksOfFunction = remembered((/** @type {number} */ picked) =>
  (picked < 0 ? undefined : stacksThrough((frame) => frames[frame].host === picked)));

const fillBars = remembered((
  /** @type {boolean[]} */ contexts, /** @type {Uint8Array | undefined} */ marked,
) => {
  const all = new Float64Array(bars.length + 1), part = all.slice();
  for (let at = 0; at < rows.length; at += ROW_SIZE) {
    if (!contexts[rows[at]]) continue;
    all[rows[at + 1]] += rows[at + 4];
    if (marked?.[rows[at + 2]]) part[rows[at + 1]] += rows[at + 4];
  }
  const peak = Math.max(...lengths.map((length, i) => all[i + 1] / length));
  bars.forEach((bar, i) => bar.querySelectorAll("i").forEach((fill, layer) => {
    fill.style.height = `${100 * fraction([all, part][layer][i + 1] / lengths[i], peak)}%`;
  }));
});

export function showTimeline() {
  fillBars(currentSelection().after.contexts,
    currentSearch()?.stacks ?? stacksOfFunction(currentFunction()));
  markRange(currentRange());
}

export function setUpTimeline() {
  if (!hasTimeline) return;
  const recorded = lengths.reduce((sum, length) => sum + length);
  data.slices.forEach(([start], i) => {
    const pause = i ? start - data.slices[i - 1][1] : 0;
    bars[i].style.flex = String(lengths[i]);
    if (pause > recorded / 1000)
      strip.appendChild(make("span")).style.flex = String(Math.min(pause, recorded * LONGEST_PAUSE));
    strip.append(bars[i]);
  });
  byId("time-start").textContent = dateAndTime(data.slices[0][0]);
  byId("time-end").textContent = dateAndTime(data.slices[bars.length - 1][1]);
  strip.onkeydown = onTimelineKey;
  strip.onpointerdown = (event) => {
    if (event.button) return;
    strip.setPointerCapture(event.pointerId);
    anchor = reach = sliceAt(event);
    markRange(draggedRange());
  };
  strip.onpointermove = (event) => {
    if (!strip.hasPointerCapture(event.pointerId)) return;
    reach = sliceAt(event);
    markRange(draggedRange());
  };
  strip.onlostpointercapture = () => change({ time: draggedRange().join("-") });
}
