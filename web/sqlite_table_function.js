// Functions whose body is a query: those that give a value, and those that give a table.

/**
 * @typedef {import("./sqlite_connection.js").Connection} Connection
 * @typedef {import("./sqlite_connection.js").Statement} Statement
 */

const TYPICAL_ROWS = 8;

/** A function's query. Each call that is under way has a statement of its own. */
export class Body {
  /**
   * @param {Statement} statement
   * @param {string} sql
   * @param {string[]} parameters
   */
  constructor(statement, sql, parameters) {
    this.connection = statement.connection;
    this.sql = sql;
    this.numbers = parameters.map((name) => statement.parameter(`$${name}`));
    this.spare = [statement];
  }

  /** @param {number[]} values */
  start(values) {
    const statement = this.spare.pop() ?? this.connection.prepare(this.sql);
    this.numbers.forEach((number, i) => statement.bind(number, this.connection.read(values[i])));
    return statement;
  }

  /** @param {Statement} [statement] */
  end(statement) {
    statement?.reset();
    if (statement) this.spare.push(statement);
  }
}

/**
 * @param {string} name
 * @param {Body} body
 */
export function addQueryFunction(name, body) {
  const { connection } = body;
  connection.addFunction(name, body.numbers.length, {
    call(context, values) {
      const statement = body.start(values);
      try {
        if (statement.step()) connection.result(context, statement.value(0));
      } finally {
        body.end(statement);
      }
    },
  });
}

/**
 * The arguments are hidden columns after the others, and each must be given.
 * @param {any} sqlite
 * @param {number} pointer To SQLite's sqlite3_index_info.
 * @param {number} first
 * @param {number} count
 */
function plan({ capi, vtab }, pointer, first, count) {
  const info = vtab.xIndexInfo(pointer);
  const given = new Set();
  for (let i = 0; i < info.$nConstraint; i++) {
    const [constraint, usage] = [info.nthConstraint(i), info.nthConstraintUsage(i)];
    const number = constraint.$iColumn - first + 1;
    const isEquality = constraint.$op === capi.SQLITE_INDEX_CONSTRAINT_EQ;
    if (number > 0 && isEquality && constraint.$usable && !given.has(number)) {
      Object.assign(usage, { $argvIndex: number, $omit: 1 });
      given.add(number);
    }
  }
  Object.assign(info, { $estimatedCost: TYPICAL_ROWS, $estimatedRows: BigInt(TYPICAL_ROWS) });
  return given.size === count ? capi.SQLITE_OK : capi.SQLITE_CONSTRAINT;
}

/**
 * @param {string} name
 * @param {string[]} columns With their types.
 * @param {Body} body
 */
export function addTableFunction(name, columns, body) {
  const { connection } = body;
  const { sqlite } = connection;
  const { capi, vtab, wasm } = sqlite;
  const hidden = body.numbers.map((_, i) => `argument_${i} hidden`);
  /** @type {Map<number, {statement?: Statement, row: bigint, hasRow: boolean}>} */
  const cursors = new Map();
  const cursorAt = (/** @type {number} */ at) => cursors.get(at) ?? { row: 0n, hasRow: false };
  /** @type {Record<string, (...values: number[]) => unknown>} */
  const methods = {
    xConnect(db, _, __, ___, out) {
      vtab.xVtab.create(out);
      return capi.sqlite3_declare_vtab(db, `create table x(${[...columns, ...hidden]})`);
    },
    xBestIndex: (_, info) => plan(sqlite, info, columns.length, hidden.length),
    xDisconnect: (table) => vtab.xVtab.dispose(table),
    xOpen: (_, out) => void vtab.xCursor.create(out),
    xClose(at) {
      body.end(cursorAt(at).statement);
      cursors.delete(at);
      vtab.xCursor.dispose(at);
    },
    xFilter(at, _, __, count, values) {
      body.end(cursorAt(at).statement);
      const statement = body.start(connection.pointers(count, values));
      cursors.set(at, { statement, row: 0n, hasRow: false });
      methods.xNext(at);
    },
    xNext(at) {
      const cursor = cursorAt(at);
      cursor.hasRow = Boolean(cursor.statement?.step());
      cursor.row++;
    },
    xEof: (at) => Number(!cursorAt(at).hasRow),
    xColumn: (at, context, i) =>
      connection.result(context, cursorAt(at).statement?.value(i) ?? null),
    xRowid: (at, out) => void wasm.poke(out, cursorAt(at).row, "i64"),
  };
  const module = vtab.setupModule({ methods: { ...methods }, catchExceptions: true });
  connection.check(capi.sqlite3_create_module(connection.db, name, module, 0));
}
