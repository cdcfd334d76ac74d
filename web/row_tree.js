// Sorts the tracks into sources, processes and threads, and chooses what a trace opens with.

import { count } from "./format.js";

/**
 * @typedef {import("./source.js").Outline} Outline
 * @typedef {import("./source.js").Track} Track
 *
 * @typedef {object} Row A group, or some tracks of one kind and name, or both.
 * @property {number} id Its place when nothing is folded.
 * @property {string} key It is the same in each edition of what is followed.
 * @property {string} label
 * @property {string} hint
 * @property {"process" | "thread" | "drawer" | ""} role A drawer only keeps rows out of the way.
 * @property {Row | null} parent
 * @property {Map<string, Row>} children
 * @property {number} level
 * @property {number} rank Among its siblings.
 * @property {number} source
 * @property {number} thread
 * @property {Track[]} tracks
 * @property {number[]} lanes Only the first shows while it is folded.
 * @property {number} events These four count those of its children too.
 * @property {number} work Its events other than states.
 * @property {number} running
 * @property {boolean} hasFailures
 * @property {boolean} startsFolded
 * @property {boolean} isFolded
 * @property {boolean} isPinned
 * @property {boolean} isWanted By the filter.
 * @property {boolean} holdsMatch So the filter shows its children, though it is folded.
 * @property {boolean} hidesMatch Its fold was set after the filter, and so goes first.
 * @property {number} y
 * @property {number} height
 */

const MOST_UNFOLDED_TRACKS = 10;
const FEW_LINES = 60; // a trace with no more opens with all of them
const MOST_LOOSE_COUNTERS = 4;
const QUIET_SHARE = 0.01; // of what the busiest thread has

const RANKS = ["cpu", "state", "span", "log", "sample", "stack_sample", "counter", "heap", "group"];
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
export function newRow(parent, properties) {
  return {
    id: -1,
    key: "",
    label: "",
    hint: "",
    role: "",
    parent,
    children: new Map(),
    level: 0,
    rank: RANKS.indexOf("group"),
    source: 0,
    thread: parent?.thread ?? 0,
    tracks: [],
    lanes: [],
    events: 0,
    work: 0,
    running: 0,
    hasFailures: false,
    startsFolded: false,
    isFolded: false,
    isPinned: false,
    isWanted: true,
    holdsMatch: false,
    hidesMatch: false,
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
      role: "process",
      hint: `${pid}`,
      source,
    });
  }
  if (thread) {
    const { name, tid } = threads[thread];
    return childOf(group, `thread ${thread}`, {
      label: name || "Thread",
      hint: `${tid}`,
      role: "thread",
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
 * Processes and threads go by their numbers, and sources as they were given.
 * @param {Row} a
 * @param {Row} b
 * @param {Row["role"][]} busiestFirst Those that go by their work instead.
 */
function byPlace(a, b, busiestFirst) {
  const goByWork = a.role === b.role && busiestFirst.includes(a.role);
  const byWork = goByWork ? b.running - a.running || b.work - a.work : 0;
  return a.rank - b.rank || byWork || Number(a.hint) - Number(b.hint) || 0;
}

/**
 * @param {Row} row
 * @param {Track} track
 */
export function addTrack(row, track) {
  row.tracks.push(track);
  for (let depth = 0; depth < track.depth; depth++) row.lanes.push(track.lane + depth);
  for (let at = /** @type {Row | null} */ (row); at; at = at.parent) {
    at.events += track.events;
    at.work += track.kind === "state" ? 0 : track.events;
    at.running += Number(track.running ?? 0);
    at.hasFailures = at.hasFailures || Boolean(track.hasFailures);
  }
}

/**
 * @param {Row} group
 * @param {Row["role"][]} busiestFirst
 * @param {Row[]} all
 * @returns {Row[]} Its descendants, each numbered, and after its parent.
 */
function list(group, busiestFirst, all = []) {
  for (const row of [...group.children.values()].sort((a, b) => byPlace(a, b, busiestFirst))) {
    row.id = all.push(row) - 1;
    row.level = group.parent ? group.level + 1 : 0;
    list(row, busiestFirst, all);
  }
  return all;
}

// What a tall trace opens with.

/** @param {Row} row About as many as it fills. */
function linesOf({ lanes, tracks, startsFolded }) {
  return (startsFolded ? 1 : lanes.length || 1) * (tracks[0]?.kind === "counter" ? 2 : 1);
}

/**
 * @param {Row} group
 * @param {string} label
 * @param {number} most So many may stay outside.
 * @param {(row: Row) => boolean} belongs
 */
function addDrawer(group, label, most, belongs) {
  const entries = [...group.children].filter(([, row]) => belongs(row));
  if (entries.length <= most) return;
  const drawer = childOf(group, `drawer ${label}`, {
    label: `${count(entries.length)} ${label}`,
    role: "drawer",
    rank: 2 * RANKS.length,
    source: group.source,
    startsFolded: true,
    children: new Map(entries),
  });
  for (const [key, row] of entries) {
    group.children.delete(key);
    row.parent = drawer;
    drawer.events += row.events;
  }
}

/**
 * @param {Row} root
 * @param {Row[]} all
 */
function addDrawers(root, all) {
  const threads = all.filter(({ role }) => role === "thread");
  const [work, running] = /** @type {const} */ (["work", "running"]).map(
    (key) => QUIET_SHARE * threads.reduce((most, row) => Math.max(most, row[key]), 0),
  );
  const isQuiet = (/** @type {Row} */ row) =>
    work + running > 0 && row.work <= work && row.running <= running && !row.hasFailures;
  for (const group of [root, ...all]) {
    addDrawer(group, "counters", MOST_LOOSE_COUNTERS, (row) => row.tracks[0]?.kind === "counter");
    if (isQuiet(group)) continue;
    addDrawer(group, "quiet threads", 1, (row) => row.role === "thread" && isQuiet(row));
    addDrawer(group, "quiet processes", 1, (row) => row.role === "process" && isQuiet(row));
  }
}

/** @param {Row[]} all Processes that would start some screens down start folded. */
function foldLateProcesses(all) {
  let lines = 0;
  let foldedLevel = Infinity;
  for (const row of all) {
    if (row.role === "process" && lines > FEW_LINES) row.startsFolded = true;
    if (row.level > foldedLevel) continue;
    foldedLevel = row.startsFolded ? row.level : Infinity;
    lines += linesOf(row);
  }
}

/**
 * A page that follows a trace keeps its order, and hides nothing.
 * @param {Outline} outline
 * @param {Map<number, Track>} stateTracks By thread.
 * @returns {Row[]} From the top.
 */
export function sortIntoRows(outline, stateTracks) {
  const root = newRow(null, {});
  const spansOf = spansOfThreads(outline, stateTracks);
  for (const track of outline.tracks) {
    const owner = track.kind === "state" ? spansOf(track.thread) : track;
    const group = groupOf(outline, root, owner ?? track);
    addTrack(owner ? rowOf(group, track) : group, track); // states alone need no row of their own
  }
  let all = list(root, outline.live ? [] : ["process"]);
  for (const row of all)
    // a pile of asynchronous spans would fill the screen
    row.startsFolded = row.children.size === 0 && row.tracks.length > MOST_UNFOLDED_TRACKS;
  if (!outline.live && all.reduce((lines, row) => lines + linesOf(row), 0) > FEW_LINES) {
    addDrawers(root, all);
    foldLateProcesses((all = list(root, ["process", "thread"])));
  }
  return all;
}
