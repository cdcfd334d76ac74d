// The tables, views and functions of a single file. Each is made when a query first lacks it.

import { unpackValue } from "./source.js";
import { ownDefinitions } from "./sqlite_definitions.js";
import { Body, addQueryFunction, addTableFunction } from "./sqlite_table_function.js";

/**
 * @typedef {{name: string, type: string, values: import("./source.js").PackedValue[]}} Column
 * @typedef {{parameters?: string[], body: string}} Definition With no parameters, it is a view.
 *
 * @typedef {object} Database As src/view/file_tables.c writes it.
 * @property {Record<string, {isPartial: number, columns: Column[]}>} tables
 * @property {Record<string, Definition>} definitions
 * @property {string[]} wideColumns Those of Perfetto's forms of weft's tables.
 * @property {import("./source.js").Integer[]} bounds
 */

const MISSING = /^no such (?:table|function): (?:main\.)?(\w+)$/;
const ELSEWHERE = "a single file lacks it, but weft query has it";

/** A table gets those whose columns it has. */
const INDEXES = [
  ["ts"],
  ["track_id", "ts"],
  ["utid", "ts"],
  ["name", "ts"],
  ["parent_id"],
  ["parent_span"],
  ["slice_id"],
  ["slice_in"],
  ["slice_out"],
  ["arg_set_id", "key"],
  ["frame_id"],
];

export class Schema {
  /**
   * @param {import("./sqlite_connection.js").Connection} connection
   * @param {Database} database
   */
  constructor(connection, { tables, definitions, wideColumns, bounds }) {
    this.connection = connection;
    this.wideColumns = wideColumns.join("|");
    /** @type {Map<string, string[]>} The partial tables that each table and function reads. */
    this.partialIn = new Map(
      Object.entries(tables).map(([name, { isPartial }]) => [name, isPartial ? [name] : []]),
    );
    /** @type {Set<string>} Those that the latest statement reads. */
    this.partial = new Set();
    connection.watchUses((name) =>
      this.partialIn.get(name.toLowerCase())?.forEach((table) => this.partial.add(table)),
    );
    this.tables = new Map(Object.entries(tables));
    this.definitions = new Map(Object.entries({ ...definitions, ...ownDefinitions(bounds) }));
    /** @type {Map<string, [string, string][]>} The names and types of columns. */
    this.listed = new Map();
    const [names, , , , columns, types] = tables.weft_schema.columns.map(({ values }) => values);
    names.map(String).forEach((name, i) => {
      const known = this.listed.get(name) ?? [];
      if (columns[i]) known.push([`"${columns[i]}"`, String(types[i] ?? "")]);
      this.listed.set(name, known);
    });
  }

  /**
   * @param {string} sql
   * @returns {import("./sqlite_connection.js").Statement}
   */
  prepare(sql) {
    const quotesWideColumn = new RegExp(`"(${this.wideColumns})"`, "i").test(sql);
    for (;;) {
      this.partial.clear();
      this.connection.allowQuotedText(!quotesWideColumn);
      try {
        return this.connection.prepare(sql);
      } catch (error) {
        const { message } = /** @type {Error} */ (error);
        const name = MISSING.exec(message)?.[1].toLowerCase() ?? "";
        if (this.add(name)) continue;
        const hasMacro = /"!"/.test(message) && /\w!\(/.test(sql);
        if (hasMacro) throw new Error(`there is a macro in the query or its views; ${ELSEWHERE}`);
        const wide = new RegExp(`^no such column: ("?(\\w+\\.)?(${this.wideColumns})\\b"?)`, "i");
        const [lack] = wide.exec(message) ?? [];
        if (lack) throw new Error(`${lack}; a single file lacks Perfetto's further columns`);
        throw this.listed.has(name) ? new Error(`${message}; ${ELSEWHERE}`) : error;
      }
    }
  }

  /**
   * @param {string} name
   * @returns {boolean} Whether it was still to be made.
   */
  add(name) {
    const [table, definition] = [this.tables.get(name), this.definitions.get(name)];
    if (table) this.addTable(name, table.columns);
    else if (definition) this.define(name, definition);
    return this.tables.delete(name) || this.definitions.delete(name);
  }

  /**
   * @param {string} name
   * @param {Column[]} columns
   */
  addTable(name, columns) {
    const { connection } = this;
    const declared = columns.map(({ name: column, type }, i) => {
      const isKey = i === 0 && /^(id|utid|upid)$/.test(column);
      return `"${column}" ${isKey ? "integer primary key" : type}`;
    });
    connection.run(`begin; create table ${name}(${declared})`);
    const insert = connection.prepare(`insert into ${name} values (${columns.map(() => "?")})`);
    for (let row = 0; row < columns[0].values.length; row++) {
      columns.forEach(({ values }, i) => {
        if (values[row] !== values[row - 1]) insert.bind(i + 1, unpackValue(values[row]));
      });
      insert.step();
      insert.reset();
    }
    insert.finalize();
    const has = (/** @type {string} */ key) => columns.some((column) => column.name === key);
    INDEXES.filter((keys) => keys.every(has)).forEach((keys, i) =>
      connection.run(`create index ${name}_${i} on ${name}(${keys})`),
    );
    connection.run(`commit; pragma analysis_limit = 1000; analyze ${name}`);
  }

  /**
   * @param {string} name
   * @param {Definition} definition
   */
  define(name, { parameters, body }) {
    const columns = this.listed.get(name) ?? [];
    const sql = columns.length ? `select ${columns.map(([one]) => one)} from (${body}\n)` : body;
    const statement = this.prepare(sql);
    this.partialIn.set(name, [...this.partial]);
    if (!parameters) {
      const origins = statement.origins();
      statement.finalize();
      const typed = columns.map(([column, type], i) =>
        type && !origins[i][0] ? `cast(${column} as ${type}) as ${column}` : column,
      ); // a computed column would compare with no affinity
      return this.connection.run(
        `create view ${name} as select ${typed.join() || "*"} from (${sql}\n)`,
      );
    }
    const declared = columns.map((column) => column.join(" "));
    if (columns.length) addTableFunction(name, declared, new Body(statement, sql, parameters));
    else addQueryFunction(name, new Body(statement, sql, parameters));
  }
}
