// What the page asks of a trace, and gets from a server (served.js) or from its own file
// (embedded.js). src/view/ writes these shapes.

/**
 * @typedef {number | string} Integer One that a number would round is a string of digits.
 * @typedef {"span" | "counter" | "cpu" | "running" | "log" | "sample" | "stack_sample" | "heap"}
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
 * @property {{name: string, tid: Integer, process: number, source: number}[]} threads
 * @property {Track[]} tracks
 * @property {Integer} start
 * @property {Integer} end
 * @property {{step: Integer, counts: number[], flags: number[]}} overview
 * @property {Loss[]} losses
 * @property {{severity: string, text: string, count: Integer}[]} notes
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
 *
 * @typedef {object} Profile
 * @property {Integer[]} nodes Five for each: parent, name, total, self, and 1 for a thread.
 * @property {[string, ...Integer[]][]} names Each with count, total, self, longest and failures.
 * @property {Integer} [inPeriods] 1 if samples differ in period, so that they are not just counted.
 *
 * @typedef {null | bigint | number | string} Value As in SQL: a number is a real.
 * @typedef {null | string | number | {integer: string} | {real: number | string}} PackedValue
 * @typedef {{columns: string[], rows: Value[][], isCut: boolean}} Answer
 *
 * @typedef {object} Source
 * @property {Outline} outline
 * @property {string} [summary] What is missing, if it does not have the whole trace.
 * @property {(window: TimeWindow, lanes: number[]) => Promise<Cells[]>} cells
 *   The last item before the window comes first.
 * @property {(from: bigint, to: bigint, tracks: Track[], signal: AbortSignal) =>
 *   Promise<Profile & {isOfWholeTrace?: boolean}>} profile The tracks are of one kind.
 * @property {(sql: string, signal: AbortSignal) => Promise<Answer>} query
 */

export const FAILED = 1;
export const UNFINISHED = 2;
export const WARNING = 4;
export const NODE_SIZE = 5;

/**
 * @param {Track[]} tracks
 * @returns {Track[]} By lane.
 */
export function tracksByLane(tracks) {
  return tracks.flatMap((track) => Array(track.depth).fill(track));
}

/** @param {Kind} kind */
export function cellSize(kind) {
  return kind === "counter" ? 7 : 6;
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
      count: Number(numbers[i * size + 3]),
      flags: this.flags(i),
      label: this.label(i),
      low: isCounter ? Number(numbers[i * size + 4]) : 0,
      high: isCounter ? Number(numbers[i * size + 5]) : 0,
      last: isCounter ? Number(numbers[i * size + 6]) : 0,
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
    const numbers = cells.flatMap(({ start, end, row, count, flags, low, high, last }, i) =>
      kind === "counter"
        ? [start, end, row, count, low, high, last]
        : [start, end, row, count, flags, i],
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
 * @param {Source} source
 * @param {string} sql
 * @param {AbortSignal} signal
 * @returns {Promise<Record<string, Value>[]>}
 */
export async function records(source, sql, signal) {
  const { columns, rows } = await source.query(sql, signal);
  return rows.map((row) => Object.fromEntries(columns.map((name, i) => [name, row[i]])));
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
