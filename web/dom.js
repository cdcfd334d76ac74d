// Builds elements. Text goes into the document only as text nodes and properties, never as HTML.

/** @typedef {Node | string | false | null | undefined} Content */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {Content[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties = {}, ...children) {
  return fill(Object.assign(document.createElement(tag), properties), ...children);
}

/**
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {Content[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
  return parent;
}

/**
 * @param {string} className
 * @param {Content[]} children
 */
export function box(className, ...children) {
  return make("div", { className }, ...children);
}

/**
 * @param {string} text
 * @param {() => void} onclick
 * @param {string} [className]
 */
export function link(text, onclick, className = "link") {
  return make("button", { className, onclick, type: "button" }, text || "(no name)");
}

/** @param {string} text */
export function faint(text) {
  return make("p", { className: "faint" }, text);
}

/**
 * @param {string} title
 * @param {Content[]} children
 */
export function section(title, ...children) {
  return make("section", {}, make("h3", {}, title), ...children);
}

/** @param {[string, Content][]} pairs Those with no content are left out. */
export function facts(pairs) {
  return make(
    "dl",
    {},
    ...pairs
      .filter(([, value]) => value)
      .flatMap(([key, value]) => [make("dt", { title: key }, key), make("dd", {}, value)]),
  );
}

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Content} show
 * @property {boolean} [isNumber]
 * @property {(row: Row) => import("./source.js").Value} [rank] If set, a click on the title sorts
 *   by this: numbers downward, and text upward. The next click turns that round.
 */

/**
 * As SQLite orders them: NULL, numbers, and text.
 * @param {import("./source.js").Value} a
 * @param {import("./source.js").Value} b
 */
function compare(a, b) {
  const [first, second] = [a, b].map((one) => (one === null ? 0 : typeof one === "string" ? 2 : 1));
  return first - second || ((a ?? 0) < (b ?? 0) ? -1 : (a ?? 0) > (b ?? 0) ? 1 : 0);
}

const ROWS_AT_ONCE = 200;

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 */
export function table(columns, rows) {
  const body = make("tbody");
  const more = link("", showMore, "more");
  const className = (/** @type {Column<Row>} */ column) => (column.isNumber ? "number" : "");

  function showMore() {
    const shown = body.rows.length;
    body.append(
      ...rows
        .slice(shown, shown + ROWS_AT_ONCE)
        .map((row) =>
          make(
            "tr",
            {},
            ...columns.map((column) =>
              make("td", { className: className(column) }, column.show(row)),
            ),
          ),
        ),
    );
    more.hidden = body.rows.length === rows.length;
    more.textContent = `Show more of the ${rows.length.toLocaleString("en")}`;
  }

  /**
   * @param {HTMLElement} cell
   * @param {Required<Column<Row>>["rank"]} rank
   */
  function sortBy(cell, rank) {
    const goesUp = cell.ariaSort ? cell.ariaSort === "descending" : !cell.className;
    for (const other of titles) other.removeAttribute("aria-sort");
    cell.ariaSort = goesUp ? "ascending" : "descending";
    rows.sort((a, b) => (goesUp ? 1 : -1) * compare(rank(a), rank(b)));
    fill(body);
    showMore();
  }

  const titles = columns.map((column) => {
    const { title, rank } = column;
    const cell = make("th", { className: className(column) });
    return fill(cell, rank ? link(title, () => sortBy(cell, rank), "sort") : title);
  });
  showMore();
  return box("table", make("table", {}, make("thead", {}, make("tr", {}, ...titles)), body), more);
}

/**
 * Calls back, as the pointer moves and when it lets go, for a drag that starts with this event.
 * @param {PointerEvent} down
 * @param {(event: PointerEvent) => void} move
 * @param {(hasMoved: boolean) => void} [finish]
 */
export function followDrag(down, move, finish) {
  const STILL_PIXELS = 3;
  const over = new AbortController();
  let hasMoved = false;
  /** @type {Element} */ (down.currentTarget).setPointerCapture(down.pointerId);
  addEventListener(
    "pointermove",
    (event) => {
      const distance = Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY);
      if (distance > STILL_PIXELS) hasMoved = true;
      if (hasMoved) move(event);
    },
    { signal: over.signal },
  );
  addEventListener("pointercancel", () => over.abort(), { signal: over.signal });
  addEventListener(
    "pointerup",
    () => {
      over.abort();
      finish?.(hasMoved);
    },
    { signal: over.signal },
  );
}
