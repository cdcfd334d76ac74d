// What was read, and what was lost or damaged.

import { box, faint, make, section, table } from "./dom.js";
import { count, duration } from "./format.js";

/** @typedef {import("./source.js").Outline} Outline */

/** @type {Record<string, string>} */
const SEVERITIES = { error: "Damaged", data_loss: "Lost" };

/**
 * @param {Outline} outline
 * @returns {string} What the user must know before trusting the picture, if anything.
 */
export function warningOf({ notes, sources }) {
  const first = (/** @type {string} */ severity) =>
    notes.find((note) => note.severity === severity);
  const [damage, loss] = [first("error"), first("data_loss")];
  const times = loss?.count ? `: ${count(BigInt(loss.count))}` : "";
  const unrelated =
    sources.length > 2 && sources.slice(1).find(({ relation }) => relation === "nothing");
  return [
    damage && `This trace is damaged, and shows what could be read. ${damage.text}.`,
    loss && !damage && `This trace lacks some data: ${loss.text}${times}.`,
    unrelated && `Nothing relates the clock of ${unrelated.name} to the others.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** @param {Outline} outline */
export function describeTrace({ notes, sources }) {
  const isMerged = sources.length > 2;
  return box(
    "outlet",
    section(
      "Sources",
      table(
        [
          { title: "File", show: ({ name }) => name },
          { title: "Format", show: ({ format }) => format },
          {
            title: isMerged ? "Clock related by" : "",
            show: ({ relation }) => isMerged && relation,
          },
          { title: "", show: ({ error }) => Boolean(error) && `± ${duration(Number(error))}` },
        ],
        sources.slice(1),
      ),
    ),
    section(
      "Notes",
      notes.length === 0
        ? faint("Nothing was skipped or lost.")
        : table(
            [
              {
                title: "",
                show: ({ severity }) =>
                  make("span", { className: severity }, SEVERITIES[severity] ?? "Note"),
              },
              {
                title: "Count",
                isNumber: true,
                show: (note) => Boolean(note.count) && count(BigInt(note.count)),
              },
              { title: "What", show: ({ text }) => text },
            ],
            notes,
          ),
    ),
  );
}
