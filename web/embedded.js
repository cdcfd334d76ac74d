// Starts the page on the trace inside a single file. src/view/contents.h says what that has.

import { start } from "./app.js";
import { ITEMS } from "./details.js";
import { bannerOf } from "./embedded_banner.js";
import { ProfileBuilder } from "./embedded_profile.js";
import { Cells, NO_SQL, partitionPoint, tracksByLane, unpackValue } from "./source.js";
import { SqlitePool } from "./sqlite_pool.js";

/**
 * @typedef {import("./source.js").Cell} Cell
 * @typedef {import("./source.js").Integer} Integer
 * @typedef {import("./source.js").Profile} Profile
 * @typedef {import("./source.js").Track} Track
 *
 * @typedef {{worker: string} & Record<"script" | "binary", () => Promise<ArrayBuffer>>} Sqlite
 * @typedef {import("./sqlite_schema.js").Database & Shown} Contents
 *
 * @typedef {object} Shown
 * @property {number} events In the trace.
 * @property {number} eventsInFull
 * @property {Integer} step Of a summary's finest cells; 0 if each item has its own.
 * @property {Integer} counterStep The same for counters.
 * @property {import("./source.js").Outline} outline
 * @property {{lanes: Integer[][], zooms: number[][], coarsestZoom: number, labels: string[]}} cells
 *   Times count from the trace's start. Each cell has the first and the last zoom that shows it.
 * @property {[string, string, number, string][][]} functions By frame: name, file, line, mapping.
 * @property {[number, Integer][]} awaited By a span, for its children on other tracks.
 * @property {[number, Profile][]} [profiles] Of a summary, each with the first lane of its kind.
 * @property {Integer[][][]} [threadTimes] Of a summary, by lane.
 * @property {(number | import("./source.js").Story | null)[]} stories Each follows its span's id.
 */

/**
 * @param {Contents} contents
 * @param {Sqlite} sqlite
 * @returns {Promise<import("./sqlite_worker.js").Setup>}
 */
async function setupOf(
  { tables, definitions, wideColumns, bounds, functions },
  { script, binary },
) {
  const rows = functions.flatMap((inlined, frame) =>
    inlined.map((one, depth) => [frame, depth, ...one.map((value) => value || null)]),
  );
  const columns = ["frame_id", "inlined", "name", "source_file", "line_number", "mapping_name"].map(
    (name, i) => ({ name, type: "", values: rows.map((row) => row[i]) }),
  );
  const all = { ...tables, weft_functions: { isPartial: 0, columns } };
  return {
    script: new Blob([await script()], { type: "text/javascript" }),
    binary: await binary(),
    database: { tables: all, definitions, wideColumns, bounds },
  };
}

class EmbeddedSource {
  /**
   * @param {Contents} contents
   * @param {Sqlite | null} sqlite
   */
  constructor(contents, sqlite) {
    const { tables } = contents;
    this.contents = contents;
    this.outline = contents.outline;
    const partialTables = Object.keys(tables).filter((name) => tables[name].isPartial);
    this.banner = bannerOf(contents, partialTables);
    this.isSummary = Boolean(contents.step);
    this.trackOf = tracksByLane(this.outline.tracks);
    this.pool = sqlite && new SqlitePool(sqlite.worker, () => setupOf(contents, sqlite));
    this.lacksSql = !sqlite;
  }

  /**
   * @param {import("./source.js").TimeWindow} window
   * @param {number} lane
   * @returns {Cell[]}
   */
  cellsOf({ from, to, step }, lane) {
    const { lanes, zooms, coarsestZoom, labels } = this.contents.cells;
    const all = new Cells(this.trackOf[lane].kind, lanes[lane], labels);
    const zoom = Math.min(step ? step.toString(2).length : 0, coarsestZoom);
    const isShown = (/** @type {number} */ i) =>
      zooms[lane][2 * i] <= zoom && zoom <= zooms[lane][2 * i + 1];
    const origin = from - BigInt(this.outline.start);
    const timeAt = (/** @type {number} */ at) => Number(BigInt(all.numbers[at]) - origin);
    const [inside, end] = [-1, Number(to - from)].map((latest) =>
      partitionPoint(all.length, (i) => timeAt(i * all.size) <= latest),
    );
    let first = inside - 1;
    while (first >= 0 && !isShown(first)) first--;
    const cells = [];
    for (let i = Math.max(first, 0); i < end; i++) {
      if (!isShown(i)) continue;
      const [start, stop] = [timeAt(i * all.size), timeAt(i * all.size + 1)];
      cells.push(Object.assign(all.at(i), { start, end: stop }));
    }
    return cells;
  }

  /**
   * @param {import("./source.js").TimeWindow} window
   * @param {number[]} lanes
   */
  async cells(window, lanes) {
    return lanes.map((lane) => Cells.of(this.trackOf[lane].kind, this.cellsOf(window, lane)));
  }

  /**
   * @param {string} table It has all its rows, whose ids count from 1.
   * @param {string} column
   * @returns {(id: number) => number}
   */
  numbersOf(table, column) {
    const found = this.contents.tables[table].columns.find(({ name }) => name === column);
    return (id) => Number(unpackValue(found?.values[id - 1] ?? null));
  }

  /**
   * @param {number} stack
   * @returns {Contents["functions"][0]} From the innermost outward.
   */
  functionsOf(stack) {
    const [frameOf, parentOf] = ["frame_id", "parent_id"].map((column) =>
      this.numbersOf("stack_profile_callsite", column),
    );
    const functions = [];
    for (let id = stack; id; id = parentOf(id))
      functions.push(...this.contents.functions[frameOf(id)]);
    return functions;
  }

  /** @param {Track} track As `weft flame` names it. */
  ownerOf({ thread, process }) {
    const { name, tid } = this.outline.threads[thread];
    const { name: processName, pid } = this.outline.processes[process];
    return (
      name ||
      ((!thread || tid === pid) && processName) ||
      (thread ? `thread ${tid}` : process ? `process ${pid}` : "(no thread)")
    );
  }

  /**
   * @param {bigint} from
   * @param {bigint} to
   * @param {Track[]} tracks
   */
  async profile(from, to, tracks) {
    const [{ kind }] = tracks;
    const nameOf = (/** @type {Track} */ track) => track.profile ?? track.name;
    const whole = this.contents.profiles?.find(
      ([lane]) =>
        this.trackOf[lane].kind === kind &&
        (kind === "span" || nameOf(this.trackOf[lane]) === nameOf(tracks[0])),
    );
    if (whole) return whole[1];
    const builder = new ProfileBuilder();
    const [parentOf, stackOf, periodOf, sizeOf] = [
      "parent_id",
      "callsite_id",
      "period",
      "size",
    ].map((column) => this.numbersOf(ITEMS[kind].table, column));
    const awaited = new Map(this.contents.awaited);
    const samples = [];
    for (const track of tracks) {
      const lanes = Array.from({ length: track.depth }, (_, i) =>
        this.cellsOf({ from, to, step: 0n }, track.lane + i),
      );
      if (kind === "span") builder.addSpans(lanes, Number(to - from), parentOf, awaited);
      for (const { row } of kind === "span" ? [] : lanes[0].filter((cell) => cell.start >= 0)) {
        const owner = this.ownerOf(track);
        const functions = this.functionsOf(stackOf(row)).map(([one]) => one);
        if (kind !== "heap") samples.push({ owner, functions, period: periodOf(row) });
        else builder.addStack(owner, functions, sizeOf(row));
      }
    }
    const inPeriods = builder.addSamples(samples);
    return { ...builder.finish(), ...(inPeriods ? { inPeriods: 1 } : {}) };
  }

  /** @type {import("./source.js").Source["rows"]} */
  async rows(table, column, wanted, most) {
    const { columns } = this.contents.tables[table];
    const all = columns.find(({ name }) => name === column)?.values ?? [];
    const keys = new Set(wanted);
    const rough = new Set(wanted.map(Number));
    const items = [];
    for (let at = 0; at < all.length && items.length < most; at++) {
      const value = all[at];
      if (typeof value === "number" ? !rough.has(value) : !keys.has(unpackValue(value))) continue;
      items.push(
        Object.fromEntries(columns.map(({ name, values }) => [name, unpackValue(values[at])])),
      );
    }
    return items;
  }

  /** @param {bigint} stack */
  async frames(stack) {
    return this.functionsOf(Number(stack)).map(([name, file, line, mapping]) => ({
      name,
      source_file: file,
      line_number: line,
      mapping_name: mapping,
    }));
  }

  /** @param {number} span */
  async story(span) {
    const { stories } = this.contents;
    const at = stories.indexOf(span);
    return at < 0 ? undefined : /** @type {import("./source.js").Story | null} */ (stories[at + 1]);
  }

  /**
   * @param {bigint} from
   * @param {bigint} to
   * @param {Track[]} tracks
   */
  async threadTimes(from, to, tracks) {
    const whole = this.contents.threadTimes;
    if (whole) return tracks.flatMap(({ lane }) => whole[lane]);
    const runnerOf = this.numbersOf("sched", "utid");
    return tracks.flatMap(({ kind, lane, thread }) =>
      this.cellsOf({ from, to, step: 0n }, lane).flatMap(({ start, end, row, times }) => {
        const inside = Math.min(end, Number(to - from)) - Math.max(start, 0);
        const owner = kind === "cpu" ? runnerOf(row) : thread;
        return inside > 0 ? [[owner, ...times.map((time) => time && inside)]] : [];
      }),
    );
  }

  /** @type {import("./source.js").Source["query"]} */
  async query(sql, signal) {
    if (!this.pool) throw new Error(NO_SQL);
    return this.pool.query(sql, signal);
  }
}

/**
 * @param {Contents} contents
 * @param {Sqlite | null} sqlite
 */
export function show(contents, sqlite) {
  start(new EmbeddedSource(contents, sqlite));
}
