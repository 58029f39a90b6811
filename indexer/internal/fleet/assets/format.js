// @ts-check
// Writes numbers and times for people.

/** @param {number} n */
export const count = (n) => Math.round(n).toLocaleString("en");

/** @param {number} n @param {string} noun */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} n */
export function bytes(n) {
  let unit = 0;
  for (; n >= 999.5 && unit < 6; unit++) n /= 1000;
  return `${n.toFixed(unit && n < 9.95 ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB", "PB", "EB"][unit]}`;
}

/** @param {number} n */
export const rate = (n) => `${bytes(n)}/s`;

/** @type {[seconds: number, name: string][]} */
const units = [[86400, "d"], [3600, "h"], [60, "min"]];

/** @param {number} seconds */
export function duration(seconds) {
  const [size, name] = units.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.floor(Math.max(0, seconds) / size)} ${name}`;
}

/** @param {string | number} time */
export const clock = (time) => new Date(time).toLocaleTimeString([], { hourCycle: "h23" });

/**
 * Ages are measured from the indexer's time, since the visitor's clock may be wrong.
 * @param {string | undefined} time @param {string | undefined} asOf
 */
export const ago = (time, asOf) => (time && asOf ? `${duration((Date.parse(asOf) - Date.parse(time)) / 1000)} ago` : "–");
