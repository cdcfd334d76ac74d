// Moments that the user has marked, with notes. The address keeps them.

import { box, facts, link, make, table } from "./dom.js";
import { exactTime } from "./format.js";
import { clampTime } from "./viewport.js";

/** @typedef {{time: bigint, note: string}} Mark */

const REACH = 8; // in pixels

export class Marks {
  /** @param {import("./app.js").Page} page */
  constructor(page) {
    this.page = page;
    /** @type {Mark[]} In order of time. */
    this.all = [];
  }

  /** @param {bigint} wanted */
  async add(wanted) {
    const { page } = this;
    const time = clampTime(wanted, page.viewport.first, page.viewport.last);
    const mark = this.all.find((one) => one.time === time) ?? { time, note: "" };
    page.step(() => {
      this.all = [...new Set([...this.all, mark])].sort((a, b) => Number(a.time - b.time));
      page.select({ mark });
    });
    await page.described;
    page.details.element.querySelector("input")?.focus();
  }

  /** @param {number} x */
  near(x) {
    return this.all.find(({ time }) => Math.abs(this.page.viewport.xOf(time) - x) <= REACH);
  }

  /** @param {Mark} mark */
  goTo(mark) {
    this.page.step(() => {
      this.page.select({ mark });
      this.page.viewport.reveal(mark.time, mark.time, false);
    });
  }

  /** @param {Mark} mark */
  remove(mark) {
    this.all = this.all.filter((one) => one !== mark);
    this.page.select(null);
  }

  /**
   * @param {Mark} mark
   * @returns {Promise<Node[]>}
   */
  async describe(mark) {
    const { page } = this;
    const field = make("input", { value: mark.note, placeholder: "Note", ariaLabel: "Note" });
    field.oninput = () => {
      mark.note = field.value;
      page.redraw();
    };
    field.onkeydown = ({ key }) => (key === "Enter" ? page.timeline.element.focus() : undefined);
    const others = this.all.filter((one) => one !== mark);
    const list = table(
      [
        {
          title: "Other marks",
          show: (one) => link(one.note || page.timeText(one.time), () => this.goTo(one)),
        },
        { title: "From this", isNumber: true, show: ({ time }) => exactTime(time - mark.time) },
      ],
      others,
    );
    const own = box(
      "first",
      make("h2", {}, "Mark"),
      box(
        "tools",
        field,
        link("Remove", () => this.remove(mark), "button"),
      ),
      facts([
        ["Time", page.timeText(mark.time)],
        ["In SQL", `ts ${mark.time}`],
      ]),
    );
    return [box("columns", own, box("rest", others.length > 0 && list))];
  }
}
