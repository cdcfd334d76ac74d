// What the panel says of a thread's state, and of the time that a range has by thread and state.

import { box, faint, link, make, table } from "./dom.js";
import { duration, exactTime, percent } from "./format.js";
import { ACTIVITIES, RUNNING, rowWithId } from "./source.js";

/**
 * @typedef {import("./app.js").Page} Page
 * @typedef {import("./app.js").Place} Place
 * @typedef {import("./dom.js").Content} Content
 * @typedef {import("./source.js").Cell} Cell
 * @typedef {import("./source.js").Item} Item
 * @typedef {import("./source.js").Track} Track
 * @typedef {{thread: number, times: number[], total: number}} ThreadTime
 */

const RUNNABLE_STATES = ["R", "R+"];

/**
 * @param {Page} page
 * @param {number} thread
 */
export function threadName({ source }, thread) {
  const { name, tid } = source.outline.threads[thread];
  return `${name || "Thread"} ${tid}`;
}

/**
 * @param {Page} page
 * @param {number} thread
 */
function processName({ source: { outline } }, thread) {
  const { process } = outline.threads[thread];
  const { name, pid } = outline.processes[process];
  return process ? `${name || "Process"} ${pid}` : "";
}

// One state.

/**
 * @param {Page} page
 * @param {number} lane
 * @param {bigint} time
 * @returns {Promise<Cell[]>} The states that end, begin or go on then, but none that is merged.
 */
async function statesAt({ source }, lane, time) {
  const [cells] = await source.cells({ from: time, to: time, step: 0n }, [lane]);
  return cells.all().filter(({ count, end }) => count === 1 && end >= 0);
}

/**
 * @param {Page} page
 * @param {Item} state
 * @param {Place} place
 * @param {1 | -1} direction
 * @param {AbortSignal} signal
 * @returns {Promise<Item | undefined>} Only if no time is missing between them.
 */
async function neighbourOf(page, state, { lane, from, to }, direction, signal) {
  const cells = await statesAt(page, lane, direction > 0 ? to : from);
  const own = cells.findIndex(({ row }) => row === Number(state.id));
  const cell = own >= 0 && cells[own + direction];
  const other = cell ? await rowWithId(page.source, "thread_state", cell.row, signal) : undefined;
  return Number((direction > 0 ? state : other)?.dur) >= 0 ? other : undefined;
}

/**
 * Also draws the arrow from the waker.
 * @param {Page} page
 * @param {Item} woken The state that the wakeup began.
 * @param {Place} place Of the selected state.
 * @param {AbortSignal} signal
 * @returns {Promise<Content>}
 */
async function wakerOf(page, woken, place, signal) {
  const waker = Number(woken.waker_utid ?? 0);
  if (woken.irq_context) return "a timer or an interrupt";
  if (!waker) return "";
  const ts = BigInt(woken.ts ?? 0);
  const { lane } = page.rows.stateTracks.get(waker) ?? {};
  const cells = lane === undefined ? [] : await statesAt(page, lane, ts);
  const cell = cells.find(({ times }) => times[RUNNING] > 0) ?? cells[0];
  if (lane === undefined || !cell || signal.aborted) return threadName(page, waker);
  page.arrows.push({
    cause: { lane, from: ts, to: ts },
    effect: { lane: place.lane, from: ts, to: ts },
    leadsTo: { kind: "state", id: cell.row },
  });
  page.redraw();
  return link(threadName(page, waker), () => page.goTo("state", cell.row));
}

/**
 * SQL has no duration for a state whose end is not known, but its cell has the part that is.
 * @param {Page} page
 * @param {Item} state
 * @param {number} lane
 * @returns {Promise<{place: Place, title: string | undefined}>}
 */
export async function locateState(page, { id, ts, dur }, lane) {
  const from = BigInt(ts ?? 0);
  const cell = (await statesAt(page, lane, from)).find(({ row }) => row === Number(id));
  const length = BigInt(Number(dur) < 0 ? (cell?.end ?? 0) : (dur ?? 0));
  return { place: { lane, from, to: from + length }, title: cell?.label };
}

/**
 * @param {Page} page
 * @param {Item} state
 * @param {Place} place
 * @param {AbortSignal} signal
 * @returns {Promise<Record<string, Content>>}
 */
export async function stateFacts(page, state, place, signal) {
  const isRunning = state.state === "Running";
  const isRunnable = RUNNABLE_STATES.includes(String(state.state));
  const other = await neighbourOf(page, state, place, isRunning ? -1 : 1, signal);
  const woken = isRunnable ? state : other;
  const known = place.to - place.from;
  return {
    "Duration":
      Number(state.dur) >= 0
        ? exactTime(known)
        : `${known ? `at least ${exactTime(known)}; ` : ""}its end is not known`,
    "Blocked on": String(state.blocked_on ?? ""),
    "Blocked in": `${state.blocked_function ?? ""}${state.io_wait ? " (for I/O)" : ""}`.trim(),
    "Woken by": woken && (await wakerOf(page, woken, place, signal)),
    "Then on CPU": isRunnable && String(other?.cpu ?? ""),
  };
}

// A range.

/**
 * @param {import("./source.js").Integer[][]} entries A thread may have several.
 * @returns {ThreadTime[]}
 */
function sumByThread(entries) {
  /** @type {Map<number, ThreadTime>} */
  const sums = new Map();
  for (const [thread, ...times] of entries.map((entry) => entry.map(Number))) {
    const sum = sums.get(thread) ?? { thread, times: times.map(() => 0), total: 0 };
    times.forEach((time, i) => (sum.times[i] += time));
    sum.total = sum.times.reduce((a, b) => a + b);
    sums.set(thread, sum);
  }
  return [...sums.values()];
}

/**
 * @param {Page} page
 * @param {number} thread
 */
function threadLink(page, thread) {
  const track = page.rows.stateTracks.get(thread);
  const { range } = page.selection ?? {};
  return track && range
    ? link(threadName(page, thread), () => page.pointAt({ ...range, lane: track.lane }))
    : threadName(page, thread);
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} time
 * @returns {import("./dom.js").Column<Row>}
 */
function timeColumn(title, time) {
  return { title, isNumber: true, rank: time, show: (row) => time(row) > 0 && duration(time(row)) };
}

/**
 * @param {Page} page
 * @param {ThreadTime[]} threads
 * @param {number} whole
 * @param {number} length Of the range.
 */
function cpuTable(page, threads, whole, length) {
  const busy = threads.filter(({ times }) => times[RUNNING]).sort((a, b) => b.total - a.total);
  const rest = busy.reduce((left, { total }) => left - total, whole);
  return [
    faint(
      `Busy for ${duration(whole - rest)}, which is ${percent(whole - rest, whole)}. ` +
        `Idle, or not recorded, for ${duration(rest)}.`,
    ),
    busy.length > 0 &&
      table(
        [
          { title: "Thread", show: ({ thread }) => threadLink(page, thread) },
          { title: "Process", show: ({ thread }) => processName(page, thread) },
          timeColumn("Running", ({ total }) => total),
          { title: "Of one CPU", isNumber: true, show: ({ total }) => percent(total, length) },
        ],
        busy,
      ),
  ];
}

/**
 * @param {ThreadTime[]} threads
 * @param {number} whole
 */
function stateTable(threads, whole) {
  const states = ACTIVITIES.map(({ title, colour }, i) => ({
    title,
    colour,
    time: threads.reduce((sum, { times }) => sum + times[i], 0),
  }));
  const unknown = states.reduce((left, { time }) => left - time, whole);
  return table(
    [
      {
        title: "State",
        show: ({ title, colour }) => make("span", { className: `swatch ${colour}` }, title),
      },
      timeColumn("Time", ({ time }) => time),
      { title: "Share", isNumber: true, show: ({ time }) => percent(time, whole) },
    ],
    [...states, { title: "Not known", colour: "", time: unknown }].filter(({ time }) => time > 0),
  );
}

/**
 * @param {Page} page
 * @param {ThreadTime[]} threads
 */
function threadTable(page, threads) {
  const columns = ACTIVITIES.flatMap(({ title }, i) =>
    threads.some(({ times }) => times[i])
      ? [timeColumn(title, (/** @type {ThreadTime} */ { times }) => times[i])]
      : [],
  );
  return table(
    [{ title: "Thread", show: ({ thread }) => threadLink(page, thread) }, ...columns],
    threads.sort((a, b) => b.times[RUNNING] - a.times[RUNNING]),
  );
}

/**
 * @param {Page} page
 * @param {import("./app.js").Times} times
 * @param {Track[]} tracks Those of CPUs, or those of states.
 * @param {AbortSignal} signal
 * @returns {Promise<Node[]>}
 */
export async function describeThreadTimes(page, { from, to }, tracks, signal) {
  const entries = await page.source.threadTimes(from, to, tracks, signal);
  const length = Number(to - from);
  const whole = length * tracks.length;
  const threads = sumByThread(entries);
  const byThread = tracks[0].kind === "state" && tracks.length > 1 && threadTable(page, threads);
  const parts =
    tracks[0].kind === "cpu"
      ? cpuTable(page, threads, whole, length)
      : [box("columns", stateTable(threads, whole), byThread)];
  return /** @type {Node[]} */ (parts.filter(Boolean));
}
