// Those of weft's functions that are not written in SQL, as src/sql/functions.c has them.

import { hexId } from "./sqlite_ids.js";

/** @typedef {import("./sqlite_connection.js").Connection} Connection */

/**
 * @param {Connection} connection
 * @param {number} pointer
 * @returns Text that spells a number is that number.
 */
function readNumeric(connection, pointer) {
  connection.c.sqlite3_value_numeric_type(pointer);
  return connection.read(pointer);
}

/**
 * @param {Connection} connection
 * @param {string} name
 * @param {number} count Of its arguments.
 * @param {(values: (number | bigint)[], percent: number) => number | null} finish
 */
function addAggregate(connection, name, count, finish) {
  /** @type {Map<number, {values: (number | bigint)[], percent: number}>} By SQLite's state. */
  const groups = new Map();
  connection.addFunction(name, count, {
    add(context, pointers) {
      const [value, given = 0] = pointers.map((pointer) => readNumeric(connection, pointer));
      const percent = given === null || typeof given === "string" ? -1 : Number(given);
      const state = connection.c.sqlite3_aggregate_context(context, 1);
      const group = groups.get(state) ?? { values: [], percent };
      if (percent < 0 || percent > 100 || percent !== group.percent)
        throw new Error(`${name}() takes one number from 0 to 100 as its second argument`);
      if (typeof value === "string") throw new Error(`${name}() takes only numbers`);
      if (value === null) return;
      group.values.push(value);
      groups.set(state, group);
    },
    finish(context) {
      const state = connection.c.sqlite3_aggregate_context(context, 0);
      const group = groups.get(state);
      groups.delete(state);
      if (group) connection.result(context, finish(group.values, group.percent));
    },
  });
}

/**
 * @param {(number | bigint)[]} values
 * @param {number} percent
 */
function percentile(values, percent) {
  const sorted = Float64Array.from(values, Number).sort();
  const place = (percent / 100) * (sorted.length - 1);
  const [below, above] = [sorted[Math.floor(place)], sorted[Math.ceil(place)]];
  return below === above ? below : below + (above - below) * (place % 1);
}

/** @param {(number | bigint)[]} values Times of day are rounded only as distances. */
function deviation(values) {
  const origin = typeof values[0] === "bigint" ? values[0] : 0n;
  const distances = values.map((value) =>
    typeof value === "bigint" ? Number(value - origin) : value - Number(origin),
  );
  const mean = distances.reduce((sum, one) => sum + one) / values.length;
  const squares = distances.reduce((sum, one) => sum + (one - mean) ** 2, 0);
  return values.length > 1 ? Math.sqrt(squares / (values.length - 1)) : null;
}

/** @param {Connection} connection */
export function addFunctions(connection) {
  addAggregate(connection, "percentile", 2, percentile);
  addAggregate(connection, "stddev", 1, deviation);
  connection.addFunction("hex_id", 1, {
    call: (context, [id]) => connection.result(context, hexId(connection.read(id))),
  });
}
