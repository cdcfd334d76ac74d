// SQLite's operators, functions and aggregates, on values in which a BigInt is an integer.

/**
 * @typedef {import("./source.js").Value} Value
 * @typedef {bigint | number} Numeric
 * @typedef {Exclude<Value, null>} Present
 * @typedef {(...operands: Value[]) => Value} SqlFunction
 */

/**
 * @param {Present} value
 * @returns {Numeric} Text counts as the number that it starts with.
 */
function numeric(value) {
  if (typeof value !== "string") return value;
  const [digits = "0"] = /^\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?/i.exec(value) ?? [];
  return /[.e]/i.test(digits) ? Number(digits) : narrowed(BigInt(digits));
}

/** @param {bigint} integer One that overflows becomes a real. */
function narrowed(integer) {
  return BigInt.asIntN(64, integer) === integer ? integer : Number(integer);
}

/** @param {Present} value */
function real(value) {
  return Number(numeric(value));
}

/** @param {Present} value */
export function integer(value) {
  const number = numeric(value);
  if (typeof number === "bigint") return number;
  return number >= 2 ** 63 ? 2n ** 63n - 1n : BigInt(Math.trunc(Math.max(number, -(2 ** 63))));
}

/** @param {Present} value */
function text(value) {
  if (typeof value !== "number") return String(value);
  return String(Number(value.toPrecision(15))).replace(/^(-?\d+)(e|$)/, "$1.0$2");
}

/** @param {Value} value */
export function isTrue(value) {
  return value !== null && real(value) !== 0;
}

/** @param {boolean} truth */
export function flag(truth) {
  return truth ? 1n : 0n;
}

/**
 * NULL comes first, and then numbers.
 * @param {Value} a
 * @param {Value} b
 */
export function compare(a, b) {
  if (a === null || b === null) return Number(a !== null) - Number(b !== null);
  return (
    Number(typeof a === "string") - Number(typeof b === "string") || (a < b ? -1 : a > b ? 1 : 0)
  );
}

/** @param {Value} value Equal values have one key in a Map. */
export function keyOf(value) {
  return typeof value === "number" && Number.isInteger(value) ? BigInt(value) : value;
}

/**
 * @param {(...operands: Present[]) => Value} apply
 * @returns {SqlFunction} It is NULL if an operand is, or in place of NaN.
 */
function strict(apply) {
  return (...operands) => {
    const result = operands.includes(null) ? null : apply(.../** @type {Present[]} */ (operands));
    return Number.isNaN(result) ? null : result;
  };
}

/**
 * @param {(a: bigint, b: bigint) => bigint | null} onIntegers
 * @param {(a: number, b: number) => number | null} onReals
 */
function arithmetic(onIntegers, onReals) {
  return strict((left, right) => {
    const [a, b] = [numeric(left), numeric(right)];
    if (typeof a === "number" || typeof b === "number") return onReals(Number(a), Number(b));
    const result = onIntegers(a, b);
    return result === null ? null : narrowed(result);
  });
}

/** @param {(a: bigint, b: bigint) => bigint} apply */
function bitwise(apply) {
  return strict((a, b) => BigInt.asIntN(64, apply(integer(a), integer(b))));
}

/**
 * @param {bigint} value
 * @param {bigint} bits
 */
function shiftLeft(value, bits) {
  return bits < 64n ? value << bits : 0n;
}

/** @param {(order: number) => boolean} holds */
function comparison(holds) {
  return strict((a, b) => flag(holds(compare(a, b))));
}

/** @param {(value: number) => number} apply */
function mathematical(apply) {
  return strict((value) => (apply(real(value)) === -Infinity ? null : apply(real(value))));
}

/** @param {(value: number) => number} apply */
function rounding(apply) {
  return strict((value) => (typeof value === "bigint" ? value : apply(real(value))));
}

/** @param {string} letters Only those of ASCII change. */
export function lower(letters) {
  return letters.replace(/[A-Z]+/g, (some) => some.toLowerCase());
}

/** @typedef {null | ((letter: string) => boolean)} PatternPart Null stands for any run. */

/**
 * Only the last run is ever made longer, so unlike a regular expression it cannot take forever.
 * @param {PatternPart[]} parts
 * @param {string[]} letters
 */
function fits(parts, letters) {
  let part = 0;
  let run = { part: -1, end: 0 };
  for (let at = 0; at < letters.length;) {
    if (parts[part] === null) run = { part: ++part, end: at };
    else if (parts[part]?.(letters[at])) [part, at] = [part + 1, at + 1];
    else if (run.part < 0) return false;
    else [part, at] = [run.part, ++run.end];
  }
  return parts.slice(part).every((rest) => rest === null);
}

/**
 * @param {(pattern: string) => PatternPart[]} parse
 * @param {(text: string) => string} fold
 */
function matcher(parse, fold) {
  let last = { pattern: "", parts: parse("") };
  return strict((wanted, subject) => {
    const pattern = text(wanted);
    if (pattern !== last.pattern) last = { pattern, parts: parse(fold(pattern)) };
    return flag(fits(last.parts, [...fold(text(subject))]));
  });
}

/**
 * @param {string} part
 * @param {string} anyRun
 * @param {string} anyLetter
 * @returns {PatternPart}
 */
function patternPart(part, anyRun, anyLetter) {
  const set = /^\[(\^?)(.+)\]$/s.exec(part);
  if (!set) return part === anyRun ? null : (letter) => part === anyLetter || part === letter;
  const ranges = [...set[2].matchAll(/(.)(?:-(.))?/gsu)];
  return (letter) =>
    ranges.some(([, low, high = low]) => letter >= low && letter <= high) === !set[1];
}

/**
 * @param {Present} whole
 * @param {Present} first
 * @param {Present} [size]
 */
function substring(whole, first, size = 2n ** 31n) {
  const letters = [...text(whole)];
  const start = real(first) < 0 ? letters.length + real(first) : real(first) - 1;
  const [from, to] = [start, start + real(size)].sort((a, b) => a - b).map((at) => Math.max(at, 0));
  return letters.slice(from, to).join("");
}

/** @type {SqlFunction} */
const coalesce = (...values) => values.find((value) => value !== null) ?? null;
const add = arithmetic(
  (a, b) => a + b,
  (a, b) => a + b,
);
const least = (/** @type {Present[]} */ all) => all.reduce((a, b) => (compare(b, a) < 0 ? b : a));
const greatest = (/** @type {Present[]} */ all) =>
  all.reduce((a, b) => (compare(b, a) > 0 ? b : a));

/** @type {Record<string, SqlFunction>} */
export const FUNCTIONS = {
  "+": add,
  "-": arithmetic(
    (a, b) => a - b,
    (a, b) => a - b,
  ),
  "*": arithmetic(
    (a, b) => a * b,
    (a, b) => a * b,
  ),
  "/": arithmetic(
    (a, b) => (b ? a / b : null),
    (a, b) => (b ? a / b : null),
  ),
  "%": arithmetic(
    (a, b) => (b ? a % b : null),
    (a, b) => Math.trunc(a) % Math.trunc(b),
  ),
  "&": bitwise((a, b) => a & b),
  "|": bitwise((a, b) => a | b),
  "<<": bitwise(shiftLeft),
  ">>": bitwise((a, b) => shiftLeft(a, -b)),
  "||": strict((a, b) => text(a) + text(b)),
  "=": comparison((order) => order === 0),
  "!=": comparison((order) => order !== 0),
  "<": comparison((order) => order < 0),
  "<=": comparison((order) => order <= 0),
  ">": comparison((order) => order > 0),
  ">=": comparison((order) => order >= 0),
  "is": (a, b) => flag(compare(a, b) === 0),
  "not": strict((a) => flag(!isTrue(a))),
  "and": (...both) =>
    both.some((a) => a !== null && !isTrue(a)) ? 0n : both.includes(null) ? null : 1n,
  "or": (...both) => (both.some(isTrue) ? 1n : both.includes(null) ? null : 0n),
  "like": matcher((pattern) => [...pattern].map((part) => patternPart(part, "%", "_")), lower),
  "glob": matcher(
    (pattern) =>
      [...pattern.matchAll(/\[\^?.[^\]]*\]|./gsu)].map(([part]) => patternPart(part, "*", "?")),
    (same) => same,
  ),
  "cast as float": strict(real),
  "pow": strict((a, b) => real(a) ** real(b)),
  "cast as int": strict(integer),
  "cast as integer": strict(integer),
  "cast as real": strict(real),
  "cast as text": strict(text),
  "abs": strict((a) => (typeof a === "bigint" ? (a < 0n ? -a : a) : Math.abs(real(a)))),
  "ceil": rounding(Math.ceil),
  "char": strict((...codes) => String.fromCodePoint(...codes.map(real))),
  "coalesce": coalesce,
  "floor": rounding(Math.floor),
  "ifnull": coalesce,
  "iif": (test, yes, no) => (isTrue(test) ? yes : no),
  "instr": strict((whole, part) => {
    const at = text(whole).indexOf(text(part));
    return at < 0 ? 0n : BigInt([...text(whole).slice(0, at)].length + 1);
  }),
  "length": strict((a) => BigInt([...text(a)].length)),
  "ln": mathematical(Math.log),
  "log10": mathematical(Math.log10),
  "log2": mathematical(Math.log2),
  "lower": strict((a) => lower(text(a))),
  "max": strict((...values) => greatest(values)),
  "min": strict((...values) => least(values)),
  "nullif": (a, b) => (compare(a, b) === 0 ? null : a),
  "replace": strict((a, old, fresh) =>
    old === "" ? a : text(a).split(text(old)).join(text(fresh)),
  ),
  "round": strict((a, digits = 0n) =>
    Number(real(a).toFixed(Math.min(Math.max(real(digits), 0), 30))),
  ),
  "sqrt": mathematical(Math.sqrt),
  "substr": strict(substring),
  "typeof": (a) =>
    a === null
      ? "null"
      : typeof a === "string"
        ? "text"
        : typeof a === "number"
          ? "real"
          : "integer",
  "upper": strict((a) => text(a).replace(/[a-z]+/g, (some) => some.toUpperCase())),
};

/** @param {Present[]} values */
function total(values) {
  return values.reduce((/** @type {number} */ sum, value) => sum + real(value), 0);
}

/**
 * @param {Present[]} values
 * @param {Value | undefined} percent
 */
function percentile(values, percent) {
  const share = real(percent ?? -1n) / 100;
  const rank = (values.length - 1) * share;
  if (share < 0 || share > 1) {
    throw new Error("percentile() takes one number from 0 to 100 as its second argument");
  }
  const sorted = Float64Array.from(values, real).sort();
  const [below, above] = [sorted[Math.floor(rank)], sorted[Math.ceil(rank)]];
  return below === above ? below : below + (above - below) * (rank % 1);
}

/**
 * They get the values that are not NULL, and their second argument. Those with no `empty` are
 * NULL if there are none.
 * @type {Record<string, {of: (values: Present[], second?: Value) => Value, empty?: Value}>}
 */
export const AGGREGATES = {
  avg: { of: (values) => total(values) / values.length },
  count: { of: (values) => BigInt(values.length), empty: 0n },
  group_concat: { of: (values, separator = ",") => values.map(text).join(text(separator ?? "")) },
  max: { of: greatest },
  min: { of: least },
  percentile: { of: percentile },
  sum: { of: (values) => values.reduce((/** @type {Value} */ sum, value) => add(sum, value), 0n) },
  total: { of: total, empty: 0 },
};
