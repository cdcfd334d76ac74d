// Draws the cells of one lane.

import { PixelRow, colourOf, pixelOf, pixelOfColour, stripes, writeWithin } from "./canvas.js";
import { reading } from "./format.js";
import { LoadColumns } from "./load_columns.js";
import {
  ACTIVITIES,
  BLOCKED,
  FAILED,
  OPEN,
  RUNNING,
  UNFINISHED,
  WARNING,
  endlessness,
  hasActivities,
} from "./source.js";

/**
 * @typedef {import("./source.js").Cell} Cell
 * @typedef {import("./source.js").Track} Track
 * @typedef {import("./cell_cache.js").LaneCells} LaneCells
 * @typedef {{top: number, height: number}} Band
 */

export const MARK_RADIUS = 5;
const LEAST_FLAGGED_WIDTH = 3;
const LEAST_LABELLED_WIDTH = 20;
const LEAST_FAINTLY_LABELLED_WIDTH = 70; // a row of cut words would draw the eye
const WIDEST_SLIVER = 5;
const NARROWEST_STATE = 2;
const DIMMED = 0.3;

export class LanePainter {
  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {import("./canvas.js").Theme} theme
   * @param {import("./viewport.js").Viewport} viewport
   * @param {import("./search.js").MatchTest | null} isMatch The others are dimmed.
   */
  constructor(pen, theme, viewport, isMatch) {
    this.pen = pen;
    this.theme = theme;
    this.viewport = viewport;
    this.isMatch = isMatch;
    this.unfinished = stripes(pen, `${theme.page}90`);
    this.scale = viewport.width / viewport.span;
    this.slivers = new PixelRow(viewport.width);
    /** @type {LoadColumns | undefined} */
    this.columns = undefined;
    this.origin = 0; // the x of the cells' window
  }

  /**
   * A canvas draws badly far beyond its edges.
   * @param {number} time
   */
  xOf(time) {
    const BEYOND = 4 * MARK_RADIUS;
    return Math.min(
      Math.max(this.origin + time * this.scale, -BEYOND),
      this.viewport.width + BEYOND,
    );
  }

  /**
   * @param {Track} track
   * @param {LaneCells} lane
   * @param {Band} band
   * @param {boolean} isQuiet
   */
  paint(track, { window, cells }, band, isQuiet) {
    this.origin = this.viewport.xOf(window.from);
    const { kind } = track;
    if (kind === "counter") return this.plot(track, cells.all(), band);
    const opacity = (/** @type {number} */ i) =>
      !this.isMatch || this.isMatch(kind, cells.row(i), cells.label(i)) ? 1 : DIMMED;
    if (hasActivities(kind)) return this.activities(kind, cells, band, isQuiet, opacity);
    const others = [];
    for (let i = 0; i < cells.length; i++) {
      const left = this.xOf(cells.start(i));
      const right = this.xOf(cells.end(i));
      if (right < -MARK_RADIUS || left > this.viewport.width + MARK_RADIUS) continue;
      const isSliver =
        right > left && right - left < WIDEST_SLIVER && !cells.flags(i) && kind !== "log";
      if (isSliver) this.slivers.add(left, right, pixelOf(cells.label(i), opacity(i)));
      else others.push(i);
    }
    this.slivers.draw(this.pen, band.top, band.height - 1);
    // Those that stand out come last, so that their neighbours do not cover them.
    for (const i of others.sort((a, b) => cells.flags(a) - cells.flags(b))) {
      this.pen.globalAlpha = opacity(i);
      this.item(track, cells.at(i), this.xOf(cells.start(i + 1)), band);
    }
    this.pen.globalAlpha = 1;
  }

  /**
   * @param {import("./source.js").Kind} kind
   * @param {boolean} isQuiet
   * @returns {(label: string, opacity: number) => {colours: string[], pixels: number[]}}
   *   Both are by activity.
   */
  palettesOf(kind, isQuiet) {
    const palettes = new Map();
    return (label, opacity) => {
      const key = kind === "cpu" ? `${opacity} ${label}` : opacity;
      if (!palettes.has(key)) {
        const colours = ACTIVITIES.map(({ colour }) => this.theme[isQuiet ? "blocked" : colour]);
        if (kind === "cpu") colours[RUNNING] = colourOf(label);
        palettes.set(key, { colours, pixels: colours.map((one) => pixelOfColour(one, opacity)) });
      }
      return palettes.get(key);
    };
  }

  /**
   * @param {import("./source.js").Kind} kind
   * @param {import("./source.js").Cells} cells
   * @param {Band} band
   * @param {boolean} isQuiet
   * @param {(i: number) => number} opacity
   */
  activities(kind, cells, band, isQuiet, opacity) {
    const { pen, theme, viewport } = this;
    const paletteOf = this.palettesOf(kind, isQuiet);
    this.columns = this.columns ?? new LoadColumns(viewport.width, band.height - 1);
    for (let i = 0; i < cells.length; i++) {
      const length = cells.end(i) - cells.start(i);
      const [left, right] = [this.xOf(cells.start(i)), this.xOf(cells.end(i))];
      if (right <= Math.max(left, 0) || left >= viewport.width) continue;
      const shares = cells.times(i).map((time) => time / length);
      const { colours, pixels } = paletteOf(cells.label(i), opacity(i));
      const isBar = cells.count(i) === 1 && right - left >= NARROWEST_STATE;
      this.columns.add(left, right, shares, pixels, isBar);
      if (!isBar) continue;
      const activity = shares.findIndex(Boolean);
      const gap = right - left > LEAST_FLAGGED_WIDTH ? 0.5 : 0;
      pen.globalAlpha = opacity(i);
      pen.fillStyle = colours[activity];
      pen.fillRect(left, band.top, right - left - gap, band.height - 1);
      const isFaint = isQuiet || activity === BLOCKED;
      pen.fillStyle = isFaint ? theme.faint : theme.label;
      if (right - left >= (isFaint ? LEAST_FAINTLY_LABELLED_WIDTH : LEAST_LABELLED_WIDTH))
        this.label(cells.label(i), left, right, band);
    }
    pen.globalAlpha = 1;
    this.columns.draw(pen, band.top);
  }

  /**
   * @param {Track} track
   * @param {Cell} cell
   * @param {number} next The x at which the next begins.
   * @param {Band} band
   */
  item({ kind }, cell, next, band) {
    const { pen, theme } = this;
    const [left, right] = [this.xOf(cell.start), this.xOf(cell.end)];
    const alarm = cell.flags & FAILED ? theme.bad : cell.flags & WARNING ? theme.warning : "";
    pen.fillStyle = alarm || (kind === "log" ? theme.faint : colourOf(cell.label));
    if (
      kind === "log" ||
      (kind === "span" && cell.start === cell.end && !(cell.flags & UNFINISHED))
    ) {
      this.mark(left, band, next - left);
      pen.fillStyle = alarm || theme.faint;
      this.label(cell.label, left + MARK_RADIUS, next - MARK_RADIUS, band);
    } else if (kind === "span") {
      this.bar(cell, left, right, band);
    } else {
      pen.fillRect(left - 1, band.top + 2, right - left + 2, band.height - 5);
    }
  }

  /**
   * @param {Cell} cell
   * @param {number} left
   * @param {number} right
   * @param {Band} band
   */
  bar(cell, left, right, band) {
    const { pen, theme } = this;
    const gap = right - left > LEAST_FLAGGED_WIDTH ? 0.5 : 0;
    const width = Math.max(right - left - gap, cell.flags ? LEAST_FLAGGED_WIDTH : 1);
    // Only a summary has merged cells that wide, and they are mostly gaps.
    if (cell.count > 1 && width > 2 * WIDEST_SLIVER) pen.globalAlpha *= DIMMED;
    pen.fillRect(left, band.top, width, band.height - 1);
    if (cell.flags & UNFINISHED) {
      pen.fillStyle = this.unfinished;
      pen.fillRect(left, band.top, width, band.height - 1);
      pen.fillStyle = cell.flags & OPEN ? theme.accent : theme.warning;
      pen.fillRect(
        left + width - LEAST_FLAGGED_WIDTH,
        band.top,
        LEAST_FLAGGED_WIDTH,
        band.height - 1,
      );
    }
    if (cell.count > 1 || width < LEAST_LABELLED_WIDTH) return;
    const isDimmed = pen.globalAlpha < 1; // its colour is then close to the page's
    pen.fillStyle = isDimmed ? theme.faint : cell.flags & FAILED ? "#fff" : theme.label;
    pen.globalAlpha = 1;
    const remark = cell.flags & UNFINISHED ? ` (${endlessness(cell.flags)})` : "";
    this.label(`${cell.flags & FAILED ? "✕ " : ""}${cell.label}${remark}`, left, right, band);
  }

  /**
   * @param {number} x
   * @param {Band} band
   * @param {number} room Up to the next.
   */
  mark(x, { top, height }, room) {
    const { pen, theme } = this;
    const middle = top + height / 2;
    if (room < 2) return pen.fillRect(x - 1, middle - MARK_RADIUS, 2, 2 * MARK_RADIUS);
    pen.beginPath();
    pen.moveTo(x - MARK_RADIUS, middle);
    pen.lineTo(x, middle - MARK_RADIUS - 1);
    pen.lineTo(x + MARK_RADIUS, middle);
    pen.lineTo(x, middle + MARK_RADIUS + 1);
    pen.closePath();
    pen.fill();
    pen.strokeStyle = `${theme.ink}50`;
    pen.stroke();
  }

  /**
   * @param {string} text
   * @param {number} left
   * @param {number} right
   * @param {Band} band
   */
  label(text, left, right, { top, height }) {
    const INSET = 3;
    const x = Math.max(left, 0) + INSET;
    const room = Math.min(right, this.viewport.width) - INSET - x;
    writeWithin(this.pen, text, x, top + height / 2, room);
  }

  /**
   * A value holds until the next. Where several are merged, a line shows their range.
   * @param {Track} track
   * @param {Cell[]} cells
   * @param {Band} band
   */
  plot(track, cells, { top, height }) {
    const { pen, theme, viewport } = this;
    const seen = [Number(track.low), Number(track.high)].filter(Number.isFinite);
    const isFlatFromZero = seen[0] < seen[1] && seen[0] > 0.9 * seen[1];
    const bounds = isFlatFromZero ? seen : [0, ...seen];
    const [low, high] = [Math.min(...bounds), Math.max(...bounds)];
    const yOf = (/** @type {number} */ value) =>
      top + (height - 1) * (1 - Math.min(Math.max((value - low) / (high - low || 1), 0), 1));
    const end = Math.min(viewport.xOf(viewport.last), viewport.width);
    cells.forEach((cell, i) => {
      const left = Math.round(this.xOf(cell.start));
      const width = Math.round(i + 1 < cells.length ? this.xOf(cells[i + 1].start) : end) - left;
      pen.fillStyle = `${theme.accent}24`;
      pen.fillRect(left, yOf(cell.last), width, yOf(0) - yOf(cell.last));
      pen.fillStyle = theme.accent;
      pen.fillRect(left, yOf(cell.last), Math.max(width, 1), 1);
      const before = i && !Number.isNaN(cells[i - 1].last) ? cells[i - 1].last : cell.low;
      const peak = yOf(Math.max(cell.high, before));
      pen.fillRect(left, peak, 1, yOf(Math.min(cell.low, before)) - peak + 1);
    });
    const scale = `${low ? `${reading(low)} to ` : ""}${reading(high)}`;
    pen.fillStyle = `${theme.page}c0`;
    pen.fillRect(0, top, pen.measureText(scale).width + 6, 13);
    pen.fillStyle = theme.faint;
    pen.fillText(scale, 3, top + 7);
  }
}
