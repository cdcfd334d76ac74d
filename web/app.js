// The page: its parts, what is selected, and when they are drawn.

import { addressOf, goToAddress } from "./address.js";
import { Axis } from "./axis.js";
import { darkness, readTheme } from "./canvas.js";
import { describeItem } from "./details.js";
import { box, fill, link, make } from "./dom.js";
import { exactTime } from "./format.js";
import { describeName } from "./histogram.js";
import { showHelp, takeKey } from "./keys.js";
import { describeTrace, warningOf } from "./notes.js";
import { Outlet, Panel } from "./panel.js";
import { describeRange } from "./range.js";
import { Rows } from "./rows.js";
import { Search } from "./search.js";
import { tracksByLane } from "./source.js";
import { SqlPanel } from "./sql_panel.js";
import { Timeline } from "./timeline.js";
import { viewportOf } from "./viewport.js";

/**
 * @typedef {import("./source.js").Kind} Kind
 * @typedef {import("./source.js").Source} Source
 * @typedef {{lane: number, from: bigint, to: bigint}} Place
 * @typedef {{cause: Place, effect: Place, leadsTo: {kind: Kind, id: number}}} Arrow To or from the
 *   selected item.
 * @typedef {{from: bigint, to: bigint, firstRow: number, lastRow: number}} Range
 * @typedef {{kind?: Kind, id?: number, range?: Range, name?: string}} Selection An item, a range
 *   or a name.
 */

const ADDRESS_MILLISECONDS = 150; // browsers refuse to change it for each frame

/** @param {Source} source */
function titleOf({ outline: { sources, live } }) {
  const MOST_NAMED = 3;
  const paths = live?.title ? [live.title] : sources.slice(1).map(({ name }) => name);
  const names = paths.map((path) => path.replace(/.*\/(?=.)/, ""));
  const rest = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "";
  return names.slice(0, MOST_NAMED).join(", ") + rest;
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
    this.addressTimer = 0;
    this.trackOf = tracksByLane(outline.tracks);
    this.rows = new Rows(outline);
    this.viewport = viewportOf(outline, () => this.redraw());

    /** @type {Selection | null} */
    this.selection = null;
    /** @type {Place | null} Of the selected item. */
    this.place = null;
    /** @type {Place | null} That the panel points at. */
    this.spot = null;
    /** @type {Arrow[]} */
    this.arrows = [];
    /** @type {Range | null} While it is being dragged. */
    this.draft = null;
    /** @type {import("./search.js").MatchTest | null} */
    this.isMatch = null;

    /** @type {Timeline} */
    this.timeline = new Timeline(this);
    /** @type {Axis} */
    this.axis = new Axis(this);
    /** @type {Search} */
    this.search = new Search(this);
    /** @type {SqlPanel} */
    this.sql = new SqlPanel(this);
    this.details = new Outlet("Click a span, or drag across a range.");
    this.notes = box("notes");
    this.panel = new Panel({
      selection: this.details.element,
      search: this.search.outlet.element,
      sql: this.sql.element,
      notes: this.notes,
    });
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
    fill(this.banner, warning && make("p", { className: "banner" }, warning, " ", details));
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
        search.status,
        search.field,
        link("Keys  ?", () => showHelp(this), "button"),
      ),
      this.follower?.bar.element,
      this.banner,
      source.summary && make("p", { className: "banner" }, source.summary),
      this.trouble,
      this.axis.element,
      this.timeline.element,
      this.panel.element,
      this.announcer,
    );
    addEventListener("keydown", (event) => takeKey(this, event));
    addEventListener("popstate", () => goToAddress(this, location.hash));
    darkness.onchange = () => {
      this.theme = readTheme();
      this.redraw();
    };
    goToAddress(this, location.hash);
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
      clearTimeout(this.addressTimer);
      this.addressTimer = setTimeout(
        () => history.replaceState(null, "", addressOf(this)),
        ADDRESS_MILLISECONDS,
      );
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
   * @param {Selection | null} selection
   * @param {"stay" | "pan" | "zoom"} [motion] What the timeline may do to show an item.
   */
  select(selection, motion = "stay") {
    const { kind, id, range, name } = selection ?? {};
    Object.assign(this, { selection, place: null, spot: null, arrows: [] });
    if (this.details.element.contains(document.activeElement)) this.timeline.element.focus();
    if (selection) this.panel.open("selection");
    if (range) this.details.show((signal) => describeRange(this, range, signal));
    else if (name !== undefined) this.details.show((signal) => describeName(this, name, signal));
    else if (!kind || !id) this.details.clear();
    else
      this.details.show((signal) =>
        describeItem(this, kind, id, signal, (place) => this.mark(place, motion)),
      );
    this.redraw();
  }

  /**
   * @param {Place} place
   * @param {"stay" | "pan" | "zoom"} motion
   */
  mark(place, motion) {
    const { timeline } = this;
    this.place = place;
    timeline.cursor = timeline.cursor && this.rows.places[place.lane];
    timeline.showLane(place.lane);
    if (motion !== "stay") this.viewport.reveal(place.from, place.to, motion === "zoom");
    this.redraw();
  }

  /**
   * Shows a place, and keeps the selection and its panel.
   * @param {Place} place
   */
  pointAt(place) {
    this.spot = place;
    this.timeline.showLane(place.lane);
    this.viewport.reveal(place.from, place.to, true);
    this.redraw();
  }

  /**
   * Selects an item that may be anywhere. The browser's Back button returns from there.
   * @param {Kind} kind
   * @param {number} id
   * @param {boolean} [keepsTab]
   */
  goTo(kind, id, keepsTab = false) {
    const { tab } = this.panel;
    history.replaceState(null, "", addressOf(this));
    this.select({ kind, id }, "zoom");
    history.pushState(null, "", addressOf(this));
    if (keepsTab) this.panel.open(tab);
  }

  fitSelection() {
    const times = this.spot ?? this.place ?? this.selection?.range;
    if (times) this.viewport.centre(times.from, times.to);
  }

  openSql() {
    this.panel.open("sql");
    this.sql.field.focus();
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
