// The panel's flame graph, from the top down or from the bottom up.

import { colourOf } from "./canvas.js";
import { box, fill, link, make } from "./dom.js";
import { percent } from "./format.js";
import { NODE_SIZE } from "./source.js";

/**
 * @typedef {import("./source.js").Profile} Profile
 *
 * @typedef {object} Frame
 * @property {string} name
 * @property {number} total
 * @property {number} self
 * @property {boolean} isOwner
 * @property {Frame | undefined} parent
 * @property {Frame[]} children
 */

const LEAST_SHARE = 0.002;
const MOST_FRAMES = 3000;
const FRAME_HEIGHT = 18;

/**
 * @param {Profile} profile
 * @returns {Frame[]} The root comes first, and each after its parent.
 */
export function framesOf({ nodes, names }) {
  /** @type {Frame[]} */
  const frames = [];
  for (let at = 0; at < nodes.length; at += NODE_SIZE) {
    const [parent, number, total, self, isOwner] = nodes.slice(at, at + NODE_SIZE).map(Number);
    const name = at ? names[number][0] : "all";
    const frame = { name, total, self, isOwner: !at || isOwner > 0, parent: frames[parent] };
    const entry = { ...frame, children: [] };
    frame.parent?.children.push(entry);
    frames.push(entry);
  }
  return frames;
}

/**
 * @param {Frame[]} frames
 * @returns {Frame} The root of a tree in which each name's own weight has its callers below it.
 */
function turnOver([root, ...frames]) {
  /** @type {Frame} */
  const all = { ...root, children: [] };
  /** @type {Map<Frame, Map<string, Frame>>} */
  const callers = new Map();
  for (const leaf of frames.filter(({ self }) => self > 0)) {
    for (let frame = leaf, parent = all; frame.parent; frame = frame.parent) {
      const known = callers.get(parent) ?? new Map();
      const key = `${frame.isOwner} ${frame.name}`;
      callers.set(parent, known);
      if (!known.has(key)) {
        known.set(key, { ...frame, total: 0, parent, children: [] });
        parent.children.push(known.get(key));
      }
      parent = known.get(key);
      parent.total += leaf.self;
    }
  }
  return all;
}

export class FlameGraph {
  /**
   * @param {Frame[]} frames
   * @param {(weight: number) => string} unit
   */
  constructor(frames, unit) {
    this.frames = frames;
    this.unit = unit;
    this.zoomed = frames[0];
    this.graph = box("flame");
    this.field = make("input", { type: "search", placeholder: "Find", ariaLabel: "Find a name" });
    this.field.oninput = () => this.zoomTo(this.zoomed, false);
    this.share = make("output");
    this.buttons = ["Top down", "Bottom up"].map((title, i) =>
      link(title, () => this.turn(i), "tab"),
    );
    const tools = box("tools", ...this.buttons, this.field, this.share);
    this.element = make("div", {}, tools, this.graph);
    this.turn(0);
  }

  /** @param {number} way */
  turn(way) {
    this.buttons.forEach((button, i) => (button.ariaPressed = String(i === way)));
    this.zoomTo(way ? turnOver(this.frames) : this.frames[0], false);
  }

  /** @param {Frame} frame */
  matches({ name, parent }) {
    return Boolean(parent) && name.toLowerCase().includes(this.field.value.toLowerCase());
  }

  /** @returns {number} Of the stacks that have a match. */
  matchedWeight() {
    const covered = new Set();
    let weight = 0;
    for (const frame of this.frames) {
      const isInside = covered.has(frame.parent);
      if (isInside || this.matches(frame)) covered.add(frame);
      if (!isInside && covered.has(frame)) weight += frame.total;
    }
    return weight;
  }

  /** @param {{frame: Frame, left: number, depth: number}} place */
  boxOf({ frame, left, depth }) {
    const { name, total, isOwner } = frame;
    const element = link(name, () => this.zoomTo(frame, true), isOwner ? "owner" : "");
    element.classList.toggle("dimmed", this.field.value !== "" && !this.matches(frame));
    element.title = `${name}\n${this.unit(total)}, ${percent(total, this.frames[0].total)}`;
    Object.assign(element.style, {
      left: `${100 * left}%`,
      top: `${depth * FRAME_HEIGHT}px`,
      width: `${100 * Math.min(total / this.zoomed.total, 1)}%`,
      background: isOwner ? "" : colourOf(name),
    });
    return element;
  }

  /**
   * @param {Frame} zoomed
   * @param {boolean} takesFocus
   */
  zoomTo(zoomed, takesFocus) {
    this.zoomed = zoomed;
    const path = [];
    for (let frame = /** @type {Frame | undefined} */ (zoomed); frame; frame = frame.parent)
      path.push(frame);
    const places = path.reverse().map((frame, depth) => ({ frame, left: 0, depth }));
    for (let i = path.length - 1; i < places.length && places.length < MOST_FRAMES; i++) {
      let { left } = places[i];
      for (const frame of places[i].frame.children.sort((a, b) => b.total - a.total)) {
        const share = frame.total / zoomed.total;
        if (share >= LEAST_SHARE) places.push({ frame, left, depth: places[i].depth + 1 });
        left += share;
      }
    }
    const boxes = places.map((place) => this.boxOf(place));
    const depth = places[places.length - 1].depth + 1;
    fill(this.graph, ...boxes).style.height = `${depth * FRAME_HEIGHT}px`;
    this.share.textContent =
      this.field.value && `In ${percent(this.matchedWeight(), this.frames[0].total)}`;
    if (takesFocus) boxes[path.length - 1].focus();
  }
}
