// The rows' labels and their canvas, which stand still while a tall box behind them scrolls; and
// what the pointer does there.

import { CellCache } from "./cell_cache.js";
import { box, faint, fill, followDrag, make } from "./dom.js";
import { count, counted, duration, percent, reading } from "./format.js";
import { MARK_RADIUS } from "./lane_painter.js";
import { canFold, laneHeight } from "./rows.js";
import { ACTIVITIES, FAILED, RUNNING, UNFINISHED, endlessness, hasActivities } from "./source.js";
import { TimelinePainter, isLossOf, lanesBetween } from "./timeline_painter.js";
import { clampTime } from "./viewport.js";

/**
 * @typedef {import("./rows.js").Row} Row
 * @typedef {import("./source.js").Cell} Cell
 * @typedef {{x: number, y: number}} Point On the canvas, with y counted from the first row.
 */

const INDENT = 12;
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
    this.cache = this.newCache(page.source, page.viewport);
    this.canvas = make("canvas", { className: "lanes" });
    this.labels = box("labels");
    this.tooltip = make("div", { className: "tooltip", hidden: true });
    this.screen = box("screen", this.labels, this.canvas, this.tooltip);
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
    this.listen();
  }

  /**
   * @param {import("./source.js").Source} source
   * @param {import("./viewport.js").Viewport} viewport
   * @returns {CellCache}
   */
  newCache(source, viewport) {
    return new CellCache(source, viewport, (error) => {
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
    canvas.ondblclick = () => page.fitSelection();
    canvas.onpointermove = (event) => this.hover(event.buttons ? null : this.pointOf(event));
    canvas.onpointerleave = () => this.hover(null);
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
    followDrag(
      down,
      (event) => {
        const { x, y } = this.pointOf(event);
        const [from, to] = timeAt(x) < anchor ? [timeAt(x), anchor] : [anchor, timeAt(x)];
        const firstRow = rows.at(Math.min(y, start.y)).row.id;
        const lastRow = rows.lastOf(rows.at(Math.max(y, start.y)).row, firstRow).id;
        page.draft = { from, to, firstRow, lastRow };
        page.redraw();
      },
      (hasMoved) => {
        const range = page.draft;
        page.draft = null;
        if (hasMoved && range) page.select({ range });
        else this.click(start);
      },
    );
  }

  /** @param {Point} point */
  click(point) {
    if (this.page.follower?.putsOff(point)) return;
    const arrow = this.arrowAt(point);
    const hit = this.cellAt(point);
    this.cursor = null;
    if (arrow) this.page.goTo(arrow.leadsTo.kind, arrow.leadsTo.id);
    else if (hit) this.page.select({ kind: hit.kind, id: hit.cell.row });
    else this.page.select(null);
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
    const { row, index } = rows.at(y);
    const lane = y < rows.height && this.cache.lanes.get(row.lanes[index]);
    if (!lane) return null;
    const { kind } = trackOf[row.lanes[index]];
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
    return nearest < 0 ? null : { kind, cell: cells.at(nearest) };
  }

  /**
   * @param {Point} point
   * @returns {string[] | undefined}
   */
  describe(point) {
    const { rows, viewport, source } = this.page;
    const hit = this.cellAt(point);
    if (hit) return describeCell(hit.kind, hit.cell);
    const loss = source.outline.losses.find(
      (one) =>
        isLossOf(one, rows.at(point.y).row) &&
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

  /** @param {Row} row */
  toggle(row) {
    row.isFolded = canFold(row) && !row.isFolded;
    this.page.rows.layOut();
    if (this.cursor) this.cursor = { row, index: 0 };
    this.page.redraw();
  }

  /**
   * @param {number} top
   * @param {number} height
   */
  scrollTo(top, height) {
    const { element } = this;
    this.fit();
    if (top < element.scrollTop || top + height > element.scrollTop + element.clientHeight) {
      element.scrollTop = top - element.clientHeight / 2;
    }
  }

  /** @param {number} lane */
  showLane(lane) {
    const { rows } = this.page;
    rows.unfoldTo(lane);
    this.scrollTo(rows.topOf(lane), laneHeight(rows.places[lane].row));
  }

  fit() {
    const { element, page } = this;
    this.extent.style.height = `${Math.max(page.rows.height, element.clientHeight)}px`;
    this.screen.style.height = `${element.clientHeight}px`;
    page.viewport.width = Math.max(this.canvas.clientWidth, 1);
  }

  /**
   * A tall row's label stays in sight.
   * @param {Row} row
   * @param {number} top
   */
  labelOf(row, top) {
    const label = make(
      "div",
      {
        className: `label${row.lanes.length ? "" : " group"}${canFold(row) ? " folds" : ""}`,
        title: `${row.label} ${row.hint}\n${counted(row.events, "event")}`,
        onclick: () => this.toggle(row),
      },
      make("span", {}, row.label),
      make("small", {}, row.hint),
    );
    if (canFold(row)) label.ariaExpanded = String(!row.isFolded);
    const y = Math.max(row.y - top, Math.min(row.y + row.height - top - 24, 0));
    Object.assign(label.style, {
      top: `${y}px`,
      height: `${Math.min(row.y + row.height - top - y, this.canvas.clientHeight + 1)}px`,
      paddingLeft: `${6 + row.level * INDENT}px`,
    });
    return label;
  }

  paint() {
    const { page, cache } = this;
    const top = this.element.scrollTop;
    const painter = new TimelinePainter(page, this.canvas, top);
    const layout = `${top} ${painter.height} ${painter.rows.map((row) => [row.id, row.isFolded])}`;
    if (this.labels.dataset.layout !== layout) {
      // a click needs its element to last
      fill(this.labels, ...painter.rows.map((row) => this.labelOf(row, top))).dataset.layout =
        layout;
    }
    painter.background();
    if (this.cursor) painter.cursor(this.cursor);
    painter.lanes(cache);
    painter.losses();
    const range = page.draft ?? page.selection?.range;
    if (range) painter.range(range);
    if (page.place) painter.outline(page.place, page.theme.ink);
    if (page.spot) painter.outline(page.spot, page.theme.accent);
    this.arrowPaths = page.arrows.map((arrow) => painter.arrow(arrow));
    cache.update(painter.rows.flatMap((row) => lanesBetween(row, top, top + painter.height)));
    this.element.ariaBusy = String(cache.isWaiting);
  }
}
