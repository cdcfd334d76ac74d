// The rows' labels, and above them the controls that filter and fold.

import { box, faint, fill, link, make } from "./dom.js";
import { counted } from "./format.js";
import { LABEL_HEIGHT, canFold, isClosed, pathOf } from "./rows.js";

/** @typedef {import("./rows.js").Row} Row */

const INDENT = 12;

export class Labels {
  /** @param {import("./app.js").Page} page */
  constructor(page) {
    this.page = page;
    this.element = box("labels");
    this.heading = make("div", { className: "over", hidden: true });
    this.layout = "";
    this.field = make("input", { type: "search", placeholder: "Filter  T", ariaLabel: "Filter" });
    this.field.oninput = () => page.step(() => this.filter(this.field.value), "filter");
    this.folder = link("", () => this.foldAll(), "button");
    this.controls = box("controls", this.field, this.folder);
  }

  /** @param {string} text */
  filter(text) {
    const { rows, timeline } = this.page;
    rows.setFilter(text);
    timeline.element.scrollTop = 0;
    this.page.redraw();
  }

  foldAll() {
    const { page } = this;
    page.step(() => page.rows.foldAll(!page.rows.areAllFolded()));
  }

  /** @param {Row} row */
  fold(row) {
    const { rows, timeline } = this.page;
    Object.assign(row, { isFolded: canFold(row) && !isClosed(row), hidesMatch: true });
    rows.layOut();
    if (timeline.cursor) timeline.cursor = { row, index: 0 };
    this.page.redraw();
  }

  /** @param {Row} row */
  pin(row) {
    this.page.step(() => {
      row.isPinned = !row.isPinned;
      this.page.rows.layOut();
    });
  }

  /** @param {Row} row */
  pinOf(row) {
    const isResult = row.id >= this.page.rows.countOfTrace;
    const title = isResult ? "Remove" : row.isPinned ? "Unpin" : "Pin to the top";
    const pin = make("button", { className: "pin", title, ariaLabel: title, tabIndex: -1 });
    pin.ariaPressed = String(row.isPinned);
    pin.onclick = (event) => {
      event.stopPropagation();
      this.pin(row);
    };
    return pin;
  }

  /**
   * A tall row's label stays in sight.
   * @param {Row} row
   * @param {number} edge The highest y that nothing covers.
   * @param {number} height The screen's.
   */
  labelOf(row, edge, height) {
    const { top } = this.page.rows;
    const path = pathOf(row).map(({ label, hint }) => `${label} ${hint}`.trim());
    const label = make(
      "div",
      {
        className: `label${row.lanes.length ? "" : " group"}${canFold(row) ? " folds" : ""}`,
        title: `${path.join(" › ")}\n${counted(row.events, "event")}`.trim(),
        onclick: () => this.fold(row),
      },
      make("span", {}, row.label),
      make("small", {}, row.hint),
      this.pinOf(row),
    );
    label.classList.toggle("drawer", row.role === "drawer");
    if (canFold(row)) label.ariaExpanded = String(!isClosed(row));
    const y = Math.max(row.y, Math.min(row.y + row.height - LABEL_HEIGHT, edge)) - top;
    let level = 0;
    for (let at = row; at.parent?.parent && !at.isPinned; at = at.parent) level++;
    Object.assign(label.style, {
      top: `${y}px`,
      height: `${Math.min(row.y + row.height - top - y, height + 1)}px`,
      paddingLeft: `${6 + level * INDENT}px`,
    });
    return label;
  }

  /** @returns {number} Its height. It names the process whose own label has scrolled away. */
  showHeading() {
    const { rows } = this.page;
    const edge = rows.top + rows.covered;
    const first = rows.at(edge + LABEL_HEIGHT)?.row ?? null;
    const groups = first?.isPinned ? [] : pathOf(first?.parent ?? null);
    const path = groups.filter((row) => row.role !== "thread" && row.y < edge);
    this.heading.hidden = path.length === 0;
    this.heading.style.top = `${rows.covered}px`;
    fill(
      this.heading,
      ...path.flatMap(({ label, hint }, i) => [i > 0 && "›", label, make("small", {}, hint)]),
    );
    return path.length && LABEL_HEIGHT;
  }

  /** @param {number} height The screen's. */
  paint(height) {
    const { rows } = this.page;
    const layout = `${rows.top} ${height} ${rows.layouts}`;
    if (this.layout === layout) return; // a click needs its element to last
    this.layout = layout;
    if (this.field.value !== rows.filter) this.field.value = rows.filter;
    const areFolded = rows.areAllFolded();
    this.folder.textContent = areFolded ? "Unfold" : "Fold";
    this.folder.title = `${this.folder.textContent} all rows  Z`;
    const edge = rows.top + rows.covered + this.showHeading();
    const pinned = new Set(rows.pinned);
    fill(
      this.element,
      ...rows
        .between(rows.top, rows.top + height)
        .map((row) => this.labelOf(row, pinned.has(row) ? rows.top : edge, height)),
      rows.height === 0 && faint("No row has that text."),
    );
  }
}
