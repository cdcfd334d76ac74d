// A span's critical path, in the lines that `weft why --id` prints. src/view/stories.c writes them.

import { faint, link, make, section, table } from "./dom.js";
import { duration, percent } from "./format.js";

/**
 * @typedef {import("./app.js").Page} Page
 * @typedef {import("./source.js").Item} Item
 * @typedef {import("./source.js").StoryLine} StoryLine
 */

const TITLE = "Critical path";

/**
 * @param {Page} page
 * @param {Item} span
 * @param {StoryLine} line
 */
function lineLink(page, span, [isDetail, , spans, words, lane, at, dur]) {
  const from = BigInt(span.ts ?? 0) + BigInt(at);
  const button = link(
    spans || words,
    () => page.pointAt({ lane, from, to: from + BigInt(dur) }),
    isDetail ? "link detail" : "link",
  );
  if (spans && words) button.append(" ", make("span", { className: "words" }, words));
  return button;
}

/**
 * @param {Page} page
 * @param {Item} span
 * @param {StoryLine[]} lines
 * @param {boolean} areInOrder
 */
function lineTable(page, span, lines, areInOrder) {
  /** @type {import("./dom.js").Column<StoryLine>[]} */
  const columns = [
    {
      title: "At",
      isNumber: true,
      show: ([isDetail, , , , , at]) => !isDetail && duration(Number(at)),
    },
    { title: "For", isNumber: true, show: ([, time]) => duration(Number(time)) },
    { title: "Share", isNumber: true, show: ([, time]) => percent(Number(time), Number(span.dur)) },
    { title: "Spent in", show: (line) => lineLink(page, span, line) },
  ];
  const element = table(columns.slice(areInOrder ? 0 : 1), lines);
  element.classList.add("story");
  return element;
}

/**
 * @param {Page} page
 * @param {Item} span
 * @param {AbortSignal} signal
 * @returns {Promise<Node[]>} None if the path says no more than the span does.
 */
export async function describeStory(page, span, signal) {
  const story = Number(span.dur) > 0 ? await page.source.story(Number(span.id), signal) : null;
  if (story === null) return [];
  if (!story) {
    const text = "This file has only those of slower spans. weft view without -o has them all.";
    return [section(TITLE, faint(text))];
  }
  const { steps, sums, problem } = story;
  if (!steps) return [section(TITLE, faint(`It is not shown here: ${problem}. Try weft why.`))];
  return [
    section(TITLE, lineTable(page, span, steps, true)),
    ...(sums ? [section("In all", lineTable(page, span, sums, false))] : []),
  ];
}
