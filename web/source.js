// What the page asks of a trace, and gets from a server (served.js) or from its own file
// (embedded.js). src/view/ writes these shapes.

/**
 * @typedef {number | string} Integer One that a number would round is a string of digits.
 * @typedef {"span" | "counter" | "cpu" | "state" | "log" | "sample" | "stack_sample" | "heap"}
 *   Kind
 *
 * @typedef {object} Track
 * @property {Kind} kind
 * @property {number} id For spans and counters, that of SQL.
 * @property {string} name
 * @property {number} thread
 * @property {number} process
 * @property {number} source
 * @property {number} lane The first of `depth` lanes.
 * @property {number} depth
 * @property {number} events
 * @property {Integer} [running] Of a thread's states: its time on a CPU.
 * @property {1} [hasFailures]
 * @property {import("./result_tracks.js").ResultLanes} [result] If the page has made it of one.
 * @property {string[]} [ancestors] From the nearest outward.
 * @property {string} [profile] Of samples: the event's name, without the kind of core.
 * @property {string} [unit] Of a counter, or of the periods of samples.
 * @property {number | string} [low]
 * @property {number | string} [high]
 *
 * @typedef {object} Loss
 * @property {string} description
 * @property {Integer} count
 * @property {number} source
 * @property {number} thread
 * @property {Integer} start
 * @property {Integer} end
 *
 * @typedef {object} Outline The first three arrays are by id, and start with an entry for none.
 * @property {{name: string, format: string, relation: string, error?: Integer}[]} sources
 * @property {{name: string, labels?: string, pid: Integer}[]} processes
 * @property {{name: string, tid: Integer, process: number, source: number, isIdleTask?: 1}[]}
 *   threads
 * @property {Track[]} tracks
 * @property {Integer} start
 * @property {Integer} end
 * @property {{step: Integer, counts: number[], flags: number[]}} overview
 * @property {Loss[]} losses
 * @property {{severity: string, text: string, count: Integer}[]} notes
 * @property {{origin: Integer, letGo: Integer, keptSince: Integer, open: number[], title?: string}}
 *   [live] Of an edition of what is being followed: the very first time, how many events are gone
 *   and up to when, the rows of the spans that may yet end, and the trace of which all sources are
 *   parts.
 *
 * @typedef {object} TimeWindow Items shorter than a step that start in the same step are merged.
 * @property {bigint} from
 * @property {bigint} to
 * @property {bigint} step
 *
 * @typedef {object} Cell One item of a lane, or several. Times count from its window's start.
 * @property {number} start
 * @property {number} end
 * @property {number} row The id in SQL of the longest or greatest.
 * @property {number} count
 * @property {number} flags
 * @property {string} label
 * @property {number} low These three are a counter's.
 * @property {number} high
 * @property {number} last
 * @property {number[]} times By activity, in a CPU's lane or one of states.
 *
 * @typedef {object} Profile
 * @property {Integer[]} nodes Five for each: parent, name, total, self, and 1 for a thread.
 * @property {[string, ...Integer[]][]} names Each with count, total, self, longest and failures.
 * @property {Integer} [inPeriods] 1 if samples differ in period, so that they are not just counted.
 *
 * @typedef {[number, Integer, string, string, number, Integer, Integer]} StoryLine 1 if it explains
 *   the line before; its time, spans and words; and the lane, start and duration of its place. That
 *   start counts from the span's.
 * @typedef {{steps?: StoryLine[], sums?: StoryLine[], problem?: string}} Story
 *
 * @typedef {null | bigint | number | string} Value As in SQL: a number is a real.
 * @typedef {null | string | number | {integer: string} | {real: number | string}} PackedValue
 * @typedef {Record<string, Value>} Item A row of SQL.
 *
 * @typedef {object} Answer
 * @property {string[]} columns
 * @property {[string, string][]} origins The table and the column that each is a plain copy of, or
 *   empty names.
 * @property {Value[][]} rows
 * @property {boolean} isCut
 * @property {string[]} [partialTables] Those that it read, and of which a single file lacks rows.
 *
 * @typedef {object} Source
 * @property {Outline} outline
 * @property {number} [edition] Its number, if the server follows its traces.
 * @property {string} [banner] What is missing, if it does not have the whole trace.
 * @property {boolean} [isSummary] It lacks spans and the like. Whatever range and tracks are asked
 *   for, its profiles are of the whole trace, and its threads' times of all its time.
 * @property {boolean} [lacksSql]
 * @property {(window: TimeWindow, lanes: number[]) => Promise<Cells[]>} cells
 *   The last item before the window comes first.
 * @property {(from: bigint, to: bigint, tracks: Track[], signal: AbortSignal) =>
 *   Promise<Profile>} profile The tracks are of one kind.
 * @property {(from: bigint, to: bigint, tracks: Track[], signal: AbortSignal) =>
 *   Promise<Integer[][]>} threadTimes
 *   Each entry is a thread, and its time in each activity.
 * @property {(span: number, signal: AbortSignal) => Promise<Story | null | undefined>} story
 *   Null if there is nothing to tell, and undefined if the source lacks it.
 * @property {(table: string, column: string, wanted: Value[], most: number, signal: AbortSignal) =>
 *   Promise<Item[]>} rows Those that have one of these integers. It works without SQL.
 * @property {(stack: bigint, signal: AbortSignal) => Promise<Item[]>} frames As `stack_frames`.
 * @property {(sql: string, signal: AbortSignal) => Promise<Answer>} query
 */

export const FAILED = 1;
export const UNFINISHED = 2;
export const WARNING = 4;
export const OPEN = 8; // with UNFINISHED
export const NODE_SIZE = 5;

export const NO_SQL =
  "This file has no SQL, since the weft that wrote it was built without SQLite for browsers.";

/** Each colour is one of the theme's. */
export const ACTIVITIES = /** @type {const} */ ([
  { title: "Running", colour: "running" },
  { title: "Waiting for a CPU", colour: "runnable" },
  { title: "Preempted", colour: "preempted" },
  { title: "Uninterruptible", colour: "uninterruptible" },
  { title: "Blocked", colour: "blocked" },
]);
export const RUNNING = 0;
export const BLOCKED = 4; // in a CPU's lane, the time of its idle task

const CELL_SIZE = 6; // without the times

/** @param {Kind} kind */
export function hasActivities(kind) {
  return kind === "cpu" || kind === "state";
}

/**
 * @param {number} flags
 * @returns {string} What to call a span that has no end; or else nothing.
 */
export function endlessness(flags) {
  return flags & OPEN ? "open" : flags & UNFINISHED ? "unfinished" : "";
}

/**
 * @param {Track[]} tracks
 * @returns {Track[]} By lane.
 */
export function tracksByLane(tracks) {
  return tracks.flatMap((track) => Array(track.depth).fill(track));
}

/** @param {Kind} kind */
function cellSize(kind) {
  return CELL_SIZE + (kind === "counter" ? 1 : hasActivities(kind) ? ACTIVITIES.length : 0);
}

/** A lane's cells, as the numbers that they came in: objects would be most of the work. */
export class Cells {
  /**
   * @param {Kind} kind
   * @param {Integer[]} numbers
   * @param {string[]} labels
   */
  constructor(kind, numbers, labels) {
    this.isCounter = kind === "counter";
    this.size = cellSize(kind);
    this.length = numbers.length / this.size;
    this.numbers = numbers;
    this.labels = labels;
  }

  /** @param {number} i After the last, it is infinite. */
  start(i) {
    return i < this.length ? Number(this.numbers[i * this.size]) : Infinity;
  }

  /** @param {number} i */
  end(i) {
    return Number(this.numbers[i * this.size + 1]);
  }

  /** @param {number} i */
  row(i) {
    return Number(this.numbers[i * this.size + 2]);
  }

  /** @param {number} i */
  count(i) {
    return Number(this.numbers[i * this.size + 3]);
  }

  /** @param {number} i */
  times(i) {
    const { numbers, size, isCounter } = this;
    return isCounter ? [] : numbers.slice(i * size + CELL_SIZE, (i + 1) * size).map(Number);
  }

  /** @param {number} i */
  flags(i) {
    return this.isCounter ? 0 : Number(this.numbers[i * this.size + 4]);
  }

  /** @param {number} i */
  label(i) {
    return this.isCounter ? "" : this.labels[Number(this.numbers[i * this.size + 5])];
  }

  /**
   * @param {number} i
   * @returns {Cell}
   */
  at(i) {
    const { numbers, size, isCounter } = this;
    return {
      start: this.start(i),
      end: this.end(i),
      row: this.row(i),
      count: this.count(i),
      flags: this.flags(i),
      label: this.label(i),
      low: isCounter ? Number(numbers[i * size + 4]) : 0,
      high: isCounter ? Number(numbers[i * size + 5]) : 0,
      last: isCounter ? Number(numbers[i * size + 6]) : 0,
      times: this.times(i),
    };
  }

  all() {
    return Array.from({ length: this.length }, (_, i) => this.at(i));
  }

  /**
   * @param {Kind} kind
   * @param {Cell[]} cells
   */
  static of(kind, cells) {
    const numbers = cells.flatMap(({ start, end, row, count, flags, low, high, last, times }, i) =>
      kind === "counter"
        ? [start, end, row, count, low, high, last]
        : [start, end, row, count, flags, i, ...times],
    );
    return new Cells(
      kind,
      numbers,
      cells.map(({ label }) => label),
    );
  }
}

/**
 * @param {PackedValue} value
 * @returns {Value}
 */
export function unpackValue(value) {
  if (typeof value === "number") return BigInt(value);
  if (value === null || typeof value === "string") return value;
  return "integer" in value ? BigInt(value.integer) : Number(value.real);
}

/**
 * @param {Pick<Source, "query">} source
 * @param {string} sql
 * @param {AbortSignal} signal
 * @returns {Promise<Item[]>}
 */
export async function records(source, sql, signal) {
  const { columns, rows } = await source.query(sql, signal);
  return rows.map((row) => Object.fromEntries(columns.map((name, i) => [name, row[i]])));
}

/**
 * @param {Source} source
 * @param {string} table
 * @param {number | bigint} id
 * @param {AbortSignal} signal
 * @returns {Promise<Item | undefined>}
 */
export async function rowWithId(source, table, id, signal) {
  return (await source.rows(table, "id", [BigInt(id)], 1, signal))[0];
}

/**
 * LIKE is the quick test, but takes % and _ for wildcards, and knows only ASCII's cases. GLOB with
 * both cases of each letter is the exact one.
 * @param {string} column
 * @param {string} text
 * @returns {string} A condition of SQL.
 */
export function sqlContains(column, text) {
  const loose = text.replace(/[^\0-~]/gu, "_");
  const exact = text.replace(/[\p{L}*?[]/gu, (one) => {
    const cases = [one, one.toLowerCase(), one.toUpperCase()];
    return `[${cases.filter((other) => other.length === one.length).join("")}]`;
  });
  return `(${column} like ${sqlText(`%${loose}%`)} and ${column} glob ${sqlText(`*${exact}*`)})`;
}

/**
 * @param {string} text
 * @returns {string} An expression of SQL.
 */
export function sqlText(text) {
  return `('${text.replaceAll("'", "''").replaceAll("\0", "' || char(0) || '")}')`;
}

/**
 * @param {number} count
 * @param {(index: number) => boolean} isBefore It holds for some indexes from 0 on, and no others.
 * @returns {number} How many.
 */
export function partitionPoint(count, isBefore) {
  let low = 0;
  for (let high = count; low < high;) {
    const middle = (low + high) >>> 1;
    if (isBefore(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}
