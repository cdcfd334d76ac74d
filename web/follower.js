// Follows traces as they grow. While the page moves, it shows one small edition of the newest
// events after another. When it pauses, it takes one of all that weft has, and works on that.

import { Page } from "./app.js";
import { box, faint, fill, make } from "./dom.js";
import { LiveBar } from "./live_bar.js";
import { Scene } from "./scene.js";
import { ask, servedSource } from "./server.js";

/**
 * @typedef {import("./source.js").Source} Source
 * @typedef {import("./viewport.js").Viewport} Viewport
 * @typedef {{events: number, messages: number, stage: number}} Known As src/view/live_feed.h.
 */

const FOLLOWS = 0; // any later stage has ended
const USUAL_LENGTH = 5e9;
const FRAME_MILLISECONDS = 50;
const RETRY_MILLISECONDS = 2000;
const HEADROOM = 0.8; // of an edition that is shorter than was asked for

/** @param {number} milliseconds */
function sleep(milliseconds) {
  return new Promise((done) => setTimeout(done, milliseconds));
}

/** A hidden tab has none, and so asks for nothing. */
function nextPaint() {
  return new Promise(requestAnimationFrame);
}

/** And then the page has taken the click. */
async function pointerRelease() {
  const over = new AbortController();
  await new Promise((done) => {
    addEventListener("pointerup", done, { signal: over.signal });
    addEventListener("pointercancel", done, { signal: over.signal });
  });
  over.abort();
  await nextPaint();
}

/** @param {Source | undefined} source */
function release(source) {
  if (source?.edition) navigator.sendBeacon("release", String(source.edition));
}

export class Follower {
  constructor() {
    /** @type {Page | undefined} Once there are events. */
    this.page = undefined;
    this.bar = new LiveBar(
      () => this.toggle(),
      () => this.page?.panel.open("notes"),
    );
    /** @type {Known} */
    this.known = { events: 0, messages: 0, stage: FOLLOWS };
    this.shownStage = FOLLOWS;
    this.isPaused = false;
    this.isDue = false; // the page needs another edition
    this.isWhole = false; // it has all that weft had
    this.isGone = false;
    this.wantedLength = USUAL_LENGTH;
    this.length = USUAL_LENGTH; // less than that where events are dense
    this.ownSpan = 0; // of the viewport, before the user touched it
    this.interruption = new AbortController();
    this.settle = () => {};
    /** @type {import("./timeline.js").Point | null} It waits for the pause's edition. */
    this.click = null;
    /** @type {Promise<unknown> | null} Until the pointer is let go. */
    this.gesture = null;
    this.gestures = 0;
  }

  async run() {
    this.showWaiting();
    addEventListener("pagehide", () => release(this.page?.source));
    for (;;) {
      const { signal } = (this.interruption = new AbortController());
      try {
        if (this.isDue) await this.refresh(signal);
        await this.hear(signal);
      } catch (error) {
        if (!signal.aborted) await this.suffer(/** @type {Error} */ (error));
      }
    }
  }

  /** @param {AbortSignal} signal */
  async hear(signal) {
    if (document.hidden) await nextPaint();
    const { events, messages, stage } = this.known;
    const enough = this.isPaused ? Number.MAX_SAFE_INTEGER : events;
    const news = await ask("news", `${enough} ${messages} ${stage}`, signal);
    this.known = news;
    const isNew = news.events > events || news.messages > messages || news.stage > stage;
    if (isNew && !this.isPaused) this.isDue = true;
    this.bar.addMessages(news.latest, news.messages);
    if (this.isGone) this.page?.showTrouble();
    this.isGone = false;
    this.showState();
  }

  /** @param {Error} error */
  async suffer(error) {
    this.isGone = true;
    this.showState();
    if (this.page) this.page.showTrouble(error);
    else this.showWaiting(error.message);
    await sleep(RETRY_MILLISECONDS);
  }

  /** @param {AbortSignal} signal */
  async refresh(signal) {
    await nextPaint();
    const started = performance.now();
    const { stage } = this.known;
    const isWhole = this.isPaused || stage !== FOLLOWS;
    const length = isWhole ? 0n : BigInt(Math.ceil(this.wantedLength));
    const { number, outline } = await ask("edition", String(length), signal);
    const source = servedSource(outline, number);
    const before = this.page?.source;
    try {
      if (outline.tracks.length > 0) await this.show(source, isWhole, signal);
      else if (!this.page) this.showWaiting();
    } finally {
      release(this.page?.source === source ? before : source);
    }
    signal.throwIfAborted();
    Object.assign(this, { isDue: false, isWhole, shownStage: stage });
    if (!isWhole) this.ownSpan = this.page?.viewport.span ?? 0;
    this.settle();
    this.showState();
    // It rests even if it is slow, since the program needs the machine too.
    const took = performance.now() - started;
    if (!isWhole) await sleep(Math.max(FRAME_MILLISECONDS - took, took / 4));
  }

  /**
   * @param {Source} source
   * @param {boolean} isWhole
   * @param {AbortSignal} signal
   */
  async show(source, isWhole, signal) {
    this.bar.showLetGo(source.outline);
    if (!this.page) return this.mount(source, isWhole);
    for (;;) {
      await this.gesture;
      const { gestures } = this;
      const scene = new Scene(this.page, source);
      this.aim(scene.viewport, isWhole);
      await scene.fetchCells(this.click);
      signal.throwIfAborted();
      if (gestures !== this.gestures || this.gesture) continue;
      this.aim(scene.viewport, isWhole); // a key may be held
      const { click } = this;
      this.click = null;
      this.isWhole = isWhole;
      return scene.enter(click);
    }
  }

  /**
   * @param {Viewport} viewport
   * @param {boolean} isWhole
   */
  aim(viewport, isWhole) {
    const now = this.page?.viewport;
    if (this.isPaused && now) return viewport.place(now.start, now.fraction, now.span);
    if (isWhole) return viewport.showAll();
    // An edition's length goes up and down with its blocks, which the picture should not.
    const isCut = viewport.first > viewport.origin;
    const has = isCut ? Number(viewport.last - viewport.first) : Infinity;
    if (has < this.length || has * HEADROOM ** 3 > this.length || has >= this.wantedLength)
      this.length = has < this.wantedLength ? has * HEADROOM : this.wantedLength;
    viewport.place(viewport.last, 0, this.length);
  }

  /**
   * @param {Source} source
   * @param {boolean} isWhole
   */
  mount(source, isWhole) {
    const page = (this.page = new Page(source, this));
    page.mount();
    if (!isWhole) this.aim(page.viewport, false);
    const { axis, timeline, panel, search, banner } = page;
    for (const part of [axis.element, timeline.screen, panel.element, search.field, banner]) {
      part.addEventListener("pointerdown", () => this.takePointer(), true);
      part.addEventListener("focusin", () => this.pause());
    }
    addEventListener("wheel", ({ defaultPrevented }) => defaultPrevented && this.pause());
  }

  /** The page keeps its edition under a pointer that is down. */
  takePointer() {
    this.pause();
    this.gestures++;
    this.gesture = this.gesture ?? pointerRelease().then(() => (this.gesture = null));
  }

  pause() {
    if (this.isPaused || !this.page) return;
    this.isPaused = true;
    this.isDue = !this.isWhole;
    if (this.isDue) this.page.settled = new Promise((done) => (this.settle = () => done()));
    this.interruption.abort();
    this.showState();
  }

  /** It goes on at the zoom that the user has chosen. */
  resume() {
    const { page } = this;
    if (!page || (this.shownStage !== FOLLOWS && this.shownStage === this.known.stage)) return;
    const { span } = page.viewport;
    if (span !== this.ownSpan) this.length = this.wantedLength = span;
    Object.assign(this, { isPaused: false, isDue: true, click: null });
    page.dismiss();
    page.forgetAnswers();
    this.settle();
    this.interruption.abort();
    this.showState();
  }

  toggle() {
    if (this.isPaused) this.resume();
    else this.pause();
    this.page?.timeline.element.focus();
  }

  /**
   * @param {import("./timeline.js").Point} point
   * @returns {boolean} Whether the click is put off, since the edition is about to go.
   */
  putsOff(point) {
    if (!this.isWhole) this.click = point;
    return !this.isWhole;
  }

  showState() {
    const { isPaused, isDue, shownStage, known } = this;
    if (this.isGone) this.bar.showState("gone");
    else if (isPaused && isDue) this.bar.showState("pausing");
    else if (isPaused && known.stage > shownStage) this.bar.showState("behind");
    else if (shownStage !== FOLLOWS) this.bar.showState("ended");
    else this.bar.showState(isPaused ? "paused" : "following");
  }

  /** @param {string} [trouble] */
  showWaiting(trouble) {
    const hasEnded = this.known.stage !== FOLLOWS;
    fill(
      document.body,
      box(
        "notice",
        make("h1", {}, hasEnded ? "It has ended with no events to show" : "Waiting for events…"),
        trouble && faint(trouble),
        this.bar.list,
      ),
    );
  }
}
