// The tabs that list logs and requests.

import { LEVELS, levelOf, spanTable } from "./details.js";
import { box, faint, link, make, table } from "./dom.js";
import { counted } from "./format.js";
import { Outlet } from "./panel.js";
import { records, sqlContains, sqlText } from "./source.js";
import { threadName } from "./states.js";
import { CAUSE } from "./waterfall.js";

/**
 * @typedef {import("./app.js").Page} Page
 * @typedef {import("./source.js").Item} Item
 *
 * @typedef {object} Listing
 * @property {string} noun
 * @property {Record<string, string>} options Their titles by their names. The first is the default.
 * @property {number} most
 * @property {(option: string, text: string) => string} sql
 * @property {(page: Page, items: Item[]) => Node} show
 */

const TYPING_MILLISECONDS = 150;

/** @type {Listing} */
export const LOGS = {
  noun: "log",
  options: {
    all: "All levels",
    ...Object.fromEntries(LEVELS.slice(1, -1).map((level) => [level, `${level} and above`])),
  },
  most: 10000,
  sql(level, text) {
    const levels = LEVELS.slice(LEVELS.indexOf(level)).map(sqlText);
    return `select id, ts, utid, level, tag, message from log
      where ${level === "all" ? "true" : `level in (${levels})`}
      ${text && `and (${sqlContains("message", text)} or ${sqlContains("tag", text)})`}
      order by ts, id`;
  },
  show: (page, logs) =>
    table(
      [
        { title: "Time", isNumber: true, show: ({ ts }) => page.timeText(BigInt(ts ?? 0), true) },
        { title: "Level", show: levelOf },
        { title: "Thread", show: ({ utid }) => Boolean(utid) && threadName(page, Number(utid)) },
        { title: logs.some(({ tag }) => tag) ? "Tag" : "", show: ({ tag }) => String(tag ?? "") },
        {
          title: "Message",
          show: ({ id, message }) =>
            link(String(message), () => page.goTo("log", Number(id), true)),
        },
      ],
      logs,
    ),
};

/** @type {Record<string, string>} As `weft tree` picks them. */
const REQUEST_CHOICES = {
  slowest: "dur > 0 order by dur desc, ts",
  failed: `id in (
    with recursive up(span) as (
      select id from slice where result != 0
      union select ${CAUSE} from up cross join slice on id = span
    ) select span from up) order by ts, id`,
  unfinished: "dur < 0 order by ts, id",
};

/** @type {Listing} */
export const REQUESTS = {
  noun: "request",
  options: { slowest: "Slowest", failed: "With a failure", unfinished: "Unfinished" },
  most: 1000,
  sql: (choice, text) => `select * from slice
    where ${CAUSE} is null ${text && `and ${sqlContains("name", text)}`}
    and ${REQUEST_CHOICES[choice]}`,
  show: (page, spans) =>
    spanTable(page, spans, [], (request) => page.step(() => page.select({ request }, "fit"))),
};

/** It asks for its rows only once it is shown. */
export class List {
  /**
   * @param {Page} page
   * @param {Listing} listing
   */
  constructor(page, listing) {
    this.page = page;
    this.listing = listing;
    this.choice = ""; // as the address has it
    this.isStale = true;
    this.timer = 0;
    const options = Object.entries(listing.options);
    this.menu = make(
      "select",
      { ariaLabel: `Which ${listing.noun}s`, onchange: () => this.choose("") },
      ...options.map(([value, title]) => make("option", { value }, title)),
    );
    this.field = make("input", { type: "search", placeholder: "Filter" });
    this.field.ariaLabel = `Filter ${listing.noun}s`;
    this.field.oninput = () => this.choose(`typing in ${listing.noun}s`);
    this.status = make("output");
    this.outlet = new Outlet("");
    this.element = box(
      "list",
      box("tools", this.menu, this.field, this.status),
      this.outlet.element,
    );
  }

  /** @param {string} kind Of step. */
  choose(kind) {
    const { menu, field } = this;
    const isUsual = menu.selectedIndex === 0 && !field.value;
    this.page.step(() => (this.choice = isUsual ? "" : `${menu.value}_${field.value}`), kind);
    this.isStale = true;
    this.element.ariaBusy = "true";
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.refresh(), kind ? TYPING_MILLISECONDS : 0);
  }

  /** @param {string} choice */
  restore(choice) {
    if (choice === this.choice) return;
    const [, option, text = ""] = /^([a-z]+)_(.*)$/s.exec(choice) ?? [];
    this.choice = choice;
    this.menu.selectedIndex = Math.max(Object.keys(this.listing.options).indexOf(option), 0);
    this.field.value = text;
    this.isStale = true;
  }

  refresh() {
    const { page, listing, status } = this;
    this.element.ariaBusy = "false";
    if (!this.isStale) return;
    this.isStale = false;
    status.textContent = "";
    const sql = `${listing.sql(this.menu.value, this.field.value)} limit ${listing.most}`;
    this.outlet.show(async (signal) => {
      await page.settled;
      const items = await records(page.source, sql, signal);
      if (signal.aborted) return [];
      status.textContent =
        (items.length < listing.most ? "" : "The first ") +
        counted(items.length, listing.noun) +
        (page.source.isSummary ? " in this summary" : "");
      return [items.length > 0 ? listing.show(page, items) : faint("There is none of that kind.")];
    });
  }
}
