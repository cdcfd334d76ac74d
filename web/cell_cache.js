// Keeps the cells of the lanes on the screen, and a little to each side. What it has is drawn at
// once, stretched if need be, until something better has come.

import { fetchCells } from "./result_tracks.js";
import { clampTime } from "./viewport.js";

/**
 * @typedef {import("./source.js").TimeWindow} TimeWindow
 * @typedef {{window: TimeWindow, cells: import("./source.js").Cells}} LaneCells
 */

const SPARE = 0.2; // of the width, on each side

export class CellCache {
  /**
   * @param {Parameters<typeof fetchCells>[0]} edition
   * @param {import("./viewport.js").Viewport} viewport
   * @param {(error?: Error) => void} onAnswer
   */
  constructor(edition, viewport, onAnswer) {
    this.edition = edition;
    this.viewport = viewport;
    this.onAnswer = onAnswer;
    /** @type {Map<number, LaneCells>} */
    this.lanes = new Map();
    this.isWaiting = false;
  }

  /**
   * Steps are powers of two and count from the trace's start, so cells keep still while panning.
   * @param {number} spare
   * @returns {TimeWindow}
   */
  windowNow(spare) {
    const { viewport } = this;
    const { origin, first, last, width } = viewport;
    const step = 1n << BigInt(Math.max(Math.ceil(Math.log2(viewport.span / width)), 0));
    const from = clampTime(viewport.timeAt(-spare * width) - 1n, first, last);
    const to = clampTime(viewport.timeAt((1 + spare) * width) + 1n, first, last);
    return { from: from - ((from - origin) % step), to, step };
  }

  /**
   * Asks for what it lacks of these lanes, one request at a time, and then forgets the others.
   * @param {number[]} lanes
   */
  async update(lanes) {
    const needed = this.windowNow(0);
    const stale = lanes.filter((lane) => {
      const has = this.lanes.get(lane)?.window;
      return !has || has.step !== needed.step || has.from > needed.from || has.to < needed.to;
    });
    if (this.isWaiting || stale.length === 0) return;
    this.isWaiting = true;
    const window = this.windowNow(SPARE);
    try {
      const answers = await fetchCells(this.edition, window, stale);
      const kept = new Set(lanes);
      this.lanes = new Map([...this.lanes].filter(([lane]) => kept.has(lane)));
      stale.forEach((lane, i) => this.lanes.set(lane, { window, cells: answers[i] }));
      this.onAnswer();
    } catch (error) {
      this.onAnswer(/** @type {Error} */ (error));
    }
    this.isWaiting = false;
  }
}
