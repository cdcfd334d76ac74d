// A request as a waterfall: all the spans that it has caused, wherever they ran, and their logs.

import { colourOf } from "./canvas.js";
import { durationOf, failure, levelOf, placeOf, whereabouts } from "./details.js";
import { box, faint, link, make, table } from "./dom.js";
import { count, counted } from "./format.js";
import { records } from "./source.js";

/**
 * @typedef {import("./app.js").Page} Page
 * @typedef {import("./source.js").Item} Item
 * @typedef {{item: Item, depth: number}} Line A span's, or a log's.
 */

/** In SQL, the span above one of `slice`: by its ids if it has any, or else by nesting. */
export const CAUSE = "iif(root_trace_id is null, parent_id, parent_span)";
const MOST_SPANS = 5000;
const MOST_LOGS = 5000;
const INDENT = 14;
const MOST_INDENTS = 24;

/**
 * @param {Item} root
 * @param {Item[]} items Each with its `cause`.
 * @returns {Line[]} Each after its cause, in order of time.
 */
function linesOf(root, items) {
  /** @type {Map<unknown, Item[]>} */
  const effects = new Map();
  for (const item of items.sort((a, b) => Number(BigInt(a.ts ?? 0) - BigInt(b.ts ?? 0)))) {
    if (!effects.has(item.cause)) effects.set(item.cause, []);
    effects.get(item.cause)?.push(item);
  }
  const lines = [];
  const waiting = [{ item: root, depth: 0 }];
  for (let line; (line = waiting.pop());) {
    const { item, depth } = line;
    lines.push(line);
    const inside = "message" in item ? [] : (effects.get(item.id) ?? []);
    waiting.push(...inside.map((one) => ({ item: one, depth: depth + 1 })).reverse());
  }
  return lines;
}

/**
 * @param {Page} page
 * @param {Item} item
 */
function timesOf({ viewport }, { ts, dur }) {
  const from = BigInt(ts ?? 0);
  return { from, to: Number(dur) < 0 ? viewport.last : from + BigInt(dur ?? 0) };
}

/**
 * @param {Page} page
 * @param {Item} item
 * @param {{from: bigint, to: bigint}} whole
 */
function barOf(page, item, whole) {
  const kind = "message" in item ? "log" : "span";
  const { from, to } = timesOf(page, item);
  const share = (/** @type {bigint} */ time) =>
    `${(100 * Number(time)) / Number(whole.to - whole.from || 1n)}%`;
  const bar = box(from === to ? "moment" : Number(item.dur) < 0 ? "endless" : "");
  Object.assign(bar.style, { left: share(from - whole.from), width: share(to - from) });
  if (kind === "span")
    bar.style.backgroundColor = item.result ? "var(--bad)" : colourOf(String(item.name ?? ""));
  const place = placeOf(page, kind, item);
  const title = `Starts ${page.timeText(from)} into the trace. Show it on the timeline.`;
  const onclick = () => place && page.pointAt(place);
  return make("button", { className: "stretch", title, ariaLabel: title, onclick }, bar);
}

/**
 * @param {Page} page
 * @param {Line} line
 */
function nameOf(page, { item, depth }) {
  const isLog = "message" in item;
  const text = String((isLog ? item.message : item.name) ?? "");
  const name = make(
    "div",
    {},
    isLog && levelOf(item),
    isLog && " ",
    link(text, () => page.goTo(isLog ? "log" : "span", Number(item.id))),
  );
  name.style.paddingLeft = `${INDENT * Math.min(depth, MOST_INDENTS)}px`;
  return name;
}

/**
 * @param {Page} page
 * @param {number} id Of any of its spans.
 * @param {AbortSignal} signal
 * @returns {Promise<Node[]>}
 */
export async function describeRequest(page, id, signal) {
  const ask = (/** @type {string} */ sql) => records(page.source, sql, signal);
  const [root] = await ask(`select * from slice where id = coalesce(
    (select id from ancestor_span(${id}) where ${CAUSE} is null), ${id})`);
  if (!root) return [faint("There is no such span.")];
  const below = `descendant_span(${root.id})`;
  const spans = await ask(`select *, ${CAUSE} as cause from ${below} limit ${MOST_SPANS}`);
  const logs = await ask(`select *, slice_id as cause from log
    where slice_id in (select ${root.id} union all select id from ${below}) limit ${MOST_LOGS}`);
  if (signal.aborted) return [];
  const lines = linesOf(root, [...spans, ...logs]);
  const whole = lines
    .map(({ item }) => timesOf(page, item))
    .reduce((a, b) => ({ from: a.from < b.from ? a.from : b.from, to: a.to > b.to ? a.to : b.to }));
  const place = placeOf(page, "span", root);
  if (place) page.mark(place, whole);
  const waterfall = table(
    [
      { title: "Span", show: (line) => nameOf(page, line) },
      { title: "Duration", isNumber: true, show: ({ item }) => durationOf(page, item) },
      {
        title: "",
        isNumber: true,
        show: ({ item }) => Boolean(item.result) && failure(item.result),
      },
      { title: `From ${page.timeText(whole.from)}`, show: ({ item }) => barOf(page, item, whole) },
      {
        title: "Where",
        show: ({ item }) => !("message" in item) && whereabouts(page, placeOf(page, "span", item)),
      },
    ],
    lines,
  );
  waterfall.classList.add("waterfall");
  const isCut = spans.length === MOST_SPANS || logs.length === MOST_LOGS;
  const size = `${counted(spans.length + 1, "span")} and ${counted(logs.length, "log")}`;
  const lack = isCut
    ? `, of which it shows no more than ${count(MOST_SPANS)} each; weft tree has all`
    : page.source.isSummary
      ? " in this summary"
      : "";
  const title = make("h2", {}, `Request ${root.name ?? ""}`);
  return [box("heading", title, faint(size + lack)), waterfall];
}
