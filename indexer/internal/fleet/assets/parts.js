// @ts-check
// What the page's sections are made of. A string always becomes a text node, never markup.

/** @import { Child } from "./preact/preact.mjs" */
/** @import { Point } from "./api.js" */
import { clock, duration } from "./format.js";
import { h } from "./preact/preact.mjs";

const warnings = ["lagging", "paused", "skewed", "unmatched", "hot", "waiting", "missing"];
const neutral = ["stopped", "unknown", "idle", "skipped", "spooled"];

/**
 * Gives the colour of a state. One that the page has not heard of is bad.
 * @param {string} state
 */
export function tone(state) {
  if (state === "ok" || state === "shipping") return "good";
  if (neutral.includes(state)) return "neutral";
  return warnings.includes(state) ? "warn" : "bad";
}

/** @param {{state: string}} thing */
export const isWrong = ({ state }) => ["warn", "bad"].includes(tone(state));

/** @param {string} state */
export const badge = (state) => h("span", { class: `badge ${tone(state)}` }, state);

/** @param {string | undefined} text */
export const notice = (text) => !!text && h("p", { class: "notice" }, text);

/** @param {Child} text */
export const remark = (text) => !!text && h("p", { class: "remark" }, text);

/** @param {string} amount @param {number} seconds */
export const backlog = (amount, seconds) => [amount, seconds > 0 && remark(`for ${duration(seconds)}`)];

/** @param {string} id @param {string} title @param {Child[]} children */
export const section = (id, title, ...children) => h("section", { id, tabindex: -1, "aria-label": title }, h("h2", null, title), ...children);

/** @param {Record<string, Child>} values Empty ones are left out. */
export const facts = (values) => h("dl", null,
  Object.entries(values).map(([name, value]) => !!value && h("div", null, h("dt", null, name), h("dd", null, value))));

/**
 * @template Row
 * @typedef {[heading: string, kind: "" | "number" | "name" | "long", cell: (row: Row) => Child]} Column
 */

/**
 * A row keeps its elements for as long as it keeps its key. A phone shows about three columns without scrolling.
 * @template Row
 * @param {Row[] | null | undefined} rows @param {(row: Row) => string} key @param {Child} ifNone @param {Column<Row>[]} columns
 */
export function table(rows, key, ifNone, columns) {
  if (!rows?.length) return remark(ifNone);
  return h("div", { class: "scroll", tabindex: 0 }, h("table", null,
    h("thead", null, h("tr", null, columns.map(([heading, kind]) => h("th", { class: kind, scope: "col" }, heading)))),
    h("tbody", null, rows.map((row) => h("tr", { key: key(row) }, columns.map(([, kind, cell]) => h("td", { class: kind }, cell(row))))))));
}

/** @param {string} title @param {Point[]} points @param {keyof Point} key @param {(n: number) => string} format */
export function chart(title, points, key, format) {
  const first = points[0];
  const last = points.at(-1);
  const peak = Math.max(0, ...points.map((p) => p[key]));
  const line = last && points.map((p) => `${(100 * (p.time - first.time)) / (last.time - first.time || 1)},${99 - (97 * p[key]) / (peak || 1)}`).join(" ");
  const axis = last ? [clock(first.time * 1000), `peak ${format(peak)}`, clock(last.time * 1000)] : [];
  return h("figure", null,
    h("figcaption", null, title, h("b", null, last ? format(last[key]) : "–")),
    h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": title },
      points.length > 1 && [h("polygon", { points: `0,100 ${line} 100,100` }), h("polyline", { points: line })]),
    h("div", { class: "axis" }, axis.map((text) => h("span", null, text))));
}
