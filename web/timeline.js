// The rows' canvas, which stands still while a tall box behind it scrolls; and what the pointer
// does there.

import { CellCache } from "./cell_cache.js";
import { box, faint, fill, followDrag, make } from "./dom.js";
import { count, duration, percent, reading } from "./format.js";
import { MARK_RADIUS } from "./lane_painter.js";
import { LABEL_HEIGHT, laneHeight } from "./rows.js";
import { ACTIVITIES, FAILED, RUNNING, UNFINISHED, endlessness, hasActivities } from "./source.js";
import { TimelinePainter, isLossOf, lanesBetween } from "./timeline_painter.js";
import { clampTime } from "./viewport.js";

/**
 * @typedef {import("./rows.js").Row} Row
 * @typedef {import("./source.js").Cell} Cell
 * @typedef {{x: number, y: number}} Point On the canvas, with y counted from the first row.
 */

const ZOOM_PER_PIXEL = 1.004;

/**
 * @param {import("./source.js").Kind} kind
 * @param {Cell} cell Of several.
 * @returns {string[]}
 */
function describeActivities(kind, { start, end, count: items, label, times }) {
  const shareOf = (/** @type {number} */ i) => percent(times[i], end - start);
  const length = duration(end - start);
  if (kind === "cpu")
    return [label, `and ${count(items - 1)} more: busy for ${shareOf(RUNNING)} of ${length}`];
  const shares = ACTIVITIES.flatMap(({ title }, i) => (times[i] ? `${title} ${shareOf(i)}` : []));
  return [`${count(items)} states in ${length}`, shares.join(", ")];
}

/**
 * @param {import("./source.js").Kind} kind
 * @param {Cell} cell
 * @returns {string[]} A title, and a line about it.
 */
function describeCell(kind, cell) {
  const flags = `${cell.flags & FAILED && kind === "span" ? ", failed" : ""}${
    cell.flags & UNFINISHED ? `, ${endlessness(cell.flags)}` : ""
  }`;
  if (kind === "counter") {
    const range = `${count(cell.count)} values from ${reading(cell.low)} to ${reading(cell.high)}`;
    return [reading(cell.last), cell.count > 1 ? range : ""];
  }
  if (cell.count > 1 && hasActivities(kind)) return describeActivities(kind, cell);
  if (cell.count > 1)
    return [cell.label, `and ${count(cell.count - 1)} more${flags && `: some${flags.slice(1)}`}`];
  return [cell.label, cell.end > cell.start ? `${duration(cell.end - cell.start)}${flags}` : ""];
}

export class Timeline {
  /** @param {import("./app.js").Page} page */
  constructor(page) {
    this.page = page;
    this.cache = this.newCache(page, page.viewport);
    this.canvas = make("canvas", { className: "lanes" });
    this.tooltip = make("div", { className: "tooltip", hidden: true });
    const { labels } = page;
    this.screen = box("screen", labels.element, this.canvas, labels.heading, this.tooltip);
    this.extent = box("extent", this.screen);
    this.element = make(
      "div",
      { className: "timeline", tabIndex: 0, ariaLabel: "Timeline" },
      this.extent,
    );
    /** @type {number | null} Keys zoom around this. */
    this.pointerX = null;
    /** @type {{row: Row, index: number} | null} */
    this.cursor = null;
    /** @type {Path2D[]} As the page's arrows. */
    this.arrowPaths = [];
    this.isSecondClick = false;
    this.listen();
  }

  /**
   * @param {{source: import("./source.js").Source, trackOf: import("./source.js").Track[]}} edition
   * @param {import("./viewport.js").Viewport} viewport
   * @returns {CellCache}
   */
  newCache({ source, trackOf }, viewport) {
    return new CellCache({ source, trackOf }, viewport, (error) => {
      if (source !== this.page.source) return;
      this.page.showTrouble(error);
      if (!error) this.page.redraw();
    });
  }

  listen() {
    const { canvas, element, page } = this;
    element.onscroll = () => page.redraw();
    new ResizeObserver(() => page.redraw()).observe(element);
    canvas.addEventListener(
      "wheel",
      (event) => this.takeWheel(event, event.ctrlKey || event.metaKey),
      { passive: false },
    );
    canvas.onpointerdown = (down) => {
      if (down.shiftKey || down.button === 1) this.dragToPan(down);
      else if (down.button === 0) this.dragToSelect(down);
    };
    this.watchDoubleClicks();
    canvas.onpointermove = (event) => this.hover(event.buttons ? null : this.pointOf(event));
    canvas.onpointerleave = () => this.hover(null);
  }

  /** The first click may open the panel or scroll the rows, so the second can land on anything. */
  watchDoubleClicks() {
    let wasOnCanvas = false;
    const takePress = (/** @type {MouseEvent} */ event) => {
      this.isSecondClick = wasOnCanvas && event.detail === 2;
      wasOnCanvas = event.target === this.canvas;
      if (this.isSecondClick) event.preventDefault();
    };
    const takeClick = (/** @type {MouseEvent} */ event) => {
      if (!this.isSecondClick || event.detail !== 2) return;
      event.stopPropagation();
      this.page.fitSelection();
    };
    addEventListener("mousedown", takePress, { capture: true });
    addEventListener("click", takeClick, { capture: true });
  }

  /** @param {MouseEvent} event */
  pointOf({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top + this.element.scrollTop };
  }

  /**
   * @param {WheelEvent} event
   * @param {boolean} zooms
   */
  takeWheel(event, zooms) {
    const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
    if (Math.abs(sideways) >= Math.abs(event.deltaY)) this.page.viewport.pan(sideways * scale);
    else if (zooms)
      this.page.viewport.zoom(ZOOM_PER_PIXEL ** (event.deltaY * scale), this.pointOf(event).x);
    else return;
    this.tooltip.hidden = true;
    event.preventDefault();
  }

  /** @param {PointerEvent} down */
  dragToPan(down) {
    let last = down;
    followDrag(down, (event) => {
      this.page.viewport.pan(last.clientX - event.clientX);
      if (down.target === this.canvas) this.element.scrollTop += last.clientY - event.clientY;
      last = event;
    });
  }

  /** @param {PointerEvent} down */
  dragToSelect(down) {
    const { page } = this;
    const { viewport, rows } = page;
    const start = this.pointOf(down);
    const timeAt = (/** @type {number} */ x) =>
      clampTime(viewport.timeAt(x), viewport.first, viewport.last);
    const anchor = timeAt(start.x);
    const first = rows.at(start.y)?.row;
    followDrag(
      down,
      (event) => {
        const { x, y } = this.pointOf(event);
        const [from, to] = timeAt(x) < anchor ? [timeAt(x), anchor] : [anchor, timeAt(x)];
        const last = rows.at(y)?.row;
        if (first && last) page.draft = { from, to, rows: rows.idsFrom(first, last) };
        page.redraw();
      },
      (hasMoved) => {
        const range = page.draft;
        page.draft = null;
        if (hasMoved && range) page.step(() => page.select({ range }));
        else if (!this.isSecondClick) this.click(start);
      },
    );
  }

  /** @param {Point} point */
  click(point) {
    const { page } = this;
    if (page.follower?.putsOff(point)) return;
    const arrow = this.arrowAt(point);
    const hit = this.cellAt(point);
    const selection = hit && page.selectionAt(hit.lane, hit.cell.row);
    const { kind, id } = page.selection ?? {};
    const isSame = id && selection?.kind === kind && selection?.id === id;
    this.cursor = null;
    if (arrow) page.goTo(arrow.leadsTo.kind, arrow.leadsTo.id);
    else if (isSame) page.panel.open("selection");
    else page.step(() => page.select(selection));
  }

  /**
   * What is under an arrow goes first.
   * @param {Point} point
   */
  arrowAt(point) {
    const REACH = 7;
    const pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    pen.save();
    pen.resetTransform();
    pen.lineWidth = REACH;
    const index = this.arrowPaths.findIndex((path) => pen.isPointInStroke(path, point.x, point.y));
    pen.restore();
    return index < 0 || this.cellAt(point) ? null : this.page.arrows[index];
  }

  /** @param {Point} point */
  cellAt({ x, y }) {
    const { rows, viewport, trackOf } = this.page;
    const number = rows.laneAt(y) ?? -1;
    const lane = this.cache.lanes.get(number);
    if (!lane) return null;
    const { kind } = trackOf[number];
    const scale = viewport.span / viewport.width;
    const time = (x - viewport.xOf(lane.window.from)) * scale;
    let nearest = -1;
    let least = MARK_RADIUS * scale;
    const { cells } = lane;
    for (let i = 0; i < cells.length; i++) {
      const end = kind === "counter" ? cells.start(i + 1) : cells.end(i);
      // States leave no room between them, so a short one must reach over its neighbours.
      const reach = kind === "state" && end - cells.start(i) < 2 * scale ? 2 * scale : 0;
      const distance = Math.max(cells.start(i) - time, time - end, 0) - reach;
      if (distance <= least) [nearest, least] = [i, distance];
    }
    return nearest < 0 ? null : { kind, lane: number, cell: cells.at(nearest) };
  }

  /**
   * @param {Point} point
   * @returns {string[] | undefined}
   */
  describe(point) {
    const { rows, viewport, source } = this.page;
    const hit = this.cellAt(point);
    if (hit) return describeCell(hit.kind, hit.cell);
    const row = rows.at(point.y)?.row;
    const loss = source.outline.losses.find(
      (one) =>
        row &&
        isLossOf(one, row) &&
        viewport.xOf(BigInt(one.start)) - MARK_RADIUS < point.x &&
        viewport.xOf(BigInt(one.end)) + MARK_RADIUS > point.x,
    );
    return loss && ["Data was lost here", `${loss.description}: ${count(BigInt(loss.count))}`];
  }

  /** @param {Point | null} point */
  hover(point) {
    const GAP = 14;
    const { tooltip, canvas } = this;
    const lines = point && this.describe(point);
    this.pointerX = point && point.x;
    tooltip.hidden = !lines;
    canvas.style.cursor = lines || (point && this.arrowAt(point)) ? "pointer" : "";
    if (!point || !lines) return;
    fill(tooltip, make("b", {}, lines[0] || "(no name)"), lines[1] && faint(lines[1]));
    const y = point.y - this.element.scrollTop;
    const fitsBelow = y + GAP + tooltip.offsetHeight < canvas.clientHeight;
    const left = Math.min(point.x + GAP, canvas.clientWidth - tooltip.offsetWidth);
    tooltip.style.left = `${canvas.offsetLeft + left}px`;
    tooltip.style.top = `${Math.max(fitsBelow ? y + GAP : y - GAP - tooltip.offsetHeight, 0)}px`;
  }

  /**
   * @param {Row} row
   * @param {number} top Of the part of it that is to show.
   * @param {number} height
   */
  scrollTo(row, top, height) {
    const { element, page } = this;
    this.fit();
    const { covered, pinned } = page.rows;
    if (covered && pinned.includes(row)) return;
    const hidden = covered + (element.scrollTop && LABEL_HEIGHT);
    if (top < element.scrollTop + hidden || top + height > element.scrollTop + element.clientHeight)
      element.scrollTop = top - (element.clientHeight + covered - height) / 2;
    this.fit();
  }

  /** @param {number} lane */
  showLane(lane) {
    const { rows } = this.page;
    const { row, index } = rows.places[lane];
    rows.unfoldTo(row, index);
    this.fit();
    if (rows.isShown(row)) this.scrollTo(row, rows.topOf(lane), laneHeight(row));
  }

  /** @param {Row} row It gets the cursor. */
  showRow(row) {
    row.isFolded = false;
    this.page.rows.layOut();
    this.page.rows.unfoldTo(row, 0);
    this.cursor = { row, index: 0 };
    this.scrollTo(row, row.y, LABEL_HEIGHT);
  }

  /**
   * Brings them from under the panel, as far as they fit.
   * @param {number[]} ids
   */
  showRows(ids) {
    const { element, page } = this;
    const wanted = new Set(ids);
    const rows = page.rows.flowing.filter(({ id }) => wanted.has(id));
    this.fit();
    if (rows.length === 0) return;
    const [first, last] = [rows[0], rows[rows.length - 1]];
    const least = last.y + last.height - element.clientHeight;
    const most = first.y - page.rows.covered - LABEL_HEIGHT;
    element.scrollTop = Math.max(element.scrollTop, Math.min(least, most));
  }

  fit() {
    const { element, page } = this;
    this.extent.style.height = `${Math.max(page.rows.height, element.clientHeight)}px`;
    this.screen.style.height = `${element.clientHeight}px`;
    page.viewport.width = Math.max(this.canvas.clientWidth, 1);
    page.rows.scrollTo(element.scrollTop, element.clientHeight);
  }

  paint() {
    const { page, cache } = this;
    const { top } = page.rows;
    const painter = new TimelinePainter(page, this.canvas, top);
    page.labels.paint(painter.height);
    painter.allRows(cache, this.cursor);
    for (const { time } of page.marks.all)
      painter.moment({ from: time, to: time }, page.theme.mark);
    if (page.moment) painter.moment(page.moment, page.theme.accent);
    this.arrowPaths = page.arrows.map((arrow) => painter.arrow(arrow));
    const rows = page.rows.between(top, top + painter.height);
    cache.update(rows.flatMap((row) => lanesBetween(row, top, top + painter.height)));
    this.element.ariaBusy = String(cache.isWaiting);
  }
}
