// The user's own SQL, with results that lead back to the timeline.

import { ITEMS } from "./details.js";
import { box, faint, link, make, table } from "./dom.js";
import { counted, duration } from "./format.js";
import { Outlet } from "./panel.js";

/**
 * @typedef {import("./source.js").Kind} Kind
 * @typedef {import("./source.js").Value} Value
 */

const EXAMPLE = "select id, name, ts, dur from slice order by dur desc limit 20";
const LONGEST_CELL = 2000;
const SPAN_COLUMNS = ["slice_id", "slice_in", "slice_out", "parent_span"];

/**
 * @param {string} sql
 * @returns {Kind | undefined} What a column `id` is of, if that is certain.
 */
function kindOfIds(sql) {
  let outer = sql.toLowerCase().replace(/'[^']*'|--.*|\/\*[^]*?\*\//g, " ");
  while (/\([^()]*\)/.test(outer)) outer = outer.replace(/\([^()]*\)/g, "~");
  const [, results = "", tables = ""] =
    /\bselect\b(.*?)\bfrom\b(.*?)(\b(where|group|order|limit)\b|$)/s.exec(outer) ?? [];
  const ids = results
    .split(",")
    .map((one) => /^\s*(?:distinct\s+)?(?:(\w+)\.)?(id|\*)\s*$/.exec(one))
    .filter(Boolean);
  if (ids.length !== 1 || /\b(union|except|intersect|as\s+id)\b/.test(outer)) return undefined;
  const owner = ids[0]?.[1];
  const named = tables.split(/,|\bjoin\b/).map((table) => table.trim().split(/[\s~]+(?:as\s+)?/));
  const [name = ""] =
    (owner
      ? named.find((words) => words.slice(0, 2).includes(owner))
      : named.length === 1 && named[0]) || [];
  if (/^(ancestor|descendant)_/.test(name)) return "span";
  return /** @type {Kind[]} */ (Object.keys(ITEMS)).find((kind) => ITEMS[kind].table === name);
}

export class SqlPanel {
  /** @param {import("./app.js").Page} page */
  constructor(page) {
    this.page = page;
    this.text = ""; // what was last run
    this.outlet = new Outlet(
      "The tables are those of weft query. An id or a ts leads to the timeline.",
    );
    this.field = make("textarea", { ariaLabel: "SQL", spellcheck: false, rows: 3 });
    this.field.onkeydown = (event) =>
      event.key === "Enter" && (event.ctrlKey || event.metaKey) ? this.run() : undefined;
    const run = link("Run", () => this.run(), "button");
    run.title = "Ctrl-Enter";
    this.element = box("sql", box("editor", this.field, run), this.outlet.element);
  }

  /** @param {string} text */
  restore(text) {
    this.text = text;
    this.field.value = text || EXAMPLE;
  }

  /**
   * @param {string[]} columns
   * @param {number} index
   * @param {Value[]} row
   * @param {Kind | undefined} idKind
   */
  cell(columns, index, row, idKind) {
    const { page } = this;
    const [name, value] = [columns[index].toLowerCase(), row[index]];
    if (value === null) return make("span", { className: "faint" }, "NULL");
    const text = String(value);
    const kind = SPAN_COLUMNS.includes(name) ? "span" : name === "id" && idKind;
    if (typeof value === "bigint" && kind)
      return link(text, () => page.goTo(kind, Number(value), true));
    if (typeof value === "bigint" && name === "ts") {
      const dur = row[columns.indexOf("dur")];
      return link(text, () =>
        page.viewport.centre(value, typeof dur === "bigint" && dur > 0n ? value + dur : value),
      );
    }
    return text.length > LONGEST_CELL ? `${text.slice(0, LONGEST_CELL)}…` : text;
  }

  run() {
    const sql = (this.text = this.field.value);
    this.page.redraw();
    this.outlet.show(async (signal) => {
      await this.page.settled;
      const started = performance.now();
      const { columns, rows, isCut } = await this.page.source.query(sql, signal);
      const took = duration((performance.now() - started) * 1e6);
      const idKind = kindOfIds(sql);
      return [
        faint(
          `${isCut ? "Only the first " : ""}${counted(rows.length, "row")} in ${took}${
            this.page.source.summary ? ", from this summary and not the whole trace" : ""
          }`,
        ),
        table(
          columns.map((title, i) => ({
            title,
            isNumber: rows.every((row) => typeof row[i] !== "string"),
            show: (/** @type {Value[]} */ row) => this.cell(columns, i, row, idKind),
          })),
          rows,
        ),
      ];
    });
  }
}
