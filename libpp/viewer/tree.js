// The flame graph's tree. A node gets its children when it is first wide enough
// to be drawn, so the cost follows the screen and not the profile.

import { frames, stacks } from "./profile.js";
/** @import { Selection } from "./selection.js" */

export class TreeNode {
  /** Pairs: a stack whose samples count here, and this node's place in it. */
  members = /** @type {number[]} */ ([]);
  children = /** @type {TreeNode[] | undefined} */ (undefined);
  count = 0;
  weight = 0;
  weightBefore = 0;
  /** The one of the two weights that it is drawn by. */
  width = 0;

  /**
   * @param {number} frame
   * @param {TreeNode} [parent]
   */
  constructor(frame, parent) {
    this.frame = frame;
    this.parent = parent;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
  }

  /** The frames that lead to it from the root. */
  path() {
    const path = [];
    for (let node = /** @type {TreeNode} */ (this); node.parent; node = node.parent)
      path.push(node.frame);
    return path.reverse();
  }
}

export class Tree {
  /**
   * @param {Selection} selection
   * @param {boolean} inverted From the sampled functions to their callers.
   * @param {boolean} byBaseline The widths are those of before.
   */
  constructor({ after, before }, inverted, byBaseline) {
    this.inverted = inverted;
    this.byBaseline = byBaseline;
    this.after = inverted ? after.self : after.total;
    this.before = inverted ? before?.self : before?.total;
    this.root = new TreeNode(0);
    this.root.members.push(0, 0);
    this.root.count = after.count;
    this.root.weight = after.weight;
    this.root.weightBefore = before?.weight ?? 0;
    this.root.width = byBaseline ? this.root.weightBefore : after.weight;
  }

  /**
   * @param {TreeNode} node
   * @param {(counted: number, place: number) => void} visit
   */
  #eachNextStep({ members, parent }, visit) {
    if (this.inverted && !parent) {
      for (let stack = 1; stack < stacks.count; stack++) visit(stack, stack);
      return;
    }
    for (let at = 0; at < members.length; at += 2) {
      const place = members[at + 1];
      if (!this.inverted)
        for (let next = place + 1; next < stacks.end[place]; next = stacks.end[next])
          visit(next, next);
      else if (stacks.parent[place] > 0) visit(members[at], stacks.parent[place]);
    }
  }

  /**
   * Widest first.
   * @param {TreeNode} node
   */
  childrenOf(node) {
    if (node.children) return node.children;
    /** @type {Map<number, TreeNode>} */
    const found = new Map();
    this.#eachNextStep(node, (counted, place) => {
      const weightBefore = this.before?.weight[counted] ?? 0;
      if (!this.after.count[counted] && !weightBefore) return;
      const frame = stacks.frame[place];
      let child = found.get(frame);
      if (!child) found.set(frame, child = new TreeNode(frame, node));
      child.members.push(counted, place);
      child.count += this.after.count[counted];
      child.weight += this.after.weight[counted];
      child.weightBefore += weightBefore;
      child.width = this.byBaseline ? child.weightBefore : child.weight;
    });
    node.members = [];
    node.children = [...found.values()].filter((child) => child.width).sort(
      (a, b) => b.width - a.width || (frames[a.frame].name < frames[b.frame].name ? -1 : 1));
    return node.children;
  }

  /**
   * As far along `path` as there are samples.
   * @param {number[]} path
   */
  follow(path) {
    let node = this.root;
    for (const frame of path) {
      const next = this.childrenOf(node).find((child) => child.frame === frame);
      if (!next) break;
      node = next;
    }
    return node;
  }
}
