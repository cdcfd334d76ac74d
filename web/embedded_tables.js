// The tables and functions of `weft query`, made from what a single file holds.

import { unpackValue } from "./source.js";
import { Query, Table, tableOfRows } from "./sql_engine.js";
import { parseSelect } from "./sql_parser.js";

/**
 * @typedef {import("./source.js").Value} Value
 * @typedef {import("./embedded.js").Contents} Contents
 */

const MOST_ROWS = 10000;
const MOST_VISITS = 5e6; // the page stands still meanwhile, and a sort keeps each of them
const FRAME_COLUMNS = ["depth", "name", "source_file", "line_number", "mapping_name"];

export class EmbeddedTables {
  /** @param {Contents} contents */
  constructor(contents) {
    this.functions = contents.functions;
    this.tables = new Map(
      Object.entries(contents.tables).map(([name, { columns }]) => [
        name,
        new Table(
          columns.map((one) => one.name),
          columns[0].values.length,
          (number) => columns[number].values.map(unpackValue),
        ),
      ]),
    );
    this.slices = this.table("slice");
    /** @type {Table | undefined} */
    this.causes = undefined;
  }

  /** @param {string} name */
  table(name) {
    return /** @type {Table} */ (this.tables.get(name));
  }

  /**
   * @param {Value} stack
   * @returns {Contents["functions"][0]} From the innermost outward.
   */
  functionsOf(stack) {
    const callsites = this.table("stack_profile_callsite");
    const functions = [];
    for (let id = stack; callsites.find("id", id).length > 0;) {
      const [row] = callsites.find("id", id);
      functions.push(...this.functions[Number(callsites.column("frame_id")[row])]);
      id = callsites.column("parent_id")[row];
    }
    return functions;
  }

  /** @returns {Table} For each slice, the one above it by its ids if it has any, or by nesting. */
  byCause() {
    const { slices } = this;
    return (
      this.causes ??
      (this.causes = new Table(["parent_id"], slices.size, () =>
        slices
          .column("root_trace_id")
          .map((root, row) => slices.column(root === null ? "parent_id" : "parent_span")[row]),
      ))
    );
  }

  /**
   * @param {Table} links
   * @param {Value} id
   */
  ancestors(links, id) {
    const rows = [];
    for (let [row] = this.slices.find("id", id); row !== undefined;) {
      rows.push(row);
      [row] = this.slices.find("id", links.column("parent_id")[row]);
    }
    return rows.slice(1).reverse();
  }

  /**
   * @param {Table} links
   * @param {Value} id
   */
  descendants(links, id) {
    const rows = [...links.find("parent_id", id)];
    for (const row of rows) {
      for (const child of links.find("parent_id", this.slices.column("id")[row])) rows.push(child);
    }
    return rows;
  }

  /** The table grows by the frames of each stack that is asked for. */
  stackFrames() {
    const table = tableOfRows(FRAME_COLUMNS, []);
    const rowsOf = (/** @type {Value} */ stack) =>
      this.functionsOf(stack).map(([name, file, line, mapping], depth) => {
        [BigInt(depth), name, file || null, BigInt(line) || null, mapping || null].forEach(
          (value, i) => table.column(FRAME_COLUMNS[i]).push(value),
        );
        return table.size++;
      });
    return { table, rowsOf };
  }

  /**
   * @param {Value} set
   * @param {Value} key
   */
  extractArg(set, key) {
    const args = this.table("args");
    const row = args.find("arg_set_id", set).find((one) => args.column("key")[one] === key) ?? -1;
    return (
      args.column("int_value")[row] ??
      args.column("real_value")[row] ??
      args.column("string_value")[row] ??
      null
    );
  }

  /**
   * @param {string} sql
   * @returns {import("./source.js").Answer}
   */
  query(sql) {
    const { slices: table, tables } = this;
    let visits = 0;
    const query = new Query(parseSelect(sql), {
      tables,
      tableFunctions: new Map([
        ["ancestor_slice", { table, rowsOf: (id) => this.ancestors(table, id) }],
        ["descendant_slice", { table, rowsOf: (id) => this.descendants(table, id) }],
        ["ancestor_span", { table, rowsOf: (id) => this.ancestors(this.byCause(), id) }],
        ["descendant_span", { table, rowsOf: (id) => this.descendants(this.byCause(), id) }],
        ["stack_frames", this.stackFrames()],
      ]),
      functions: { extract_arg: (set, key) => this.extractArg(set, key) },
      checkLimits() {
        if (++visits > MOST_VISITS) {
          throw new Error(
            "the query looks at too many rows for a single file; weft query has no such limit",
          );
        }
      },
    });
    const rows = query.run(MOST_ROWS + 1);
    return {
      columns: query.titles,
      rows: rows.slice(0, MOST_ROWS),
      isCut: rows.length > MOST_ROWS,
    };
  }
}
