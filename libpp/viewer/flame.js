// The flame graph: its tools, its pointer and its keys.

import { byId, make, quiet, swatch } from "./dom.js";
import { percent, points } from "./numbers.js";
import { LEVEL_HEIGHT, layOut, paint, sharesOf } from "./paint.js";
import { KINDS, data, frames, hasStacks } from "./profile.js";
import { OFF_CPU, amount, currentEvent, currentSelection } from "./selection.js";
import { change, numbersIn, remembered, state } from "./state.js";
import { Tree } from "./tree.js";
/** @import { Scene } from "./paint.js" */
/** @import { TreeNode } from "./tree.js" */

const scroller = byId("scroller");
const canvas = /** @type {HTMLCanvasElement} */ (byId("canvas"));
const treeFor = remembered((/** @type {ConstructorParameters<typeof Tree>} */ ...values) =>
  new Tree(...values));
/** @type {Scene} */
let scene;

function hint() {
  if (!scene.tree.root.width) return "No samples match these filters.";
  if (hasStacks) return "Click a frame to zoom. Arrow keys move, Enter zooms, Escape zooms out.";
  return "By application, image and function. Record whole stacks with operf -g.";
}

/** @param {TreeNode} node */
function describe(node) {
  const { name, kind, image, host } = frames[node.frame];
  const [before, after] = sharesOf(scene.tree, node);
  const facts = [
    data.before ? `${percent(before)} → ${percent(after)} (${points(after - before)})` : percent(after),
    amount(node.count) + (currentEvent() === OFF_CPU ? "" : ` sample${node.count === 1 ? "" : "s"}`),
    image,
    kind === "inlined" ? `inlined into ${frames[host].name}` : host >= 0 && kind,
  ];
  return [
    make("div", { className: "clipped" }, name),
    make("div", { className: "clipped quiet" }, facts.filter(Boolean).join(" · ")),
  ];
}

function repaint() {
  paint(canvas, scroller, scene);
  byId("status").replaceChildren(...(scene.cursor ? describe(scene.cursor) : [quiet(hint())]));
}

/** @param {TreeNode | undefined} node */
function pointAt(node) {
  if (node === scene.cursor) return;
  scene.cursor = node;
  repaint();
}

/** @param {TreeNode} node */
function scrollToNode({ depth }) {
  const top = depth * LEVEL_HEIGHT;
  scroller.scrollTop = Math.min(
    top, Math.max(scroller.scrollTop, top + LEVEL_HEIGHT - scroller.clientHeight));
}

/** @param {TreeNode} node */
function zoomTo(node) {
  const { host } = frames[node.frame];
  change({ zoom: node.path().join("."), fn: host < 0 ? "" : String(host) });
}

/** @param {MouseEvent} event */
function nodeAt({ offsetX, offsetY }) {
  const level = scene.levels[Math.floor((offsetY + scroller.scrollTop) / LEVEL_HEIGHT)];
  return level?.find(({ left, width }) => offsetX >= left && offsetX < left + width)?.node;
}

/** @param {KeyboardEvent} event */
function onFlameKey(event) {
  const from = scene.cursor ?? scene.zoomed;
  const level = scene.levels[from.depth];
  const index = level.findIndex(({ node }) => node === from);
  /** @type {Record<string, TreeNode | undefined>} */
  const steps = {
    ArrowUp: from.parent,
    ArrowDown: scene.levels[from.depth + 1]?.find(({ node }) => node.parent === from)?.node,
    ArrowLeft: level[index - 1]?.node,
    ArrowRight: level[index + 1]?.node,
  };
  if (event.key === "Enter") zoomTo(from);
  if (!(event.key in steps) || event.altKey) return;
  event.preventDefault();
  const next = steps[event.key] ?? from;
  scrollToNode(next);
  pointAt(next);
}

export function toggleInverted() {
  change({ inverted: state.inverted ? "" : "1", zoom: "" });
}

export function showFlame() {
  const byBaseline = Boolean(data.before && state.widths === "before");
  const tree = treeFor(currentSelection(), Boolean(state.inverted), byBaseline);
  const zoomed = tree.follow(numbersIn(state.zoom));
  const levels = layOut(tree, zoomed, scroller.clientWidth);
  const moved = zoomed !== scene?.zoomed;
  const kept = scene?.cursor;
  const isShown = kept && levels[kept.depth]?.some(({ node }) => node === kept);
  scene = { tree, zoomed, levels, cursor: isShown ? kept : undefined };
  byId("sheet").style.height = `max(100%, ${levels.length * LEVEL_HEIGHT}px)`;
  const offset = zoomed.depth * LEVEL_HEIGHT - scroller.scrollTop;
  if (moved && (offset < 0 || offset > scroller.clientHeight / 2))
    scroller.scrollTop = (zoomed.depth - 5) * LEVEL_HEIGHT;
  byId("invert").setAttribute("aria-pressed", String(tree.inverted));
  byId("swap").setAttribute("aria-pressed", String(byBaseline));
  byId("unzoom").toggleAttribute("disabled", !zoomed.parent);
  repaint();
}

export function setUpFlame() {
  const colours = data.before ? ["grew", "shrank"] :
    KINDS.slice(1).filter((kind) => frames.some((frame) => frame.kind === kind));
  byId("legend").append(...colours.map((name) =>
    make("span", {}, swatch(name), name === "jit" ? "JIT" : name)));
  byId("swap").hidden = !data.before;
  byId("swap").onclick = () => change({ widths: state.widths ? "" : "before" });
  byId("invert").onclick = toggleInverted;
  byId("unzoom").onclick = () => change({ zoom: "" });
  canvas.onmousemove = (event) => pointAt(nodeAt(event));
  canvas.onmouseleave = () => pointAt(undefined);
  canvas.onclick = (event) => {
    const node = nodeAt(event);
    if (node) zoomTo(node);
  };
  scroller.onkeydown = onFlameKey;
  scroller.onscroll = repaint;
  new ResizeObserver(() => scroller.clientWidth && showFlame()).observe(scroller);
}
