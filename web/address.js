// The address holds the view, after its #, so that it can be reloaded or sent along with a file.

import { ITEMS } from "./details.js";
import { startsFolded } from "./rows.js";
import { clampTime } from "./viewport.js";

/** @typedef {import("./app.js").Page} Page */

/**
 * @param {string | null} text
 * @returns {bigint[]} None, unless all are integers.
 */
function integers(text) {
  return text && /^-?\d{1,30}(_-?\d{1,30})*$/.test(text) ? text.split("_").map(BigInt) : [];
}

/** @param {Page} page */
export function addressOf({ source, viewport, selection, rows, timeline, search, sql }) {
  const { range, kind, id, name } = selection ?? {};
  const times = [0, viewport.width].map((x) => viewport.timeAt(x));
  const parts = {
    edition: source.edition,
    time: times.join("_"),
    scroll: timeline.element.scrollTop >= 1 && Math.round(timeline.element.scrollTop),
    fold: rows.all
      .filter((row) => row.isFolded !== startsFolded(row))
      .map((row) => row.id)
      .join("_"),
    [kind ?? "item"]: id,
    range: range && [range.from, range.to, range.firstRow, range.lastRow].join("_"),
    search: search.text,
    sql: sql.text,
  };
  const pairs = Object.entries(parts).filter(([, value]) => value);
  if (name !== undefined) pairs.push(["name", name]);
  return `#${new URLSearchParams(pairs.map(([key, value]) => [key, String(value)]))}`;
}

/**
 * @param {Page} page
 * @param {URLSearchParams} parts
 * @returns {import("./app.js").Selection | null}
 */
function selectionIn({ rows }, parts) {
  const [from, to, firstRow, lastRow] = integers(parts.get("range"));
  if (from <= to && firstRow >= 0 && firstRow <= lastRow && lastRow < rows.all.length) {
    const times = { from: clampTime(from), to: clampTime(to) };
    return { range: { ...times, firstRow: Number(firstRow), lastRow: Number(lastRow) } };
  }
  for (const kind of /** @type {import("./source.js").Kind[]} */ (Object.keys(ITEMS))) {
    const [id] = integers(parts.get(kind));
    if (id) return { kind, id: Number(id) };
  }
  const name = parts.get("name");
  return name === null ? null : { name };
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
 * SQL from an address is shown, and not run.
 * @param {Page} page
 * @param {string} address
 */
export function goToAddress(page, address) {
  const { viewport, rows, timeline } = page;
  const given = new URLSearchParams(address.slice(1));
  const isOwn = Number(given.get("edition")) === (page.source.edition ?? 0); // ids differ in each
  const parts = isOwn ? given : new URLSearchParams();
  const toggled = new Set(integers(parts.get("fold")).map(Number));
  for (const row of rows.all) row.isFolded = toggled.has(row.id) !== startsFolded(row);
  rows.layOut();
  const [from, to] = integers(parts.get("time"));
  if (from < to) viewport.place(from, 0, Number(to - from));
  else showBusyPart(page);
  page.sql.restore(parts.get("sql") ?? "");
  page.search.restore(parts.get("search") ?? "");
  page.select(selectionIn(page, parts));
  if (page.sql.text && !page.selection) page.panel.open("sql");
  timeline.fit();
  timeline.element.scrollTop = Number(integers(parts.get("scroll"))[0] ?? 0);
}
