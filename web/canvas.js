// What the canvases share: their size, and the theme's colours.

const NAMES = /** @type {const} */ ([
  "page",
  "panel",
  "edge",
  "grid",
  "ink",
  "faint",
  "accent",
  "bad",
  "warning",
  "label",
]);
// Red is left to failures.
const HUES = [32, 46, 62, 84, 112, 148, 168, 186, 200, 214, 230, 252, 274, 298];

/** @typedef {Record<typeof NAMES[number], string> & {font: string}} Theme */

export const darkness = matchMedia("(prefers-color-scheme: dark)");

/** @returns {Theme} */
export function readTheme() {
  const style = getComputedStyle(document.body);
  const colours = NAMES.map((name) => [name, style.getPropertyValue(`--${name}`).trim()]);
  return { ...Object.fromEntries(colours), font: `11.5px ${style.fontFamily}` };
}

/** @type {Map<string, string[]>} */
const shades = new Map();
const MOST_SHADES = 4096;

/**
 * A name has the same colour everywhere.
 * @param {string} name
 */
export function colourOf(name) {
  let both = shades.get(name);
  if (!both) {
    let hash = 0x811c9dc5; // FNV-1a
    for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
    const hue = HUES[(hash >>> 8) % HUES.length];
    const tint = ((hash >>> 24) % 3) * 4;
    both = [`hsl(${hue} 52% ${64 + tint}%)`, `hsl(${hue} 42% ${33 + tint}%)`];
    if (shades.size === MOST_SHADES) shades.clear();
    shades.set(name, both);
  }
  return both[Number(darkness.matches)];
}

/**
 * Clears the canvas, and makes its units the page's pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {Theme} theme
 */
export function startPainting(canvas, theme) {
  const width = Math.round(canvas.clientWidth * devicePixelRatio);
  const height = Math.round(canvas.clientHeight * devicePixelRatio);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);
  pen.font = theme.font;
  pen.textBaseline = "middle";
  return pen;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} colour
 */
export function stripes(pen, colour) {
  const SIZE = 7;
  const tile = Object.assign(document.createElement("canvas"), { width: SIZE, height: SIZE });
  const tilePen = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
  tilePen.fillStyle = colour;
  for (let x = 0; x < SIZE; x++) {
    for (const y of [0, 1]) tilePen.fillRect(x, (2 * SIZE - x - y) % SIZE, 1, 1);
  }
  return /** @type {CanvasPattern} */ (pen.createPattern(tile, "repeat"));
}

/**
 * Writes as much of the text as fits.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {number} room
 */
export function writeWithin(pen, text, x, y, room) {
  const NARROWEST_LETTER = 3;
  let length = Math.min(text.length, Math.floor(room / NARROWEST_LETTER));
  while (length >= Math.min(text.length, 2) && length > 0) {
    const shown = length < text.length ? `${text.slice(0, length)}…` : text;
    const { width } = pen.measureText(shown);
    if (width <= room) return pen.fillText(shown, x, y);
    length = Math.min(length - 1, Math.floor((length * room) / width));
  }
}
