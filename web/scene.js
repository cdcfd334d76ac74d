// Puts another edition into the page. Its picture is made ready aside, so that nothing flickers,
// and what the user has folded, scrolled to or selected stays, though rows get other numbers.

import { Rows, startsFolded } from "./rows.js";
import { tracksByLane } from "./source.js";
import { lanesBetween } from "./timeline_painter.js";
import { viewportOf } from "./viewport.js";

/**
 * @typedef {import("./app.js").Page} Page
 * @typedef {import("./timeline.js").Point} Point
 */

export class Scene {
  /**
   * @param {Page} page
   * @param {import("./source.js").Source} source
   */
  constructor(page, source) {
    this.page = page;
    this.source = source;
    this.rows = new Rows(source.outline);
    this.viewport = viewportOf(source.outline, () => {});
    this.viewport.width = page.viewport.width;
    this.cache = page.timeline.newCache(source, this.viewport);
    // A finished trace is read anew, so its ids are its own.
    const kin = source.outline.live ? this.rows.all : [];
    this.rowsByKey = new Map(kin.map((row) => [row.key, row]));
    for (const row of this.rows.all) row.isFolded = startsFolded(row);
    const toggled = page.rows.all.filter((row) => row.isFolded !== startsFolded(row));
    for (const { key, isFolded } of toggled) {
      const row = this.rowsByKey.get(key);
      if (row) row.isFolded = isFolded;
    }
    this.rows.layOut();
  }

  scrollTop() {
    const { rows, timeline } = this.page;
    const top = timeline.element.scrollTop;
    const { row } = rows.at(top);
    const shift = top ? (this.rowsByKey.get(row.key)?.y ?? row.y) - row.y : 0;
    return Math.max(Math.min(top + shift, this.rows.height - timeline.element.clientHeight), 0);
  }

  /**
   * @param {Point} point In the page as it still is.
   * @returns {number | undefined} The lane that is the same here.
   */
  laneAt({ y }) {
    const { rows, trackOf } = this.page;
    const { row, index } = rows.at(y);
    const track = y < rows.height ? trackOf[row.lanes[index]] : undefined;
    const same = this.rowsByKey
      .get(row.key)
      ?.tracks.find(({ kind, id }) => kind === track?.kind && id === track.id);
    const depth = row.lanes[index] - (track?.lane ?? 0);
    return same && depth < same.depth ? same.lane + depth : undefined;
  }

  /** @returns {import("./app.js").Range | undefined} The page's, with the rows that are here. */
  range() {
    const { selection, rows } = this.page;
    if (!selection?.range) return undefined;
    const ids = rows.all
      .slice(selection.range.firstRow, selection.range.lastRow + 1)
      .flatMap(({ key }) => this.rowsByKey.get(key)?.id ?? []);
    const [firstRow, lastRow] = [ids[0], ids[ids.length - 1]];
    return firstRow <= lastRow ? { ...selection.range, firstRow, lastRow } : undefined;
  }

  /** @param {Point | null} click One that is yet to be taken. */
  async fetchCells(click) {
    const top = this.scrollTop();
    const bottom = top + this.page.timeline.element.clientHeight;
    const lanes = this.rows.between(top, bottom).flatMap((row) => lanesBetween(row, top, bottom));
    const clicked = click ? (this.laneAt(click) ?? []) : [];
    await this.cache.update([...new Set(lanes.concat(clicked))]);
  }

  /** @param {Point | null} click */
  enter(click) {
    const { page, source, rows, viewport } = this;
    const { timeline } = page;
    const [top, range, lane] = [this.scrollTop(), this.range(), click && this.laneAt(click)];
    Object.assign(page, { source, rows, viewport, trackOf: tracksByLane(source.outline.tracks) });
    viewport.onChange = () => page.redraw();
    Object.assign(timeline, { cache: this.cache, cursor: null });
    timeline.labels.dataset.layout = "";
    timeline.tooltip.hidden = true;
    timeline.fit();
    timeline.element.scrollTop = top;
    page.describeSource();
    page.select(range ? { range } : null);
    if (click && typeof lane === "number") timeline.click({ x: click.x, y: rows.topOf(lane) + 1 });
  }
}
