// The keyboard.

import { facts, link, make } from "./dom.js";
import { fetchCells } from "./result_tracks.js";
import { PADDING, isOnTop, laneHeight, shownLanes } from "./rows.js";
import { clampTime } from "./viewport.js";

/** @typedef {import("./app.js").Page} Page */

// While a key is held, for each millisecond.
const ZOOM_RATE = 1.005;
const PAN_RATE = 1;
const LEAST_HELD = 60; // a tap counts for this many

/** @type {Record<string, (page: Page, milliseconds: number) => void>} By their places. */
const MOTIONS = {
  KeyW: (page, held) => page.viewport.zoom(ZOOM_RATE ** -held, page.focusX()),
  KeyS: (page, held) => page.viewport.zoom(ZOOM_RATE ** held, page.focusX()),
  KeyA: (page, held) => page.viewport.pan(-PAN_RATE * held),
  KeyD: (page, held) => page.viewport.pan(PAN_RATE * held),
};

/** @param {Page} page */
function cursorOf({ timeline, place, rows }) {
  const wanted = timeline.cursor ?? (place && rows.places[place.lane]);
  if (!wanted) return null;
  const row = rows.standIn(wanted.row);
  return row ? { row, index: row.isFolded ? 0 : wanted.index } : null;
}

/**
 * @param {Page} page
 * @param {number} direction
 */
function moveCursor(page, direction) {
  const { rows, timeline } = page;
  const cursor = cursorOf(page);
  let next = rows.at(rows.top);
  if (cursor) {
    const { shown } = rows;
    const index = cursor.index + direction;
    const other = shown[shown.indexOf(cursor.row) + direction];
    if (index >= 0 && index < shownLanes(cursor.row)) next = { row: cursor.row, index };
    else if (!other) next = cursor;
    else next = { row: other, index: direction > 0 ? 0 : Math.max(shownLanes(other) - 1, 0) };
  }
  if (!next) return;
  const { row, index } = (timeline.cursor = next);
  timeline.scrollTo(row, row.y + PADDING + index * laneHeight(row), laneHeight(row));
  page.announce(`${row.label} ${row.hint}${index ? `, depth ${index}` : ""}`);
  page.redraw();
}

/**
 * @param {Page} page
 * @param {number} lane
 * @param {bigint} time
 * @returns {Promise<import("./source.js").Cell | undefined>} The first at or after the time.
 */
async function itemFrom(page, lane, time) {
  const { last } = page.viewport;
  const STEPS = 256n;
  if (time > last) return undefined;
  const window = { from: time, to: last, step: (last - time) / STEPS + 1n };
  const [coarse] = await fetchCells(page, window, [lane]);
  const cell = coarse.all().find(({ start }) => start >= 0);
  if (!cell || cell.count === 1) return cell;
  return (await itemsAt(page, lane, time + BigInt(cell.start))).find(({ start }) => start >= 0);
}

/**
 * @param {Page} page
 * @param {number} lane
 * @param {bigint} time
 * @returns {Promise<import("./source.js").Cell[]>} Each that starts then, after the last before.
 */
async function itemsAt(page, lane, time) {
  const [cells] = await fetchCells(page, { from: time, to: time, step: 0n }, [lane]);
  return cells.all();
}

/**
 * Selects the next item in the cursor's lane, or the one before.
 * @param {Page} page
 * @param {number} direction
 */
async function step(page, direction) {
  const { place, viewport, selection } = page;
  const cursor = cursorOf(page);
  const lane = cursor?.row.lanes[cursor.index];
  if (lane === undefined) return;
  const time = place?.from ?? clampTime(viewport.timeAt(direction > 0 ? 0 : viewport.width));
  const near = await itemsAt(page, lane, time);
  const selected = selection?.id ?? selection?.request ?? selection?.result?.row;
  const own = place?.lane === lane ? near.findIndex(({ row }) => row === selected) : -1;
  let cell =
    own >= 0 ? near[own + direction] : near.find(({ start }) => start < 0 === direction < 0);
  if (!cell && direction > 0) cell = await itemFrom(page, lane, time + 1n);
  const next = cell && page.selectionAt(lane, cell.row);
  if (next) page.step(() => page.select(next, "pan"), "arrow keys");
}

/** @param {Page} page */
function selectRange(page) {
  const { viewport, rows, place } = page;
  const [from, to] =
    place && place.to > place.from
      ? [place.from, place.to]
      : [0, viewport.width].map((x) =>
          clampTime(viewport.timeAt(x), viewport.first, viewport.last),
        );
  const row = page.timeline.cursor && cursorOf(page)?.row;
  const ids = row
    ? rows.idsFrom(row, row)
    : rows.all.flatMap((one) => (one.isWanted || isOnTop(one) ? one.id : []));
  page.step(() => page.select({ range: { from, to, rows: ids } }, "none"));
}

/** @param {Page} page At the pointer, or else where the selection starts. */
function addMark({ marks, timeline: { pointerX }, spot, place, selection, viewport }) {
  const selected = (spot ?? place ?? selection?.range)?.from;
  const pointed = viewport.timeAt(pointerX ?? viewport.width / 2);
  return marks.add(pointerX === null ? (selected ?? pointed) : pointed);
}

/**
 * @param {Page} page
 * @param {boolean} isOutgoing
 */
function followArrow(page, isOutgoing) {
  const arrow = page.arrows.find(({ cause }) => (cause === page.place) === isOutgoing);
  if (arrow) page.goTo(arrow.leadsTo.kind, arrow.leadsTo.id);
}

/**
 * @param {Page} page
 * @param {"fold" | "pin"} verb
 */
function changeRow(page, verb) {
  const cursor = cursorOf(page);
  if (cursor) page.labels[verb](cursor.row);
}

/** @type {[string, string][]} */
const HELP = [
  ["W  S", "Zoom in and out. So does the wheel, with Ctrl or over the ruler."],
  ["A  D", "Pan. So do the wheel and a drag, with Shift."],
  ["F  0", "Fit the selection, or the whole trace."],
  ["↑  ↓", "Go to another lane."],
  ["←  →", "Select the item before or after, in that lane."],
  ["Enter  P", "Fold or unfold its row; pin it to the top."],
  ["Z  T", "Fold or unfold all rows; filter them."],
  ["[  ]", "Follow an arrow back to a cause or a waker, or on to an effect."],
  ["R", "Select a range: the selected span's, or what is shown. So does a drag."],
  ["/", "Search. Enter and Shift-Enter, or N and Shift-N, go through the matches."],
  ["M", "Set a mark, with a note. So does a double click on the ruler."],
  ["L  E", "List the logs, or the requests."],
  ["Q", "Write SQL."],
  ["I", "See what was read, lost or damaged."],
  ["Tab", "Go on to the panel and its links."],
  ["Esc", "Leave a field, or else close the panel."],
];

/** @type {[string, string]} */
const LIVE_HELP = ["Space", "Pause, or go on with the newest events. Any other key pauses too."];

/** @param {Page} page */
export function showHelp({ follower }) {
  /** @type {HTMLDialogElement} */
  const dialog = make(
    "dialog",
    { ariaLabel: "Keys" },
    make("h2", {}, "Keys"),
    facts(follower ? [LIVE_HELP, ...HELP] : HELP),
    link("Close", () => dialog.close(), "button"),
  );
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
}

/** @type {Record<string, (page: Page) => unknown>} */
const ANYWHERE = {
  "f": (page) => page.fitSelection(),
  "0": (page) => page.viewport.showAll(),
  "[": (page) => followArrow(page, false),
  "]": (page) => followArrow(page, true),
  "r": selectRange,
  "/": (page) => page.search.field.select(),
  "n": (page) => page.search.step(1),
  "N": (page) => page.search.step(-1),
  "q": (page) => page.openAt("sql", page.sql.field),
  "l": (page) => page.openAt("logs", page.logs.field),
  "e": (page) => page.openAt("requests", page.requests.field),
  "t": (page) => page.labels.field.select(),
  "z": (page) => page.labels.foldAll(),
  "p": (page) => changeRow(page, "pin"),
  "m": addMark,
  "i": (page) => page.panel.open("notes"),
  "?": showHelp,
  "Escape": (page) => page.step(() => page.dismiss()),
};

/** @type {Record<string, (page: Page) => unknown>} Elsewhere, these do what they usually do. */
const ON_TIMELINE = {
  ArrowUp: (page) => moveCursor(page, -1),
  ArrowDown: (page) => moveCursor(page, 1),
  ArrowLeft: (page) => step(page, -1),
  ArrowRight: (page) => step(page, 1),
  Enter: (page) => changeRow(page, "fold"),
};

/** The others wait for a pause's edition, but what is typed after these must go to their fields. */
const AT_ONCE = ["/", "q", "l", "e", "t", "?"];

/**
 * @param {Page} page
 * @param {string} code Its motion goes on until the key is let go.
 */
function startMotion(page, code) {
  const over = new AbortController();
  let done = performance.now() + LEAST_HELD;
  MOTIONS[code](page, LEAST_HELD);
  addEventListener("keyup", (event) => event.code === code && over.abort(), {
    signal: over.signal,
  });
  addEventListener("blur", () => over.abort(), { signal: over.signal });
  requestAnimationFrame(function goOn(now) {
    if (over.signal.aborted) return;
    if (now > done) MOTIONS[code](page, now - done);
    done = Math.max(done, now);
    requestAnimationFrame(goOn);
  });
}

/**
 * @param {Page} page
 * @param {KeyboardEvent} event
 */
export function takeKey(page, event) {
  const target = /** @type {HTMLElement} */ (event.target);
  const isAltGraph = event.getModifierState("AltGraph");
  if (target.closest("dialog") || event.metaKey || (!isAltGraph && (event.ctrlKey || event.altKey)))
    return;
  if (target.matches("input, textarea, select")) {
    if (event.key !== "Escape") return;
    event.preventDefault(); // which would empty a search
    return page.timeline.element.focus();
  }
  const isOnTimeline = target === page.timeline.element || target === document.body;
  const action = ANYWHERE[event.key] ?? (isOnTimeline ? ON_TIMELINE[event.key] : undefined);
  if (event.key === " " && page.follower) {
    event.preventDefault();
    if (!event.repeat) page.follower.toggle();
  } else if (event.code in MOTIONS) {
    page.follower?.pause();
    page.timeline.tooltip.hidden = true;
    if (!event.repeat) startMotion(page, event.code);
  } else if (action) {
    event.preventDefault();
    document.body.ariaBusy = "true";
    if (action !== showHelp) page.follower?.pause();
    (AT_ONCE.includes(event.key) ? Promise.resolve() : page.settled)
      .then(() => action(page))
      .catch((error) => page.showTrouble(error))
      .finally(() => (document.body.ariaBusy = "false"));
  }
}
