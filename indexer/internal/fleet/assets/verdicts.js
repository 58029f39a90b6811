// @ts-check
// The top of the page: is anything wrong with the hosts, the indexers, the engine or the rules, and where?

/** @import { Child } from "./preact/preact.mjs" */
/** @import { Fleet, Storage } from "./api.js" */
import { bytes, count, duration, plural } from "./format.js";
import { hostLink, hostStates } from "./hosts.js";
import { badge, isWrong, tone } from "./parts.js";
import { failingSources, pipelineLink } from "./pipelines.js";
import { reveal } from "./place.js";
import { h } from "./preact/preact.mjs";
import { describeLag, partitionFlags, partitionName } from "./servers.js";

/** @typedef {{state: string, name: Child, text?: string}} Finding */
/** @typedef {{title: string, section: string, state: string, summary: string, findings: Finding[]}} Verdict */

/**
 * A verdict has the state of its worst finding. With no finding it is ok, unless nothing is known.
 * @param {string} title @param {string} section @param {unknown} isKnown @param {string} summary @param {Finding[]} all
 * @returns {Verdict}
 */
function verdict(title, section, isKnown, summary, all) {
  const findings = all.filter(isWrong).toSorted((a, b) => Number(tone(b.state) === "bad") - Number(tone(a.state) === "bad"));
  return { title, section, summary, findings, state: findings[0]?.state ?? (isKnown ? "ok" : "unknown") };
}

/** @param {[state: string, count: number][]} counts */
const tally = (counts) => counts.filter(([, n]) => n).map(([state, n]) => `${count(n)} ${state}`).join(", ");

/** @param {{state: string}[] | null} things */
const tallyStates = (things) => tally([...Map.groupBy(things ?? [], (thing) => thing.state)].map(([state, group]) => [state, group.length]));

/** @param {Fleet} fleet */
function ofHosts({ totals, worst_hosts }) {
  const summary = tally(hostStates.map((state) => [state, totals.hosts[state]]));
  return verdict("Hosts", "hosts", totals.hosts.ok, summary || "None is known", worst_hosts.map((host) => ({
    state: host.state, name: hostLink(host),
    text: host.problem || (host.behind_bytes ? `${host.state}, ${bytes(host.behind_bytes)} behind` : host.state),
  })));
}

/** @param {Fleet} fleet */
function ofIndexers({ indexers, partitions, archive, forward }) {
  /** @type {Finding[]} */
  const findings = (indexers ?? []).map(({ state, name, problem }) => ({ state, name, text: problem ?? state }));
  for (const state of ["unowned", "lagging", "hot"]) {
    const flagged = partitions.filter((partition) => partitionFlags(partition).includes(state));
    const name = flagged.length === 1 ? partitionName(flagged[0]) : `${count(flagged.length)} partitions`;
    if (flagged.length) findings.push({ state, name, text: state === "unowned" ? "read by no indexer" : state });
  }
  if (archive) findings.push({ state: archive.state, name: "Archive", text: describeLag(archive) });
  if (forward) findings.push({ state: forward.state, name: "Forwarding", text: describeLag(forward) });
  return verdict("Indexers", "indexers", indexers?.some(({ state }) => state === "ok"), tallyStates(indexers) || "None has reported yet", findings);
}

/** @param {Fleet} fleet @param {Storage | undefined} storage */
function ofEngine({ engine }, storage) {
  const letters = (storage?.dead_letters ?? []).reduce((sum, kind) => sum + kind.count, 0);
  /** @type {Finding[]} */
  const findings = [{ state: engine.state || "unknown", name: "", text: engine.problem }];
  if (letters) findings.push({ state: "waiting", name: plural(letters, "dead letter"), text: storage?.dead_letters?.[0].reason });
  const summary = engine.state === "ok" ? "It takes writes" : isWrong(findings[0]) ? "" : (engine.problem ?? "");
  return verdict("Engine", "indices", engine.state === "ok", summary, findings);
}

/** @param {Fleet} fleet */
function ofRules({ pipelines, window_seconds }) {
  const events = (pipelines ?? []).reduce((sum, pipeline) => sum + pipeline.events, 0);
  const summary = events ? `${tallyStates(pipelines)}; ${plural(events, "event")} in ${duration(window_seconds)}` : "No event lately";
  return verdict("Rules", "pipelines", pipelines?.length, summary,
    (pipelines ?? []).map((pipeline) => ({ state: pipeline.state, name: pipelineLink(pipeline), text: failingSources(pipeline) })));
}

/**
 * Old data may still show that something is wrong, but not that all is well.
 * @param {Fleet} fleet @param {Storage | undefined} storage @param {boolean} isStale
 */
export function judge(fleet, storage, isStale) {
  return [ofHosts(fleet), ofIndexers(fleet), ofEngine(fleet, storage), ofRules(fleet)]
    .map((verdict) => (isStale && verdict.state === "ok" ? { ...verdict, state: "unknown" } : verdict));
}

/** @param {Verdict} verdict */
export function card({ title, section, state, summary, findings }) {
  return h("article", { id: `${title.toLowerCase()}-verdict`, class: tone(state) },
    h("h2", null, h("button", { onClick: () => reveal(section) }, title, badge(state))),
    h("p", { class: "remark" }, summary),
    h("ul", null, findings.slice(0, 3).map(({ state, name, text }) =>
      h("li", { class: tone(state), title: text }, !!name && h("b", null, name, " "), text))));
}
