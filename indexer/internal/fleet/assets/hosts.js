// @ts-check
// The list of hosts, and one host's details.

/** @import { Details, Fleet, Host, Point } from "./api.js" */
/** @import { Place } from "./place.js" */
import { ago, bytes, count, plural, rate } from "./format.js";
import { backlog, badge, chart, facts, notice, remark, section, table, tone } from "./parts.js";
import { address, go, place, reveal } from "./place.js";
import { h } from "./preact/preact.mjs";

export const hostStates = ["silent", "failing", "lagging", "paused", "skewed", "unmatched", "ok", "stopped"];

/** @param {Point[]} points */
export const hostCharts = (points) => [chart("Throughput", points, "rate", rate), chart("Not in Kafka yet", points, "behind", bytes)];

/** @param {Host} host */
export const hostLink = (host) => h("a", { href: address({ host: host.id }) }, host.host);

/** @param {Host} host */
const behind = (host) => backlog(bytes(host.behind_bytes), host.behind_seconds);

/** @param {Host} host */
const lost = (host) => [host.lost_bytes && bytes(host.lost_bytes), host.lost_records && plural(host.lost_records, "record")].filter(Boolean).join(", ");

/** @param {Fleet} fleet */
export function hosts(fleet) {
  const ifNone = fleet.search ? "No host matches." : !fleet.stale && "No host is known.";
  return section("hosts", "Hosts",
    h("nav", { id: "states", "aria-label": "Hosts by state" }, hostStates.map((state) => stateButton(state, fleet.totals.hosts[state]))),
    h("div", { class: "bar" }, searchBox(), pager(fleet)),
    // The key makes a new table for another search or page, and so one that is scrolled to its start.
    h("div", { key: `${fleet.skip} ${fleet.search}` }, table(fleet.hosts, (host) => host.id, ifNone, [
      ["State", "", (host) => badge(host.state)],
      ["Host", "long", (host) => [hostLink(host), remark(host.problem)]],
      ["Behind", "number", behind],
      ["Seen", "number", (host) => ago(host.seen, fleet.as_of)],
      ["Files", "number", (host) => count(host.files)],
      ["Rate", "number", (host) => rate(host.bytes_per_second)],
      ["Lost", "number", (host) => lost(host) || "–"],
      ["Version", "", (host) => host.version],
      ["Config", "", (host) => host.config],
    ])));
}

/** @param {Place} changes */
function list(changes) {
  go(changes);
  reveal("hosts");
}

/** @param {string} state @param {number} hosts */
function stateButton(state, hosts) {
  const isPressed = place().q === state;
  const onClick = () => list({ q: isPressed ? "" : state, skip: "" });
  return h("button", { class: hosts ? tone(state) : "neutral", value: state, "aria-pressed": isPressed, onClick }, h("b", null, count(hosts)), state);
}

/** The address that typing last led to. Further typing replaces it, so that a search is one step of the history. */
let typedAddress = "";

function searchBox() {
  /** @param {{target: HTMLInputElement}} event */
  function onInput({ target }) {
    go({ q: target.value, skip: "" }, target.value && typedAddress === address({}) ? "replaceState" : "pushState");
    typedAddress = target.value && address({});
  }
  return h("input", {
    id: "search", type: "search", value: place().q ?? "", onInput, onBlur: () => (typedAddress = ""),
    "aria-label": "Search hosts", placeholder: "Name, label=value, state or problem", autocomplete: "off", autocapitalize: "off",
  });
}

/** @param {Fleet} fleet */
function pager({ hosts, matches, skip, per_page }) {
  /**
   * A button that is really disabled would drop the keyboard's focus on the last page.
   * @param {string} text @param {number} to @param {boolean} isOff
   */
  const button = (text, to, isOff) =>
    h("button", { id: text.toLowerCase(), "aria-disabled": isOff, onClick: () => isOff || list({ skip: to > 0 ? `${to}` : "" }) }, text);
  return [
    h("span", { id: "range" }, hosts.length > 0 && `${count(skip + 1)}–${count(skip + hosts.length)} of ${count(matches)}`),
    matches > per_page && [button("Previous", skip - per_page, skip === 0), button("Next", skip + per_page, skip + per_page >= matches)],
  ];
}

/** @param {Details} host @param {string | undefined} asOf */
export function hostDetails(host, asOf) {
  const isGone = host.state === "silent" || host.state === "stopped";
  const labels = host.labels.match(/(?:[^ "]|"[^"]*"?)+/g) ?? [];
  return [
    notice(host.problem),
    facts({
      State: badge(host.state), Behind: behind(host), Seen: ago(host.seen, asOf), Started: host.started && ago(host.started, asOf),
      Spool: bytes(host.spool_bytes), Lost: lost(host) || bytes(0), Version: host.version, Config: host.config, "State folder": host.state_dir,
    }),
    notice(host.files_fault && `Its files are not up to date: ${host.files_fault}.`),
    remark(isGone && "The files are as they were at its last heartbeat."),
    h("div", { id: "files" }, table(host.file_list, (file) => file.path, !host.files_fault && "It reads no file.", [
      ["State", "", (file) => badge(isGone ? "unknown" : file.state)],
      ["File", "long", (file) => [file.path, remark(file.reason)]],
      ["Behind", "number", (file) => bytes(file.behind)],
      ["Shipped", "number", (file) => bytes(file.offset)],
      ["Source", "", (file) => file.source],
    ])),
    remark(!host.files_fault && host.files > host.file_list.length && `${host.file_list.length} of ${count(host.files)} files; edge-agent status on the host lists all.`),
    h("div", { class: "charts" }, hostCharts(host.history)),
    h("div", { id: "labels" }, labels.map((label) => h("a", { href: address({ q: label, skip: "", host: "" }) }, label))),
  ];
}
