// The page: its parts, what is selected, and when they are drawn.

import { Axis } from "./axis.js";
import { darkness, readTheme } from "./canvas.js";
import { describeItem } from "./details.js";
import { box, faint, fill, link, make } from "./dom.js";
import { exactTime } from "./format.js";
import { describeName } from "./histogram.js";
import { History } from "./history.js";
import { showHelp, takeKey } from "./keys.js";
import { Labels } from "./labels.js";
import { LOGS, List, REQUESTS } from "./lists.js";
import { Marks } from "./marks.js";
import { describeTrace, warningOf } from "./notes.js";
import { Outlet, Panel } from "./panel.js";
import { describeRange } from "./range.js";
import { Rows } from "./rows.js";
import { Search } from "./search.js";
import { NO_SQL, tracksByLane } from "./source.js";
import { SqlPanel } from "./sql_panel.js";
import { describeResultRow } from "./sql_results.js";
import { Timeline } from "./timeline.js";
import { viewportOf } from "./viewport.js";
import { describeRequest } from "./waterfall.js";

/**
 * @typedef {import("./source.js").Kind} Kind
 * @typedef {import("./source.js").Source} Source
 * @typedef {{from: bigint, to: bigint}} Times
 * @typedef {Times & {lane: number}} Place
 * @typedef {{cause: Place, effect: Place, leadsTo: {kind: Kind, id: number}}} Arrow To or from the
 *   selected item.
 * @typedef {Times & {rows: number[]}} Range
 * @typedef {"none" | "scroll" | "pan" | "zoom" | "fit"} Motion How far the timeline may go to show
 *   what is selected.
 *
 * @typedef {object} Selection It is one of these, but a name may come with a range.
 * @property {Kind} [kind] With `id`, an item of the trace.
 * @property {number} [id]
 * @property {{lane: number, row: number}} [result] An item of a result's track.
 * @property {Range} [range]
 * @property {string} [name]
 * @property {number} [request] Any of its spans.
 * @property {import("./marks.js").Mark} [mark]
 * @property {string} [choice] Which of its tables the panel shows.
 */

/** @param {Source} source */
function titleOf({ outline: { sources, live } }) {
  const MOST_NAMED = 3;
  const paths = live?.title ? [live.title] : sources.slice(1).map(({ name }) => name);
  const names = paths.map((path) => path.replace(/.*\/(?=.)/, ""));
  const rest = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "";
  return names.slice(0, MOST_NAMED).join(", ") + rest;
}

/** @param {...(Node | string)} parts */
function banner(...parts) {
  const element = make("p", { className: "banner" }, ...parts);
  const close = make("button", { className: "close", ariaLabel: "Close" });
  close.onclick = () => (element.hidden = true);
  element.prepend(close);
  return element;
}

export class Page {
  /**
   * @param {Source} source
   * @param {import("./follower.js").Follower} [follower] It replaces the source now and then.
   */
  constructor(source, follower) {
    const { outline } = source;
    this.source = source;
    this.follower = follower;
    /** @type {Promise<void>} It is pending while a pause waits for its source. */
    this.settled = Promise.resolve();
    this.theme = readTheme();
    this.isDue = false;
    this.trackOf = tracksByLane(outline.tracks);
    this.rows = new Rows(outline);
    this.viewport = viewportOf(outline, () => this.redraw());

    /** @type {Selection | null} */
    this.selection = null;
    /** @type {Place | null} Of the selected item. */
    this.place = null;
    /** @type {Place | null} That the panel points at. */
    this.spot = null;
    /** @type {Times | null} That a result of SQL points at, with no row. */
    this.moment = null;
    /** @type {Motion} */
    this.motion = "scroll";
    /** @type {Promise<void>} Until the panel has the selection. */
    this.described = Promise.resolve();
    /** @type {Arrow[]} */
    this.arrows = [];
    /** @type {Range | null} While it is being dragged. */
    this.draft = null;
    /** @type {import("./search.js").MatchTest | null} */
    this.isMatch = null;

    /** @type {History} */
    this.history = new History(this);
    /** @type {Marks} */
    this.marks = new Marks(this);
    /** @type {Labels} */
    this.labels = new Labels(this);
    /** @type {Timeline} */
    this.timeline = new Timeline(this);
    /** @type {Axis} */
    this.axis = new Axis(this);
    /** @type {Search} */
    this.search = new Search(this);
    /** @type {List} */
    this.logs = new List(this, LOGS);
    /** @type {List} */
    this.requests = new List(this, REQUESTS);
    /** @type {SqlPanel} */
    this.sql = new SqlPanel(this);
    this.details = new Outlet("Click a span, or drag across a range.");
    this.notes = box("notes");
    /** @type {Panel} */
    this.panel = new Panel(
      {
        selection: this.details.element,
        search: this.search.outlet.element,
        logs: this.logs.element,
        requests: this.requests.element,
        sql: source.lacksSql ? box("outlet", faint(NO_SQL)) : this.sql.element,
        notes: this.notes,
      },
      (tab) => {
        if (tab === "logs" || tab === "requests") this[tab].refresh();
        this.redraw();
      },
    );
    this.title = make("h1");
    this.banner = make("div");
    this.trouble = make("p", { className: "banner error", hidden: true });
    this.announcer = make("p", { className: "unseen", ariaLive: "polite" });
  }

  describeSource() {
    const { source } = this;
    this.title.textContent = titleOf(source);
    document.title = `${titleOf(source)} · weft`;
    const warning = warningOf(source.outline);
    const details = link("Details", () => this.panel.open("notes"));
    fill(this.banner, warning && banner(warning, " ", details));
    fill(this.notes, this.follower?.bar.list, describeTrace(source.outline));
  }

  mount() {
    const { source, search } = this;
    this.describeSource();
    fill(
      document.body,
      make(
        "header",
        {},
        make("b", {}, "weft"),
        this.title,
        this.axis.shown,
        search.status,
        search.field,
        link("Keys  ?", () => showHelp(this), "button"),
      ),
      this.follower?.bar.element,
      this.banner,
      source.banner && banner(source.banner),
      this.trouble,
      this.axis.element,
      this.timeline.element,
      this.panel.element,
      this.announcer,
    );
    addEventListener("keydown", (event) => takeKey(this, event));
    darkness.onchange = () => {
      this.theme = readTheme();
      this.redraw();
    };
    this.history.start();
    this.timeline.element.focus();
  }

  redraw() {
    if (this.isDue) return;
    this.isDue = true;
    requestAnimationFrame(() => {
      this.isDue = false;
      this.timeline.fit();
      this.axis.ruler.style.width = this.axis.overview.style.width = `${this.viewport.width}px`;
      this.timeline.paint();
      this.axis.paint();
      this.history.save();
    });
  }

  /** @param {Error} [error] Without one, the trouble is over. */
  showTrouble(error) {
    this.trouble.hidden = !error;
    this.trouble.textContent = error?.message ?? "";
  }

  /** @param {string} text For a screen reader. */
  announce(text) {
    this.announcer.textContent = text;
  }

  /**
   * @param {bigint} time
   * @param {boolean} [isInColumn] Then all have one unit.
   */
  timeText(time, isInColumn = false) {
    const { origin, last } = this.viewport;
    return exactTime(time - origin, isInColumn ? last - origin : undefined, isInColumn);
  }

  /** @returns {number} The x that keys zoom around. */
  focusX() {
    const { place, spot, viewport, timeline } = this;
    const focus = spot ?? place;
    const x = focus && viewport.xOf((focus.from + focus.to) / 2n);
    return (
      timeline.pointerX ?? (x !== null && x >= 0 && x <= viewport.width ? x : viewport.width / 2)
    );
  }

  /**
   * The browser's Back button returns from what it does.
   * @param {() => unknown} action
   * @param {string} [kind] Steps of one kind that follow each other count as one.
   */
  step(action, kind = "") {
    this.history.step(action, kind);
    this.redraw();
  }

  /**
   * @param {Selection} selection
   * @param {AbortSignal} signal
   * @returns {Promise<Node[]>}
   */
  describe({ kind, id = 0, result, range, name, request, mark }, signal) {
    if (name !== undefined) return describeName(this, name, range, signal);
    if (range) return describeRange(this, range, signal);
    if (request) return describeRequest(this, request, signal);
    if (result) return describeResultRow(this, result.lane, result.row);
    return mark ? this.marks.describe(mark) : describeItem(this, kind ?? "span", id, signal);
  }

  /**
   * @param {Selection | null} selection
   * @param {Motion} [motion]
   * @param {boolean} [keepsTab]
   */
  select(selection, motion = "scroll", keepsTab = false) {
    Object.assign(this, { selection, motion, place: null, spot: null, moment: null, arrows: [] });
    if (this.details.element.contains(document.activeElement)) this.timeline.element.focus();
    if (selection && !keepsTab) this.panel.open("selection");
    this.panel.rewind("selection");
    if (selection) this.described = this.details.show((signal) => this.describe(selection, signal));
    else this.details.clear();
    this.panel.mirrorBusy(this.details, this.described);
    if (selection?.range && motion !== "none") this.timeline.showRows(selection.range.rows);
    this.redraw();
  }

  /** @param {string} choice It only changes the present entry of the history. */
  choose(choice) {
    if (this.selection) this.selection.choice = choice;
    this.history.save();
  }

  /**
   * @param {number} lane
   * @param {number} row Of one of its cells.
   * @returns {Selection}
   */
  selectionAt(lane, row) {
    const { kind, result } = this.trackOf[lane];
    return result ? { result: { lane, row } } : { kind, id: row };
  }

  /**
   * For when the place of the selection is known.
   * @param {Place} place
   * @param {Times} [times] To show in place of its own.
   */
  mark(place, times = place) {
    const { from, to } = times;
    const { timeline, motion, viewport } = this;
    this.place = place;
    timeline.cursor = timeline.cursor && this.rows.places[place.lane];
    if (motion !== "none") timeline.showLane(place.lane);
    if (motion === "fit") viewport.centre(from, to);
    else if (motion === "pan" || motion === "zoom") viewport.reveal(from, to, motion === "zoom");
    this.redraw();
  }

  /**
   * Shows a place, and keeps the selection and its panel.
   * @param {Place} place
   */
  pointAt(place) {
    this.step(() => {
      this.spot = place;
      this.timeline.showLane(place.lane);
      this.viewport.reveal(place.from, place.to, true);
    });
  }

  /**
   * @param {bigint} from
   * @param {bigint} to
   */
  pointAtTime(from, to) {
    this.moment = { from, to };
    this.viewport.centre(from, to);
  }

  /**
   * Selects an item that may be anywhere.
   * @param {Kind} kind
   * @param {number} id
   * @param {boolean} [keepsTab]
   */
  goTo(kind, id, keepsTab = false) {
    this.step(() => this.select({ kind, id }, "zoom", keepsTab));
  }

  /** If its place is not known yet, that happens once it is. */
  fitSelection() {
    const times = this.spot ?? this.place ?? this.selection?.range;
    if (times) this.viewport.centre(times.from, times.to);
    else this.motion = "fit";
  }

  /**
   * @param {import("./panel.js").Tab} tab
   * @param {HTMLElement} field
   */
  openAt(tab, field) {
    this.panel.open(tab);
    field.focus();
  }

  /** For when the page gets other rows of the trace, with other ids. */
  forgetAnswers() {
    this.sql.forgetResults();
    this.logs.isStale = this.requests.isStale = true;
  }

  dismiss() {
    this.timeline.cursor = null;
    this.search.restore("");
    this.select(null);
    this.panel.open(null);
    this.timeline.element.focus();
  }
}

/** @param {Error} error */
export function showFailure(error) {
  fill(
    document.body,
    make("p", { className: "notice" }, `The trace cannot be shown: ${error.message}`),
  );
}

/** @param {Source} source */
export function start(source) {
  const { outline } = source;
  if (outline.tracks.length > 0) return new Page(source).mount();
  fill(
    document.body,
    box(
      "notice",
      make("h1", {}, `${titleOf(source)} has no events to show`),
      make(
        "p",
        {},
        warningOf(outline) || "Nothing was recorded, or the filters have left nothing.",
      ),
      describeTrace(outline),
    ),
  );
}
