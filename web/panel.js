// The tabs below the timeline, and the work that fills them.

import { box, faint, fill, followDrag, link, make } from "./dom.js";

const TITLES = {
  selection: "Selection",
  search: "Search",
  logs: "Logs",
  requests: "Requests",
  sql: "SQL",
  notes: "Trace",
};
const LEAST_HEIGHT = 90;
const PATIENT_MILLISECONDS = 200;

/** @typedef {keyof typeof TITLES} Tab */

/** An element that shows the result of the latest of its jobs. */
export class Outlet {
  /** @param {string} hint What it says while it has none. */
  constructor(hint) {
    this.hint = hint;
    this.element = box("outlet", faint(hint));
    this.job = new AbortController();
  }

  clear(text = this.hint) {
    this.job.abort();
    fill(this.element, faint(text)).ariaBusy = "false";
  }

  /** @param {(signal: AbortSignal) => Promise<Node[]>} work The one before is cancelled. */
  async show(work) {
    this.job.abort();
    const { signal } = (this.job = new AbortController());
    const { element } = this;
    element.ariaBusy = "true";
    const timer = setTimeout(
      () =>
        signal.aborted ||
        fill(
          element,
          faint("Working…"),
          link("Cancel", () => this.clear("Cancelled."), "button"),
        ),
      PATIENT_MILLISECONDS,
    );
    const nodes = await work(signal).catch((error) => [
      make("p", { className: "error" }, error.message),
    ]);
    clearTimeout(timer);
    if (!signal.aborted) fill(element, ...nodes).ariaBusy = "false";
  }
}

export class Panel {
  /**
   * @param {Record<Tab, HTMLElement>} contents
   * @param {(tab: Tab | null) => void} onOpen
   */
  constructor(contents, onOpen) {
    this.contents = contents;
    this.onOpen = onOpen;
    /** @type {Partial<Record<Tab, number>>} How far each was scrolled when it was left. */
    this.scrolls = {};
    /** @type {Tab | null} */
    this.tab = null;
    this.buttons = /** @type {Tab[]} */ (Object.keys(TITLES)).map((tab) =>
      Object.assign(
        link(TITLES[tab], () => this.open(this.tab === tab ? null : tab), "tab"),
        { name: tab },
      ),
    );
    const bar = box("tabs", ...this.buttons, box("grip"));
    this.body = make("div", { className: "body", hidden: true });
    this.element = make("aside", { className: "panel" }, bar, this.body);
    /** @type {HTMLElement} */ (bar.lastChild).onpointerdown = (down) => this.resize(down);
  }

  /** @param {PointerEvent} down */
  resize(down) {
    const height = this.body.offsetHeight;
    followDrag(down, ({ clientY }) => {
      this.open(this.tab ?? "selection");
      this.body.style.height = `${Math.max(height + down.clientY - clientY, LEAST_HEIGHT)}px`;
    });
  }

  /**
   * The timeline may still move for an outlet whose tab is not open.
   * @param {Outlet} outlet
   * @param {Promise<void>} job
   */
  mirrorBusy(outlet, job) {
    const copy = () => (this.element.ariaBusy = outlet.element.ariaBusy);
    copy();
    job.then(copy);
  }

  /** @param {string} name */
  tabNamed(name) {
    return /** @type {Tab[]} */ (Object.keys(TITLES)).find((tab) => tab === name);
  }

  /** @param {Tab | null} tab */
  open(tab) {
    const { body } = this;
    if (this.tab) this.scrolls[this.tab] = body.scrollTop;
    body.hidden = !tab;
    if (tab && tab !== this.tab) fill(body, this.contents[tab]).scrollTop = this.scrolls[tab] ?? 0;
    this.tab = tab;
    for (const button of this.buttons) button.ariaPressed = String(button.name === tab);
    this.onOpen(tab);
  }

  /** @param {Tab} tab It is about to have something else. */
  rewind(tab) {
    this.scrolls[tab] = 0;
    if (tab === this.tab) this.body.scrollTop = 0;
  }
}
