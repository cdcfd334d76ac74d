// Runs a SELECT in the page, for a single file, which has no SQLite.
//
// Expressions become closures that read the present row of each table. Tables are joined in the
// order in which they are written, and an equality with the tables before is looked up in an index.

import { AGGREGATES, FUNCTIONS, compare, flag, integer, isTrue, keyOf } from "./sql_functions.js";
import { call, column } from "./sql_parser.js";

/**
 * @typedef {import("./source.js").Value} Value
 * @typedef {import("./sql_parser.js").Expression} Expression
 * @typedef {import("./sql_parser.js").Join} Join
 * @typedef {import("./sql_parser.js").Select} Select
 *
 * @typedef {object} Database
 * @property {Map<string, Table>} tables
 * @property {Map<string, {table: Table, rowsOf: (argument: Value) => number[]}>} tableFunctions
 * @property {Record<string, import("./sql_functions.js").SqlFunction>} functions
 * @property {() => void} checkLimits It is called for each row, and throws to end the query.
 *
 * @typedef {object} Compiled
 * @property {() => Value} get
 * @property {number} level The last of its own scope's tables that it reads, or -1.
 *
 * @typedef {object} Cursor
 * @property {Join} join
 * @property {Table} table
 * @property {number} row -1 for a row of NULLs.
 * @property {() => Iterable<number>} candidates
 * @property {Compiled[]} on
 * @property {Compiled[]} where
 */

export class Table {
  /**
   * @param {string[]} names
   * @param {number} size
   * @param {(column: number) => Value[]} load
   */
  constructor(names, size, load) {
    this.names = names.map((name) => name.toLowerCase());
    this.size = size;
    this.load = load;
    /** @type {Value[][]} */
    this.columns = [];
    /** @type {Map<Value, number[]>[]} */
    this.indexes = [];
  }

  /** @param {string} name */
  column(name) {
    const number = this.names.indexOf(name);
    return this.columns[number] ?? (this.columns[number] = this.load(number));
  }

  /**
   * @param {string} name
   * @param {Value} value
   * @returns {number[]} The rows that have it.
   */
  find(name, value) {
    const number = this.names.indexOf(name);
    if (!this.indexes[number]) {
      const index = (this.indexes[number] = new Map());
      this.column(name).forEach((cell, row) => {
        if (cell !== null && !index.get(keyOf(cell))?.push(row)) index.set(keyOf(cell), [row]);
      });
    }
    return this.indexes[number].get(keyOf(value)) ?? [];
  }
}

/**
 * @param {string[]} names
 * @param {Value[][]} rows
 */
export function tableOfRows(names, rows) {
  return new Table(names, rows.length, (number) => rows.map((row) => row[number]));
}

/** @param {Value[]} values */
function rowKey(values) {
  return values.length === 1
    ? keyOf(values[0])
    : values
        .map((value) => (typeof value === "string" ? JSON.stringify(value) : `${keyOf(value)}`))
        .join();
}

/**
 * @param {Expression | undefined} condition
 * @returns {Expression[]}
 */
function conjuncts(condition) {
  if (!condition) return [];
  return condition.type === "call" && condition.name === "and"
    ? condition.operands.flatMap(conjuncts)
    : [condition];
}

/** @param {Compiled[]} conditions */
function allHold(conditions) {
  return conditions.every(({ get }) => isTrue(get()));
}

/** One SELECT, ready to run as often as its outer query has rows. */
export class Query {
  /**
   * @param {Select} select
   * @param {Database} database
   * @param {Query} [outer]
   */
  constructor(select, database, outer) {
    this.select = select;
    this.outer = outer;
    this.database = { ...database, tables: new Map(database.tables) };
    for (const [name, inner] of select.withs)
      this.database.tables.set(name, this.materialize(inner));
    /** @type {Cursor[]} */
    this.cursors = [];
    /** @type {{expression: Expression, operands: Compiled[], value: Value}[]} */
    this.aggregates = [];
    this.isCorrelated = false;
    this.levelUsed = -1; // by the subquery that is being compiled
    /** @type {Select["results"]} */
    this.results = [];
    for (const join of select.joins) this.addCursor(join);
    this.results = select.results.flatMap((result) => this.expand(result));
    /** @type {Compiled[]} Those that read no table. */
    this.constants = [];
    for (const condition of conjuncts(select.where)) this.addCondition(condition);
    this.groups = select.groups.map((expression) =>
      this.compile(expression.type === "column" ? expression : this.resolve(expression)),
    );
    if (this.aggregates.length > 0) throw new Error("misuse of an aggregate");
    this.outputs = [
      ...this.results,
      ...select.order.map(({ expression }) => ({ expression: this.resolve(expression) })),
    ].map(({ expression }) => this.compile(expression));
    this.having = conjuncts(select.having).map((expression) => this.compile(expression));
  }

  get titles() {
    return this.results.map(({ title }) => title);
  }

  /** @param {Select} select */
  materialize(select) {
    const query = new Query(select, this.database);
    return tableOfRows(query.titles, query.run());
  }

  /** @param {Join} join */
  addCursor(join) {
    const { name, select, operands, alias } = join;
    const tableFunction = operands && this.database.tableFunctions.get(name);
    const table = select
      ? this.materialize(select)
      : (tableFunction?.table ?? this.database.tables.get(name));
    if (!table || (operands && (!tableFunction || operands.length !== 1)))
      throw new Error(`no such table: ${name}`);
    const argument = operands && this.compile(operands[0]);
    const using = join.using.map((shared) =>
      call(
        "=",
        column(shared, this.cursorWith(column(shared))?.join.alias ?? "?"),
        column(shared, alias),
      ),
    );
    const candidates =
      tableFunction && argument
        ? () => tableFunction.rowsOf(argument.get())
        : () => Array(table.size).keys();
    /** @type {Cursor} */
    const cursor = { join, table, row: -1, candidates, on: [], where: [] };
    this.cursors.push(cursor);
    for (const condition of [...using, ...conjuncts(join.on)]) {
      cursor.on.push(this.compile(condition));
      this.useIndex(cursor, condition);
    }
  }

  /** @param {Expression} condition It is tested as soon as its tables have rows. */
  addCondition(condition) {
    const compiled = this.compile(condition);
    const cursor = this.cursors[compiled.level];
    (cursor?.where ?? this.constants).push(compiled);
    if (cursor && !cursor.join.isLeft) this.useIndex(cursor, condition);
  }

  /**
   * @param {Cursor} cursor
   * @param {Expression} condition
   */
  useIndex(cursor, { type, name, operands }) {
    if (type !== "call" || name !== "=" || cursor.join.operands) return;
    for (const [own, other] of [operands, [...operands].reverse()]) {
      if (own.type !== "column" || this.cursorWith(own) !== cursor) continue;
      const { get, level } = this.compile(other);
      // A lone lookup of a constant is no quicker than a scan, but the index lasts.
      if (level < this.cursors.indexOf(cursor))
        cursor.candidates = () => cursor.table.find(own.name, get());
    }
  }

  /** @param {Select["results"][0]} result */
  expand(result) {
    const { type, name, table } = result.expression;
    if (type !== "column" || name !== "*") return [result];
    const cursors = this.cursors.filter(({ join }) => !table || join.alias === table);
    if (cursors.length === 0) throw new Error(`no such table: ${table ?? "none is named"}`);
    return cursors.flatMap(({ join, table: { names } }) =>
      names
        .filter((title) => table || !join.using.includes(title))
        .map((title) => ({ expression: column(title, join.alias), title, alias: "" })),
    );
  }

  /** @param {Expression} expression In GROUP BY or ORDER BY, it may stand for a result. */
  resolve(expression) {
    const { type, name, table, value } = expression;
    if (typeof value !== "bigint") {
      const named = type === "column" && !table && this.results.find(({ alias }) => alias === name);
      return named ? named.expression : expression;
    }
    const result = this.results[Number(value) - 1];
    if (!result) throw new Error(`there is no result number ${value}`);
    return result.expression;
  }

  /**
   * @param {Expression} expression A column.
   * @returns {Cursor | undefined}
   */
  cursorWith({ name, table }) {
    const found = this.cursors.filter(
      ({ join, table: { names } }) =>
        names.includes(name) &&
        (table === undefined ? !join.using.includes(name) : join.alias === table),
    );
    if (found.length > 1) throw new Error(`ambiguous column name: ${name}`);
    return found[0];
  }

  /**
   * @param {Expression} expression
   * @returns {Compiled}
   */
  compileColumn(expression) {
    const { name, table } = expression;
    const cursor = this.cursorWith(expression);
    if (cursor) {
      const values = cursor.table.column(name);
      return { get: () => values[cursor.row] ?? null, level: this.cursors.indexOf(cursor) };
    }
    const named = !table && this.results.find((result) => result.alias === name);
    if (named && named.expression !== expression) return this.compile(named.expression);
    if (!this.outer) throw new Error(`no such column: ${table ? `${table}.` : ""}${name}`);
    const { get, level } = this.outer.compileColumn(expression);
    this.isCorrelated = true;
    this.outer.levelUsed = Math.max(this.outer.levelUsed, level);
    return { get, level: -1 };
  }

  /**
   * @template Result
   * @param {Select} select
   * @param {(rows: Value[][]) => Result} reduce
   * @returns {{get: () => Result, level: number}}
   */
  compileSubquery(select, reduce) {
    this.levelUsed = -1;
    const query = new Query(select, this.database, this);
    if (query.isCorrelated) return { get: () => reduce(query.run()), level: this.levelUsed };
    const result = reduce(query.run());
    return { get: () => result, level: -1 };
  }

  /**
   * @param {Expression} expression
   * @param {Compiled[]} operands
   * @returns {Compiled}
   */
  compileIn({ select }, [left, ...listed]) {
    const set = select
      ? this.compileSubquery(select, (rows) => new Set(rows.map(([value]) => keyOf(value))))
      : { get: () => new Set(listed.map(({ get }) => keyOf(get()))), level: -1 };
    const get = () => {
      const [value, values] = [left.get(), set.get()];
      if (values.size === 0) return 0n;
      return value !== null && values.has(keyOf(value))
        ? 1n
        : value === null || values.has(null)
          ? null
          : 0n;
    };
    return { get, level: Math.max(set.level, left.level, ...listed.map(({ level }) => level)) };
  }

  /**
   * @param {Expression} expression
   * @returns {Compiled}
   */
  compile(expression) {
    const { type, name, select, value = null } = expression;
    const operands = expression.operands.map((operand) => this.compile(operand));
    const level = Math.max(-1, ...operands.map((operand) => operand.level));
    if (type === "value") return { get: () => value, level };
    if (type === "column") return this.compileColumn(expression);
    if (type === "in") return this.compileIn(expression, operands);
    if (select) {
      return this.compileSubquery(select, (rows) =>
        type === "exists" ? flag(rows.length > 0) : (rows[0]?.[0] ?? null),
      );
    }
    const own = (/** @type {object} */ all) => Object.keys(all).includes(name);
    if (own(AGGREGATES) && (operands.length < 2 || !own(FUNCTIONS))) {
      const aggregate = { expression, operands, value };
      this.aggregates.push(aggregate);
      return { get: () => aggregate.value, level };
    }
    const functions = own(FUNCTIONS) ? FUNCTIONS : this.database.functions;
    if (!own(functions)) throw new Error(`no such function in a single file: ${name}`);
    return { get: () => functions[name](...operands.map(({ get }) => get())), level };
  }

  /**
   * @param {number} level
   * @param {() => boolean} visit For each joined row. It returns whether to go on.
   * @returns {boolean}
   */
  scan(level, visit) {
    const cursor = this.cursors[level];
    if (!cursor) return visit();
    const goesOn = () => !allHold(cursor.where) || this.scan(level + 1, visit);
    let hasMatch = false;
    for (cursor.row of cursor.candidates()) {
      this.database.checkLimits();
      if (!allHold(cursor.on)) continue;
      hasMatch = true;
      if (!goesOn()) return false;
    }
    cursor.row = -1;
    return hasMatch || !cursor.join.isLeft || goesOn();
  }

  /**
   * Columns outside the aggregates come from the group's first row, or that of a min or max.
   * @param {number[][]} members The row of each table, for each row of the group.
   */
  aggregate(members) {
    const moveTo = (/** @type {number[]} */ rows) =>
      this.cursors.forEach((cursor, i) => {
        cursor.row = rows[i] ?? -1;
      });
    let [chosen = []] = members;
    for (const aggregate of this.aggregates) {
      const {
        expression: { name, isDistinct },
        operands: [first, second],
      } = aggregate;
      const all = members.map((rows) => (moveTo(rows), first ? first.get() : 1n));
      const present = /** @type {Exclude<Value, null>[]} */ (all.filter((value) => value !== null));
      const values = isDistinct
        ? [...new Map(present.map((one) => [keyOf(one), one])).values()]
        : present;
      aggregate.value =
        values.length > 0
          ? AGGREGATES[name].of(values, second?.get())
          : (AGGREGATES[name].empty ?? null);
      if (name === "min" || name === "max")
        chosen = members[all.indexOf(aggregate.value)] ?? chosen;
    }
    moveTo(chosen);
  }

  /** @param {() => boolean} visit */
  eachGroup(visit) {
    /** @type {Map<Value, {key: Value[], members: number[][]}>} */
    const groups = new Map(this.groups.length > 0 ? [] : [["", { key: [], members: [] }]]);
    this.eachRow(() => {
      const key = this.groups.map(({ get }) => get());
      const group = groups.get(rowKey(key)) ?? { key, members: [] };
      groups.set(rowKey(key), group);
      return group.members.push(this.cursors.map(({ row }) => row)) > 0;
    });
    [...groups.values()]
      .sort((a, b) =>
        a.key.reduce(
          (/** @type {number} */ order, value, i) => order || compare(value, b.key[i]),
          0,
        ),
      )
      .every(({ members }) => (this.aggregate(members), !allHold(this.having) || visit()));
  }

  /** @param {() => boolean} visit */
  eachRow(visit) {
    if (allHold(this.constants)) this.scan(0, visit);
  }

  /**
   * @param {number} most
   * @returns {Value[][]}
   */
  run(most = Infinity) {
    const { order, isDistinct } = this.select;
    const [limit, offset] = [this.select.limit, this.select.offset].map((expression) =>
      expression ? Number(integer(this.compile(expression).get() ?? 0n)) : -1,
    );
    const first = Math.max(offset, 0);
    const end = first + Math.min(limit < 0 ? Infinity : limit, most);
    const width = this.results.length;
    /** @type {Value[][]} */
    const rows = [];
    const seen = new Set();
    const visit = () => {
      const row = this.outputs.map(({ get }) => get());
      if (!isDistinct || seen.size < seen.add(rowKey(row.slice(0, width))).size) rows.push(row);
      return order.length > 0 || rows.length < end;
    };
    if (this.groups.length > 0 || this.aggregates.length > 0) this.eachGroup(visit);
    else this.eachRow(visit);
    rows.sort((a, b) =>
      order.reduce(
        (found, { isDescending }, i) =>
          found || compare(a[width + i], b[width + i]) * (isDescending ? -1 : 1),
        0,
      ),
    );
    return rows.slice(first, end).map((row) => row.slice(0, width));
  }
}
