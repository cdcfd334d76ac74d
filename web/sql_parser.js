// Parses the part of SQLite's SELECT that a single file can run (docs/view.md).

/**
 * @typedef {import("./source.js").Value} Value
 *
 * @typedef {object} Expression
 * @property {"value" | "column" | "call" | "in" | "subquery" | "exists"} type Operators are calls.
 * @property {string} name Of a column or a function, in lower case.
 * @property {Expression[]} operands
 * @property {Value} [value]
 * @property {string} [table]
 * @property {boolean} [isDistinct]
 * @property {Select} [select]
 *
 * @typedef {object} Join
 * @property {string} name
 * @property {string} alias
 * @property {Select} [select] In place of a name.
 * @property {Expression[]} [operands] Of a table function.
 * @property {boolean} isLeft
 * @property {Expression} [on]
 * @property {string[]} using
 *
 * @typedef {object} Select
 * @property {[string, Select][]} withs
 * @property {boolean} isDistinct
 * @property {{expression: Expression, title: string, alias: string}[]} results
 * @property {Join[]} joins
 * @property {Expression} [where]
 * @property {Expression[]} groups
 * @property {Expression} [having]
 * @property {{expression: Expression, isDescending: boolean}[]} order
 * @property {Expression} [limit]
 * @property {Expression} [offset]
 *
 * @typedef {{kind: string, text: string, start: number, end: number}} Token
 */

const TOKEN = new RegExp(
  [
    /(?<space>\s+|--.*|\/\*[^]*?\*\/)/,
    /(?<number>0x[\da-f]+|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)/,
    /(?<word>[a-z_]\w*)/,
    /(?<string>'(?:[^']|'')*')/,
    /(?<quoted>"(?:[^"]|"")*")/,
    /(?<sign>\|\||<<|>>|[<>!=]=|<>|[^])/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gi",
);

const RESERVED = new Set(
  `all and as asc between by case cross desc distinct else end escape except
  exists filter from full glob group having in inner intersect is join left like limit natural not
  null offset on or order outer over right select then union using when where window with`.split(
    /\s+/,
  ),
);

// From the loosest. NOT and the comparisons that have words are parsed at the empty levels.
const LEVELS = [
  ["or"],
  ["and"],
  [],
  [],
  ["<", "<=", ">", ">="],
  ["&", "|", "<<", ">>"],
  ["+", "-"],
  ["*", "/", "%"],
  ["||"],
];
const NOT_LEVEL = 2;
const EQUALITY_LEVEL = 3;

/**
 * @param {string} name
 * @param {Expression[]} operands
 * @returns {Expression}
 */
export function call(name, ...operands) {
  return { type: "call", name, operands };
}

/**
 * @param {Value} value
 * @returns {Expression}
 */
function literal(value) {
  return { type: "value", name: "", operands: [], value };
}

/**
 * @param {string} name
 * @param {string} [table]
 * @returns {Expression}
 */
export function column(name, table) {
  return { type: "column", name, operands: [], table };
}

class Parser {
  /** @param {string} sql */
  constructor(sql) {
    this.sql = sql;
    /** @type {Token[]} */
    this.tokens = [];
    this.at = 0;
    for (const { groups = {}, index = 0 } of sql.matchAll(TOKEN)) {
      const [[kind, text]] = Object.entries(groups).filter(([, found]) => found);
      if (kind !== "space")
        this.tokens.push({ kind, text, start: index, end: index + text.length });
    }
    this.tokens.push({ kind: "end", text: "", start: sql.length, end: sql.length });
  }

  /** @returns {never} */
  fail() {
    const { text } = this.tokens[this.at];
    throw new Error(
      `${text ? `near "${text}": syntax error` : "incomplete input"}, or more SQL than ` +
        "a single file can run. weft view and weft query run all of SQLite's.",
    );
  }

  /** @param {string[]} texts Whether these come next. */
  sees(...texts) {
    return texts.every((text, i) => this.tokens[this.at + i]?.text.toLowerCase() === text);
  }

  /** @param {string[]} texts */
  takes(...texts) {
    const isThere = this.sees(...texts);
    if (isThere) this.at += texts.length;
    return isThere;
  }

  /** @param {string[]} texts */
  expect(...texts) {
    if (!this.takes(...texts)) this.fail();
  }

  seesName() {
    const { kind, text } = this.tokens[this.at];
    return kind === "quoted" || (kind === "word" && !RESERVED.has(text.toLowerCase()));
  }

  name() {
    if (!this.seesName()) this.fail();
    const { kind, text } = this.tokens[this.at++];
    return kind === "quoted" ? text.slice(1, -1).replaceAll('""', '"') : text;
  }

  alias() {
    return this.takes("as") || this.seesName() ? this.name() : "";
  }

  /**
   * @template Item
   * @param {() => Item} item
   */
  list(item) {
    const items = [item()];
    while (this.takes(",")) items.push(item());
    return items;
  }

  /**
   * @template Item
   * @param {() => Item} item
   */
  inParentheses(item) {
    this.expect("(");
    const inside = item();
    this.expect(")");
    return inside;
  }

  operands() {
    return this.inParentheses(() => (this.sees(")") ? [] : this.list(() => this.expression())));
  }

  seesSubquery() {
    return this.sees("(", "select") || this.sees("(", "with");
  }

  /**
   * @param {Expression["type"]} type
   * @param {Expression[]} operands
   * @returns {Expression}
   */
  subquery(type, ...operands) {
    return { type, name: "", operands, select: this.inParentheses(() => this.select()) };
  }

  /**
   * @param {number} level
   * @returns {Expression}
   */
  expression(level = 0) {
    if (level === LEVELS.length) return this.primary();
    if (level === NOT_LEVEL && this.takes("not")) return call("not", this.expression(level));
    let left = this.expression(level + 1);
    for (;;) {
      const sign = LEVELS[level].find((text) => this.takes(text));
      const next = sign
        ? call(sign, left, this.expression(level + 1))
        : level === EQUALITY_LEVEL && this.comparison(left);
      if (!next) return left;
      left = next;
    }
  }

  /**
   * @param {Expression} left
   * @returns {Expression | null}
   */
  comparison(left) {
    const right = () => this.expression(EQUALITY_LEVEL + 1);
    if (this.takes("=") || this.takes("==")) return call("=", left, right());
    if (this.takes("!=") || this.takes("<>")) return call("!=", left, right());
    if (this.takes("is", "not")) return call("not", call("is", left, right()));
    if (this.takes("is")) return call("is", left, right());
    if (this.takes("not")) return call("not", this.comparison(left) ?? this.fail());
    if (this.takes("like")) return call("like", right(), left);
    if (this.takes("glob")) return call("glob", right(), left);
    if (this.takes("in")) {
      return this.seesSubquery()
        ? this.subquery("in", left)
        : { type: "in", name: "", operands: [left, ...this.operands()] };
    }
    if (!this.takes("between")) return null;
    const low = right();
    this.expect("and");
    return call("and", call(">=", left, low), call("<=", left, right()));
  }

  /**
   * @param {Expression | null} subject
   * @returns {Expression}
   */
  cases(subject) {
    if (!this.takes("when")) {
      const otherwise = this.takes("else") ? this.expression() : literal(null);
      this.expect("end");
      return otherwise;
    }
    const test = subject ? call("=", subject, this.expression()) : this.expression();
    this.expect("then");
    return call("iif", test, this.expression(), this.cases(subject));
  }

  /** @returns {Expression} */
  primary() {
    const { kind, text } = this.tokens[this.at];
    if (kind === "string" || kind === "number") this.at++;
    if (kind === "string") return literal(text.slice(1, -1).replaceAll("''", "'"));
    if (kind === "number") {
      return literal(
        /^(0x.*|\d+)$/i.test(text) && BigInt(text) < 2n ** 63n ? BigInt(text) : Number(text),
      );
    }
    if (this.takes("null")) return literal(null);
    if (this.takes("true")) return literal(1n);
    if (this.takes("false")) return literal(0n);
    if (this.takes("-")) return call("-", literal(0n), this.primary());
    if (this.takes("+")) return call("coalesce", this.primary());
    if (this.takes("case")) return this.cases(this.sees("when") ? null : this.expression());
    if (this.takes("exists")) return this.subquery("exists");
    if (this.seesSubquery()) return this.subquery("subquery");
    return this.sees("(") ? this.inParentheses(() => this.expression()) : this.named();
  }

  /** @returns {Expression} */
  named() {
    const name = this.name().toLowerCase();
    if (this.takes(".")) return column(this.takes("*") ? "*" : this.name().toLowerCase(), name);
    if (!this.sees("(")) return column(name);
    if (this.takes("(", "*", ")")) return call(name, literal(1n));
    if (name !== "cast" && !this.sees("(", "distinct")) return call(name, ...this.operands());
    return this.inParentheses(() => {
      if (this.takes("distinct")) return { ...call(name, this.expression()), isDistinct: true };
      const operand = this.expression();
      this.expect("as");
      return call(`cast as ${this.name().toLowerCase()}`, operand);
    });
  }

  result() {
    const { start } = this.tokens[this.at];
    const expression = this.takes("*") ? column("*") : this.expression();
    const written = this.sql.slice(start, this.tokens[this.at - 1].end);
    const alias = this.alias();
    const title = alias || (expression.type === "column" ? expression.name : written);
    return { expression, title, alias: alias.toLowerCase() };
  }

  /**
   * @param {boolean} isLeft
   * @returns {Join}
   */
  join(isLeft) {
    const select = this.sees("(") ? this.inParentheses(() => this.select()) : undefined;
    const name = select ? "" : this.name().toLowerCase();
    const operands = name && this.sees("(") ? this.operands() : undefined;
    const alias = this.alias().toLowerCase() || name;
    const on = this.takes("on") ? this.expression() : undefined;
    const using = this.takes("using")
      ? this.inParentheses(() => this.list(() => this.name().toLowerCase()))
      : [];
    return { name, alias, select, operands, isLeft, on, using };
  }

  joins() {
    const joins = [this.join(false)];
    for (;;) {
      const isLeft = this.takes("left", "join") || this.takes("left", "outer", "join");
      const isInner =
        !isLeft &&
        (this.takes(",") ||
          this.takes("join") ||
          this.takes("inner", "join") ||
          this.takes("cross", "join"));
      if (!isLeft && !isInner) return joins;
      joins.push(this.join(isLeft));
    }
  }

  /** @returns {[string, Select]} */
  commonTable() {
    const name = this.name().toLowerCase();
    this.expect("as");
    return [name, this.inParentheses(() => this.select())];
  }

  /** @returns {Select} */
  select() {
    const clause = (/** @type {string} */ word) =>
      this.takes(word) ? this.expression() : undefined;
    const withs = this.takes("with") ? this.list(() => this.commonTable()) : [];
    this.expect("select");
    return {
      withs,
      isDistinct: this.takes("distinct"),
      results: this.list(() => this.result()),
      joins: this.takes("from") ? this.joins() : [],
      where: clause("where"),
      groups: this.takes("group", "by") ? this.list(() => this.expression()) : [],
      having: clause("having"),
      order: !this.takes("order", "by")
        ? []
        : this.list(() => ({
            expression: this.expression(),
            isDescending: !this.takes("asc") && this.takes("desc"),
          })),
      limit: clause("limit"),
      offset: clause("offset"),
    };
  }
}

/** @param {string} sql */
export function parseSelect(sql) {
  const parser = new Parser(sql);
  const select = parser.select();
  parser.takes(";");
  parser.expect("");
  return select;
}
