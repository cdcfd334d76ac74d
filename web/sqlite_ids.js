// The spellings of ids, as src/model/ids.c reads them and src/sql/id_literals.h compares them.

const TRACEPARENT = /^(?:traceparent:)?[ \t]*..-([\da-f]{32})-([\da-f]{16})-./i;
const LEAST_SIZE = 12; // of a text that is taken for an id, unless it is a plain number

const LITERAL = "'(?:[^']|'')*'";
const NAME = "(?:parent_|root_)?trace_id";
const COLUMN = String.raw`(?:\w+\.)*(?:\b${NAME}\b|"${NAME}")`;
const EQUALITY = String.raw`\s*(==?|!=|<>)\s*`;
const LOOSE_BEFORE = String.raw`(?<![-|+*/%&<>=~.]\s*|\b(?:is|like|glob|between)\s+)`;
const LOOSE_AFTER = String.raw`(?!\s*(?:[|+*%&<>.(']|-[^-]|/[^*]|collate\b))`;
const COMPARISON = new RegExp(
  [
    `${LOOSE_BEFORE}(${COLUMN})${EQUALITY}(${LITERAL})${LOOSE_AFTER}`,
    `${LOOSE_BEFORE}(${LITERAL})${EQUALITY}(${COLUMN})${LOOSE_AFTER}`,
    String.raw`${LOOSE_BEFORE}(${COLUMN})(\s*(?:not\s+)?in\s*)\(((?:${LITERAL}|[-\w\s,])*)\)`,
    String.raw`${LITERAL}|"[^"]*"|--.*|/\*[^]*?\*/|\w+`,
  ].join("|"),
  "gi",
);

/** @param {string} text */
function fromHex(text) {
  return /^[\da-f]{1,32}$/i.test(text) ? [BigInt(`0x${text}`)] : [];
}

/** @param {string} text A UUID, or a number. */
function fromNumber(text) {
  const digits = text.replaceAll("-", "");
  if (digits.length === 32 && fromHex(digits).length) return fromHex(digits);
  const number = /^(0x[\da-f]+|\s*-?\d+)$/i.test(text) ? BigInt(text) : 2n ** 64n;
  return number < 2n ** 64n && number > -(2n ** 64n) ? [BigInt.asUintN(64, number)] : [];
}

/** @param {bigint} id */
function hexDigits(id) {
  return id.toString(16).padStart(id >> 64n ? 32 : 16, "0");
}

/** @param {import("./source.js").Value} value */
export function hexId(value) {
  const [id] =
    typeof value === "bigint"
      ? [BigInt.asUintN(64, value)]
      : [...fromHex(String(value)), ...fromNumber(String(value))];
  return id === undefined ? null : hexDigits(id);
}

/**
 * @param {string} text
 * @param {string} column
 */
function readingsOf(text, column) {
  const [, trace, span] = TRACEPARENT.exec(text) ?? [];
  if (trace) return fromHex(/root_trace_id"?$/i.test(column) ? trace : span);
  if (text.length < LEAST_SIZE && !/^[1-9]\d*$/.test(text)) return [];
  const numbers = fromNumber(text);
  return [...(numbers.length === 0 || text.length === 16 ? fromHex(text) : []), ...numbers];
}

/**
 * @param {string} literal
 * @param {string} column
 * @returns {string} A list of the literal, and the values that it may stand for.
 */
function withReadings(literal, column) {
  const values = readingsOf(literal.slice(1, -1), column).map((id) =>
    id >> 64n
      ? hexDigits(id).replace(/(.{8})(.{4})(.{4})(.{4})(.*)/, "'$1-$2-$3-$4-$5'")
      : BigInt.asIntN(64, id),
  );
  return [literal, ...values].join(", ");
}

/**
 * @param {string} column
 * @param {string} operator
 * @param {string} literal
 */
function asList(column, operator, literal) {
  return ` ${column} ${operator[0] === "=" ? "in" : "not in"} (${withReadings(literal, column)})`;
}

/** @param {string} sql */
export function expandIdLiterals(sql) {
  return sql.replace(COMPARISON, (all, ...parts) => {
    const [usual, reversed, [column, words, list]] = [0, 3, 6].map((i) => parts.slice(i, i + 3));
    if (usual[0]) return asList(usual[0], usual[1], usual[2]);
    if (reversed[0]) return asList(reversed[2], reversed[1], reversed[0]);
    if (!column || /^\s*(select|with|values)\b/i.test(list)) return all;
    const expand = (/** @type {string} */ literal) => withReadings(literal, column);
    return `${column}${words}(${list.replace(new RegExp(LITERAL, "g"), expand)})`;
  });
}
