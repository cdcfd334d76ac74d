// The user's own SQL: an editor, the queries so far, and the tables that there are.

import { box, faint, link, make } from "./dom.js";
import { Outlet } from "./panel.js";
import { records } from "./source.js";
import { describeResult } from "./sql_results.js";

const EXAMPLE = "select id, name, ts, dur from slice order by dur desc limit 20";
const HINT = "The tables are those of weft query. An id or a ts leads to the timeline.";
const MOST_QUERIES = 100;
const MOST_RESULTS = 20;
const STORED = "weft queries";

/** @returns {string[]} Those from before the page was reloaded, if the browser keeps any. */
function storedQueries() {
  try {
    return JSON.parse(sessionStorage[STORED]);
  } catch {
    return [];
  }
}

export class SqlPanel {
  /** @param {import("./app.js").Page} page */
  constructor(page) {
    this.page = page;
    this.text = ""; // whose result is shown
    this.queries = storedQueries();
    /** @type {Map<string, Node[]>} */
    this.results = new Map();
    this.outlet = new Outlet(HINT);
    this.side = new Outlet("");
    this.side.element.hidden = true;
    this.field = make("textarea", { ariaLabel: "SQL", spellcheck: false, rows: 3, value: EXAMPLE });
    this.field.onkeydown = (event) =>
      event.key === "Enter" && (event.ctrlKey || event.metaKey) ? this.run() : undefined;
    this.field.oninput = () => page.history.save();
    const run = link("Run", () => this.run(), "button");
    run.title = "Ctrl-Enter";
    this.sideButtons = ["Tables", "History"].map((title) =>
      link(title, () => this.showSide(this.sideTitle === title ? "" : title), "button"),
    );
    this.sideTitle = "";
    this.element = box(
      "sql",
      box("main", box("editor", this.field, run, ...this.sideButtons), this.outlet.element),
      this.side.element,
    );
  }

  /** @param {string} sql */
  remember(sql) {
    if (!sql.trim() || sql === EXAMPLE) return;
    this.queries = [sql, ...this.queries.filter((one) => one !== sql)].slice(0, MOST_QUERIES);
    try {
      sessionStorage[STORED] = JSON.stringify(this.queries);
    } catch {
      // They then last as long as the page.
    }
    if (this.sideTitle === "History") this.showSide("History");
  }

  /** @param {string} text A draft that this replaces goes into the history. */
  edit(text) {
    const { value } = this.field;
    if (value !== text && !this.queries.includes(value)) this.remember(value);
    this.field.value = text;
  }

  /**
   * The query is not run again.
   * @param {string} text
   * @param {string} [draft]
   */
  restore(text, draft) {
    if (draft && this.field.value === EXAMPLE) this.field.value = draft;
    if (text === this.text) return;
    this.text = text;
    this.edit(draft ?? (text || EXAMPLE));
    const result = this.results.get(text);
    if (result) this.outlet.show(async () => result);
    else this.outlet.clear(text ? "Press Run to see this query's rows." : HINT);
  }

  forgetResults() {
    this.results.clear();
    this.outlet.clear();
  }

  run() {
    const { page, results } = this;
    const sql = this.field.value;
    this.field.value = this.text || EXAMPLE; // which the step before keeps
    page.step(() => (this.field.value = this.text = sql));
    this.remember(sql);
    this.outlet.show(async (signal) => {
      await page.settled;
      const started = performance.now();
      const answer = await page.source.query(sql, signal);
      const nodes = describeResult(page, { answer, sql }, performance.now() - started);
      results.set(sql, nodes);
      if (results.size > MOST_RESULTS) results.delete([...results.keys()][0]);
      return nodes;
    });
  }

  /** @param {string} title */
  showSide(title) {
    this.sideTitle = title;
    for (const button of this.sideButtons)
      button.ariaPressed = String(button.textContent === title);
    this.side.element.hidden = !title;
    if (title) this.side.show(title === "Tables" ? (s) => this.tables(s) : async () => this.past());
  }

  past() {
    if (this.queries.length === 0) return [faint("No query has been run yet.")];
    return this.queries.map((sql) =>
      Object.assign(
        link(sql, () => this.edit(sql), "link query"),
        { title: sql },
      ),
    );
  }

  /** @param {string} name It goes to the editor's cursor. */
  insertion(name) {
    const { field } = this;
    return link(name, () => {
      field.setRangeText(name, field.selectionStart, field.selectionEnd, "end");
      field.focus();
    });
  }

  /** @param {AbortSignal} signal */
  async tables(signal) {
    await this.page.settled;
    const sql = `select name, arguments, group_concat(column_name, ' ') as columns
      from weft_schema where type like 'table%' group by name order by name`;
    return (await records(this.page.source, sql, signal)).map((table) => {
      const title = table.arguments ? `${table.name}(${table.arguments})` : String(table.name);
      const names = `${table.name} ${table.columns}`.split(" ").map((one) => this.insertion(one));
      return make("details", {}, make("summary", {}, title), box("names", ...names));
    });
  }
}
