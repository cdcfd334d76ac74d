// Draws the rows on the screen, and over them losses, the selection and its arrows.

import { ticksOf } from "./axis.js";
import { startPainting, stripes } from "./canvas.js";
import { LanePainter, MARK_RADIUS } from "./lane_painter.js";
import { LANE_HEIGHT, PADDING, laneHeight, shownLanes } from "./rows.js";
import { partitionPoint } from "./source.js";
import { clampTime } from "./viewport.js";

/**
 * @typedef {import("./app.js").Page} Page
 * @typedef {import("./app.js").Place} Place
 * @typedef {import("./rows.js").Row} Row
 */

/**
 * @param {Row} row
 * @param {number} top
 * @param {number} bottom
 * @returns {number[]}
 */
export function lanesBetween(row, top, bottom) {
  const indexAt = (/** @type {number} */ y) => (y - row.y - PADDING) / laneHeight(row);
  return row.lanes.slice(
    Math.max(Math.floor(indexAt(top)), 0),
    Math.max(Math.min(Math.ceil(indexAt(bottom)), shownLanes(row)), 0),
  );
}

/**
 * @param {import("./source.js").Loss} loss
 * @param {Row} row
 */
export function isLossOf(loss, row) {
  return loss.thread ? loss.thread === row.thread : loss.source === row.source;
}

export class TimelinePainter {
  /**
   * @param {Page} page
   * @param {HTMLCanvasElement} canvas
   * @param {number} top How far the rows are scrolled.
   */
  constructor(page, canvas, top) {
    this.page = page;
    this.pen = startPainting(canvas, page.theme);
    this.pen.translate(0, -top);
    this.top = top;
    this.height = canvas.clientHeight;
    /** @type {Row[]} */
    this.rows = [];
  }

  /**
   * First those that scroll, and then those that are pinned, each in its part of the screen.
   * @param {import("./cell_cache.js").CellCache} cache
   * @param {{row: Row, index: number} | null} cursor
   */
  allRows(cache, cursor) {
    const { pen, page, top, height } = this;
    const { covered, pinnedHeight } = page.rows;
    const edge = covered ? top + covered : Math.max(pinnedHeight, top);
    const range = page.draft ?? page.selection?.range;
    const pinned = new Set(page.rows.pinned);
    for (const isPinned of [false, true]) {
      this.rows = page.rows.between(top, top + height).filter((r) => pinned.has(r) === isPinned);
      pen.save();
      pen.beginPath();
      pen.rect(0, isPinned ? top : edge, page.viewport.width, isPinned ? edge - top : height);
      pen.clip();
      this.background();
      if (cursor && this.rows.includes(cursor.row)) this.cursor(cursor);
      this.lanes(cache);
      this.losses();
      if (range) this.range(range);
      if (page.place) this.outline(page.place, page.theme.ink);
      if (page.spot) this.outline(page.spot, page.theme.accent);
      pen.restore();
    }
    pen.fillStyle = page.theme.faint;
    if (pinnedHeight) pen.fillRect(0, edge - 1, page.viewport.width, 1);
  }

  /**
   * @param {bigint} from
   * @param {bigint} to
   * @param {number} least
   * @returns {[number, number]} The left edge and the width, as far as they are near the screen.
   */
  extent(from, to, least) {
    const { viewport } = this.page;
    const [left, right] = [from, to].map((time) =>
      Math.min(Math.max(viewport.xOf(time), -4 * MARK_RADIUS), viewport.width + 4 * MARK_RADIUS),
    );
    const width = Math.max(right - left, least);
    return [(left + right - width) / 2, width];
  }

  background() {
    const {
      pen,
      page: { theme, viewport },
    } = this;
    pen.fillStyle = theme.grid;
    for (const time of ticksOf(viewport).times) {
      pen.fillRect(Math.round(viewport.xOf(time)), this.top, 1, this.height);
    }
    for (const row of this.rows) {
      pen.fillStyle = theme.panel;
      if (row.lanes.length === 0) pen.fillRect(0, row.y, viewport.width, row.height);
      pen.fillStyle = theme.grid;
      pen.fillRect(0, row.y + row.height - 1, viewport.width, 1);
    }
  }

  /** @param {import("./cell_cache.js").CellCache} cache */
  lanes(cache) {
    const { theme, viewport, rows, trackOf, isMatch, source } = this.page;
    const painter = new LanePainter(this.pen, theme, viewport, isMatch);
    for (const row of this.rows) {
      for (const lane of lanesBetween(row, this.top, this.top + this.height)) {
        const cells = cache.lanes.get(lane);
        const band = { top: rows.topOf(lane), height: laneHeight(row) };
        const { isIdleTask } = source.outline.threads[trackOf[lane].thread];
        if (cells) painter.paint(trackOf[lane], cells, band, Boolean(isIdleTask));
      }
    }
  }

  losses() {
    const {
      pen,
      page: { theme, source },
    } = this;
    const hatching = stripes(pen, `${theme.warning}70`);
    for (const loss of source.outline.losses) {
      const [left, width] = this.extent(BigInt(loss.start), BigInt(loss.end), 2);
      pen.fillStyle = width > MARK_RADIUS ? hatching : theme.warning;
      for (const row of this.rows) {
        if (isLossOf(loss, row)) pen.fillRect(left, row.y, width, row.height);
      }
    }
  }

  /** @param {import("./app.js").Range} range */
  range({ from, to, rows }) {
    const { pen } = this;
    const { accent } = this.page.theme;
    const isInside = (/** @type {Row} */ { id }) =>
      rows[partitionPoint(rows.length, (i) => rows[i] < id)] === id;
    const [left, width] = this.extent(from, to, 1);
    for (const { y, height } of this.rows.filter(isInside)) {
      pen.fillStyle = `${accent}26`;
      pen.fillRect(left, y, width, height);
      pen.fillStyle = accent;
      for (const x of [left, left + width - 1]) pen.fillRect(x, y, 1, height);
    }
  }

  /**
   * @param {import("./app.js").Times} times On all rows.
   * @param {string} colour
   */
  moment({ from, to }, colour) {
    const [left, width] = this.extent(from, to, 0);
    this.pen.fillStyle = colour;
    for (const x of [left, left + width])
      this.pen.fillRect(Math.round(x), this.top, 1, this.height);
  }

  /**
   * @param {Place} place
   * @param {string} colour
   */
  outline({ lane, from, to }, colour) {
    const {
      pen,
      page: { rows },
    } = this;
    if (!this.rows.some((row) => row === rows.standIn(rows.places[lane].row))) return;
    const [left, width] = this.extent(from, to, from === to ? 2 * MARK_RADIUS + 2 : 4);
    pen.strokeStyle = colour;
    pen.lineWidth = 2;
    pen.strokeRect(left, rows.topOf(lane) - 0.5, width, laneHeight(rows.places[lane].row));
    pen.lineWidth = 1;
  }

  /** @param {{row: Row, index: number}} cursor The keyboard's. */
  cursor({ row, index }) {
    const {
      pen,
      page: { theme, viewport },
    } = this;
    pen.fillStyle = `${theme.accent}22`;
    pen.fillRect(0, row.y + PADDING + index * laneHeight(row), viewport.width, laneHeight(row));
  }

  /**
   * It leaves its cause as near as it can to where its effect begins.
   * @param {import("./app.js").Arrow} arrow
   * @returns {Path2D}
   */
  arrow({ cause, effect }) {
    const HEAD = 6;
    const BEND = 24;
    const FAR = 1e5;
    const {
      pen,
      page: { theme, rows, viewport },
    } = this;
    const [x0, x1] = [clampTime(effect.from, cause.from, cause.to), effect.from].map((time) =>
      Math.min(Math.max(viewport.xOf(time), -FAR), FAR),
    );
    const [y0, y1] = [cause, effect].map(({ lane }) => rows.topOf(lane) + LANE_HEIGHT / 2);
    const path = new Path2D();
    if (Number.isNaN(y0 + y1)) return path;
    path.moveTo(x0, y0);
    path.bezierCurveTo(
      x1 - x0 < BEND ? x0 - BEND / 2 : x0 + BEND,
      y0,
      x1 - BEND - HEAD,
      y1,
      x1 - HEAD,
      y1,
    );
    pen.strokeStyle = pen.fillStyle = theme.ink;
    pen.lineWidth = 1.25;
    pen.stroke(path);
    pen.lineWidth = 1;
    pen.fill(new Path2D(`M${x1} ${y1} l${-HEAD - 1} ${-HEAD / 1.6} v${HEAD * 1.25} Z`));
    pen.beginPath();
    pen.arc(x0, y0, 2.5, 0, 2 * Math.PI);
    pen.fill();
    return path;
  }
}
