// Lays out the rows: first those that are pinned, and then those that no fold or filter hides.

import { addTrack, newRow, sortIntoRows } from "./row_tree.js";
import { partitionPoint } from "./source.js";

/**
 * @typedef {import("./row_tree.js").Row} Row
 * @typedef {import("./source.js").Track} Track
 */

export const LANE_HEIGHT = 18;
export const PADDING = 3;
export const LABEL_HEIGHT = LANE_HEIGHT + 2 * PADDING;
const PLOT_HEIGHT = 36;
const MOST_RESULT_LANES = 8; // with more, its row starts folded
const MOST_STUCK = 0.6; // of the timeline's height; more pinned rows than that scroll away

/** @param {Row} row */
export function canFold(row) {
  return row.children.size > 0 || row.lanes.length > 1;
}

/** @param {Row} row Whether it hides its children. */
export function isClosed(row) {
  return row.isFolded && (!row.holdsMatch || row.hidesMatch);
}

/** @param {Row} row */
export function laneHeight(row) {
  return row.tracks[0]?.kind === "counter" ? PLOT_HEIGHT : LANE_HEIGHT;
}

/** @param {Row} row */
export function shownLanes(row) {
  return row.isFolded ? Math.min(row.lanes.length, 1) : row.lanes.length;
}

/**
 * @param {Row} row
 * @param {string} text
 */
export function rowHasText({ role, label, hint }, text) {
  return role !== "drawer" && `${label} ${hint}`.toLowerCase().includes(text.toLowerCase());
}

/**
 * @param {Row | null} row
 * @returns {Row[]} Itself and those around it, from the outermost. Drawers are left out.
 */
export function pathOf(row) {
  if (!row?.parent) return [];
  return row.role === "drawer" ? pathOf(row.parent) : [...pathOf(row.parent), row];
}

/**
 * @param {Row | null} row
 * @returns {boolean} Whether it is pinned, or inside one that is.
 */
export function isOnTop(row) {
  return row !== null && (row.isPinned || isOnTop(row.parent));
}

/**
 * @param {Row} row
 * @returns {Row | null} The outermost of the groups around it that hides it.
 */
function hiddenBy(row) {
  let closed = null;
  for (let at = row; at.parent && !at.isPinned; at = at.parent)
    if (isClosed(at.parent)) closed = at.parent;
  return closed;
}

export class Rows {
  /** @param {import("./source.js").Outline} outline */
  constructor(outline) {
    /** @type {Map<number, Track>} By thread. */
    this.stateTracks = new Map(
      outline.tracks.filter(({ kind }) => kind === "state").map((track) => [track.thread, track]),
    );
    /** @type {Map<number, Track>} Those of spans and counters, by their ids in SQL. */
    this.tracks = new Map(
      outline.tracks
        .filter(({ kind }) => kind === "span" || kind === "counter")
        .map((track) => [track.id, track]),
    );
    this.all = sortIntoRows(outline, this.stateTracks);
    /** The rest are results of SQL. */
    this.countOfTrace = this.all.length;
    /** @type {{row: Row, index: number}[]} By lane. */
    this.places = [];
    /** @type {Row[]} */
    this.pinned = [];
    /** @type {Row[]} */
    this.flowing = [];
    this.filter = "";
    this.height = this.pinnedHeight = 0;
    /** How much of the screen's top the pinned rows cover while the others scroll. */
    this.covered = 0;
    this.top = 0;
    this.layouts = 0;
    for (const row of this.all) this.enter(row);
    this.layOut();
  }

  /** @param {Row} row */
  enter(row) {
    row.isFolded = row.startsFolded;
    row.lanes.forEach((lane, index) => (this.places[lane] = { row, index }));
  }

  /**
   * @param {Track} track A result of SQL. It stays until its pin is taken out.
   * @param {string} hint
   */
  addResult(track, hint) {
    const id = this.all.length;
    const row = newRow(newRow(null, {}), { id, label: track.name, hint, isPinned: true });
    addTrack(row, track);
    this.all.push(Object.assign(row, { startsFolded: track.depth > MOST_RESULT_LANES }));
    this.enter(row);
    this.layOut();
  }

  /**
   * @param {string} text A row is wanted if it has it, or a row around it or inside it does.
   * @param {Set<number>} [shut] The ids of those that hide their matches.
   */
  setFilter(text, shut) {
    this.filter = text;
    const needle = text.trim();
    const matching = new Set();
    for (const row of this.all) {
      const hasText = needle !== "" && rowHasText(row, needle);
      if (hasText || matching.has(row.parent)) matching.add(row);
      Object.assign(row, { isWanted: !needle || matching.has(row), holdsMatch: false });
      row.hidesMatch = Boolean(shut?.has(row.id));
      for (let at = hasText && row.parent; at && !at.holdsMatch; at = at.parent)
        at.isWanted = at.holdsMatch = Boolean(at.parent);
    }
    this.layOut();
  }

  /** @param {Row} row */
  isShown(row) {
    return !hiddenBy(row) && (isOnTop(row) || (row.isWanted && row.id < this.countOfTrace));
  }

  get shown() {
    return [...this.pinned, ...this.flowing];
  }

  layOut() {
    const shown = this.all.filter((row) => this.isShown(row));
    this.pinned = shown.filter(isOnTop);
    this.flowing = shown.filter((row) => !isOnTop(row));
    this.height = this.pinnedHeight = 0;
    for (const [i, row] of this.shown.entries()) {
      row.y = this.height;
      row.height = Math.max(shownLanes(row), 1) * laneHeight(row) + 2 * PADDING;
      this.height += row.height;
      if (i < this.pinned.length) this.pinnedHeight = this.height;
    }
    this.layouts++;
  }

  /**
   * Moves the pinned rows along.
   * @param {number} top
   * @param {number} height The screen's.
   */
  scrollTo(top, height) {
    this.top = top;
    this.covered = this.pinnedHeight <= MOST_STUCK * height ? this.pinnedHeight : 0;
    let y = this.covered ? top : 0;
    for (const row of this.pinned) [row.y, y] = [y, y + row.height];
  }

  /**
   * @param {number} top
   * @param {number} bottom
   * @returns {Row[]} Those that are pinned come last, as they lie over the others.
   */
  between(top, bottom) {
    return [this.flowing, this.pinned].flatMap((rows) =>
      rows.slice(
        partitionPoint(rows.length, (i) => rows[i].y + rows[i].height <= top),
        partitionPoint(rows.length, (i) => rows[i].y <= bottom),
      ),
    );
  }

  /**
   * @param {number} y
   * @returns {{row: Row, index: number} | undefined} The nearest.
   */
  at(y) {
    const inside = Math.min(Math.max(y, this.covered ? this.top : 0), this.height - 1);
    const row = this.between(inside, inside).pop();
    if (!row) return undefined;
    const index = Math.floor((y - row.y - PADDING) / laneHeight(row));
    return { row, index: Math.max(Math.min(index, shownLanes(row) - 1), 0) };
  }

  /**
   * @param {number} y
   * @returns {number | undefined}
   */
  laneAt(y) {
    const place = y < this.height ? this.at(y) : undefined;
    return place?.row.lanes[place.index];
  }

  /**
   * @param {Row} row
   * @returns {Row | undefined} Itself, or the folded group that it is in; unless that is not shown.
   */
  standIn(row) {
    const shown = hiddenBy(row) ?? row;
    return this.isShown(shown) ? shown : undefined;
  }

  /**
   * A selection takes in what its folded groups hide, and so does one of only a group's title.
   * @param {Row} one
   * @param {Row} other
   * @returns {number[]} The ids of the rows from one to the other.
   */
  idsFrom(one, other) {
    const { shown } = this;
    const [first, last] = [shown.indexOf(one), shown.indexOf(other)].sort((a, b) => a - b);
    const chosen = new Set(shown.slice(first, last + 1));
    const isTitle = one === other && one.lanes.length === 0;
    for (const row of this.all) {
      const { parent } = row;
      if (parent && chosen.has(parent) && row.isWanted && (isTitle || hiddenBy(row)))
        chosen.add(row);
    }
    return [...chosen].map(({ id }) => id).sort((a, b) => a - b);
  }

  /**
   * @param {number} lane
   * @returns {number} Its top, or that of the row that it is folded into; NaN if it has neither.
   */
  topOf(lane) {
    const { row, index } = this.places[lane];
    const shown = this.standIn(row);
    return shown ? shown.y + PADDING + (shown.isFolded ? 0 : index * laneHeight(row)) : NaN;
  }

  /**
   * @param {Row} row
   * @param {number} index Of a lane in it.
   */
  unfoldTo(row, index) {
    if (this.isShown(row) && !(index && row.isFolded)) return;
    if (index) row.isFolded = false;
    for (let closed; (closed = hiddenBy(row));) closed.isFolded = false;
    if (this.isShown(row)) this.layOut();
    else this.setFilter("");
  }

  /** @param {boolean} isFolded */
  foldAll(isFolded) {
    for (const row of this.all)
      Object.assign(row, { isFolded: isFolded && canFold(row), hidesMatch: true });
    this.layOut();
  }

  areAllFolded() {
    return this.shown.every((row) => isClosed(row) || !canFold(row));
  }
}
