// The strip that says whether the page is following, what has been let go, and what weft has said.

import { box, faint, fill, link, make, section, table } from "./dom.js";
import { counted, exactTime } from "./format.js";

/**
 * @typedef {object} Message
 * @property {string} text
 * @property {number} date
 * @property {number} isEarly 1 if it came before any event.
 */

const MOST_MESSAGES = 100;
const MILLISECOND = 1000000n;

/** Each has its words, and those of the button. */
const STATES = {
  following: ["Following", "Pause"],
  pausing: ["Pausing…", "Resume"],
  paused: ["Paused", "Resume"],
  behind: ["Ended", "Show the rest"],
  ended: ["Ended", ""],
  gone: ["Stopped", ""],
};

/** @param {Message} message */
function timeOfDay({ date }) {
  return new Date(date).toLocaleTimeString("en-GB");
}

export class LiveBar {
  /**
   * @param {() => void} toggle
   * @param {() => void} showMessages
   */
  constructor(toggle, showMessages) {
    /** @type {Message[]} The newest first. */
    this.messages = [];
    this.state = make("b", { className: "state", ariaLive: "polite" });
    this.button = link("", toggle, "button");
    this.kept = make("span", { className: "kept faint" });
    this.latest = make("span", { className: "latest data_loss", ariaLive: "polite" });
    this.more = Object.assign(link("", showMessages), { hidden: true });
    this.element = box("live", this.state, this.button, this.kept, this.latest, this.more);
    this.list = box("outlet");
  }

  /** @param {keyof typeof STATES} state */
  showState(state) {
    if (this.element.dataset.state === state) return;
    const [words, action] = STATES[state];
    this.element.dataset.state = state;
    this.element.ariaBusy = String(state === "pausing");
    this.state.textContent = words;
    this.button.textContent = `${action} (Space)`;
    this.button.hidden = !action;
  }

  /** @param {import("./source.js").Outline} outline */
  showLetGo({ live }) {
    const events = Number(live?.letGo ?? 0);
    this.kept.hidden = !events;
    if (!live || !events) return;
    const since = BigInt(live.keptSince) - BigInt(live.origin);
    const rounded = since > 1000n * MILLISECOND ? since - (since % MILLISECOND) : since;
    this.kept.textContent = `Let go: ${counted(events, "event")}, up to ${exactTime(rounded)}`;
    this.kept.title = "--history SIZE keeps more";
  }

  /**
   * @param {Message[]} latest
   * @param {number} total
   */
  addMessages(latest, total) {
    if (latest.length === 0) return;
    this.messages = [...latest.reverse(), ...this.messages].slice(0, MOST_MESSAGES);
    const [newest] = this.messages;
    this.latest.textContent = newest.isEarly ? "" : `${timeOfDay(newest)}  ${newest.text}`;
    this.latest.title = newest.text;
    this.more.textContent = counted(total, "message");
    this.more.hidden = false;
    const columns = [
      { title: "When", show: timeOfDay },
      { title: "What", show: (/** @type {Message} */ { text }) => text },
    ];
    fill(
      this.list,
      section(
        "Messages",
        table(columns, this.messages),
        total > MOST_MESSAGES && faint("These are only the newest."),
      ),
    );
  }
}
