// @ts-check
// Asks the indexer every few seconds, and draws the page from its last answers. Preact changes only what differs.
// To check the types, run `npx -p typescript tsc -p jsconfig.json` in this folder.

/** @import { Details, Fleet, Storage } from "./api.js" */
import { Feed } from "./feed.js";
import { clock, count } from "./format.js";
import { hostCharts, hostDetails, hosts } from "./hosts.js";
import { chart, isWrong, notice, remark } from "./parts.js";
import { pipelineDetails, pipelines, shownSamples } from "./pipelines.js";
import { go, place } from "./place.js";
import { h, render } from "./preact/preact.mjs";
import { deadLetters, indexers, indices, partitions } from "./servers.js";
import { card, judge } from "./verdicts.js";

const root = /** @type {HTMLElement} */ (document.getElementById("page"));

// The last two wait longer, since the indexer must ask other servers.
/** @type {Feed<Fleet>} */
const fleet = new Feed(10, draw);
/** @type {Feed<Storage>} */
const storage = new Feed(25, draw);
/** @type {Feed<Details>} */
const host = new Feed(25, draw);

/** Says why the page is out of date, or nothing if it is not. */
function staleness() {
  const { data, fault } = fleet;
  if (!fault && !data?.stale) return "";
  if (!data?.as_of) return fault || "The indexer has not yet read the hosts' heartbeats from Kafka.";
  return [h("b", null, `This page is out of date since ${clock(data.as_of)}. `), fault || "The indexer gets no news from Kafka."];
}

function draw() {
  const { data } = fleet;
  const stale = staleness();
  const verdicts = data ? judge(data, storage.data, !!stale) : [];
  const troubles = stale ? "out of date" : verdicts.filter(isWrong).map(({ title }) => title).join(", ");
  document.title = troubles ? `(${troubles}) Tailrace fleet` : "Tailrace fleet";
  root.classList.toggle("stale", !!stale);

  keepingAttention(() => render([
    h("div", { id: "stale", role: "alert" }, !!stale && h("p", { class: "notice" }, stale)),
    h("header", null, h("h1", null, "Tailrace fleet"), remark(data && `group ${data.group}`), remark(data?.as_of && `as of ${clock(data.as_of)}`)),
    data && h("main", null,
      h("div", { id: "verdicts" }, verdicts.map(card)),
      h("div", { id: "notices", role: "status" }, data.notices.map(notice)),
      h("div", { id: "charts", class: "charts" }, hostCharts(data.history), chart("Chunks after the last checkpoint", data.history, "waiting", count)),
      hosts(data),
      pipelines(data),
      indexers(data),
      h("div", { class: "columns" }, partitions(data), h("div", null, indices(data, storage), deadLetters(data, storage)))),
    details(stale),
  ], root));

  const dialog = /** @type {HTMLDialogElement} */ (root.querySelector("dialog"));
  if (!place().host && !place().pipeline) dialog.close();
  else if (!dialog.open) dialog.showModal();
}

/** @param {ReturnType<typeof staleness>} stale The dialog repeats it, since it covers the page. */
function details(stale) {
  const { pipeline, host: id } = place();
  const close = () => go({ host: "", pipeline: "" });
  const body = pipeline
    ? fleet.data && pipelineDetails(fleet.data, pipeline, draw)
    : id && [notice(fleet.fault ? "" : host.fault), host.data ? hostDetails(host.data, fleet.data?.as_of) : remark(!host.fault && "Reading its last heartbeat…")];
  /** @param {{target: HTMLDialogElement}} event It comes late, when other details may be open already. */
  const onClose = ({ target }) => target.open || close();
  return h("dialog", { "aria-labelledby": "title", closedby: "any", onClose },
    h("div", { class: "bar" },
      h("h2", { id: "title" }, pipeline ? `Pipeline ${pipeline}` : host.data?.host),
      h("button", { id: "close", onClick: close }, "Close"),
      !!stale && h("p", { class: "notice" }, stale)),
    h("div", { id: "details" }, body));
}

/**
 * Browsers drop the focus and the selection from a row that moves, as a host's does when its state changes.
 * @param {() => void} change
 */
function keepingAttention(change) {
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  const selection = /** @type {Selection} */ (getSelection());
  const { anchorNode, anchorOffset, focusNode, focusOffset, isCollapsed } = selection;
  change();
  if (document.activeElement !== focused) focused.focus({ preventScroll: true });
  if (isCollapsed || !anchorNode?.isConnected || !focusNode?.isConnected) return;
  /** @param {Node} node @param {number} offset */
  const within = (node, offset) => Math.min(offset, node.nodeValue?.length ?? node.childNodes.length);
  selection.setBaseAndExtent(anchorNode, within(anchorNode, anchorOffset), focusNode, within(focusNode, focusOffset));
}

function refresh() {
  const { q = "", skip = "", host: id } = place();
  fleet.load(`api/fleet?${new URLSearchParams({ q, skip })}`);
  if (id) host.load(`api/host?${new URLSearchParams({ id })}`);
}

function poll() {
  refresh();
  // A tab in the background needs only its title, and the indices' sizes cost the engine some work.
  if (!document.hidden) storage.load("api/storage");
}

addEventListener("popstate", () => {
  host.clear();
  shownSamples.clear();
  draw();
  refresh();
});
document.addEventListener("visibilitychange", poll);
setInterval(poll, 5000);
draw();
poll();
