// A worker of sqlite_pool.js. It gets its setup, and then one query after the other.

import { Connection } from "./sqlite_connection.js";
import { addFunctions } from "./sqlite_functions.js";
import { expandIdLiterals } from "./sqlite_ids.js";
import { Schema } from "./sqlite_schema.js";

/**
 * @typedef {object} Setup
 * @property {Blob} script SQLite's.
 * @property {ArrayBuffer} binary
 * @property {import("./sqlite_schema.js").Database} database
 */

const MOST_ROWS = 10000;
const GAP = String.raw`(?:\s|--.*|/\*[^]*?\*/)`;
const INCLUDES = new RegExp(String.raw`^(?:${GAP}*include\s+perfetto\s+module\s[^;]*;)*`, "i");
const SELECTS = new RegExp(String.raw`^${GAP}*(?:select|with|values|explain)\b`, "i");
const ONLY_SELECT = "only SELECT is allowed here; weft query can also make tables and views";

/** @param {Setup} setup */
async function open({ script, binary, database }) {
  const disable = { vfs: { "kvvfs": true, "opfs": true, "opfs-sahpool": true, "opfs-wl": true } };
  Object.assign(self, { sqlite3ApiConfig: { disable } });
  const { default: start } = await import(URL.createObjectURL(script));
  const sqlite = await start({
    /** @type {(imports: WebAssembly.Imports, take: Function) => unknown} */
    instantiateWasm: (imports, take) =>
      WebAssembly.instantiate(binary, imports).then(({ instance, module }) =>
        take(instance, module),
      ),
  });
  const connection = new Connection(sqlite);
  addFunctions(connection);
  return new Schema(connection, database);
}

/**
 * @param {Schema} schema
 * @param {string} text
 * @returns {import("./source.js").Answer}
 */
function run(schema, text) {
  const sql = text.replace(INCLUDES, "");
  if (/^\s*create\b/i.test(sql)) throw new Error(ONLY_SELECT);
  const written = schema.prepare(sql);
  const [columns, origins, isReadOnly] = [written.names(), written.origins(), written.isReadOnly()];
  const partialTables = [...schema.partial];
  written.finalize();
  if (!isReadOnly || !SELECTS.test(sql)) throw new Error(ONLY_SELECT);
  const statement = schema.prepare(expandIdLiterals(sql));
  try {
    const rows = [];
    while (rows.length < MOST_ROWS && statement.step())
      rows.push(columns.map((_, i) => statement.value(i)));
    const isCut = rows.length === MOST_ROWS && statement.step();
    return { columns, origins, rows, isCut, partialTables };
  } finally {
    statement.finalize();
  }
}

onmessage = ({ data: setup }) => {
  const opened = open(setup);
  onmessage = ({ data: sql }) =>
    opened
      .then((schema) => postMessage({ answer: run(schema, sql) }))
      .catch((error) =>
        postMessage({ error: error.message, isDead: error instanceof WebAssembly.RuntimeError }),
      );
};
postMessage("ready");
