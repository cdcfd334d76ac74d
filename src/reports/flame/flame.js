// Zoom, search and tooltips for the flame graph that svg.c draws. Names come from the document as
// text, and go back into it only as text.
// @ts-check
"use strict";

/**
 * @typedef {object} Box
 * @property {Element} element
 * @property {Element} label
 * @property {string} name
 * @property {string} figures
 * @property {number} y Greater for a deeper box.
 * @property {number} start Across the graph, in the profile's unit.
 * @property {number} weight
 * @property {boolean} isMerged It stands for several that are not shown.
 */

// In pixels.
const CHARACTER_WIDTH = 7.25;
const LABEL_PADDING = 6;
const LEAST_OUTLINED = 3;
const TOOLTIP_GAP = 14;
const CONTROLS_TOP = 8;
const CONTROLS_HEIGHT = 36;
const HEADER_HEIGHT = 60;

/**
 * Takes away the box's title, so that the browser shows no tooltip of its own.
 * @param {Element} element
 * @returns {Box}
 */
function readBox(element) {
  const [title, , label] = element.children;
  const [name, figures] = String(title.textContent).split("\n");
  title.remove();
  const [y, start, weight] =
    ["y", "data-start", "data-weight"].map((key) => Number(element.getAttribute(key)));
  const isMerged = element.classList.contains("merged");
  return { element, label, name, figures, y, start, weight, isMerged };
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Element} parent
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function addHtml(parent, tag, properties = {}) {
  const element = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
  parent.append(Object.assign(element, properties));
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

const page = document.documentElement;
const boxes = Array.from(document.querySelectorAll("#boxes > svg"), readBox);
const boxOfElement = new Map(boxes.map((box) => [box.element, box]));
const [root] = boxes;
let zoomed = root;
const ownHeight = Number(page.getAttribute("height"));

const overlay = document.createElementNS(page.namespaceURI, "foreignObject");
overlay.id = "overlay";
overlay.setAttribute("width", "100%");
overlay.setAttribute("height", "100%");
page.append(overlay);
const controls = addHtml(overlay, "div", { id: "controls" });
const share = addHtml(controls, "output", { id: "share" });
const reset = addHtml(controls, "button", { id: "reset", textContent: "Reset zoom" });
const query = addHtml(controls, "input", { id: "query", type: "search", placeholder: "Search" });
const tooltip = addHtml(overlay, "div", { id: "tooltip", hidden: true });
const tooltipName = addHtml(tooltip, "b");
const tooltipFigures = addHtml(tooltip, "span");

/**
 * @param {string} name
 * @param {number} pixels
 * @returns {string} As much of the name as fits.
 */
function shorten(name, pixels) {
  const room = Math.floor((pixels - LABEL_PADDING) / CHARACTER_WIDTH);
  if (name.length <= room) return name;
  return room < 3 ? "" : [...name].slice(0, room - 1).join("") + "…";
}

/** They stay in sight, and get a line of their own where they would cover the headings. */
function placeControls() {
  const { left } = controls.getBoundingClientRect();
  const isCrowded = [...document.querySelectorAll("#title, #subtitle")]
    .some((heading) => heading.getBoundingClientRect().right > left);
  const shift = isCrowded ? CONTROLS_HEIGHT : 0;
  document.querySelector("#boxes")?.setAttribute("transform", `translate(0 ${shift})`);
  page.setAttribute("height", String(ownHeight + shift));
  const scrolled = -page.getBoundingClientRect().top;
  controls.style.top = `${Math.max(isCrowded ? HEADER_HEIGHT : CONTROLS_TOP, scrolled)}px`;
}

/** @param {Box} target It comes to fill the width, below the boxes around it. */
function zoomTo(target) {
  const pagePixels = page.getBoundingClientRect().width;
  zoomed = target;
  reset.hidden = target === root;
  for (const box of boxes) {
    const left = Math.max(box.start - target.start, 0) / target.weight;
    const right = Math.min((box.start - target.start + box.weight) / target.weight, 1);
    const { element } = box;
    if (element.classList.toggle("hidden", right <= left)) continue;
    const pixels = (right - left) * pagePixels;
    element.classList.toggle("around", box.y < target.y);
    element.classList.toggle("thin", pixels < LEAST_OUTLINED);
    element.setAttribute("x", `${100 * left}%`);
    element.setAttribute("width", `${100 * (right - left)}%`);
    box.label.textContent = shorten(box.name, pixels);
  }
  placeControls();
}

/**
 * Names are full of brackets and pluses, so the text counts both as it is and as an expression.
 * @param {string} text
 * @returns {(name: string) => boolean}
 */
function matcher(text) {
  /** @param {string} name */
  const contains = (name) => name.toLowerCase().includes(text.toLowerCase());
  try {
    const expression = new RegExp(text, "i");
    return (name) => contains(name) || expression.test(name);
  } catch {
    return contains;
  }
}

/**
 * @param {Box[]} some
 * @returns {number} Their weight, in which a box below another adds nothing.
 */
function weightCovered(some) {
  let covered = 0;
  let end = 0;
  for (const box of some.sort((a, b) => a.start - b.start || a.y - b.y)) {
    if (box.start < end) continue;
    covered += box.weight;
    end = box.start + box.weight;
  }
  return covered;
}

/** @param {number} weight */
function percent(weight) {
  return `${(100 * weight / root.weight).toFixed(2)}%`;
}

function search() {
  const matches = matcher(query.value);
  const matched = boxes.filter((box) => box.element.classList.toggle("matched",
    query.value !== "" && box !== root && !box.isMerged && matches(box.name)));
  const least = weightCovered(matched);
  const most = weightCovered([...matched, ...boxes.filter((box) => box.isMerged)]);
  const range = most > least ? `${percent(least)} to ${percent(most)}` : percent(least);
  share.textContent = query.value && `Matched ${range}`;
  placeControls();
}

/**
 * @param {Event} event
 * @returns {Box | undefined}
 */
function boxAt({ target }) {
  const element = target instanceof Element && target.closest("svg");
  return element ? boxOfElement.get(element) : undefined;
}

/** @param {MouseEvent} event */
function showTooltip(event) {
  const box = boxAt(event);
  tooltip.hidden = !box;
  if (!box) return;
  tooltipName.textContent = box.name;
  tooltipFigures.textContent = box.figures;
  const area = page.getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const fitsBelow = event.clientY + TOOLTIP_GAP + height < Math.min(area.bottom, innerHeight);
  const top = event.clientY + (fitsBelow ? TOOLTIP_GAP : -TOOLTIP_GAP - height) - area.top;
  const left = Math.min(event.clientX - area.left + TOOLTIP_GAP, area.width - width - TOOLTIP_GAP);
  tooltip.style.top = `${Math.max(top, 0)}px`;
  tooltip.style.left = `${Math.max(left, 0)}px`;
}

/** @param {KeyboardEvent} event */
function takeKey(event) {
  const isFind = (event.ctrlKey || event.metaKey) && event.key === "f";
  if (isFind || (event.key === "/" && event.target !== query)) {
    event.preventDefault();
    query.focus();
    query.select();
  } else if (event.key === "Escape") {
    query.value = "";
    search();
    zoomTo(root);
  }
}

page.addEventListener("click", (event) => {
  const box = event.target === reset ? root : boxAt(event);
  if (box) zoomTo(box);
});
page.addEventListener("mousemove", showTooltip);
page.addEventListener("mouseleave", showTooltip);
query.addEventListener("input", search);
addEventListener("keydown", takeKey);
addEventListener("scroll", placeControls);
addEventListener("resize", () => zoomTo(zoomed));
zoomTo(root);
