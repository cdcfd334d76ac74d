// What a single file says of the parts of the trace that it lacks.

import { count, duration } from "./format.js";

/** @typedef {import("./embedded.js").Contents} Contents */

/**
 * @param {Contents} contents
 * @returns {string} The options that cut out a busy part, of a size that fits.
 */
function busyPart({ outline: { overview }, events, eventsInFull }) {
  const { counts } = overview;
  const room = (0.9 * eventsInFull * counts.reduce((a, b) => a + b)) / events;
  const busiest = counts.indexOf(Math.max(...counts));
  let [first, end, sum] = [busiest, busiest + 1, counts[busiest]];
  while (end < counts.length && sum + counts[end] <= room) sum += counts[end++];
  while (first > 0 && sum + counts[first - 1] <= room) sum += counts[--first];
  const steps = (end - first) * Math.min(room / sum, 1);
  const [from, length] = [first, steps].map((number) => number * Number(overview.step));
  const power = Math.min(Math.max(Math.floor(Math.log10(length / 30) / 3), 0), 3);
  const [size, unit] = [1000 ** power, ["ns", "us", "ms", "s"][power]];
  const [start, stop] = [Math.floor(from / size), Math.ceil((from + length) / size)];
  return `--from +${start}${unit} --until +${stop}${unit}`;
}

/**
 * @param {Contents} contents
 * @param {string[]} partialTables
 */
export function bannerOf(contents, partialTables) {
  const { step, counterStep, events, eventsInFull } = contents;
  if (partialTables.length === 0) return "";
  const size = `${count(events)} events, as one file holds ${count(eventsInFull)} in full.`;
  const others = partialTables.filter((name) => name !== "counter");
  const lacks = step
    ? [
        `This is a summary of ${size} Those that start within ${duration(Number(step))}`,
        "are merged, and the longest stands for them.",
      ]
    : [
        counterStep && `A counter's values within ${duration(Number(counterStep))} are merged.`,
        others.length && `SQL has only part of ${others.join(" and ")}.`,
        events > eventsInFull && `The trace has ${size.replace(", as", ", and")}`,
      ];
  return [
    ...lacks.filter(Boolean),
    `To keep a part in full, cut it out: weft view ${busyPart(contents)} TRACE -o part.html`,
  ].join(" ");
}
