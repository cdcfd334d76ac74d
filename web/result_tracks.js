// Results of SQL as tracks. The page has their items itself, and they are few enough not to merge.

import { Cells, partitionPoint } from "./source.js";

/**
 * @typedef {import("./source.js").Answer} Answer
 * @typedef {import("./source.js").Track} Track
 * @typedef {{from: bigint, to: bigint, row: number, label: string, value: number}} ResultItem
 * @typedef {{answer: Answer, sql: string, lanes: ResultItem[][]}} ResultLanes
 */

/**
 * @param {Answer} answer
 * @param {string} name
 */
export function columnNamed({ columns }, name) {
  return columns.findIndex((column) => column.toLowerCase() === name);
}

/**
 * @param {Answer} answer
 * @returns {"span" | "counter" | undefined} What track it can be.
 */
export function trackKindOf(answer) {
  const has = (/** @type {string} */ name) =>
    answer.rows.some((row) => ["bigint", "number"].includes(typeof row[columnNamed(answer, name)]));
  return has("ts") ? (has("value") ? "counter" : has("dur") ? "span" : undefined) : undefined;
}

/**
 * @param {Answer} answer
 * @param {bigint} last The trace's last time, up to which what never ended is drawn.
 * @returns {ResultItem[]} In order of time, with the longer first.
 */
function itemsOf(answer, last) {
  const [ts, dur, value] = ["ts", "dur", "value"].map((name) => columnNamed(answer, name));
  const named = columnNamed(answer, "name");
  const label = named < 0 ? answer.rows[0].findIndex((cell) => typeof cell === "string") : named;
  const whole = (/** @type {unknown} */ cell) =>
    typeof cell === "bigint"
      ? cell
      : Number.isFinite(cell)
        ? BigInt(Math.round(Number(cell)))
        : null;
  const items = answer.rows.flatMap((cells, row) => {
    const [from, length] = [whole(cells[ts]), whole(cells[dur]) ?? 0n];
    if (from === null) return [];
    const to = length < 0n ? last : from + length;
    return { from, to, row, label: String(cells[label] ?? ""), value: Number(cells[value] ?? NaN) };
  });
  return items.sort((a, b) => Number(a.from - b.from) || Number(b.to - a.to));
}

/** @param {ResultItem[]} items Each goes to the first lane that is free. */
function spread(items) {
  /** @type {ResultItem[][]} */
  const lanes = [];
  for (const item of items) {
    const free = lanes.find((lane) => lane[lane.length - 1].to <= item.from);
    if (free) free.push(item);
    else lanes.push([item]);
  }
  return lanes;
}

/**
 * @param {import("./app.js").Page} page
 * @param {Answer} answer
 * @param {string} sql
 */
export function addResultTrack({ rows, trackOf, viewport }, answer, sql) {
  const kind = trackKindOf(answer) ?? "span";
  const items = itemsOf(answer, viewport.last);
  const lanes = kind === "span" ? spread(items) : [items.map((one) => ({ ...one, to: one.from }))];
  const values = items.map(({ value }) => value).filter(Number.isFinite);
  /** @type {Track} */
  const track = {
    ...{ kind, id: 0, thread: 0, process: 0, source: 0 },
    name: `Query ${rows.all.length - rows.countOfTrace + 1}`,
    lane: trackOf.length,
    depth: lanes.length,
    events: items.length,
    low: Math.min(...values),
    high: Math.max(...values),
    result: { answer, sql, lanes },
  };
  lanes.forEach(() => trackOf.push(track));
  rows.addResult(track, answer.isCut ? "its first rows" : sql);
}

/**
 * @param {ResultItem[]} items
 * @param {import("./source.js").TimeWindow} window
 * @returns {import("./source.js").Cell[]}
 */
function cellsOf(items, { from, to }) {
  const [first, end] = [from - 1n, to].map((time) =>
    partitionPoint(items.length, (i) => items[i].from <= time),
  );
  return items.slice(Math.max(first - 1, 0), end).map((item) => ({
    ...{ row: item.row, label: item.label, count: 1, flags: 0, times: [] },
    ...{ low: item.value, high: item.value, last: item.value },
    start: Number(item.from - from),
    end: Number(item.to - from),
  }));
}

/**
 * As a source's `cells`, for the lanes of results too.
 * @param {{source: import("./source.js").Source, trackOf: Track[]}} owner
 * @param {import("./source.js").TimeWindow} window
 * @param {number[]} lanes
 */
export async function fetchCells({ source, trackOf }, window, lanes) {
  const own = lanes.filter((lane) => !trackOf[lane].result);
  const answers = (await source.cells(window, own)).values();
  return lanes.map((lane) => {
    const { kind, result, lane: first } = trackOf[lane];
    return result
      ? Cells.of(kind, cellsOf(result.lanes[lane - first], window))
      : /** @type {Cells} */ (answers.next().value);
  });
}
