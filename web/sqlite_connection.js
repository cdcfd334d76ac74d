// SQLite's C interface, with values as source.js has them. The package's own classes would take a
// real such as 2.0 for an integer.

/** @typedef {import("./source.js").Value} Value */

const [INTEGER, FLOAT, TEXT, BLOB] = [1, 2, 3, 4];
const [OK, ROW, DONE] = [0, 100, 101];
const TRANSIENT = -1;
const DIGITS_OF_REALS = 15; // in text, as the program's SQLite has them
const POINTER_SIZE = 4;

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export class Connection {
  /** @param {any} sqlite */
  constructor(sqlite) {
    const { capi, wasm, oo1 } = sqlite;
    this.sqlite = sqlite;
    this.c = wasm.exports;
    this.owner = new oo1.DB(":memory:");
    this.db = this.owner.pointer;
    capi.sqlite3_db_config(this.db, capi.SQLITE_DBCONFIG_FP_DIGITS, DIGITS_OF_REALS, 0);
  }

  /** @param {number} status */
  check(status) {
    if (status !== OK) throw new Error(this.sqlite.capi.sqlite3_errmsg(this.db));
  }

  /** @param {boolean} isAllowed Whether a name in double quotes that names nothing is a text. */
  allowQuotedText(isAllowed) {
    const { capi } = this.sqlite;
    capi.sqlite3_db_config(this.db, capi.SQLITE_DBCONFIG_DQS_DML, Number(isAllowed), 0);
  }

  /** @param {(name: string) => void} take Gets each table and function of what is prepared. */
  watchUses(take) {
    const { capi } = this.sqlite;
    /** @type {(context: number, action: number, first: string, second: string) => number} */
    const authorize = (_, action, table, name) => {
      if (action === capi.SQLITE_READ) take(table);
      else if (action === capi.SQLITE_FUNCTION) take(name);
      return OK;
    };
    this.check(capi.sqlite3_set_authorizer(this.db, authorize, 0));
  }

  /** @param {string} sql */
  run(sql) {
    this.check(this.sqlite.capi.sqlite3_exec(this.db, sql, 0, 0, 0));
  }

  /** @param {string} sql */
  prepare(sql) {
    const { c, db, sqlite } = this;
    const scope = sqlite.wasm.scopedAllocPush();
    try {
      const [first, second, rest] = sqlite.wasm.scopedAllocPtr(3);
      const peek = sqlite.wasm.peekPtr;
      this.check(c.sqlite3_prepare_v2(db, sqlite.wasm.scopedAllocCString(sql), -1, first, rest));
      const hasMore = c.sqlite3_prepare_v2(db, peek(rest), -1, second, 0) !== OK || peek(second);
      if (peek(first) && !hasMore) return new Statement(this, peek(first));
      for (const place of [first, second]) c.sqlite3_finalize(peek(place));
      throw new Error("give one statement");
    } finally {
      sqlite.wasm.scopedAllocPop(scope);
    }
  }

  /**
   * @param {number} value A pointer to one of SQLite's.
   * @returns {Value} A blob is hex.
   */
  read(value) {
    const { c, sqlite } = this;
    const type = c.sqlite3_value_type(value);
    if (type === INTEGER) return c.sqlite3_value_int64(value);
    if (type === FLOAT) return c.sqlite3_value_double(value);
    if (type !== TEXT && type !== BLOB) return null;
    const start = c.sqlite3_value_blob(value) >>> 0;
    /** @type {Uint8Array} */
    const bytes = sqlite.wasm.heap8u().subarray(start, start + c.sqlite3_value_bytes(value));
    return type === TEXT
      ? decoder.decode(bytes)
      : Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  }

  /**
   * @param {number} count
   * @param {number} array
   * @returns {number[]}
   */
  pointers(count, array) {
    return Array.from({ length: count }, (_, i) =>
      this.sqlite.wasm.peekPtr(array + i * POINTER_SIZE),
    );
  }

  /**
   * @param {string} text
   * @param {(start: number, size: number, freeing: number) => void} use
   */
  lend(text, use) {
    const { wasm } = this.sqlite;
    const room = 3 * text.length + 1;
    const start = wasm.alloc(room);
    const { written = 0 } = encoder.encodeInto(text, wasm.heap8u().subarray(start, start + room));
    use(start, written, TRANSIENT);
    wasm.dealloc(start);
  }

  /**
   * @param {number} context Of a function's call.
   * @param {Value} value
   */
  result(context, value) {
    const { c } = this;
    if (typeof value === "bigint") c.sqlite3_result_int64(context, value);
    else if (typeof value === "number") c.sqlite3_result_double(context, value);
    else if (value !== null) this.lend(value, (...text) => c.sqlite3_result_text(context, ...text));
  }

  /**
   * @typedef {(context: number, values: number[]) => void} Callback What it throws fails the query.
   * @param {string} name
   * @param {number} count Of its arguments.
   * @param {{call?: Callback, add?: Callback, finish?: Callback}} callbacks
   */
  addFunction(name, count, { call, add, finish }) {
    const { capi, wasm } = this.sqlite;
    const install = (/** @type {string} */ signature, /** @type {Callback=} */ callback) =>
      callback
        ? wasm.installFunction(signature, (/** @type {number[]} */ ...[context, size, array]) => {
            try {
              callback(context, this.pointers(size ?? 0, array));
            } catch (error) {
              capi.sqlite3_result_error(context, /** @type {Error} */ (error).message, -1);
            }
          })
        : 0;
    const flags = capi.SQLITE_UTF8 | capi.SQLITE_DETERMINISTIC | capi.SQLITE_INNOCUOUS;
    const steps = [install("v(pip)", call), install("v(pip)", add), install("v(p)", finish)];
    this.check(capi.sqlite3_create_function_v2(this.db, name, count, flags, 0, ...steps, 0));
  }
}

export class Statement {
  /**
   * @param {Connection} connection
   * @param {number} pointer
   */
  constructor(connection, pointer) {
    this.connection = connection;
    this.c = connection.c;
    this.capi = connection.sqlite.capi;
    this.pointer = pointer;
  }

  /**
   * @param {number} number From 1.
   * @param {Value} value
   */
  bind(number, value) {
    const { c, pointer } = this;
    if (value === null) c.sqlite3_bind_null(pointer, number);
    else if (typeof value === "bigint") c.sqlite3_bind_int64(pointer, number, value);
    else if (typeof value === "number") c.sqlite3_bind_double(pointer, number, value);
    else this.connection.lend(value, (...text) => c.sqlite3_bind_text(pointer, number, ...text));
  }

  /** @returns {boolean} Whether there is a row. */
  step() {
    const status = this.c.sqlite3_step(this.pointer);
    if (status !== ROW && status !== DONE) this.connection.check(status);
    return status === ROW;
  }

  /**
   * @param {number} column
   * @returns {number} A pointer to SQLite's value.
   */
  cell(column) {
    return this.c.sqlite3_column_value(this.pointer, column);
  }

  /** @param {number} column */
  value(column) {
    return this.connection.read(this.cell(column));
  }

  /** @returns {string[]} */
  names() {
    const length = this.c.sqlite3_column_count(this.pointer);
    return Array.from({ length }, (_, i) => this.capi.sqlite3_column_name(this.pointer, i));
  }

  /** @returns {[string, string][]} */
  origins() {
    const { capi, pointer } = this;
    return this.names().map((_, i) => [
      capi.sqlite3_column_table_name(pointer, i) ?? "",
      capi.sqlite3_column_origin_name(pointer, i) ?? "",
    ]);
  }

  /**
   * @param {string} name
   * @returns {number} 0 if it has none.
   */
  parameter(name) {
    return this.capi.sqlite3_bind_parameter_index(this.pointer, name);
  }

  isReadOnly() {
    return Boolean(this.c.sqlite3_stmt_readonly(this.pointer));
  }

  reset() {
    this.c.sqlite3_reset(this.pointer);
  }

  finalize() {
    this.c.sqlite3_finalize(this.pointer);
  }
}
