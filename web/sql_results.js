// The rows that a query has given, with links back to the timeline.

import { ITEMS } from "./details.js";
import { box, facts, faint, fill, link, make, table } from "./dom.js";
import { counted, duration } from "./format.js";
import { addResultTrack, columnNamed, trackKindOf } from "./result_tracks.js";

/**
 * @typedef {import("./app.js").Page} Page
 * @typedef {import("./source.js").Answer} Answer
 * @typedef {import("./source.js").Kind} Kind
 * @typedef {import("./source.js").Value} Value
 * @typedef {{answer: Answer, sql: string}} Result
 */

const LONGEST_CELL = 2000;
const MOST_AT_ONE_TIME = 1000;
const SPAN_COLUMNS = ["slice_id", "slice_in", "slice_out", "parent_span"];

/** @type {[RegExp, Kind][]} Perfetto's tables whose rows are those of weft's. */
const OTHER_TABLES = [
  [/^(ancestor|descendant)_|^(slices|slice_.*|instant|state)$|^(thread|process)_.*slice/, "span"],
  [/^sched_(slice|with_thread_process)$/, "cpu"],
  [/^(counters|cpu_frequency_counters)$/, "counter"],
];

/**
 * SQLite gives the origin in only one of a union's parts.
 * @param {Result} result
 * @param {number} column
 * @returns {{kind?: Kind, name?: string}} Of the column that it is a plain copy of.
 */
function originOf({ answer, sql }, column) {
  if (/\bunion\b/i.test(sql.replace(/'[^']*'/g, ""))) return {};
  const [origin, name] = answer.origins[column];
  const tableName = origin.replace(/^perfetto_/, "");
  const kinds = /** @type {Kind[]} */ (Object.keys(ITEMS));
  const kind =
    kinds.find((one) => ITEMS[one].table === tableName) ??
    OTHER_TABLES.find(([pattern]) => pattern.test(tableName))?.[1];
  return { kind, name };
}

/**
 * @param {Result} result
 * @returns {(Kind | "ts" | undefined)[]} For each column, what its numbers are, if that is certain.
 */
function meaningsOf(result) {
  return result.answer.columns.map((title, i) => {
    const { kind, name = "" } = originOf(result, i);
    const names = [name, title.toLowerCase()];
    if (kind && (name === "id" || (name === "parent_id" && kind === "span"))) return kind;
    if (names.some((one) => SPAN_COLUMNS.includes(one))) return "span";
    return names.includes("ts") ? "ts" : undefined;
  });
}

/**
 * Goes to the item that the time is from, which is the one that most agrees with the row.
 * @param {Page} page
 * @param {Result} result
 * @param {Value[]} row
 * @param {number} column
 */
async function goToTime(page, result, row, column) {
  const [ts, dur] = [BigInt(row[column] ?? 0), row[columnNamed(result.answer, "dur")]];
  const origins = row.map((_, i) => originOf(result, i));
  const { kind } = origins[column];
  const { signal } = new AbortController();
  const items = kind
    ? await page.source.rows(ITEMS[kind].table, "ts", [ts], MOST_AT_ONE_TIME, signal)
    : [];
  const score = (/** @type {import("./source.js").Item} */ item) =>
    origins.filter((one, i) => one.kind === kind && item[one.name ?? ""] === row[i]).length;
  const [item] = items.sort((a, b) => score(b) - score(a));
  if (kind && item) page.goTo(kind, Number(item.id), true);
  else page.step(() => page.pointAtTime(ts, typeof dur === "bigint" && dur > 0n ? ts + dur : ts));
}

/**
 * @param {Page} page
 * @param {Result} result
 * @returns {(row: Value[], column: number) => Node | string}
 */
function cellMaker(page, result) {
  const meanings = meaningsOf(result);
  return (row, column) => {
    const [value, meaning] = [row[column], meanings[column]];
    if (value === null) return make("span", { className: "faint" }, "NULL");
    const text = String(value);
    const { first, last } = page.viewport;
    if (
      typeof value !== "bigint" ||
      !meaning ||
      (meaning === "ts" && (value < first || value > last))
    )
      return text.length > LONGEST_CELL ? `${text.slice(0, LONGEST_CELL)}…` : text;
    return link(text, () =>
      meaning === "ts"
        ? goToTime(page, result, row, column).catch((error) => page.showTrouble(error))
        : page.goTo(meaning, Number(value), true),
    );
  };
}

/** @param {Value} value As a spreadsheet takes it, which must not take text for a formula. */
function pastedText(value) {
  if (typeof value !== "string") return String(value ?? "");
  const text = /^\s*[=+\-@]/.test(value) ? `'${value}` : value;
  return /["\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @param {() => Value[][]} rowsNow */
function copyButton(rowsNow) {
  const button = link("Copy", copy, "button");
  function copy() {
    const lines = rowsNow().map((row) => row.map(pastedText).join("\t"));
    navigator.clipboard.writeText(lines.join("\n")).then(
      () => (button.textContent = "Copied"),
      () => (button.textContent = "The browser refuses"),
    );
  }
  return button;
}

/**
 * @param {Page} page
 * @param {Result} result
 * @param {number} milliseconds
 * @returns {Node[]}
 */
function describeRows(page, result, milliseconds) {
  const { answer, sql } = result;
  const partial = answer.partialTables?.join(" and ");
  const origin = partial ? `, from only part of ${partial}` : "";
  const size = `${answer.isCut ? "Only the first " : ""}${counted(answer.rows.length, "row")}`;
  const cellOf = cellMaker(page, result);
  const rows = [...answer.rows]; // in the order that the table gives them
  const addTrack = () => page.step(() => addResultTrack(page, answer, sql));
  return [
    box(
      "tools",
      faint(`${size} in ${duration(milliseconds * 1e6)}${origin}`),
      copyButton(() => [answer.columns, ...rows]),
      trackKindOf(answer) && link("Add as a track", addTrack, "button"),
    ),
    table(
      answer.columns.map((title, i) => ({
        title,
        isNumber: rows.every((row) => typeof row[i] !== "string"),
        rank: (/** @type {Value[]} */ row) => row[i],
        show: (/** @type {Value[]} */ row) => cellOf(row, i),
      })),
      rows,
    ),
  ];
}

/**
 * Rows that are not the trace's answer are shown only on request.
 * @param {Page} page
 * @param {Result} result
 * @param {number} milliseconds
 * @returns {Node[]}
 */
export function describeResult(page, result, milliseconds) {
  const nodes = () => describeRows(page, result, milliseconds);
  const partial = result.answer.partialTables?.join(" and ");
  if (!partial) return nodes();
  const refusal = box(
    "outlet",
    make(
      "p",
      { className: "error" },
      `This file has only part of ${partial}. weft query gives the whole trace's answer.`,
    ),
    link("Answer from that part", () => fill(refusal, ...nodes()), "button"),
  );
  return [refusal];
}

/**
 * @param {Page} page
 * @param {number} lane Of a result's track.
 * @param {number} number Of the result's row.
 * @returns {Promise<Node[]>}
 */
export async function describeResultRow(page, lane, number) {
  const { name, result, lane: first } = page.trackOf[lane];
  const item = result?.lanes[lane - first].find(({ row }) => row === number);
  if (!result || !item) return [faint("There is no such item.")];
  page.mark({ lane, from: item.from, to: item.to });
  const cellOf = cellMaker(page, result);
  const row = result.answer.rows[number];
  return [
    make("h2", {}, item.label || name),
    facts(result.answer.columns.map((title, i) => [title, cellOf(row, i)])),
    faint(result.sql),
  ];
}
