// What the panel says of a range of time: a table of names and a flame graph, or threads' times.

import { box, faint, link, make, table } from "./dom.js";
import { FlameGraph, framesOf } from "./flame_graph.js";
import { bytes, count, counted, duration, exactTime, percent } from "./format.js";
import { Outlet } from "./panel.js";
import { hasActivities } from "./source.js";
import { describeThreadTimes } from "./states.js";

/**
 * @typedef {import("./app.js").Page} Page
 * @typedef {import("./source.js").Profile} Profile
 * @typedef {import("./source.js").Track} Track
 * @typedef {(weight: number) => string} Unit
 */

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
    .filter((row) => row.spans || row.self || row.total)
    .sort((a, b) => b.self - a.self || b.total - a.total || (a.name < b.name ? -1 : 1));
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
  if (kind !== "span") {
    const totals = [
      column("Total", "total", unit),
      column("Share", "total", (total) => percent(total, whole)),
    ];
    return table([{ title: "Function", show: ({ name }) => name }, ...shares, ...totals], rows);
  }
  const range = page.source.isSummary ? undefined : page.selection?.range;
  const open = (/** @type {string} */ name) =>
    page.step(() => page.select({ name, range }, "none"));
  return table(
    [
      { title: "Name", show: ({ name }) => link(name, () => open(name)) },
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
 * @returns {Track[]} Those of the trace.
 */
export function tracksIn({ rows }, range) {
  return range.rows.flatMap((id) => rows.all[id].tracks).filter(({ result }) => !result);
}

/**
 * @param {Page} page
 * @param {import("./app.js").Times} times
 */
export function rangeText(page, { from, to }) {
  return `${exactTime(to - from)} from ${page.timeText(from)}`;
}

/**
 * @param {Track[]} tracks
 * @returns {Map<string, Track[]>} By title. Samples of different events do not add up.
 */
function profilesOf(tracks) {
  const profiles = new Map();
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
 * @param {import("./app.js").Times} times
 * @param {Track[]} tracks
 * @param {AbortSignal} signal
 * @returns {Promise<Node[]>}
 */
async function describeProfile(page, { from, to }, tracks, signal) {
  const [{ kind }] = tracks;
  const profile = await page.source.profile(from, to, tracks, signal);
  const frames = framesOf(profile);
  const [root] = frames;
  const unit = profile.inPeriods ? PERIOD_UNITS[tracks[0].unit ?? "events"] : KINDS[kind].unit;
  const names = nameTable(page, profile, kind, root?.total ?? 0, unit);
  if (!names.querySelector("td")) return [faint("These tracks have nothing in this range.")];
  return [
    box(
      "columns",
      box("half", names),
      box("half", root.total > 0 && new FlameGraph(frames, unit).element),
    ),
  ];
}

/**
 * A summary has the figures of no range, so it gives those of the whole trace, and calls them that.
 * @param {Page} page
 * @param {import("./app.js").Range} range
 * @param {AbortSignal} signal
 * @returns {Promise<Node[]>}
 */
export async function describeRange(page, range, signal) {
  const { isSummary, outline } = page.source;
  const times = isSummary ? { from: page.viewport.first, to: page.viewport.last } : range;
  const outlet = new Outlet("These rows have no spans, scheduling, samples or allocations.");
  signal.onabort = () => outlet.job.abort();
  const profiles = profilesOf(isSummary ? outline.tracks : tracksIn(page, range));
  const choices = [...profiles].map(([title, tracks]) => {
    const button = link(title, () => (page.choose(title), choose()), "tab");
    function choose() {
      for (const other of choices) other.button.ariaPressed = String(other.button === button);
      const describe = hasActivities(tracks[0].kind) ? describeThreadTimes : describeProfile;
      return outlet.show((own) => describe(page, times, tracks, own));
    }
    return { title, button, choose };
  });
  await (choices.find(({ title }) => title === page.selection?.choice) ?? choices[0])?.choose();
  const heading = box(
    "heading",
    make("h2", {}, isSummary ? "The whole trace" : rangeText(page, range)),
    ...(choices.length > 1 ? choices.map(({ button }) => button) : []),
    isSummary && faint(`A summary has no figures for the ${rangeText(page, range)}.`),
  );
  return [heading, outlet.element];
}
