// The address holds the view, after its #, so that it can be reloaded or sent along with a file.

import { ITEMS } from "./details.js";
import { canFold } from "./rows.js";
import { clampTime } from "./viewport.js";

/**
 * @typedef {import("./app.js").Page} Page
 * @typedef {import("./rows.js").Row} Row
 */

/**
 * @param {string | null} text
 * @returns {bigint[]} None, unless all are integers.
 */
function integers(text) {
  const words = text?.split("_") ?? [];
  return words.every((word) => /^-?\d{1,30}$/.test(word)) ? words.map(BigInt) : [];
}

/**
 * @param {number[]} ids In order.
 * @returns {number[]} The first and the last of each run.
 */
function runsOf(ids) {
  return ids.flatMap((id, i) => [-1, 1].flatMap((side) => (ids[i + side] === id + side ? [] : id)));
}

/**
 * @param {bigint[]} runs
 * @param {number} count Of the rows that there are.
 */
function idsIn(runs, count) {
  const ids = [];
  for (let i = 0, id = 0; i + 1 < runs.length; i += 2)
    for (id = Math.max(id, Number(runs[i])); id <= runs[i + 1] && id < count; id++) ids.push(id);
  return ids;
}

/** @type {Record<string, (row: Row) => boolean>} An address lists the rows that differ from one. */
const FOLDINGS = { "": (row) => row.startsFolded, "all": canFold, "none": () => false };

/** @param {Row[]} rows */
function foldsOf(rows) {
  const [[folded, fold]] = Object.entries(FOLDINGS)
    .map(([name, isFolded]) => [name, rows.filter((row) => row.isFolded !== isFolded(row))])
    .sort((a, b) => a[1].length - b[1].length);
  return { folded, fold: /** @type {Row[]} */ (fold).map(({ id }) => id).join("_") };
}

/** @param {Page} page */
export function addressOf(page) {
  const { viewport, selection, rows, timeline, spot, moment } = page;
  const { range, kind, id, name, request, mark, result, choice } = selection ?? {};
  const own = rows.all.slice(0, rows.countOfTrace);
  const parts = {
    edition: page.source.edition,
    time: [0, viewport.width].map((x) => viewport.timeAt(x)).join("_"),
    scroll: timeline.element.scrollTop >= 1 && Math.round(timeline.element.scrollTop),
    ...foldsOf(own),
    shut: runsOf(own.flatMap((row) => (row.holdsMatch && row.hidesMatch ? row.id : []))).join("_"),
    pin: rows.all.flatMap((row) => (row.isPinned ? row.id : [])).join("_"),
    filter: rows.filter,
    [kind ?? "item"]: id,
    range: range && [range.from, range.to, ...runsOf(range.rows)].join("_"),
    request,
    result: result && `${result.lane}_${result.row}`,
    choice,
    spot: spot && [spot.from, spot.to, spot.lane].join("_"),
    moment: moment && [moment.from, moment.to].join("_"),
    at: mark && String(mark.time),
    tab: page.panel.tab,
    search: page.search.text,
    logs: page.logs.choice,
    requests: page.requests.choice,
    sql: page.sql.text,
  };
  const pairs = Object.entries(parts).filter(([, value]) => value);
  if (name !== undefined) pairs.push(["name", name]);
  for (const { time, note } of page.marks.all) pairs.push(["mark", `${time}_${note}`]);
  return `#${new URLSearchParams(pairs.map(([key, value]) => [key, String(value)]))}`;
}

/**
 * @param {Page} page
 * @param {URLSearchParams} parts
 * @returns {import("./app.js").Selection | null}
 */
function selectionIn({ rows, marks, trackOf }, parts) {
  const name = parts.get("name") ?? undefined;
  const [from, to, ...runs] = integers(parts.get("range"));
  const ids = idsIn(runs, rows.all.length);
  if (from <= to && ids.length > 0)
    return { range: { from: clampTime(from), to: clampTime(to), rows: ids }, name };
  const idOf = (/** @type {string} */ key) => Number(integers(parts.get(key))[0] ?? 0);
  const kind = /** @type {import("./source.js").Kind[]} */ (Object.keys(ITEMS)).find(idOf);
  if (kind) return { kind, id: idOf(kind) };
  if (idOf("request")) return { request: idOf("request") };
  const [lane, row] = integers(parts.get("result")).map(Number);
  if (trackOf[lane]?.result) return { result: { lane, row } };
  const mark = marks.all.find(({ time }) => String(time) === parts.get("at"));
  return mark ? { mark } : name === undefined ? null : { name };
}

/**
 * A few stray events far from the rest would leave the first picture nearly empty.
 * @param {Page} page
 */
function showBusyPart({ viewport, source }) {
  const STRAY = 0.002;
  const { counts, step } = source.outline.overview;
  let all = 0;
  const upTo = counts.map((count) => (all += count));
  const first = upTo.findIndex((count) => count > all * STRAY);
  const end = upTo.findIndex((count) => count >= all * (1 - STRAY)) + 1;
  const hasStrays = upTo[first - 1] > 0 || upTo[end - 1] < all;
  const [from, to] = [first, end].map((i) => viewport.first + BigInt(i) * BigInt(step));
  if (hasStrays && end - first < counts.length / 4) viewport.centre(from, to);
  else viewport.showAll();
}

/**
 * @param {Page} page
 * @param {URLSearchParams} parts
 */
function restoreRows({ rows }, parts) {
  const [toggled, pinned] = ["fold", "pin"].map(
    (key) => new Set(integers(parts.get(key)).map(Number)),
  );
  const [, isFolded] =
    Object.entries(FOLDINGS).find(([name]) => name === parts.get("folded")) ??
    Object.entries(FOLDINGS)[0];
  for (const row of rows.all) {
    if (row.id < rows.countOfTrace) row.isFolded = toggled.has(row.id) !== isFolded(row);
    row.isPinned = pinned.has(row.id);
  }
  const shut = idsIn(integers(parts.get("shut")), rows.countOfTrace);
  rows.setFilter(parts.get("filter") ?? "", new Set(shut));
}

/**
 * @param {Page} page
 * @param {URLSearchParams} parts
 */
function restorePointers(page, parts) {
  const [from, to, lane] = integers(parts.get("spot"));
  if (page.trackOf[Number(lane)]) page.spot = { from, to, lane: Number(lane) };
  const times = integers(parts.get("moment"));
  if (times.length === 2) page.moment = { from: times[0], to: times[1] };
}

/** @param {URLSearchParams} parts */
function marksIn(parts) {
  return parts.getAll("mark").flatMap((text) => {
    const [, time, note] = /^(-?\d{1,30})_(.*)$/s.exec(text) ?? [];
    return time ? { time: clampTime(BigInt(time)), note } : [];
  });
}

/**
 * SQL from an address is shown, and not run.
 * @param {Page} page
 * @param {string} address
 * @param {{draft?: string, keepsMarks: boolean}} more
 */
export function goToAddress(page, address, { draft, keepsMarks }) {
  const { viewport, timeline, panel } = page;
  const given = new URLSearchParams(address.slice(1));
  const isOwn = Number(given.get("edition")) === (page.source.edition ?? 0); // ids differ in each
  const parts = isOwn ? given : new URLSearchParams();
  const text = (/** @type {string} */ key) => parts.get(key) ?? "";
  restoreRows(page, parts);
  const [from, to] = integers(parts.get("time"));
  if (from < to) viewport.place(from, 0, Number(to - from));
  else showBusyPart(page);
  if (!keepsMarks) page.marks.all = marksIn(given);
  page.sql.restore(text("sql"), draft);
  page.search.restore(text("search"));
  page.logs.restore(text("logs"));
  page.requests.restore(text("requests"));
  const selection = selectionIn(page, parts);
  page.select(selection && { ...selection, choice: text("choice") }, from < to ? "none" : "zoom");
  restorePointers(page, parts);
  const usual = page.selection ? "selection" : page.sql.text ? "sql" : null;
  panel.open(panel.tabNamed(text("tab")) ?? (keepsMarks ? null : usual));
  timeline.fit();
  timeline.element.scrollTop = Number(integers(parts.get("scroll"))[0] ?? 0);
}
