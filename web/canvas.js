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
  "mark",
  "label",
  "running",
  "runnable",
  "preempted",
  "uninterruptible",
  "blocked",
]);
// Red is left to failures.
const HUES = [32, 46, 62, 84, 112, 148, 168, 186, 200, 214, 230, 252, 274, 298];

/** @typedef {Record<typeof NAMES[number], string> & {font: string}} Theme */

export const darkness = matchMedia("(prefers-color-scheme: dark)");

let shadeNumber = 0;

/** @returns {Theme} Names take their colours from it too, from now on. */
export function readTheme() {
  shadeNumber = Number(darkness.matches);
  const style = getComputedStyle(document.body);
  const colours = NAMES.map((name) => [name, style.getPropertyValue(`--${name}`).trim()]);
  return { ...Object.fromEntries(colours), font: `11.5px ${style.fontFamily}` };
}

const spare = /** @type {CanvasRenderingContext2D} */ (
  document.createElement("canvas").getContext("2d")
);

/** @param {string} colour */
function shade(colour) {
  spare.fillStyle = colour; // which gives it back as #rrggbb
  const css = String(spare.fillStyle);
  return { css, rgb: parseInt(css.slice(1), 16) };
}

// For the light theme and the dark.
const PALETTE = HUES.flatMap((hue) =>
  [0, 4, 8].map((tint) => [
    shade(`hsl(${hue} 52% ${64 + tint}%)`),
    shade(`hsl(${hue} 42% ${33 + tint}%)`),
  ]),
);
const MOST_REMEMBERED = 4096;
/** @type {Map<string, typeof PALETTE[0]>} */
const shades = new Map();

/** @param {string} name It has the same shade everywhere. */
function shadeOf(name) {
  let both = shades.get(name);
  if (!both) {
    let hash = 0x811c9dc5; // FNV-1a
    for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
    if (shades.size === MOST_REMEMBERED) shades.clear();
    shades.set(name, (both = PALETTE[(hash >>> 8) % PALETTE.length]));
  }
  return both[shadeNumber];
}

/** @param {string} name */
export function colourOf(name) {
  return shadeOf(name).css;
}

/**
 * @param {string} colour As #rrggbb.
 * @param {number} opacity
 * @returns {number} As 0xrrggbbaa.
 */
export function pixelOfColour(colour, opacity) {
  return (parseInt(colour.slice(1), 16) << 8) | (opacity * 0xff);
}

/**
 * Draws an image that has a column for each pixel of the screen.
 * @param {CanvasRenderingContext2D} pen
 * @param {ImageData} image
 * @param {number} top
 * @param {number} height
 */
export function stretchImage(pen, image, top, height) {
  const { canvas } = spare;
  if (canvas.width !== image.width || canvas.height !== image.height)
    Object.assign(canvas, { width: image.width, height: image.height });
  spare.putImageData(image, 0, 0);
  pen.imageSmoothingEnabled = false;
  pen.drawImage(canvas, 0, top, image.width / devicePixelRatio, height);
}

/**
 * @param {string} name
 * @param {number} opacity
 * @returns {number} As 0xrrggbbaa.
 */
export function pixelOf(name, opacity) {
  return (shadeOf(name).rgb << 8) | (opacity * 0xff);
}

/** Gathers narrow boxes as one row of pixels, since a canvas takes long over each that it fills. */
export class PixelRow {
  /** @param {number} width */
  constructor(width) {
    this.image = new ImageData(Math.ceil(width * devicePixelRatio), 1);
    this.pixels = new DataView(this.image.data.buffer);
    this.isEmpty = true;
    this.scale = devicePixelRatio;
  }

  /**
   * @param {number} left
   * @param {number} right
   * @param {number} pixel
   */
  add(left, right, pixel) {
    const first = Math.floor(left * this.scale);
    const end = Math.min(
      Math.max(Math.round(right * this.scale), first + Math.ceil(this.scale)),
      this.image.width,
    );
    for (let x = Math.max(first, 0); x < end; x++) this.pixels.setInt32(4 * x, pixel);
    this.isEmpty = false;
  }

  /**
   * Stretches the row to that height, and empties it.
   * @param {CanvasRenderingContext2D} pen
   * @param {number} top
   * @param {number} height
   */
  draw(pen, top, height) {
    if (this.isEmpty) return;
    stretchImage(pen, this.image, top, height);
    this.image.data.fill(0);
    this.isEmpty = true;
  }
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
