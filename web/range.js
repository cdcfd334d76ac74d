// What the panel says of a range of time: a table of names and a flame graph, or threads' times.

import { colourOf } from "./canvas.js";
import { box, faint, fill, link, make, table } from "./dom.js";
import { bytes, count, counted, duration, exactTime, percent } from "./format.js";
import { Outlet } from "./panel.js";
import { NODE_SIZE, hasActivities } from "./source.js";
import { describeThreadTimes } from "./states.js";

/**
 * @typedef {import("./app.js").Page} Page
 * @typedef {import("./source.js").Profile} Profile
 * @typedef {import("./source.js").Track} Track
 * @typedef {(weight: number) => string} Unit
 *
 * @typedef {object} Frame
 * @property {number} name
 * @property {number} total
 * @property {boolean} isOwner
 * @property {Frame | undefined} parent
 * @property {Frame[]} children
 */

const LEAST_SHARE = 0.002;
const MOST_FRAMES = 3000;
const FRAME_HEIGHT = 18;

/** @type {Record<string, {title: string, unit: Unit}>} */
const KINDS = {
  span: { title: "Spans", unit: duration },
  cpu: { title: "CPUs by thread", unit: duration },
  state: { title: "States", unit: duration },
  sample: { title: "Samples", unit: (weight) => counted(weight, "sample") },
  stack_sample: { title: "Stack samples", unit: (weight) => counted(weight, "sample") },
  heap: { title: "Allocated", unit: bytes },
};

/** @type {Record<string, Unit>} */
const PERIOD_UNITS = { ns: duration, events: (weight) => counted(weight, "event") };

/**
 * @param {Profile} profile
 * @returns {Frame[]} The root comes first.
 */
function framesOf({ nodes }) {
  /** @type {Frame[]} */
  const frames = [];
  for (let at = 0; at < nodes.length; at += NODE_SIZE) {
    const [parent, name, total, , isOwner] = nodes.slice(at, at + NODE_SIZE).map(Number);
    const frame = { name, total, isOwner: isOwner > 0, parent: frames[parent], children: [] };
    frame.parent?.children.push(frame);
    frames.push(frame);
  }
  for (const frame of frames) frame.children.sort((a, b) => b.total - a.total);
  return frames;
}

/**
 * @param {Profile} profile
 * @param {Frame} root
 * @param {Unit} unit
 */
function flameGraph({ names }, root, unit) {
  const graph = box("flame");

  /**
   * @param {{frame: Frame, left: number, depth: number}} place
   * @param {Frame} zoomed
   */
  function boxOf({ frame, left, depth }, zoomed) {
    const name = frame === root ? "all" : names[frame.name][0];
    const element = link(
      name,
      () => zoomTo(frame, true),
      frame === root || frame.isOwner ? "owner" : "",
    );
    element.title = `${name}\n${unit(frame.total)}, ${percent(frame.total, root.total)}`;
    Object.assign(element.style, {
      left: `${100 * left}%`,
      top: `${depth * FRAME_HEIGHT}px`,
      width: `${100 * Math.min(frame.total / zoomed.total, 1)}%`,
      background: element.className ? "" : colourOf(name),
    });
    return element;
  }

  /**
   * @param {Frame} zoomed
   * @param {boolean} takesFocus
   */
  function zoomTo(zoomed, takesFocus) {
    const path = [];
    for (let frame = /** @type {Frame | undefined} */ (zoomed); frame; frame = frame.parent)
      path.push(frame);
    const places = path.reverse().map((frame, depth) => ({ frame, left: 0, depth }));
    for (let i = path.length - 1; i < places.length && places.length < MOST_FRAMES; i++) {
      let { left } = places[i];
      for (const frame of places[i].frame.children) {
        const share = frame.total / zoomed.total;
        if (share >= LEAST_SHARE) places.push({ frame, left, depth: places[i].depth + 1 });
        left += share;
      }
    }
    const boxes = places.map((place) => boxOf(place, zoomed));
    fill(graph, ...boxes).style.height =
      `${(places[places.length - 1].depth + 1) * FRAME_HEIGHT}px`;
    if (takesFocus) boxes[path.length - 1].focus();
  }

  zoomTo(root, false);
  return graph;
}

/**
 * @param {Page} page
 * @param {Profile} profile
 * @param {string} kind
 * @param {number} whole
 * @param {Unit} unit
 */
function nameTable(page, { names }, kind, whole, unit) {
  const rows = names
    .map(([name, ...sums]) => {
      const [spans, total, self, longest, failed] = sums.map(Number);
      return { name, spans, total, self, longest, failed };
    })
    .filter((row) => row.spans || row.self)
    .sort((a, b) => b.self - a.self);
  /**
   * @param {string} title
   * @param {"spans" | "total" | "self" | "longest" | "failed"} key
   * @param {Unit} show
   * @returns {import("./dom.js").Column<typeof rows[0]>}
   */
  const column = (title, key, show) => ({
    title,
    isNumber: true,
    rank: (row) => row[key],
    show: (row) => show(row[key]),
  });
  const shares = [
    column("Self", "self", unit),
    column("Share", "self", (self) => percent(self, whole)),
  ];
  if (kind !== "span")
    return table([{ title: "Function", show: ({ name }) => name }, ...shares], rows);
  return table(
    [
      { title: "Name", show: ({ name }) => link(name, () => page.select({ name })) },
      column("Count", "spans", count),
      column("Total", "total", unit),
      ...shares,
      column("Longest", "longest", unit),
      column("Failed", "failed", (failed) => (failed ? count(failed) : "")),
    ],
    rows,
  );
}

/**
 * @param {Page} page
 * @param {import("./app.js").Range} range
 * @returns {Map<string, Track[]>} By title. Samples of different events do not add up.
 */
function profilesIn({ rows }, { firstRow, lastRow }) {
  const profiles = new Map();
  const tracks = rows.all.slice(firstRow, lastRow + 1).flatMap((row) => row.tracks);
  for (const [kind, { title }] of Object.entries(KINDS)) {
    for (const track of tracks.filter((one) => one.kind === kind)) {
      const name = track.profile ?? track.name;
      const key = kind !== "span" && name ? `${title}: ${name}` : title;
      if (!profiles.has(key)) profiles.set(key, []);
      profiles.get(key).push(track);
    }
  }
  return profiles;
}

/**
 * @param {Page} page
 * @param {import("./app.js").Range} range
 * @param {Track[]} tracks
 * @param {AbortSignal} signal
 * @returns {Promise<Node[]>}
 */
async function describeProfile(page, { from, to }, tracks, signal) {
  const [{ kind }] = tracks;
  const profile = await page.source.profile(from, to, tracks, signal);
  const [root] = framesOf(profile);
  const unit = profile.inPeriods ? PERIOD_UNITS[tracks[0].unit ?? "events"] : KINDS[kind].unit;
  const names = nameTable(page, profile, kind, root?.total ?? 0, unit);
  if (!names.querySelector("td")) return [faint("These tracks have nothing in this range.")];
  return [
    ...(profile.isOfWholeTrace
      ? [faint("A summary has only the profile of the whole trace:")]
      : []),
    box(
      "columns",
      box("half", names),
      box("half", root.total > 0 && flameGraph(profile, root, unit)),
    ),
  ];
}

/**
 * @param {Page} page
 * @param {import("./app.js").Range} range
 * @param {AbortSignal} signal
 * @returns {Promise<Node[]>}
 */
export async function describeRange(page, range, signal) {
  const outlet = new Outlet("These rows have no spans, scheduling, samples or allocations.");
  signal.onabort = () => outlet.job.abort();
  const choices = [...profilesIn(page, range)].map(([title, tracks]) => {
    const button = link(title, choose, "tab");
    function choose() {
      for (const other of choices) other.button.ariaPressed = String(other.button === button);
      const describe = hasActivities(tracks[0].kind) ? describeThreadTimes : describeProfile;
      return outlet.show((own) => describe(page, range, tracks, own));
    }
    return { button, choose };
  });
  await choices[0]?.choose();
  const title = make(
    "h2",
    {},
    `${exactTime(range.to - range.from)} from ${page.timeText(range.from)}`,
  );
  return [
    box("heading", title, ...(choices.length > 1 ? choices.map(({ button }) => button) : [])),
    outlet.element,
  ];
}
