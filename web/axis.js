// The two strips above the timeline: the overview of the whole trace, and the ruler. Both count
// from the trace's start.

import { startPainting, writeWithin } from "./canvas.js";
import { box, followDrag, make } from "./dom.js";
import { duration, exactTime } from "./format.js";
import { FAILED, UNFINISHED } from "./source.js";
import { marginOf } from "./viewport.js";

/** @typedef {import("./viewport.js").Viewport} Viewport */

const LEAST_TICK_GAP = 100;
const HANDLE_WIDTH = 6;
const STEPS_IN_BAR = 4;

/**
 * @param {Viewport} viewport
 * @returns {{times: bigint[], step: bigint}}
 */
export function ticksOf(viewport) {
  const least = (viewport.span / viewport.width) * LEAST_TICK_GAP;
  const power = 10n ** BigInt(Math.max(Math.floor(Math.log10(least)), 0));
  const step = power * ([1n, 2n, 5n].find((factor) => power * factor >= least) ?? 10n);
  const times = [];
  const left = viewport.start > viewport.origin ? viewport.start - viewport.origin : 0n;
  let time = viewport.origin + (left / step) * step;
  for (; viewport.xOf(time) < viewport.width; time += step) times.push(time);
  return { times, step };
}

export class Axis {
  /** @param {import("./app.js").Page} page */
  constructor(page) {
    this.page = page;
    this.overview = make("canvas", { className: "overview", title: "Drag to choose what to show" });
    this.ruler = make("canvas", { className: "ruler" });
    this.ruler.title = "Drag to pan, scroll to zoom, or double-click to set a mark";
    this.shown = make("span", { className: "shown faint" });
    this.offset = box("offset");
    this.element = box("axis", page.labels.controls, this.overview, this.offset, this.ruler);
    this.overview.onpointerdown = (down) => this.dragOverview(down);
    this.ruler.onpointerdown = (down) => {
      const mark = page.marks.near(down.offsetX);
      if (mark) page.marks.goTo(mark);
      else page.timeline.dragToPan(down);
    };
    this.ruler.ondblclick = ({ offsetX }) =>
      page.marks.near(offsetX) ?? page.marks.add(page.viewport.timeAt(offsetX));
    for (const canvas of [this.overview, this.ruler]) {
      canvas.onwheel = (event) => page.timeline.takeWheel(event, true);
    }
  }

  /** @param {bigint} time */
  overviewX(time) {
    const { first, widest, width } = this.page.viewport;
    return ((Number(time - first) + marginOf(widest)) / widest) * width;
  }

  /** @param {PointerEvent} down Inside the part that is shown it pans, and elsewhere it chooses. */
  dragOverview(down) {
    const { viewport } = this.page;
    const { first, widest, width, start, span } = viewport;
    const { left } = this.overview.getBoundingClientRect();
    const scale = widest / width;
    const timeAt = (/** @type {number} */ x) =>
      first + BigInt(Math.round((x - left) * scale - marginOf(widest)));
    const inside = down.offsetX - this.overviewX(start);
    const isPanning =
      span < viewport.widest && inside > -HANDLE_WIDTH && inside < span / scale + HANDLE_WIDTH;
    followDrag(
      down,
      ({ clientX }) => {
        const moved = (clientX - down.clientX) * scale;
        if (isPanning) viewport.place(start, moved, span);
        else viewport.place(timeAt(Math.min(clientX, down.clientX)), 0, Math.abs(moved));
      },
      (hasMoved) => hasMoved || viewport.place(timeAt(down.clientX), -span / 2, span),
    );
  }

  paintOverview() {
    const {
      theme,
      viewport,
      source: { outline },
    } = this.page;
    const pen = startPainting(this.overview, theme);
    const { counts, flags, step } = outline.overview;
    const { clientHeight: height, clientWidth: width } = this.overview;
    const xOf = (/** @type {number} */ i) =>
      Math.round(Math.min(this.overviewX(viewport.first + BigInt(i) * BigInt(step)), width - 1));
    const bars = Array.from({ length: counts.length / STEPS_IN_BAR }, (_, i) =>
      counts.slice(i * STEPS_IN_BAR, (i + 1) * STEPS_IN_BAR).reduce((sum, count) => sum + count),
    );
    const most = Math.max(...bars);
    pen.fillStyle = `${theme.accent}80`;
    bars.forEach((count, i) => {
      const [from, to] = [i, i + 1].map((bar) => xOf(bar * STEPS_IN_BAR));
      const filled = Math.ceil(Math.sqrt(count / most) * (height - 8));
      pen.fillRect(from, height - filled, Math.max(to - from, 1), filled);
    });
    flags.forEach((flagged, i) => {
      pen.fillStyle = flagged & FAILED ? theme.bad : theme.warning;
      if (flagged & (FAILED | UNFINISHED)) pen.fillRect(xOf(i), 1, 2, 4);
    });
    pen.fillStyle = `${theme.warning}80`;
    for (const loss of outline.losses) {
      const [left, right] = [loss.start, loss.end].map((time) => this.overviewX(BigInt(time)));
      pen.fillRect(left - 1, 0, right - left + 2, height);
    }
    pen.fillStyle = theme.mark;
    for (const { time } of this.page.marks.all) pen.fillRect(this.overviewX(time), 0, 1.5, height);
    if (viewport.span >= viewport.widest) return;
    const [left, right] = [0, viewport.width].map((x) => this.overviewX(viewport.timeAt(x)));
    pen.fillStyle = `${theme.page}a8`;
    pen.fillRect(0, 0, left, height);
    pen.fillRect(right, 0, width - right, height);
    pen.strokeStyle = theme.ink;
    pen.strokeRect(Math.round(left) - 0.5, 0.5, Math.round(right - left) + 1, height - 1);
  }

  // Zoomed far in, the digits that all ticks share are written once, to their left.
  paintRuler() {
    const { theme, viewport } = this.page;
    const pen = startPainting(this.ruler, theme);
    const { times, step } = ticksOf(viewport);
    const unit = 1000n ** BigInt(Math.ceil((String(step).length + 1) / 3));
    const start = times[0] - viewport.origin;
    const shared = start - (start % unit);
    this.offset.textContent = shared ? `${exactTime(shared)} +` : "";
    const latest = times[times.length - 1] - viewport.origin - shared;
    for (const time of times) {
      const x = Math.round(viewport.xOf(time));
      pen.fillStyle = theme.edge;
      pen.fillRect(x, 4, 1, this.ruler.clientHeight);
      pen.fillStyle = theme.faint;
      const label = exactTime(time - viewport.origin - shared, latest);
      if (x >= 0 && x + 4 + pen.measureText(label).width < viewport.width)
        pen.fillText(label, x + 4, 11);
    }
    this.paintMarks(pen);
  }

  /** @param {CanvasRenderingContext2D} pen The ruler's. */
  paintMarks(pen) {
    const LONGEST = 240;
    const { theme, viewport, marks } = this.page;
    for (const { time, note } of marks.all) {
      const x = Math.round(viewport.xOf(time));
      const width = Math.min(pen.measureText(note).width, LONGEST) + 9;
      const left = x + width > viewport.width ? x + 1 - width : x;
      pen.fillStyle = theme.mark;
      pen.fillRect(left, 2, width, 16);
      pen.fillRect(x, 2, 1, this.ruler.clientHeight);
      pen.fillStyle = theme.page;
      writeWithin(pen, note, left + 4, 11, LONGEST);
    }
  }

  paint() {
    const { span, first, last } = this.page.viewport;
    const whole = duration(last - first);
    this.shown.textContent = span < last - first ? `${duration(span)} of ${whole}` : whole;
    this.paintOverview();
    this.paintRuler();
  }
}
