// Starts the page on a trace that `weft view` serves.

import { showFailure, start } from "./app.js";
import { Cells, tracksByLane, unpackValue } from "./source.js";

/**
 * @param {string} route
 * @param {string} [body]
 * @param {AbortSignal} [signal] The server stops its work once the browser hangs up.
 */
async function ask(route, body, signal) {
  const response = await fetch(route, { method: "POST", body, signal }).catch((error) => {
    throw signal?.aborted ? error : new Error("weft view does not answer. Is it still running?");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @returns {Promise<import("./source.js").Source>} */
async function connect() {
  const outline = await ask("outline");
  const trackOf = tracksByLane(outline.tracks);
  return {
    outline,
    async cells({ from, to, step }, lanes) {
      const answer = await ask("cells", [from, to, step, ...lanes].join(" "));
      return lanes.map((lane, i) => new Cells(trackOf[lane].kind, answer.lanes[i], answer.labels));
    },
    profile: (from, to, tracks, signal) =>
      ask("profile", [from, to, 0, ...tracks.map((track) => track.lane)].join(" "), signal),
    async query(sql, signal) {
      /** @type {{columns: string[], rows: import("./source.js").PackedValue[][], isCut: number}} */
      const { columns, rows, isCut } = await ask("query", sql, signal);
      return { columns, rows: rows.map((row) => row.map(unpackValue)), isCut: isCut > 0 };
    },
  };
}

connect().then(start).catch(showFailure);
