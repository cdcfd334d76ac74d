// Draws what is too short for a bar in a CPU's or a thread's lane. Each pixel is a column, filled
// as high as its time was busy, so many short runs do not look like one long one.

import { stretchImage } from "./canvas.js";
import { ACTIVITIES, BLOCKED } from "./source.js";

const LEAST_HEIGHT = 2; // of a column that was at all busy

export class LoadColumns {
  /**
   * @param {number} width
   * @param {number} height
   */
  constructor(width, height) {
    this.scale = devicePixelRatio;
    this.image = new ImageData(Math.ceil(width * this.scale), height);
    this.pixels = new DataView(this.image.data.buffer);
    const columns = this.image.width;
    this.shares = new Float32Array(columns * ACTIVITIES.length);
    // A column takes the colours of the cell that was busiest in it.
    this.busiest = new Float32Array(columns);
    /** @type {number[][]} */
    this.palettes = Array(columns);
    /** @type {Set<number>} */
    this.wanted = new Set();
  }

  /**
   * @param {number} x
   * @param {number} part Of the column.
   * @param {number[]} shares
   * @param {number[]} palette
   */
  addTo(x, part, shares, palette) {
    if (x < 0 || x >= this.image.width) return;
    let busy = 0;
    for (let i = 0; i < shares.length; i++) {
      this.shares[x * shares.length + i] += part * shares[i];
      if (i !== BLOCKED) busy += part * shares[i];
    }
    if (busy < this.busiest[x]) return;
    this.busiest[x] = busy;
    this.palettes[x] = palette;
  }

  /**
   * @param {number} left
   * @param {number} right
   * @param {number[]} shares Of that width, by activity.
   * @param {number[]} palette By activity, as 0xrrggbbaa.
   * @param {boolean} isBar It is drawn already, and only shares the columns at its ends.
   */
  add(left, right, shares, palette, isBar) {
    const [from, to] = [left * this.scale, right * this.scale];
    const [first, last] = [Math.floor(from), Math.ceil(to) - 1];
    for (let x = first; x <= last; x += isBar ? Math.max(last - first, 1) : 1) {
      this.addTo(x, Math.min(to, x + 1) - Math.max(from, x), shares, palette);
      if (!isBar && x >= 0 && x < this.image.width) this.wanted.add(x);
    }
  }

  /** @param {number} x */
  fill(x) {
    const { width, height } = this.image;
    const shares = this.shares.subarray(x * ACTIVITIES.length, (x + 1) * ACTIVITIES.length);
    let most = 0;
    for (let i = 0; i < BLOCKED; i++) if (shares[i] > shares[most]) most = i;
    for (let i = 0, sum = 0, y = 0; i < shares.length; i++) {
      sum += shares[i];
      const least = i === most && shares[i] ? y + LEAST_HEIGHT : 0;
      const top = Math.min(Math.max(Math.round(sum * height), least), height);
      for (; y < top; y++)
        this.pixels.setInt32(4 * ((height - 1 - y) * width + x), this.palettes[x][i]);
    }
  }

  /**
   * Also empties them.
   * @param {CanvasRenderingContext2D} pen
   * @param {number} top
   */
  draw(pen, top) {
    if (this.wanted.size > 0) {
      for (const x of this.wanted) this.fill(x);
      stretchImage(pen, this.image, top, this.image.height);
      this.image.data.fill(0);
      this.wanted.clear();
    }
    this.shares.fill(0);
    this.busiest.fill(0);
  }
}
