// @ts-check
// The indexers with their partitions, and what the engine and the topic of dead letters hold.

/** @import { Fleet, Lag, Partition, Storage } from "./api.js" */
/** @import { Feed } from "./feed.js" */
import { ago, bytes, count, duration, plural, rate } from "./format.js";
import { backlog, badge, facts, notice, remark, section, table } from "./parts.js";
import { h } from "./preact/preact.mjs";

/** @param {Partition} partition */
export const partitionName = ({ topic, partition }) => `${topic}/${partition}`;

/** @param {Partition} partition */
export const partitionFlags = ({ owner, lagging, hot }) => [owner ? "" : "unowned", lagging ? "lagging" : "", hot ? "hot" : ""].filter(Boolean);

/** @param {Lag} lag */
export function describeLag({ problem, waiting, waiting_seconds }) {
  const amount = waiting ? `, ${plural(waiting, "chunk")}` : "";
  return `${duration(waiting_seconds)} behind${amount}${problem ? `: ${problem}` : ""}`;
}

/** @param {Lag | undefined} lag */
const lagFact = (lag) => lag && [badge(lag.state), describeLag(lag)];

/** @param {Fleet} fleet */
export const indexers = (fleet) => section("indexers", "Indexers",
  table(fleet.indexers, (indexer) => indexer.id, !fleet.stale && "None has reported yet.", [
    ["State", "", (indexer) => badge(indexer.state)],
    ["Indexer", "long", (indexer) => [indexer.name, remark(indexer.problem)]],
    ["Partitions", "number", (indexer) => count(indexer.partitions)],
    ["Member", "", (indexer) => indexer.owner ?? "–"],
    ["Seen", "number", (indexer) => ago(indexer.seen, fleet.as_of)],
    ["Version", "", (indexer) => indexer.version],
    ["Rules", "", (indexer) => indexer.rules],
  ]),
  facts({ Archive: lagFact(fleet.archive), Forwarding: lagFact(fleet.forward) }));

/** @param {Fleet} fleet */
export function partitions(fleet) {
  const most = Math.max(1, ...fleet.partitions.map((p) => p.bytes_per_second));
  const worstFirst = fleet.partitions.toSorted((a, b) => partitionFlags(b).length - partitionFlags(a).length);
  const ifNone = fleet.stale || fleet.notices.length ? "They are not known; see the top of the page." : "The topic has none yet.";
  return section("partitions", "Partitions", table(worstFirst, partitionName, ifNone, [
    ["State", "", (p) => (partitionFlags(p).length ? partitionFlags(p).map(badge) : badge("ok"))],
    ["Partition", "name", partitionName],
    ["Waiting", "number", (p) => backlog(count(p.waiting_chunks), p.waiting_seconds)],
    ["Rate", "number", (p) => [rate(p.bytes_per_second), h("meter", { value: p.bytes_per_second / most, "aria-hidden": true })]],
    ["Member", "", (p) => p.owner || "–"],
    ["Busiest host", "name", (p) => p.busiest_host && `${p.busiest_host}, ${count((100 * p.busiest_bytes_per_second) / p.bytes_per_second)}%`],
  ]));
}

/** @param {Fleet} fleet @param {Feed<Storage>} storage */
export function indices({ engine }, { data, fault }) {
  const why = fault || data?.indices_fault;
  return section("indices", "Indices",
    notice(engine.problem || why),
    table(data?.indices, (index) => index.index, !why && (data ? "There are none." : "Asking the engine…"), [
      ["Index", "long", (index) => index.index],
      ["Documents", "number", (index) => count(index.documents)],
      ["Size", "number", (index) => bytes(index.bytes)],
    ]));
}

/** @param {Fleet} fleet @param {Feed<Storage>} storage */
export function deadLetters(fleet, { data, fault }) {
  const why = fault || data?.dead_letters_fault;
  return section("letters", "Dead letters",
    notice(why),
    table(data?.dead_letters, (kind) => kind.reason, !why && (data ? "None is waiting." : "Asking Kafka…"), [
      ["Reason", "long", (kind) => kind.reason],
      ["Letters", "number", (kind) => count(kind.count)],
      ["Last", "number", (kind) => ago(kind.last, fleet.as_of)],
    ]),
    remark(data?.more_dead_letters && "Only the newest are counted; indexer dead-letters list counts all."));
}
