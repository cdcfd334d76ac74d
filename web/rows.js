// Sorts the tracks into sources, processes and threads, and lays out those that are not folded.

import { partitionPoint } from "./source.js";

/**
 * @typedef {import("./source.js").Outline} Outline
 * @typedef {import("./source.js").Track} Track
 *
 * @typedef {object} Row A group, or some tracks of one kind and name, or both.
 * @property {number} id Its place when nothing is folded.
 * @property {string} key It is the same in each edition of what is followed.
 * @property {string} label
 * @property {string} hint
 * @property {Row | null} parent
 * @property {Map<string, Row>} children
 * @property {number} level
 * @property {number} rank Among its siblings.
 * @property {number} source
 * @property {number} thread
 * @property {Track[]} tracks
 * @property {number[]} lanes Only the first shows while it is folded.
 * @property {boolean} isProcess
 * @property {number} events With those of its children.
 * @property {boolean} isFolded
 * @property {number} y
 * @property {number} height
 */

export const LANE_HEIGHT = 18;
export const PADDING = 3;
const PLOT_HEIGHT = 36;
const MOST_UNFOLDED_TRACKS = 10;

const RANKS = [
  "cpu",
  "state",
  "span",
  "log",
  "sample",
  "stack_sample",
  "counter",
  "heap",
  "group",
];
const LABELS = {
  span: "Spans",
  counter: "Counter",
  cpu: "CPU",
  state: "State",
  log: "Logs",
  sample: "Samples",
  stack_sample: "Samples",
  heap: "Heap",
};

/**
 * @param {Row | null} parent
 * @param {Partial<Row>} properties
 * @returns {Row}
 */
function newRow(parent, properties) {
  return {
    id: -1,
    key: "",
    label: "",
    hint: "",
    parent,
    children: new Map(),
    level: parent ? parent.level + 1 : -1,
    rank: RANKS.indexOf("group"),
    source: 0,
    thread: parent?.thread ?? 0,
    tracks: [],
    lanes: [],
    isProcess: false,
    events: 0,
    isFolded: false,
    y: 0,
    height: 0,
    ...properties,
  };
}

/**
 * @param {Row} parent
 * @param {string} key
 * @param {Partial<Row>} properties
 */
function childOf(parent, key, properties) {
  const child =
    parent.children.get(key) ?? newRow(parent, { ...properties, key: `${parent.key}\n${key}` });
  parent.children.set(key, child);
  return child;
}

/**
 * @param {Outline} outline
 * @param {Row} root
 * @param {Track} track
 */
function groupOf({ sources, processes, threads, live }, root, track) {
  const { source, process, thread } = track;
  let group = root;
  if (sources.length > 2 && source && !live?.title) {
    const { name, format } = sources[source];
    group = childOf(group, `source ${source}`, {
      label: name.replace(/.+(\/[^/]+\/[^/]+)$/, "…$1"),
      hint: format,
      source,
    });
  }
  if (track.kind === "cpu") return childOf(group, "cpus", { label: "CPUs", rank: 0, source });
  if (process) {
    const { name, pid, labels } = processes[process];
    group = childOf(group, `process ${process}`, {
      label: (name || "Process") + (labels ? ` (${labels})` : ""),
      isProcess: true,
      hint: `${pid}`,
      source,
    });
  }
  if (thread) {
    const { name, tid } = threads[thread];
    return childOf(group, `thread ${thread}`, {
      label: name || "Thread",
      hint: `${tid}`,
      source,
      thread,
      rank: RANKS.indexOf("state"),
    });
  }
  return (track.ancestors ?? []).reduceRight(
    (outer, label) => childOf(outer, `group ${label}`, { label, source }),
    group,
  );
}

/** @param {Track} track */
function isThreadsOwn({ kind, thread, name }) {
  return kind === "span" && thread > 0 && !name;
}

/**
 * States go with the spans of their thread, or else with those that another file has for the same
 * pid and tid.
 * @param {Outline} outline
 * @param {Map<number, Track>} stateTracks
 * @returns {(thread: number) => Track | undefined}
 */
function spansOfThreads({ tracks, threads, processes }, stateTracks) {
  const keyOf = (/** @type {number} */ id) =>
    `${processes[threads[id].process].pid} ${threads[id].tid}`;
  const spans = new Map();
  for (const track of tracks.filter(isThreadsOwn)) {
    spans.set(track.thread, track);
    const key = keyOf(track.thread);
    if (!stateTracks.has(track.thread) && !spans.has(key)) spans.set(key, track);
  }
  return (thread) => spans.get(thread) ?? spans.get(keyOf(thread));
}

/**
 * A thread's own spans are in the thread's row.
 * @param {Row} group
 * @param {Track} track
 */
function rowOf(group, track) {
  const { kind, name, source } = track;
  if (isThreadsOwn(track)) return group;
  const isPlain = kind === "span" || kind === "counter";
  const label = kind === "cpu" ? `CPU ${track.id}` : (isPlain && name) || LABELS[kind];
  const key = kind === "counter" ? `counter ${track.id}` : `${kind} ${label} ${name}`;
  const isLoose = !track.process && !track.thread && kind !== "cpu"; // these follow the processes
  const rank = RANKS.indexOf(kind) + (isLoose ? RANKS.length : 0);
  return childOf(group, key, { label, hint: isPlain ? (track.unit ?? "") : name, rank, source });
}

/**
 * Threads go by their numbers, and sources as they were given.
 * @param {Row} a
 * @param {Row} b
 * @param {boolean} isBusiestFirst Of processes, which otherwise go by their numbers too.
 */
function byPlace(a, b, isBusiestFirst) {
  const byEvents = isBusiestFirst && a.isProcess && b.isProcess ? b.events - a.events : 0;
  return a.rank - b.rank || byEvents || Number(a.hint) - Number(b.hint) || 0;
}

/** @param {Row} row */
export function canFold(row) {
  return row.children.size > 0 || row.lanes.length > 1;
}

/** @param {Row} row A pile of asynchronous spans would fill the screen. */
export function startsFolded(row) {
  return row.children.size === 0 && row.tracks.length > MOST_UNFOLDED_TRACKS;
}

/** @param {Row} row */
export function laneHeight(row) {
  return row.tracks[0]?.kind === "counter" ? PLOT_HEIGHT : LANE_HEIGHT;
}

/** @param {Row} row */
export function shownLanes(row) {
  return row.isFolded ? Math.min(row.lanes.length, 1) : row.lanes.length;
}

/**
 * @param {Row} row
 * @returns {Row | null} The outermost of the groups around it that is folded.
 */
function hiddenBy(row) {
  let folded = null;
  for (let outer = row.parent; outer; outer = outer.parent) if (outer.isFolded) folded = outer;
  return folded;
}

export class Rows {
  /** @param {Outline} outline */
  constructor(outline) {
    const root = newRow(null, {});
    /** @type {Row[]} */
    this.all = [];
    /** @type {Row[]} */
    this.shown = [];
    /** @type {{row: Row, index: number}[]} By lane. */
    this.places = [];
    /** @type {Map<number, Track>} Those of spans and counters, by their ids in SQL. */
    this.tracks = new Map();
    /** @type {Map<number, Track>} By thread. */
    this.stateTracks = new Map(
      outline.tracks.filter(({ kind }) => kind === "state").map((track) => [track.thread, track]),
    );
    this.height = 0;
    const spansOf = spansOfThreads(outline, this.stateTracks);
    for (const track of outline.tracks) {
      const owner = track.kind === "state" ? spansOf(track.thread) : track;
      const group = groupOf(outline, root, owner ?? track);
      this.add(owner ? rowOf(group, track) : group, track); // states alone need no row of their own
    }
    this.list(root, !outline.live); // a page that moves should keep its order
    this.layOut();
  }

  /**
   * @param {Row} row
   * @param {Track} track
   */
  add(row, track) {
    row.tracks.push(track);
    for (let at = /** @type {Row | null} */ (row); at; at = at.parent) at.events += track.events;
    if (track.kind === "span" || track.kind === "counter") this.tracks.set(track.id, track);
    for (let lane = track.lane; lane < track.lane + track.depth; lane++) {
      this.places[lane] = { row, index: row.lanes.push(lane) - 1 };
    }
  }

  /**
   * @param {Row} group
   * @param {boolean} isBusiestFirst
   */
  list(group, isBusiestFirst) {
    for (const row of [...group.children.values()].sort((a, b) => byPlace(a, b, isBusiestFirst))) {
      row.id = this.all.push(row) - 1;
      this.list(row, isBusiestFirst);
    }
  }

  layOut() {
    this.shown = this.all.filter((row) => !hiddenBy(row));
    this.height = 0;
    for (const row of this.shown) {
      row.y = this.height;
      row.height = Math.max(shownLanes(row), 1) * laneHeight(row) + 2 * PADDING;
      this.height += row.height;
    }
  }

  /**
   * @param {number} top
   * @param {number} bottom
   */
  between(top, bottom) {
    const { shown } = this;
    return shown.slice(
      partitionPoint(shown.length, (i) => shown[i].y + shown[i].height <= top),
      partitionPoint(shown.length, (i) => shown[i].y <= bottom),
    );
  }

  /**
   * @param {number} y
   * @returns {{row: Row, index: number}} The nearest, of which there is at least one.
   */
  at(y) {
    const inside = Math.min(Math.max(y, 0), this.height - 1);
    const [row] = this.between(inside, inside);
    const index = Math.floor((y - row.y - PADDING) / laneHeight(row));
    return { row, index: Math.max(Math.min(index, shownLanes(row) - 1), 0) };
  }

  /**
   * @param {Row} row
   * @returns {Row} Itself, or the folded group that it is in.
   */
  standIn(row) {
    return hiddenBy(row) ?? row;
  }

  /**
   * A selection that ends on a folded group takes it in, and so does one of only a group's title.
   * @param {Row} row
   * @param {number} firstRow
   * @returns {Row}
   */
  lastOf(row, firstRow) {
    if (!row.isFolded && (row.id !== firstRow || row.lanes.length)) return row;
    let { id } = row;
    while (this.all[id + 1]?.level > row.level) id++;
    return this.all[id];
  }

  /**
   * @param {number} lane
   * @returns {number} Its top, or that of the row that it is folded into.
   */
  topOf(lane) {
    const { row, index } = this.places[lane];
    const shown = this.standIn(row);
    return shown.y + PADDING + (shown.isFolded ? 0 : index * laneHeight(row));
  }

  /** @param {number} lane */
  unfoldTo(lane) {
    const { row, index } = this.places[lane];
    for (let at = index ? row : row.parent; at; at = at.parent) at.isFolded = false;
    this.layOut();
  }
}
