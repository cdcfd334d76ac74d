// Puts another edition into the page. Its picture is made ready aside, so that nothing flickers,
// and what the user has folded, scrolled to or selected stays, though rows get other numbers.

import { Rows } from "./rows.js";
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
    this.trackOf = tracksByLane(source.outline.tracks);
    this.cache = page.timeline.newCache(this, this.viewport);
    // A finished trace is read anew, so its ids are its own.
    const kin = source.outline.live ? this.rows.all : [];
    this.rowsByKey = new Map(kin.map((row) => [row.key, row]));
    for (const { key, isFolded, startsFolded, isPinned } of page.rows.all) {
      const row = this.rowsByKey.get(key);
      if (row && isFolded !== startsFolded) row.isFolded = isFolded;
      if (row) row.isPinned = isPinned;
    }
    this.rows.setFilter(page.rows.filter);
  }

  scrollTop() {
    const { rows, timeline } = this.page;
    const top = timeline.element.scrollTop;
    const row = rows.at(top + rows.covered)?.row;
    const shift = top && row ? (this.rowsByKey.get(row.key)?.y ?? row.y) - row.y : 0;
    return Math.max(Math.min(top + shift, this.rows.height - timeline.element.clientHeight), 0);
  }

  /**
   * @param {Point} point In the page as it still is.
   * @returns {number | undefined} The lane that is the same here.
   */
  laneAt({ y }) {
    const { rows, trackOf } = this.page;
    const lane = rows.laneAt(y);
    if (lane === undefined) return undefined;
    const track = trackOf[lane];
    const same = this.rowsByKey
      .get(rows.places[lane].row.key)
      ?.tracks.find(({ kind, id }) => kind === track.kind && id === track.id);
    const depth = lane - track.lane;
    return same && depth < same.depth ? same.lane + depth : undefined;
  }

  /** @returns {import("./app.js").Range | undefined} The page's, with the rows that are here. */
  range() {
    const { selection, rows } = this.page;
    if (!selection?.range) return undefined;
    const ids = selection.range.rows.flatMap(
      (id) => this.rowsByKey.get(rows.all[id].key)?.id ?? [],
    );
    return ids.length > 0 ? { ...selection.range, rows: ids.sort((a, b) => a - b) } : undefined;
  }

  /** @param {Point | null} click One that is yet to be taken. */
  async fetchCells(click) {
    const top = this.scrollTop();
    const bottom = top + this.page.timeline.element.clientHeight;
    this.rows.scrollTo(top, bottom - top);
    const lanes = this.rows.between(top, bottom).flatMap((row) => lanesBetween(row, top, bottom));
    const clicked = click ? (this.laneAt(click) ?? []) : [];
    await this.cache.update([...new Set(lanes.concat(clicked))]);
  }

  /** @param {Point | null} click */
  enter(click) {
    const { page, source, rows, viewport, trackOf } = this;
    const { timeline } = page;
    const [top, range, lane] = [this.scrollTop(), this.range(), click && this.laneAt(click)];
    Object.assign(page, { source, rows, viewport, trackOf });
    viewport.onChange = () => page.redraw();
    Object.assign(timeline, { cache: this.cache, cursor: null });
    page.labels.layout = "";
    timeline.tooltip.hidden = true;
    timeline.fit();
    timeline.element.scrollTop = top;
    timeline.fit();
    page.describeSource();
    page.select(range ? { range } : null);
    if (click && typeof lane === "number") timeline.click({ x: click.x, y: rows.topOf(lane) + 1 });
  }
}
