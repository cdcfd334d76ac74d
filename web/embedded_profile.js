// The profile of a range, for a single file that has the whole trace. It gives what
// src/view/range.c does.

import { FAILED, NODE_SIZE, UNFINISHED } from "./source.js";

/**
 * @typedef {import("./source.js").Track} Track
 * @typedef {import("./source.js").Cell} Cell
 * @typedef {import("./source.js").Profile} Profile
 */

const [COUNT, TOTAL, SELF, LONGEST, FAILURES] = [0, 1, 2, 3, 4];

export class ProfileBuilder {
  constructor() {
    /** @type {Map<string, {number: number, sums: number[]}>} */
    this.names = new Map();
    /** @type {{parent: number, name: string, self: number, isOwner: boolean}[]} */
    this.nodes = [{ parent: 0, name: "", self: 0, isOwner: false }];
    /** @type {Map<string, number>} */
    this.children = new Map();
  }

  /** @param {string} name */
  entryOf(name) {
    const entry = this.names.get(name) ?? { number: this.names.size, sums: [0, 0, 0, 0, 0] };
    this.names.set(name, entry);
    return entry;
  }

  /**
   * @param {number} parent
   * @param {string} name
   */
  childOf(parent, name, isOwner = false) {
    const key = `${parent} ${isOwner} ${name}`;
    const child = this.children.get(key) ?? this.nodes.push({ parent, name, self: 0, isOwner }) - 1;
    this.children.set(key, child);
    return child;
  }

  /**
   * @param {number} node
   * @param {number} weight
   */
  addSelf(node, weight) {
    this.nodes[node].self += weight;
    this.entryOf(this.nodes[node].name).sums[SELF] += weight;
  }

  /**
   * A span that never ended has no time of its own, so its children's comes off the span around it.
   * @param {Cell[][]} lanes Of one track.
   * @param {number} length Of the range.
   * @param {(row: number) => number} parentOf
   * @param {Map<number, import("./source.js").Integer>} awaited
   */
  addSpans(lanes, length, parentOf, awaited) {
    /** @type {Map<number, {node: number, self: number, payer?: {self: number}}>} */
    const spans = new Map();
    for (const { start, end, row, label, flags } of lanes.flat()) {
      if (start === end ? start < 0 : start >= length || end <= 0) continue;
      const around = spans.get(parentOf(row));
      const span = { node: this.childOf(around?.node ?? 0, label), self: 0, payer: around?.payer };
      const { sums } = this.entryOf(label);
      sums[COUNT]++;
      sums[FAILURES] += Number((flags & FAILED) > 0);
      spans.set(row, span);
      if (flags & UNFINISHED) continue;
      const time = Math.min(end, length) - Math.max(start, 0);
      sums[TOTAL] += time;
      sums[LONGEST] = Math.max(sums[LONGEST], time);
      span.self = time - Math.round((Number(awaited.get(row) ?? 0) * time) / (end - start || 1));
      if (span.payer) span.payer.self -= time;
      span.payer = span;
    }
    for (const { node, self } of spans.values()) this.addSelf(node, Math.max(self, 0));
  }

  /**
   * @param {string} owner
   * @param {string[]} functions From the innermost outward.
   * @param {number} weight
   */
  addStack(owner, functions, weight) {
    if (weight <= 0) return;
    for (const name of new Set(functions.length ? functions : [owner]))
      this.entryOf(name).sums[TOTAL] += weight;
    const top = this.childOf(0, owner, true);
    this.addSelf(
      functions.reduceRight((node, name) => this.childOf(node, name), top),
      weight,
    );
  }

  /**
   * Weighs them as `weft flame` does. A period of 0 is not known.
   * @param {{owner: string, functions: string[], period: number}[]} samples
   * @returns {boolean} Whether their periods differ.
   */
  addSamples(samples) {
    const periods = samples.map(({ period }) => period).filter(Boolean);
    const differ = periods.some((period) => period !== periods[0]);
    const mean = Math.floor(periods.reduce((sum, period) => sum + period, 0) / periods.length);
    for (const { owner, functions, period } of samples)
      this.addStack(owner, functions, differ ? period || mean : 1);
    return differ;
  }

  /** @returns {Profile} */
  finish() {
    const nodes = this.nodes.flatMap(({ parent, name, self, isOwner }) => [
      parent,
      this.entryOf(name).number,
      self,
      self,
      Number(isOwner),
    ]);
    const totalOf = (/** @type {number} */ node) => node * NODE_SIZE + 2;
    for (let node = this.nodes.length - 1; node > 0; node--) {
      nodes[totalOf(this.nodes[node].parent)] += nodes[totalOf(node)];
    }
    return { nodes, names: [...this.names].map(([name, { sums }]) => [name, ...sums]) };
  }
}
