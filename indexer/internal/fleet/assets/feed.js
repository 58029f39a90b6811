// @ts-check

/**
 * A Feed keeps the last answer to one of the page's questions, also while newer ones fail.
 * @template T
 */
export class Feed {
  /** @type {T | undefined} */
  data;
  /** Why data is out of date, or empty. */
  fault = "";
  /** @type {{address: string} | undefined} */
  #pending;
  #seconds;
  #changed;

  /** @param {number} seconds How long to wait for an answer. @param {() => void} changed */
  constructor(seconds, changed) {
    this.#seconds = seconds;
    this.#changed = changed;
  }

  /**
   * Asks unless the same question is on its way. Only the answer to the latest question counts.
   * @param {string} address
   */
  async load(address) {
    if (this.#pending?.address === address) return;
    const request = { address };
    this.#pending = request;
    const { data, fault } = await ask(address, this.#seconds);
    if (this.#pending !== request) return;
    this.#pending = undefined;
    this.data = data ?? this.data;
    this.fault = fault ?? "";
    this.#changed();
  }

  clear() {
    this.#pending = undefined;
    this.data = undefined;
    this.fault = "";
  }
}

/** @param {string} address @param {number} seconds @returns {Promise<{data?: any, fault?: string}>} */
async function ask(address, seconds) {
  const signal = AbortSignal.timeout(seconds * 1000);
  try {
    const response = await fetch(address, { signal });
    const type = response.headers.get("Content-Type") ?? "";
    if (response.ok && type.startsWith("application/json")) return { data: await response.json() };
    if (type.startsWith("text/plain")) return { fault: `The indexer says: ${(await response.text()).trim()}.` };
    return { fault: `A proxy answered in place of the indexer, with status ${response.status}. The indexer may be down, or your login may have expired.` };
  } catch {
    if (signal.aborted) return { fault: `The indexer has not answered in ${seconds} s. It or the network may be overloaded.` };
    return { fault: "The indexer cannot be reached. It may have stopped, or the network may be down." };
  }
}
