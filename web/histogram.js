// The durations of all spans of one name, and the way to the slowest.

import { spanTable } from "./details.js";
import { box, facts, faint, link, make } from "./dom.js";
import { count, counted, duration } from "./format.js";
import { Outlet } from "./panel.js";
import { rangeText, tracksIn } from "./range.js";
import { records, sqlText } from "./source.js";

/**
 * @typedef {import("./app.js").Page} Page
 * @typedef {import("./details.js").Item} Item
 */

const BUCKETS = 40;
const MOST_LISTED = 100;

/**
 * Heights go by the square root, so that a lone outlier shows.
 * @param {Item | undefined} bucket
 * @param {number} most
 * @param {(choice: string) => void} choose
 */
function barOf(bucket, most, choose) {
  if (!bucket) return box("bar");
  const [spans, failed] = [Number(bucket.spans), Number(bucket.failed)];
  const filled = box("filled", box("failed"));
  filled.style.height = `${100 * Math.sqrt(spans / most)}%`;
  /** @type {HTMLElement} */ (filled.firstChild).style.height = `${(100 * failed) / spans}%`;
  const title = `${duration(Number(bucket.low))} to ${duration(Number(bucket.high))}: ${counted(
    spans,
    "span",
  )}${failed ? `, ${count(failed)} failed` : ""}`;
  const name = `${bucket.low}_${bucket.high}`;
  const bar = make("button", { className: "bar", title, ariaLabel: title, name }, filled);
  bar.onclick = () => choose(name);
  return bar;
}

/**
 * The buckets are equally wide on a logarithmic scale.
 * @param {(sql: string) => Promise<Item[]>} ask
 * @param {string} from
 * @param {number[]} bounds
 * @param {(choice: string) => void} choose
 */
async function chart(ask, from, bounds, choose) {
  const [low, high] = bounds.map((bound) => Math.max(bound, 1));
  const scale = high > low ? BUCKETS / Math.log(high / low) : 0;
  const buckets = await ask(`
    select min(cast(ln(max(dur, 1) * 1.0 / ${low}) * ${scale} as integer), ${BUCKETS - 1})
      as number, count(*) as spans, total(result != 0) as failed, min(dur) as low, max(dur) as high
    ${from} group by 1`);
  const most = Math.max(...buckets.map(({ spans }) => Number(spans)));
  const bars = Array.from({ length: BUCKETS }, (_, i) =>
    barOf(
      buckets.find(({ number }) => Number(number) === i),
      most,
      choose,
    ),
  );
  const marks = [0, 0.25, 0.5, 0.75, 1].map((part) =>
    make("span", {}, duration(low * (high / low) ** part)),
  );
  return [box("histogram", ...bars), box("marks", ...marks)];
}

/**
 * @param {Page} page
 * @param {import("./app.js").Range} range
 * @returns {string} A condition of SQL, for the spans that its table counts.
 */
function isInRange(page, range) {
  const { from, to } = range;
  const tracks = tracksIn(page, range).flatMap(({ kind, id }) => (kind === "span" ? id : []));
  return `+track_id in (${tracks}) and ts <= ${to}
    and iif(dur = 0, ts >= ${from}, ts < ${to} and ts + dur > ${from})`;
}

/**
 * @param {Page} page
 * @param {string} name
 * @param {import("./app.js").Range | undefined} range
 */
function scopeOf(page, name, range) {
  if (!range) return faint(page.source.isSummary ? "In this summary." : "In the whole trace.");
  const scope = faint(`Those in the ${rangeText(page, range)} on the selected rows, each whole. `);
  scope.append(link("Show the whole trace's", () => page.step(() => page.select({ name }))));
  return scope;
}

/**
 * @param {string} choice "failed", or the least and the greatest duration of a bar.
 * @returns {[string, string]} A heading, and a condition of SQL.
 */
function listOf(choice) {
  const [, low, high] = /^(\d+)_(\d+)$/.exec(choice) ?? [];
  if (!low)
    return choice === "failed" ? ["Those that failed", "result != 0"] : ["The slowest", "true"];
  return [
    `From ${duration(Number(low))} to ${duration(Number(high))}`,
    `dur between ${low} and ${high}`,
  ];
}

/**
 * @param {Page} page
 * @param {string} name
 * @param {import("./app.js").Range | undefined} range
 * @param {AbortSignal} signal
 * @returns {Promise<Node[]>}
 */
export async function describeName(page, name, range, signal) {
  const ask = (/** @type {string} */ sql) => records(page.source, sql, signal);
  const from = `from slice where name ${name ? `= ${sqlText(name)}` : "is null"} and dur >= 0
    and ${range ? isInRange(page, range) : "true"}`;
  const [all] = await ask(`select count(*) as spans, min(dur) as low, max(dur) as high,
    percentile(dur, 50) as p50, percentile(dur, 99) as p99, total(result != 0) as failed ${from}`);
  const title = make("h2", {}, name || "(no name)");
  if (!all.spans)
    return [title, scopeOf(page, name, range), faint("No span of this name has ended.")];

  const list = new Outlet("");
  const showList = (/** @type {string} */ choice) => {
    const [heading, condition] = listOf(choice);
    for (const bar of bars[0].querySelectorAll("button"))
      bar.ariaPressed = String(bar.name === choice);
    const sql = `select * ${from} and ${condition} order by dur desc limit ${MOST_LISTED}`;
    return list.show(async () => [make("h3", {}, heading), spanTable(page, await ask(sql))]);
  };
  const choose = (/** @type {string} */ choice) => {
    page.choose(choice);
    showList(choice);
  };
  /** @type {HTMLElement[]} */
  const bars = await chart(ask, from, [Number(all.low), Number(all.high)], choose);
  await showList(page.selection?.choice ?? "");
  const time = (/** @type {string} */ column) => duration(Number(all[column]));
  return [
    box(
      "columns",
      box(
        "first",
        title,
        scopeOf(page, name, range),
        page.source.isSummary &&
          faint("A summary keeps the longest spans, so this leans to the slow."),
        ...bars,
        facts([
          [
            "Spans",
            `${count(Number(all.spans))}${page.source.isSummary ? " in this summary" : ""}`,
          ],
          ["Median", !page.source.isSummary && time("p50")],
          ["p99", !page.source.isSummary && time("p99")],
          ["Longest", time("high")],
          [
            "Failed",
            Boolean(all.failed) && link(count(Number(all.failed)), () => choose("failed")),
          ],
        ]),
      ),
      box("rest", list.element),
    ),
  ];
}
