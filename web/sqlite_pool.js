// Runs a single file's SQL in workers. Nothing can interrupt one, so a query is cancelled by ending
// its worker.

/**
 * @typedef {import("./source.js").Answer} Answer
 * @typedef {import("./sqlite_worker.js").Setup} Setup
 */

const GRACE_MILLISECONDS = 500; // a new worker must load its tables again
const MOST_SECONDS = 60;

/** @param {string} script A page from disk may start a worker only from one that is no module. */
function startWorker(script) {
  const address = URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
  const policy = window.trustedTypes?.createPolicy("worker", { createScriptURL: () => address });
  return new Worker(policy?.createScriptURL(address) ?? address);
}

/**
 * @param {Worker} worker
 * @returns {Promise<any>}
 */
function nextMessage(worker) {
  return new Promise((resolve, reject) => {
    worker.onmessage = ({ data }) => resolve(data);
    worker.onerror = ({ message }) => reject(new Error(`SQLite has failed: ${message}`));
  });
}

export class SqlitePool {
  /**
   * @param {string} script It loads sqlite_worker.js.
   * @param {() => Promise<Setup>} setup
   */
  constructor(script, setup) {
    this.script = script;
    this.setup = setup;
    /** @type {Worker[]} */
    this.idle = [];
    /** @type {Promise<unknown>} Until the last query that was cancelled has left its worker. */
    this.leaving = Promise.resolve();
  }

  async take() {
    await this.leaving;
    const idle = this.idle.pop();
    if (idle) return idle;
    const worker = startWorker(this.script);
    const [setup] = await Promise.all([this.setup(), nextMessage(worker)]);
    worker.postMessage(setup);
    return worker;
  }

  /**
   * @param {string} sql
   * @param {AbortSignal} signal
   * @returns {Promise<Answer>}
   */
  async query(sql, signal) {
    const worker = await this.take();
    /** @type {(reply: {error: string, isDead: true}) => void} */
    let giveUp = () => {};
    const stopAfter = (/** @type {number} */ milliseconds, /** @type {string} */ error) =>
      setTimeout(() => giveUp({ error, isDead: true }), milliseconds);
    stopAfter(
      1000 * MOST_SECONDS,
      `the query was stopped after ${MOST_SECONDS} s; weft query has no such limit`,
    );
    const ended = Promise.race([nextMessage(worker), new Promise((done) => (giveUp = done))]).then(
      (reply) => {
        if (reply.isDead) worker.terminate();
        else this.idle.push(worker);
        return reply;
      },
    );
    const cancel = () => {
      stopAfter(GRACE_MILLISECONDS, "the query was cancelled");
      this.leaving = ended.catch(() => {});
    };
    if (signal.aborted) cancel();
    signal.addEventListener("abort", cancel);
    worker.postMessage(sql);
    const { answer, error } = await ended.finally(() =>
      signal.removeEventListener("abort", cancel),
    );
    if (error) throw new Error(error);
    return answer;
  }
}
