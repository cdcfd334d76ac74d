// What the panel says of one selected item. It is the same for each source.

import { box, facts, faint, fill, link, make, section, table } from "./dom.js";
import { bytes, count, duration, exactTime, idText, percent } from "./format.js";
import { framesOf } from "./flame_graph.js";
import { Outlet } from "./panel.js";
import { pathOf } from "./rows.js";
import { rowWithId } from "./source.js";
import { locateState, stateFacts, threadName } from "./states.js";
import { describeStory } from "./story.js";

/**
 * @typedef {import("./app.js").Page} Page
 * @typedef {import("./app.js").Place} Place
 * @typedef {import("./dom.js").Content} Content
 * @typedef {import("./source.js").Kind} Kind
 * @typedef {import("./source.js").Item} Item
 * @typedef {import("./source.js").Value} Value
 * @typedef {(table: string, column: string, wanted: Value[], most: number) => Promise<Item[]>} Ask
 */

/** @type {Record<Kind, {table: string, title: string}>} */
export const ITEMS = {
  span: { table: "slice", title: "Span" },
  counter: { table: "counter", title: "Counter" },
  cpu: { table: "sched", title: "On a CPU" },
  state: { table: "thread_state", title: "State" },
  log: { table: "log", title: "Log" },
  sample: { table: "perf_sample", title: "Sample" },
  stack_sample: { table: "cpu_profile_stack_sample", title: "Sample" },
  heap: { table: "heap_profile_allocation", title: "Heap" },
};

const MOST_RELATIVES = 200;
const MOST_LOGS = 10000;
const MOST_ARGS = 10000;

export const LEVELS = ["verbose", "debug", "info", "warning", "error", "fatal"];

/** @param {Item} log */
export function levelOf({ level }) {
  const severity = LEVELS.indexOf(String(level)) - LEVELS.indexOf("warning");
  const className = severity > 0 ? "error" : severity === 0 ? "data_loss" : "faint";
  return make("span", { className }, String(level ?? ""));
}

/**
 * @param {Page} page
 * @param {Kind} kind
 * @param {Item} item
 * @returns {number | undefined}
 */
function laneOf({ rows, source: { outline } }, kind, item) {
  if (kind === "span" || kind === "counter") {
    const track = rows.tracks.get(Number(item.track_id));
    return track && track.lane + Number(item.depth ?? 0);
  }
  const thread = Number(item.utid ?? 0);
  return outline.tracks.find(
    (track) =>
      track.kind === kind &&
      (kind === "cpu"
        ? track.id === Number(item.cpu) && track.source === outline.threads[thread].source
        : track.id === Number(item.upid ?? thread) &&
          (kind === "stack_sample" || track.name === (item.event ?? item.heap_name ?? ""))),
  )?.lane;
}

/**
 * @param {Page} page
 * @param {Kind} kind
 * @param {Item} item
 * @returns {Place | null}
 */
export function placeOf(page, kind, item) {
  const lane = laneOf(page, kind, item);
  const from = BigInt(item.ts ?? 0);
  const dur = BigInt(item.dur ?? 0);
  return lane === undefined ? null : { lane, from, to: dur < 0n ? page.viewport.last : from + dur };
}

/**
 * @param {Page} page
 * @param {Place | null} place
 */
export function whereabouts({ rows }, place) {
  return pathOf(place && rows.places[place.lane].row)
    .map(({ label, hint }) => (/^\d+$/.test(hint) ? `${label} ${hint}` : label))
    .join(" › ");
}

/**
 * @param {Page} page
 * @param {Item} item
 */
export function durationOf({ source }, { id, dur, depth }) {
  if (typeof dur !== "bigint") return "";
  if (dur >= 0n) return dur ? duration(dur) : "instant";
  const isSpan = depth !== undefined;
  return isSpan && source.outline.live?.open.includes(Number(id)) ? "open" : "unfinished";
}

/**
 * @param {Page} page
 * @param {Item[]} spans Rows of `slice`.
 * @param {import("./dom.js").Column<Item>[]} [first] Further columns.
 * @param {(id: number) => void} [open]
 */
export function spanTable(page, spans, first = [], open = (id) => page.goTo("span", id)) {
  return table(
    [
      ...first,
      {
        title: "Span",
        show: (span) => link(String(span.name ?? ""), () => open(Number(span.id))),
      },
      { title: "Start", isNumber: true, show: (span) => page.timeText(BigInt(span.ts ?? 0), true) },
      { title: "Duration", isNumber: true, show: (span) => durationOf(page, span) },
      { title: "Result", isNumber: true, show: ({ result }) => Boolean(result) && failure(result) },
      { title: "Where", show: (span) => whereabouts(page, placeOf(page, "span", span)) },
    ],
    spans,
  );
}

/** @param {Value} result */
export function failure(result) {
  return make("span", { className: "error" }, `✕ ${result}`);
}

/**
 * @param {Ask} ask
 * @param {Item} span
 * @returns {Promise<Item[]>} Rows of `slice`, each with its `relation`.
 */
async function relativesOf(ask, { id, parent_span: parent, parent_id: around }) {
  const most = MOST_RELATIVES + 1;
  const ends = async (/** @type {string} */ own, /** @type {string} */ other) =>
    (await ask("flow", own, [id], most)).map((flow) => flow[other]);
  /** @type {[string, string, Value[]][]} */
  const conditions = [
    ["Parent", "id", [parent ?? around ?? 0n]],
    ["Flow from", "id", await ends("slice_in", "slice_out")],
    ["Child", "parent_span", [id]],
    ["Inside", "parent_id", [id]],
    ["Flow to", "id", await ends("slice_out", "slice_in")],
  ];
  const found = new Map();
  for (const [relation, column, wanted] of conditions) {
    const spans = wanted.length > 0 ? await ask("slice", column, wanted, most) : [];
    for (const span of spans.sort((a, b) => Number(a.ts) - Number(b.ts))) {
      if (!found.has(span.id)) found.set(span.id, { ...span, relation });
    }
  }
  return [...found.values()];
}

/**
 * Nesting shows by itself, so a parent or child on the span's own track gets none.
 * @param {Page} page
 * @param {Item} span
 * @param {Item[]} relatives
 * @returns {import("./app.js").Arrow[]}
 */
function arrowsOf(page, span, relatives) {
  const own = page.place;
  return relatives.flatMap((other) => {
    const place = placeOf(page, "span", other);
    const isFlow = String(other.relation).startsWith("Flow");
    if (!own || !place || (other.track_id === span.track_id && !isFlow)) return [];
    const isCause = other.relation === "Parent" || other.relation === "Flow from";
    return {
      cause: isCause ? place : own,
      effect: isCause ? own : place,
      leadsTo: { kind: "span", id: Number(other.id) },
    };
  });
}

/**
 * @param {Page} page
 * @param {Ask} ask
 * @param {Item} span
 * @returns {Promise<Content[]>}
 */
async function spanSections(page, ask, span) {
  const args = await ask("args", "arg_set_id", [span.arg_set_id ?? 0n], MOST_ARGS);
  const logs = await ask("log", "slice_id", [span.id], MOST_LOGS);
  logs.sort((a, b) => Number(BigInt(a.ts ?? 0) - BigInt(b.ts ?? 0)));
  const relatives = await relativesOf(ask, span);
  page.arrows = arrowsOf(page, span, relatives);
  page.redraw();
  return [
    args.length > 0 &&
      section(
        "Arguments",
        facts(
          args.map(({ key, display_value: value }) => [
            String(key),
            value === "" ? '""' : String(value),
          ]),
        ),
      ),
    logs.length > 0 &&
      section(
        logs.length < MOST_LOGS ? "Logs" : `The first ${count(MOST_LOGS)} logs`,
        table(
          [
            {
              title: "Time",
              isNumber: true,
              show: (log) => page.timeText(BigInt(log.ts ?? 0), true),
            },
            { title: "Level", show: levelOf },
            {
              title: "Message",
              show: (log) => link(String(log.message), () => page.goTo("log", Number(log.id))),
            },
          ],
          logs,
        ),
      ),
    relatives.length > 0 &&
      section(
        "Parent, children and flows",
        spanTable(page, relatives, [{ title: "", show: ({ relation }) => String(relation) }]),
        relatives.length > MOST_RELATIVES && faint("There may be more, which SQL can list."),
      ),
  ];
}

/**
 * @param {Page} page
 * @param {Item} item
 * @param {AbortSignal} signal
 * @returns {Promise<Content[]>}
 */
async function stackSections({ source }, item, signal) {
  const stack = item.callsite_id ?? item.begin_callsite_id;
  const frames = stack ? await source.frames(BigInt(stack), signal) : [];
  return [
    frames.length > 0 &&
      section(
        "Stack",
        table(
          [
            { title: "Function", show: (frame) => String(frame.name) },
            { title: "Source", show: sourceLine },
            { title: "Module", show: (frame) => String(frame.mapping_name ?? "") },
          ],
          frames,
        ),
      ),
  ];
}

/**
 * The first story of a large trace takes a while, and the rest of the panel does not wait for it.
 * @param {Page} page
 * @param {Item} span
 * @param {AbortSignal} signal
 */
function storyOutlet(page, span, signal) {
  const outlet = new Outlet("");
  signal.onabort = () => outlet.job.abort();
  outlet.show((own) => describeStory(page, span, own));
  return outlet.element;
}

/**
 * It comes from the profile of the span's own time, in which those around it take all of that too.
 * @param {Page} page
 * @param {Item} span
 * @param {AbortSignal} signal
 * @returns {Content} It gets its text later, since a long span's takes a while.
 */
function selfTimeOf({ source, place, trackOf }, { dur, depth }, signal) {
  if (!place || Number(dur) <= 0 || source.isSummary) return false;
  const text = make("span", { ariaBusy: "true" }, "…");
  source
    .profile(place.from, place.to, [trackOf[place.lane]], signal)
    .then((profile) => {
      let [frame] = framesOf(profile);
      for (let level = 0; level <= Number(depth); level++)
        frame = frame.children.reduce((a, b) => (b.total > a.total ? b : a));
      return partOf(BigInt(frame.self), dur);
    })
    .catch((error) => error.message)
    .then((shown) => (fill(text, shown).ariaBusy = "false"));
  return text;
}

/**
 * @param {bigint} time
 * @param {Value} dur
 */
function partOf(time, dur) {
  return exactTime(time) + (Number(dur) > 0 ? ` (${percent(Number(time), Number(dur))})` : "");
}

/**
 * @param {Page} page
 * @param {Item} span
 * @param {AbortSignal} signal
 * @returns {Record<string, Content>}
 */
function spanFacts(page, span, signal) {
  const { thread_dur: onCpu, dur } = span;
  return {
    "Self time": selfTimeOf(page, span, signal),
    "Thread time": typeof onCpu === "bigint" && onCpu >= 0n && partOf(onCpu, dur),
  };
}

/**
 * @param {Page} page
 * @param {Item} span
 */
function spanTitle(page, { id, name }) {
  const choose = (/** @type {import("./app.js").Selection} */ selection) => () =>
    page.step(() => page.select(selection));
  const title = link(String(name ?? ""), choose({ name: String(name ?? "") }));
  title.title = "Show the durations of all spans of this name";
  const request = link("Waterfall", choose({ request: Number(id) }), "button");
  request.title = "Show the whole request that it is part of";
  return box("tools", make("h2", {}, title), request);
}

/** @param {Item} item */
function sourceLine({ source_file: file, line_number: line }) {
  return file ? `${file}${line ? `:${line}` : ""}` : "";
}

/**
 * @param {Page} page
 * @param {Item} item
 * @param {Record<string, Content>} own Those that only its kind has.
 * @returns {[string, Content][]}
 */
function factsOf(page, item, own) {
  const { ts, dur, result, size, slice_id: span } = item;
  const text = (/** @type {string} */ column) => String(item[column] ?? "");
  const length = typeof dur === "bigint" && dur > 0n ? exactTime(dur) : durationOf(page, item);
  return [
    ["Message", text("message")],
    ["Level", text("level")],
    ["Value", text("value")],
    ["Start", page.timeText(BigInt(ts ?? 0))],
    ...Object.entries({ Duration: length, ...own }),
    ["Result", result ? failure(result) : text("result")],
    ["Where", whereabouts(page, page.place)],
    ["Thread", "end_state" in item && threadName(page, Number(item.utid))],
    ["Category", text("category") || text("tag")],
    ["Source", sourceLine(item)],
    ["CPU", text("cpu")],
    ["Priority", text("priority")],
    ["End state", text("end_state")],
    ["Event", text("event")],
    [
      "Size",
      typeof size === "bigint" && `${bytes(Number(size))} in ${count(BigInt(item.count ?? 0))}`,
    ],
    ["Inside", Boolean(span) && link("its span", () => page.goTo("span", Number(span)))],
    ["Span id", idText(item.trace_id)],
    ["Root id", idText(item.root_trace_id)],
    ["In SQL", `id ${item.id}, ts ${ts}`],
  ];
}

/**
 * @param {Page} page
 * @param {Kind} kind
 * @param {number} id
 * @param {AbortSignal} signal
 * @returns {Promise<Node[]>}
 */
export async function describeItem(page, kind, id, signal) {
  /** @type {Ask} */
  const ask = async (...question) => {
    const rows = await page.source.rows(...question, signal);
    if (signal.aborted) throw new Error("Cancelled.");
    return rows;
  };
  const item = await rowWithId(page.source, ITEMS[kind].table, id, signal);
  if (!item) return [faint(page.source.banner ? "This file lacks it." : "There is no such item.")];
  const found = placeOf(page, kind, item);
  const state = kind === "state" && found ? await locateState(page, item, found.lane) : null;
  const place = state?.place ?? found;
  if (signal.aborted) return [];
  if (place) page.mark(place);
  const own = state
    ? await stateFacts(page, item, state.place, signal)
    : kind === "span"
      ? spanFacts(page, item, signal)
      : {};
  const title =
    kind === "span" ? spanTitle(page, item) : make("h2", {}, state?.title ?? ITEMS[kind].title);
  const sections = await (kind === "span"
    ? spanSections(page, ask, item)
    : stackSections(page, item, signal));
  return [
    box(
      "columns",
      box("first", title, facts(factsOf(page, item, own))),
      box(
        "rest",
        kind === "span" && storyOutlet(page, item, signal),
        ...sections,
        page.source.isSummary &&
          kind === "span" &&
          faint("A summary may lack some of its logs and relatives."),
      ),
    ),
  ];
}
