// The browser's history. Each step of the user's is an entry, which Back and Forward return to.
// Zooming, scrolling and folding only change the present one.

import { addressOf, goToAddress } from "./address.js";

const SAVE_MILLISECONDS = 150; // browsers refuse to change an entry for each frame

export class History {
  /** @param {import("./app.js").Page} page */
  constructor(page) {
    this.page = page;
    this.timer = 0;
    this.lastKind = "";
  }

  start() {
    addEventListener("popstate", ({ state }) => this.arrive(state, Boolean(state)));
    this.arrive(history.state, false);
  }

  /**
   * @param {{draft?: string} | null} state An address that was typed has none.
   * @param {boolean} keepsMarks They are no steps, or Back would take their notes away.
   */
  arrive(state, keepsMarks) {
    this.lastKind = "";
    goToAddress(this.page, location.hash, { draft: state?.draft, keepsMarks });
  }

  state() {
    return { draft: this.page.sql.field.value };
  }

  save() {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.saveNow(), SAVE_MILLISECONDS);
  }

  saveNow() {
    history.replaceState(this.state(), "", addressOf(this.page));
  }

  /**
   * @param {() => unknown} action
   * @param {string} kind A run of steps of one kind is one entry, unless this is empty.
   */
  step(action, kind) {
    const isNew = !kind || kind !== this.lastKind;
    if (isNew) this.saveNow();
    const before = location.hash;
    action();
    const address = addressOf(this.page);
    if (address === before) return;
    if (isNew) history.pushState(this.state(), "", address);
    this.lastKind = kind;
  }
}
