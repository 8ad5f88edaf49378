// Laying a tree out in boxes, and painting those that are in sight.

import { fraction } from "./numbers.js";
import { KINDS, data, frames } from "./profile.js";
import { currentFunction, currentSearch } from "./selection.js";
/** @import { Tree, TreeNode } from "./tree.js" */

/** @typedef {{node: TreeNode, left: number, width: number}} Box In CSS pixels. */

export const LEVEL_HEIGHT = 18;
const NARROWEST_BOX = 0.75;
const NARROWEST_LABEL = 24;

/**
 * The boxes of each level, left to right, with `zoomed` filling the width.
 * @param {Tree} tree
 * @param {TreeNode} zoomed
 * @param {number} fullWidth
 */
export function layOut(tree, zoomed, fullWidth) {
  /** @type {Box[][]} */
  const levels = [];
  for (let node = zoomed.parent; node; node = node.parent)
    levels.push([{ node, left: 0, width: fullWidth }]);
  levels.reverse();
  const scale = fraction(fullWidth, zoomed.width);
  for (let level = [{ node: zoomed, left: 0, width: fullWidth }]; level.length;) {
    levels.push(level);
    const next = [];
    for (const box of level) {
      let { left } = box;
      for (const child of tree.childrenOf(box.node)) {
        const width = child.width * scale;
        if (width < NARROWEST_BOX) break;
        next.push({ node: child, left, width });
        left += width;
      }
    }
    level = next;
  }
  return levels;
}

/**
 * A node's shares of its profile, before and after.
 * @param {Tree} tree
 * @param {TreeNode} node
 */
export function sharesOf({ root }, node) {
  return [fraction(node.weightBefore, root.weightBefore), fraction(node.weight, root.weight)];
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} name
 * @param {number} room
 */
function fitted(pen, name, room) {
  let text = name.slice(0, room / 3).replace(/\s/g, " ");
  let width = pen.measureText(text).width;
  if (width <= room && text.length === name.length) return text;
  do {
    text = text.slice(0, Math.min(text.length - 1, text.length * room / width));
    width = pen.measureText(`${text}…`).width;
  } while (text && width > room);
  return text && `${text}…`;
}

/**
 * @typedef {object} Scene
 * @property {Tree} tree
 * @property {Box[][]} levels
 * @property {TreeNode} zoomed
 * @property {TreeNode} [cursor]
 */

class Painter {
  fontInUse = "";

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {Scene} scene
   */
  constructor(pen, scene) {
    const style = getComputedStyle(document.body);
    this.pen = pen;
    this.scene = scene;
    this.font = `12px ${style.fontFamily}`;
    this.colours = Object.fromEntries(
      [...KINDS, "match", "grew", "shrank", "ink", "accent"].map(
        (name) => [name, style.getPropertyValue(`--${name}`)]));
    this.found = currentSearch()?.frames;
    this.picked = currentFunction();
  }

  /**
   * Each coat of a box: its colour, and how opaque it is.
   * @param {TreeNode} node
   * @returns {[string, number][]}
   */
  #coats(node) {
    if (this.found?.[node.frame]) return [["match", 1]];
    if (!data.before) return [[frames[node.frame].kind, 1]];
    const [before, after] = sharesOf(this.scene.tree, node);
    const strength = fraction(Math.abs(after - before), Math.max(before, after));
    return [["group", 1], [after > before ? "grew" : "shrank", strength]];
  }

  /**
   * @param {Box} box
   * @param {number} top
   */
  box({ node, left, width }, top) {
    const { pen, colours, scene } = this;
    const frame = frames[node.frame];
    const inner = width > 2 ? width - 1 : width;
    const faded = node.depth < scene.zoomed.depth || (this.found && !this.found[node.frame]);
    for (const [colour, opacity] of this.#coats(node)) {
      pen.globalAlpha = opacity * (faded ? 0.45 : 1);
      pen.fillStyle = colours[colour];
      pen.fillRect(left, top, inner, LEVEL_HEIGHT - 1);
    }
    pen.globalAlpha = 1;
    if (node === scene.cursor || (node.frame === this.picked && width > 2)) {
      pen.strokeStyle = node === scene.cursor ? colours.ink : colours.accent;
      pen.strokeRect(left + 0.75, top + 0.75, inner - 1.5, LEVEL_HEIGHT - 2.5);
    }
    if (width < NARROWEST_LABEL) return;
    const font = frame.kind === "inlined" ? `italic ${this.font}` : this.font;
    if (font !== this.fontInUse) pen.font = this.fontInUse = font;
    pen.fillStyle = colours.ink;
    pen.fillText(fitted(pen, frame.name, width - 8), left + 4, top + 13);
  }
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {HTMLElement} scroller The canvas covers what it shows.
 * @param {Scene} scene
 */
export function paint(canvas, { clientWidth, clientHeight, scrollTop }, scene) {
  canvas.width = Math.round(clientWidth * devicePixelRatio);
  canvas.height = Math.round(clientHeight * devicePixelRatio);
  canvas.style.width = `${clientWidth}px`;
  canvas.style.height = `${clientHeight}px`;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.lineWidth = 1.5;
  const painter = new Painter(pen, scene);
  const first = Math.floor(scrollTop / LEVEL_HEIGHT);
  const last = Math.ceil((scrollTop + clientHeight) / LEVEL_HEIGHT);
  for (const level of scene.levels.slice(first, last))
    for (const box of level) painter.box(box, box.node.depth * LEVEL_HEIGHT - scrollTop);
}
