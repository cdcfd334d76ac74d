// A trace as `weft view` serves it.

import { Cells, records, tracksByLane, unpackValue } from "./source.js";

/**
 * @typedef {import("./source.js").PackedValue} PackedValue
 * @typedef {import("./source.js").Source} Source
 */

/**
 * @param {string} route
 * @param {string} [body]
 * @param {AbortSignal} [signal] The server stops its work once the browser hangs up.
 */
export async function ask(route, body, signal) {
  const response = await fetch(route, { method: "POST", body, signal }).catch((error) => {
    throw signal?.aborted ? error : new Error("weft view does not answer. Is it still running?");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/**
 * @param {bigint} from
 * @param {bigint} to
 * @param {import("./source.js").Track[]} tracks
 */
function rangeRequest(from, to, tracks) {
  return [from, to, 0, ...tracks.map((track) => track.lane)].join(" ");
}

/**
 * @param {import("./source.js").Outline} outline
 * @param {number} [edition]
 * @returns {Source}
 */
export function servedSource(outline, edition) {
  const trackOf = tracksByLane(outline.tracks);
  /** @type {typeof ask} */
  const askOwn = (route, body, signal) =>
    ask(edition === undefined ? route : `${edition}/${route}`, body, signal);

  /** @type {Source["query"]} */
  async function query(sql, signal) {
    /** @type {Omit<import("./source.js").Answer, "rows"> & {rows: PackedValue[][]}} */
    const answer = await askOwn("query", sql, signal);
    return { ...answer, rows: answer.rows.map((row) => row.map(unpackValue)) };
  }

  return {
    outline,
    edition,
    query,
    async cells({ from, to, step }, lanes) {
      const answer = await askOwn("cells", [from, to, step, ...lanes].join(" "));
      return lanes.map((lane, i) => new Cells(trackOf[lane].kind, answer.lanes[i], answer.labels));
    },
    profile: (from, to, tracks, signal) =>
      askOwn("profile", rangeRequest(from, to, tracks), signal),
    threadTimes: (from, to, tracks, signal) =>
      askOwn("times", rangeRequest(from, to, tracks), signal),
    story: (span, signal) => askOwn("story", String(span), signal),
    rows: (table, column, wanted, most, signal) =>
      records(
        { query },
        `select * from ${table} where ${column} in (${wanted}) limit ${most}`,
        signal,
      ),
    frames: (stack, signal) =>
      records({ query }, `select * from stack_frames(${stack}) order by depth`, signal),
  };
}
