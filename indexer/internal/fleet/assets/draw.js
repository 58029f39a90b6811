// Builds elements. A string always becomes a text node, never markup.

export function element(tag, attributes, ...children) {
  const drawn = ["svg", "polygon", "polyline"].includes(tag);
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const badge = (state) => element("span", { class: `badge ${state}` }, state);
export const notice = (text) => element("p", { class: "notice" }, text);
export const remark = (text) => element("p", { class: "muted" }, text);

// A column is its heading, its class and a function from a row to a cell.
export function table(rows, ifNone, columns) {
  if (!rows?.length) return remark(ifNone);
  const line = (row) => element("tr", {}, columns.map(([, kind, cell]) => element("td", { class: kind }, cell(row))));
  return element("table", {},
    element("thead", {}, element("tr", {}, columns.map(([heading, kind]) => element("th", { class: kind }, heading)))),
    element("tbody", {}, rows.map(line)));
}

export function chart(title, points, key, format) {
  const [first, last] = [points[0], points.at(-1)];
  const caption = element("figcaption", {}, element("span", { class: "muted" }, title), element("b", {}, last ? format(last[key]) : "–"));
  const peak = Math.max(0, ...points.map((p) => p[key]));
  const line = points.map((p) => `${(100 * (p.time - first.time)) / (last.time - first.time || 1)},${99 - (97 * p[key]) / (peak || 1)}`).join(" ");
  const shapes = points.length > 1 && [element("polygon", { points: `0,100 ${line} 100,100` }), element("polyline", { points: line })];
  const axis = last ? [clock(first.time * 1000), `peak ${format(peak)}`, clock(last.time * 1000)] : [];
  return element("figure", {}, caption,
    element("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": title }, shapes),
    element("div", { class: "axis" }, axis.map((text) => element("span", {}, text))));
}

export const count = (n) => Math.round(n).toLocaleString("en");
export const clock = (time) => new Date(time).toLocaleTimeString([], { hour12: false });
export const rate = (n) => `${bytes(n)}/s`;

export function bytes(n) {
  let unit = 0;
  for (; n >= 999.5 && unit < 6; unit++) n /= 1000;
  return `${n.toFixed(unit && n < 9.95 ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB", "PB", "EB"][unit]}`;
}

export function span(seconds) {
  const [size, name] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.floor(Math.max(0, seconds) / size)} ${name}`;
}
