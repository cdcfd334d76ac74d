// Starts the page on the trace inside a single file. src/view/contents.h says what that has.

import { start } from "./app.js";
import { ITEMS } from "./details.js";
import { ProfileBuilder } from "./embedded_profile.js";
import { EmbeddedTables } from "./embedded_tables.js";
import { count, duration } from "./format.js";
import { Cells, partitionPoint, tracksByLane, unpackValue } from "./source.js";

/**
 * @typedef {import("./source.js").Cell} Cell
 * @typedef {import("./source.js").Integer} Integer
 * @typedef {import("./source.js").Profile} Profile
 * @typedef {import("./source.js").Track} Track
 *
 * @typedef {object} Contents
 * @property {number} events In the trace.
 * @property {number} eventsInFull
 * @property {Integer} step Of a summary's cells; 0 if each item has its own.
 * @property {import("./source.js").Outline} outline
 * @property {{lanes: Integer[][], labels: string[]}} cells Times count from the trace's start.
 * @property {[string, string, number, string][][]} functions By frame: name, file, line, mapping.
 * @property {[number, Profile][]} [profiles] Of a summary, each with the first lane of its kind.
 * @property {Integer[][][]} [threadTimes] Of a summary, by lane.
 * @property {(number | import("./source.js").Story | null)[]} stories Each follows its span's id.
 * @property {Record<string, {rowsInTrace: number,
 *   columns: {name: string, values: import("./source.js").PackedValue[]}[]}>} tables
 */

/**
 * @param {Cell} cell
 * @param {Cell} next
 */
function merge(cell, next) {
  if (next.end - next.start > cell.end - cell.start || next.high > cell.high) {
    Object.assign(cell, { row: next.row, label: next.label });
  }
  cell.end = Math.max(cell.end, next.end);
  cell.count += next.count;
  cell.flags |= next.flags;
  if (!(next.low >= cell.low) && !Number.isNaN(next.low)) cell.low = next.low;
  if (!(next.high <= cell.high) && !Number.isNaN(next.high)) cell.high = next.high;
  cell.last = next.last;
  next.times.forEach((time, i) => (cell.times[i] += time));
}

/** @param {Contents} contents */
function summaryOf({ step, events, eventsInFull, tables }) {
  const advice =
    "To keep a part in full, cut it out: weft view --from +1s --until +2s TRACE -o part.html";
  if (step) {
    return (
      `This is a summary of ${count(events)} events, as one file holds ${count(eventsInFull)} ` +
      `in full. Those that start within ${duration(Number(step))} are merged, and the longest ` +
      `stands for them. ${advice}`
    );
  }
  const cut = Object.keys(tables).filter(
    (name) => tables[name].rowsInTrace > tables[name].columns[0].values.length,
  );
  return cut.length > 0
    ? `The table ${cut.join(" and ")} was too large for one file, and is cut short. ${advice}`
    : undefined;
}

class EmbeddedSource {
  /** @param {Contents} contents */
  constructor(contents) {
    this.contents = contents;
    this.outline = contents.outline;
    this.summary = summaryOf(contents);
    this.trackOf = tracksByLane(this.outline.tracks);
    this.tables = new EmbeddedTables(contents);
  }

  /**
   * @param {import("./source.js").TimeWindow} window
   * @param {number} lane
   * @returns {Cell[]}
   */
  cellsOf({ from, to, step }, lane) {
    const {
      lanes: { [lane]: numbers },
      labels,
    } = this.contents.cells;
    const { kind } = this.trackOf[lane];
    const items = new Cells(kind, numbers, labels);
    const { size } = items;
    const origin = from - BigInt(this.outline.start);
    const timeAt = (/** @type {number} */ at) => Number(BigInt(numbers[at]) - origin);
    const [inside, end] = [-1, Number(to - from)].map((latest) =>
      partitionPoint(items.length, (i) => timeAt(i * size) <= latest),
    );
    const width = Number(step);
    /** @type {Cell[]} */
    const cells = [];
    let mergesUntil = -Infinity;
    for (let at = Math.max(inside - 1, 0) * size; at < end * size; at += size) {
      const cell = items.at(at / size);
      cell.start = timeAt(at);
      cell.end = timeAt(at + 1);
      const isNarrow = cell.start >= 0 && cell.end - cell.start < width;
      if (isNarrow && cell.start < mergesUntil) {
        merge(cells[cells.length - 1], cell);
      } else {
        cells.push(cell);
        mergesUntil = isNarrow ? cell.start - (cell.start % width) + width : -Infinity;
      }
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
    if (whole) return { ...whole[1], isOfWholeTrace: true };
    const builder = new ProfileBuilder();
    const table = this.tables.table(ITEMS[kind].table);
    const valueOf = (/** @type {string} */ column, /** @type {number} */ id) =>
      table.column(column)[id - 1];
    const samples = [];
    for (const track of tracks) {
      const lanes = Array.from({ length: track.depth }, (_, i) =>
        this.cellsOf({ from, to, step: 0n }, track.lane + i),
      );
      if (kind === "span")
        builder.addSpans(lanes, Number(to - from), (id) => Number(valueOf("parent_id", id)));
      for (const { row } of kind === "span" ? [] : lanes[0].filter((cell) => cell.start >= 0)) {
        const owner = this.ownerOf(track);
        const functions = this.tables.functionsOf(valueOf("callsite_id", row)).map(([one]) => one);
        const period = kind === "sample" ? Number(valueOf("period", row)) : 0;
        if (kind !== "heap") samples.push({ owner, functions, period });
        else builder.addStack(owner, functions, Number(valueOf("size", row)));
      }
    }
    const inPeriods = builder.addSamples(samples);
    return { ...builder.finish(), ...(inPeriods ? { inPeriods: 1 } : {}) };
  }

  /**
   * @param {string} table
   * @param {number} id
   */
  async row(table, id) {
    const { columns } = this.contents.tables[table];
    const ids = columns[0].values;
    const at = partitionPoint(ids.length, (i) => Number(ids[i]) < id);
    if (ids[at] !== id) return undefined;
    return Object.fromEntries(columns.map(({ name, values }) => [name, unpackValue(values[at])]));
  }

  /** @param {bigint} stack */
  async frames(stack) {
    return this.tables.functionsOf(stack).map(([name, file, line, mapping]) => ({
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
    if (whole) return { entries: tracks.flatMap(({ lane }) => whole[lane]), isOfWholeTrace: true };
    const runners = this.contents.tables.sched.columns.find(({ name }) => name === "utid")?.values;
    const entries = tracks.flatMap(({ kind, lane, thread }) =>
      this.cellsOf({ from, to, step: 0n }, lane).flatMap(({ start, end, row, times }) => {
        const inside = Math.min(end, Number(to - from)) - Math.max(start, 0);
        const owner = kind === "cpu" ? Number(runners?.[row - 1]) : thread;
        return inside > 0 ? [[owner, ...times.map((time) => time && inside)]] : [];
      }),
    );
    return { entries };
  }

  /** @param {string} sql */
  async query(sql) {
    return this.tables.query(sql);
  }
}

/** @param {Contents} contents */
export function show(contents) {
  start(new EmbeddedSource(contents));
}
