// Finds text in the names of rows; in spans' names, categories, results, ids and arguments; and in
// logs.

import { faint, link, make, table } from "./dom.js";
import { count, counted } from "./format.js";
import { Outlet } from "./panel.js";
import { pathOf, rowHasText } from "./rows.js";
import { records, sqlContains } from "./source.js";

/**
 * @typedef {{kind: "span" | "log" | "row", id: number, ts?: bigint, text: string, by: string}}
 *   Match
 * @typedef {(kind: string, row: number, label: string) => boolean} MatchTest
 */

const MOST_MATCHES = 10000;

/**
 * A number is a pid or a tid only if it is all of one.
 * @param {import("./rows.js").Rows} rows
 * @param {string} text
 * @returns {Match[]}
 */
function findRows(rows, text) {
  const isNumber = /^\d+$/.test(text);
  return rows.all
    .slice(0, rows.countOfTrace)
    .filter((row) => (isNumber ? row.role && row.hint === text : rowHasText(row, text)))
    .filter(({ role, label, tracks }) => role || tracks[0]?.name === label || tracks.length === 0)
    .map((row) => ({
      kind: "row",
      id: row.id,
      text: pathOf(row)
        .map(({ label, hint }) => `${label} ${hint}`.trim())
        .join(" › "),
      by: row.role || "track",
    }));
}

/**
 * @param {string} text
 * @returns {[Match["kind"], string, string][]} What is found, by what, and the condition for that.
 */
function searchesFor(text) {
  const has = (/** @type {string} */ column) => sqlContains(column, text);
  const isResult = /^-?[1-9]\d{0,17}$/.test(text);
  const isId = /^(traceparent: *)?[\da-f-]{12,}$/i.test(text);
  const literal = `'${text}'`;
  /** @type {[Match["kind"], string, string | false][]} */
  const all = [
    ["span", "name", has("name")],
    ["span", "result", isResult && `result = ${text}`],
    ["span", "id", isId && `(trace_id = ${literal} or root_trace_id = ${literal})`],
    ["span", "category", has("category")],
    [
      "span",
      "argument",
      `arg_set_id in (select arg_set_id from args where ${has("display_value")})`,
    ],
    ["log", "log", has("message")],
    ["log", "tag", has("tag")],
  ];
  return all.flatMap(([kind, by, condition]) => (condition ? [[kind, by, condition]] : []));
}

/**
 * @param {import("./app.js").Page} page
 * @param {string} text
 * @param {AbortSignal} signal
 * @returns {Promise<Match[]>} Rows, and then the earliest of the others.
 */
async function findMatches({ source, rows }, text, signal) {
  const found = new Map();
  for (const [kind, by, condition] of source.lacksSql ? [] : searchesFor(text)) {
    const from = kind === "log" ? "message from log" : "name as message from slice";
    const sql = `select id, ts, ${from} where ${condition} order by ts limit ${MOST_MATCHES}`;
    for (const { id, ts, message } of await records(source, sql, signal)) {
      const key = `${kind} ${id}`;
      if (!found.has(key)) found.set(key, { kind, id: Number(id), ts, text: message ?? "", by });
    }
  }
  const items = [...found.values()].sort((a, b) => Number(a.ts - b.ts));
  return [...findRows(rows, text), ...items].slice(0, MOST_MATCHES);
}

export class Search {
  /** @param {import("./app.js").Page} page */
  constructor(page) {
    this.page = page;
    this.text = "";
    /** @type {Match[]} */
    this.matches = [];
    this.index = -1;
    this.outlet = new Outlet("Press / to search threads, spans, arguments and logs.");
    this.status = make("output");
    this.field = make("input", { type: "search", placeholder: "Search  /", ariaLabel: "Search" });
    this.field.oninput = () => this.field.value || this.restore("");
    this.field.onkeydown = async ({ key, shiftKey }) => {
      if (key !== "Enter") return;
      let found;
      page.step(() => (found = this.restore(this.field.value)), "search");
      await found;
      this.step(shiftKey ? -1 : 1);
    };
  }

  /** @param {string} text */
  async restore(text) {
    this.field.value = text;
    if (text === this.text) return;
    this.text = text;
    this.take([]);
    this.page.panel.rewind("search");
    if (!text) return this.outlet.clear();
    this.status.textContent = "Searching…";
    this.status.ariaBusy = "true";
    await this.outlet.show(async (signal) => {
      await this.page.settled;
      const matches = await findMatches(this.page, text, signal).catch((error) => {
        if (!signal.aborted) this.giveUp();
        throw error;
      });
      if (!signal.aborted) this.take(matches);
      return this.list(matches);
    });
  }

  giveUp() {
    this.text = ""; // so that it can be tried again
    this.take([]);
    this.page.panel.open("search");
  }

  /** @param {Match[]} matches */
  take(matches) {
    const needle = this.text.toLowerCase();
    const keys = new Set(matches.map(({ kind, id }) => `${kind} ${id}`));
    this.matches = matches;
    this.index = -1;
    this.status.ariaBusy = "false";
    this.status.textContent =
      this.text &&
      counted(matches.length, "match", "matches") +
        (this.page.source.isSummary ? " in the summary" : "");
    this.page.isMatch = matches.every(({ kind }) => kind === "row")
      ? null
      : (kind, row, label) => keys.has(`${kind} ${row}`) || label.toLowerCase().includes(needle);
    this.page.redraw();
  }

  /** @param {Match[]} matches */
  list(matches) {
    const { isSummary, lacksSql } = this.page.source;
    const remarks = [
      matches.length === 0 && "Nothing has that text.",
      matches.length === MOST_MATCHES && "These are only the earliest.",
      isSummary && "The whole trace may have more than this summary.",
      lacksSql && "This file has no SQL, so only the names of rows are searched.",
    ];
    const list = table(
      [
        {
          title: "Start",
          isNumber: true,
          show: ({ ts }) => ts !== undefined && this.page.timeText(ts, true),
        },
        { title: "Match", show: ({ by }) => by },
        {
          title: "Name or message",
          show: (match) => link(match.text, () => this.goTo(matches.indexOf(match), "")),
        },
      ],
      matches,
    );
    return [
      ...remarks.flatMap((one) => (one ? faint(one) : [])),
      ...(matches.length ? [list] : []),
    ];
  }

  /** @param {number} direction The first step skips the matches left of the screen. */
  step(direction) {
    const { length } = this.matches;
    if (length === 0) return;
    const { start } = this.page.viewport;
    const first = this.matches.findIndex(({ ts = start }) => ts >= start);
    const index = this.index < 0 ? Math.max(first, 0) : (this.index + direction + length) % length;
    this.goTo(index, "search");
  }

  /**
   * @param {number} index
   * @param {string} stepKind
   */
  goTo(index, stepKind) {
    const { page, matches } = this;
    const { kind, id } = matches[index];
    this.index = index;
    const more = matches.length === MOST_MATCHES ? "+" : "";
    this.status.textContent = `${count(index + 1)} of ${count(matches.length)}${more}`;
    page.step(
      () =>
        kind === "row"
          ? page.timeline.showRow(page.rows.all[id])
          : page.select({ kind, id }, "zoom"),
      stepKind,
    );
  }
}
