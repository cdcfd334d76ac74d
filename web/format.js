// Times, sizes and values as text.

/** @type {[string, bigint][]} */
const UNITS = [
  ["s", 10n ** 9n],
  ["ms", 10n ** 6n],
  ["µs", 1000n],
  ["ns", 1n],
];

/** @param {number} value */
function threeDigits(value) {
  const size = Math.abs(value);
  return value.toFixed(size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
}

/** @param {number | bigint} ns */
export function duration(ns) {
  const value = Number(ns);
  const [unit, size] =
    UNITS.find(([, size]) => Math.abs(value) >= 0.9995 * Number(size)) ?? UNITS[3];
  return `${size === 1n ? Math.round(value) : threeDigits(value / Number(size))} ${unit}`;
}

/**
 * With all its digits.
 * @param {bigint} ns
 * @param {bigint} [like] It takes the unit that suits this.
 * @param {boolean} [keepsZeros] At its end, so that a column lines up.
 */
export function exactTime(ns, like = ns, keepsZeros = false) {
  const magnitude = (/** @type {bigint} */ value) => (value < 0n ? -value : value);
  const [unit, size] = UNITS.find(([, size]) => magnitude(like) >= size) ?? UNITS[3];
  const digits = String((magnitude(ns) % size) + size)
    .slice(1)
    .replace(keepsZeros ? "" : /0+$/, "");
  const fraction = digits.replace(/(...)(?=.)/g, "$1\u202f");
  return `${ns < 0n ? "-" : ""}${count(magnitude(ns) / size)}${fraction && "."}${fraction} ${unit}`;
}

/** @param {number | bigint} number */
export function count(number) {
  return number.toLocaleString("en");
}

/**
 * @param {number | bigint} number
 * @param {string} noun
 * @param {string} [plural]
 */
export function counted(number, noun, plural = `${noun}s`) {
  return `${count(number)} ${Number(number) === 1 ? noun : plural}`;
}

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(Math.floor(Math.log2(Math.max(Math.abs(size), 1)) / 10), 6);
  return power ? `${threeDigits(size / 1024 ** power)} ${"KMGTPE"[power - 1]}iB` : `${size} B`;
}

/** @param {number} value */
export function reading(value) {
  return value.toLocaleString("en", { maximumSignificantDigits: 6 });
}

/** @param {number} part @param {number} whole */
export function percent(part, whole) {
  return `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
}

/**
 * An id of SQL as `weft tree` shows it: in hex, unless it is a small number.
 * @param {unknown} id
 */
export function idText(id) {
  if (typeof id !== "bigint") return String(id ?? "").replaceAll("-", "");
  const isSmall = id >= -(2n ** 31n) && id < 2n ** 32n;
  return isSmall ? String(id) : BigInt.asUintN(64, id).toString(16).padStart(16, "0");
}
