// Asks the indexer every few seconds, and draws its answers. The address's fragment holds the search and the open host.

import { badge, bytes, chart, clock, count, element, notice, rate, remark, span, table } from "./draw.js";

const states = ["silent", "failing", "lagging", "paused", "skewed", "ok", "stopped"];
const byId = (id) => document.getElementById(id);
const place = () => new URLSearchParams(location.hash.slice(1));
let asOf = Date.now();
const ago = (time) => `${span((asOf - new Date(time)) / 1000)} ago`;

// fill leaves alone what has not changed, and what the visitor is selecting.
function fill(id, ...children) {
  const target = byId(id);
  const fresh = target.cloneNode();
  fresh.append(...children.flat().filter(Boolean));
  const selecting = !getSelection().isCollapsed && target.contains(getSelection().anchorNode);
  if (!selecting && !fresh.isEqualNode(target)) target.replaceChildren(...fresh.childNodes);
}

function changed(changes) {
  const next = place();
  for (const [name, value] of Object.entries(changes)) value ? next.set(name, value) : next.delete(name);
  return `#${next}`;
}

const go = (changes) => location.replace(changed(changes));

// loader asks for each address once at a time, and draws only the answer to the latest.
function loader(draw, fail) {
  let pending;
  return async (address) => {
    if (pending === address) return;
    pending = address;
    try {
      const response = await fetch(address, { signal: AbortSignal.timeout(25000) });
      if (!response.ok) throw new Error(await response.text());
      const answer = await response.json();
      if (pending === address) draw(answer);
    } catch (error) {
      if (pending === address) fail(error.message);
    }
    if (pending === address) pending = undefined;
  };
}

const loadFleet = loader((fleet) => {
  asOf = fleet.as_of ? new Date(fleet.as_of) : Date.now();
  const silent = fleet.totals.hosts.silent;
  document.title = silent ? `(${count(silent)} silent) Tailrace fleet` : "Tailrace fleet";
  fill("group", `group ${fleet.group}`);
  fill("as-of", fleet.as_of && `as of ${clock(asOf)}`);
  fill("notices", fleet.notices.map(notice));
  fill("states", states.map((state) => element("button",
    { class: fleet.totals.hosts[state] ? state : "none", value: state, "aria-pressed": place().get("q") === state },
    element("b", {}, count(fleet.totals.hosts[state])), state)));
  fill("charts", hostCharts(fleet.history), chart("Chunks after the last checkpoint", fleet.history, "waiting", count));
  drawHosts(fleet);
  drawPartitions(fleet.partitions);
}, (fault) => fill("notices", notice(`The indexer does not answer, so this page is out of date: ${fault}`)));

const hostCharts = (points) => [chart("Throughput", points, "rate", rate), chart("Not in Kafka yet", points, "behind", bytes)];
const behind = (host) => bytes(host.behind_bytes) + (host.behind_seconds ? ` for ${span(host.behind_seconds)}` : "");

function drawHosts({ hosts, matches, per_page }) {
  const skip = Number(place().get("skip")) || 0;
  if (skip && skip >= matches) return go({ skip: 0 });
  fill("range", matches && `${count(skip + 1)}–${count(skip + hosts.length)} of ${count(matches)}`);
  Object.assign(byId("previous"), { disabled: !skip, onclick: () => go({ skip: Math.max(0, skip - per_page) }) });
  Object.assign(byId("next"), { disabled: skip + per_page >= matches, onclick: () => go({ skip: skip + per_page }) });
  fill("hosts", table(hosts, "No host matches.", [
    ["Host", "name", (h) => element("a", { href: changed({ host: h.id }), title: h.labels }, h.host)],
    ["State", "", (h) => badge(h.state)],
    ["Seen", "number", (h) => ago(h.seen)],
    ["Files", "number", (h) => count(h.files)],
    ["Rate", "number", (h) => rate(h.bytes_per_second)],
    ["Behind", "number", behind],
    ["Lost", "number", (h) => lost(h) || "–"],
    ["Version", "name", (h) => h.version],
    ["Config", "name muted", (h) => h.config],
    ["Problem", "long", (h) => h.problem],
  ]));
}

function lost({ lost_bytes, lost_records }) {
  return [lost_bytes && bytes(lost_bytes), lost_records && `${count(lost_records)} ${lost_records === 1 ? "record" : "records"}`].filter(Boolean).join(", ");
}

function drawPartitions(partitions) {
  const most = Math.max(1, ...partitions.map((p) => p.bytes_per_second));
  const flags = (p) => [!p.owner && "unowned", p.lagging && "lagging", p.hot && "hot"].filter(Boolean);
  fill("partitions", table(partitions.toSorted((a, b) => flags(b).length - flags(a).length), "There are none yet.", [
    ["Partition", "name", (p) => `${p.topic}/${p.partition}`],
    ["State", "", (p) => (flags(p).length ? flags(p).map(badge) : badge("ok"))],
    ["Indexer", "", (p) => p.owner || "–"],
    ["Waiting", "number", (p) => count(p.waiting_chunks) + (p.waiting_seconds ? ` for ${span(p.waiting_seconds)}` : "")],
    ["Rate", "number", (p) => [rate(p.bytes_per_second), element("meter", { value: p.bytes_per_second / most })]],
    ["Busiest host", "name", (p) => p.busiest_host && `${p.busiest_host}, ${count((100 * p.busiest_bytes_per_second) / p.bytes_per_second)}%`],
  ]));
}

const loadStorage = loader((stored) => {
  fill("indices", stored.indices_fault ? notice(stored.indices_fault) : table(stored.indices, "There are none.", [
    ["Index", "long", (i) => i.index],
    ["Documents", "number", (i) => count(i.documents)],
    ["Size", "number", (i) => bytes(i.bytes)],
  ]));
  const none = stored.more_dead_letters ? "None of the newest is waiting." : "None is waiting.";
  fill("letters", stored.dead_letters_fault ? notice(stored.dead_letters_fault) : table(stored.dead_letters, none, [
    ["Reason", "long", (l) => l.reason],
    ["Letters", "number", (l) => count(l.count)],
    ["Last", "number", (l) => ago(l.last)],
  ]), stored.more_dead_letters && remark("Only the newest are counted; indexer dead-letters list counts all."));
}, (fault) => ["indices", "letters"].forEach((id) => fill(id, notice(fault))));

const loadHost = loader((host) => {
  const facts = {
    State: badge(host.state), Seen: ago(host.seen), Started: host.started && ago(host.started), Behind: behind(host), Spool: bytes(host.spool_bytes),
    Lost: lost(host) || bytes(0), Version: host.version, Config: host.config, "State folder": host.state_dir, Labels: host.labels,
  };
  fill("host-name", host.host);
  fill("host", host.problem && notice(host.problem),
    element("dl", {}, Object.entries(facts).map(([name, value]) => value && element("div", {}, element("dt", {}, name), element("dd", {}, value)))),
    element("div", { class: "charts" }, hostCharts(host.history)),
    element("div", { class: "scroll" }, table(host.file_list, "No file matches its globs.", [
      ["File", "long", (f) => [f.path, f.reason && element("div", { class: "muted" }, f.reason)]],
      ["Source", "name", (f) => f.source],
      ["State", "", (f) => badge(f.state)],
      ["Shipped", "number", (f) => bytes(f.offset)],
      ["Behind", "number", (f) => bytes(f.behind)],
    ])),
    host.files > host.file_list.length && remark(`${host.file_list.length} of ${count(host.files)} files; edge-agent status on the host lists all.`));
}, (fault) => fill("host", notice(fault)));

function refresh() {
  const [search, skip, host] = ["q", "skip", "host"].map((name) => place().get(name) ?? "");
  loadFleet(`api/fleet?${new URLSearchParams({ q: search, skip })}`);
  if (host) loadHost(`api/host?${new URLSearchParams({ id: host })}`);
}

function navigate() {
  const dialog = byId("dialog");
  const search = place().get("q") ?? "";
  if (byId("search").value !== search) byId("search").value = search;
  if (!place().has("host")) dialog.close();
  else if (!dialog.open) {
    fill("host-name");
    fill("host", remark("Reading its last heartbeat…"));
    dialog.showModal();
  }
  refresh();
}

byId("search").oninput = (event) => go({ q: event.target.value, skip: 0 });
byId("states").onclick = (event) => {
  const state = event.target.closest("button")?.value;
  if (state) go({ q: place().get("q") === state ? "" : state, skip: 0 });
};
byId("close").onclick = () => byId("dialog").close();
byId("dialog").onclose = () => go({ host: "" });
addEventListener("hashchange", navigate);
setInterval(() => {
  if (!document.hidden) loadStorage("api/storage");
  refresh();
}, 5000);
loadStorage("api/storage");
navigate();
