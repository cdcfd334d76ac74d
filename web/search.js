// Finds text in the names and arguments of spans, and in logs.

import { faint, link, make, table } from "./dom.js";
import { count, counted } from "./format.js";
import { Outlet } from "./panel.js";
import { records, sqlText } from "./source.js";
import { lower } from "./sql_functions.js";

/**
 * @typedef {{kind: "span" | "log", id: number, ts: bigint, text: string}} Match
 * @typedef {(kind: string, row: number, label: string) => boolean} MatchTest
 */

const MOST_MATCHES = 10000;

/**
 * @param {import("./source.js").Source} source
 * @param {string} text
 * @param {AbortSignal} signal
 * @returns {Promise<Match[]>} The earliest.
 */
async function findMatches(source, text, signal) {
  // LIKE is the quick test, and takes % and _ for wildcards. instr is the exact one.
  const has = (/** @type {string} */ column) => `${column} like ${sqlText(`%${text}%`)}
    and instr(lower(${column}), ${sqlText(lower(text))})`;
  const found = new Map();
  for (const [kind, sql] of [
    ["span", `name as text from slice where ${has("name")}`],
    [
      "span",
      `name as text from slice
       where arg_set_id in (select arg_set_id from args where ${has("display_value")})`,
    ],
    ["log", `message as text from log where ${has("message")}`],
  ]) {
    const rows = await records(
      source,
      `select id, ts, ${sql} order by ts limit ${MOST_MATCHES}`,
      signal,
    );
    for (const { id, ts, text: shown } of rows) {
      found.set(`${kind} ${id}`, { kind, id: Number(id), ts, text: shown ?? "" });
    }
  }
  return [...found.values()].sort((a, b) => Number(a.ts - b.ts)).slice(0, MOST_MATCHES);
}

export class Search {
  /** @param {import("./app.js").Page} page */
  constructor(page) {
    this.page = page;
    this.text = "";
    /** @type {Match[]} */
    this.matches = [];
    this.index = -1;
    this.outlet = new Outlet("Press / to search names, arguments and logs.");
    this.status = make("output");
    this.field = make("input", { type: "search", placeholder: "Search  /", ariaLabel: "Search" });
    this.field.oninput = () => this.field.value || this.restore("");
    this.field.onkeydown = async ({ key, shiftKey }) => {
      if (key !== "Enter") return;
      if (this.field.value !== this.text) await this.restore(this.field.value);
      this.step(shiftKey ? -1 : 1);
    };
  }

  /** @param {string} text */
  async restore(text) {
    this.field.value = this.text = text;
    this.take([]);
    if (!text) return this.outlet.clear();
    this.status.textContent = "Searching…";
    this.status.ariaBusy = "true";
    await this.outlet.show(async (signal) => {
      await this.page.settled;
      const matches = await findMatches(this.page.source, text, signal).catch((error) => {
        if (!signal.aborted) this.giveUp();
        throw error;
      });
      if (!signal.aborted) this.take(matches);
      return this.list(matches);
    });
  }

  giveUp() {
    this.take([]);
    this.page.panel.open("search");
  }

  /** @param {Match[]} matches */
  take(matches) {
    const needle = lower(this.text);
    const keys = new Set(matches.map(({ kind, id }) => `${kind} ${id}`));
    this.matches = matches;
    this.index = -1;
    this.status.ariaBusy = "false";
    this.status.textContent =
      this.text &&
      counted(matches.length, "match", "matches") +
        (this.page.source.summary ? " in the summary" : "");
    this.page.isMatch =
      matches.length === 0
        ? null
        : (kind, row, label) => keys.has(`${kind} ${row}`) || lower(label).includes(needle);
    this.page.redraw();
  }

  /** @param {Match[]} matches */
  list(matches) {
    const { summary } = this.page.source;
    if (matches.length === 0) {
      return [
        faint(
          summary
            ? "This summary lacks that text, but the whole trace may have it."
            : "No span's name or argument, and no log, has that text.",
        ),
      ];
    }
    return [
      ...(matches.length === MOST_MATCHES ? [faint("These are only the earliest.")] : []),
      ...(summary ? [faint("The whole trace may have more than this summary.")] : []),
      table(
        [
          { title: "Start", isNumber: true, show: ({ ts }) => this.page.timeText(ts, true) },
          { title: "Kind", show: ({ kind }) => kind },
          {
            title: "Name or message",
            show: (match) => link(match.text, () => this.goTo(matches.indexOf(match))),
          },
        ],
        matches,
      ),
    ];
  }

  /** @param {number} direction The first step skips the matches left of the screen. */
  step(direction) {
    const { length } = this.matches;
    if (length === 0) return;
    const first = this.matches.findIndex(({ ts }) => ts >= this.page.viewport.start);
    this.goTo(this.index < 0 ? Math.max(first, 0) : (this.index + direction + length) % length);
  }

  /** @param {number} index */
  goTo(index) {
    const { length } = this.matches;
    this.index = index;
    const more = length === MOST_MATCHES ? "+" : "";
    this.status.textContent = `${count(index + 1)} of ${count(length)}${more}`;
    this.page.goTo(this.matches[index].kind, this.matches[index].id);
  }
}
