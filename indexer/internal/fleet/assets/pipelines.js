// @ts-check
// The list of pipelines, and one pipeline's sources with their failing lines.

/** @import { Counts, Fleet, Pipeline, Sample, Source } from "./api.js" */
/** @import { Column } from "./parts.js" */
import { ago, count, duration, plural } from "./format.js";
import { badge, notice, remark, section, table } from "./parts.js";
import { address } from "./place.js";
import { h } from "./preact/preact.mjs";

/** @type {Column<Counts>[]} */
const countColumns = [
  ["Failed", "number", (counts) => count(counts.failed)],
  ["Events", "number", (counts) => count(counts.events)],
  ["Dropped", "number", (counts) => count(counts.dropped)],
  ["Did not fit", "number", (counts) => count(counts.misfits)],
  ["No own time", "number", (counts) => count(counts.untimed)],
];

/** @param {Pipeline} pipeline One that the config does not name goes by its number. */
export const pipelineLink = ({ name }) => h("a", { href: address({ pipeline: name }) }, /^\d+$/.test(name) ? `pipeline ${name}` : name);

/** @param {Pipeline} pipeline */
export function failingSources({ sources, failing_sources }) {
  const names = (sources ?? []).filter((source) => source.state === "failing").slice(0, 3).map((source) => source.name);
  const more = failing_sources > names.length ? ` and ${count(failing_sources - names.length)} more` : "";
  return names.length ? `fails on ${failing_sources > 1 ? "sources" : "source"} ${names.join(", ")}${more}` : "";
}

/** @param {Fleet} fleet */
const period = (fleet) => remark(`Counts are for the last ${duration(fleet.window_seconds)}, from all indexers.`);

/** @param {Fleet} fleet */
export const pipelines = (fleet) => section("pipelines", "Pipelines",
  table(fleet.pipelines, (pipeline) => pipeline.name, !fleet.stale && "No indexer has reported an event lately.", [
    ["State", "", (pipeline) => badge(pipeline.state)],
    ["Pipeline", "long", (pipeline) => [pipelineLink(pipeline), remark(failingSources(pipeline))]],
    ...countColumns,
    ["Sources", "number", (pipeline) => count((pipeline.sources?.length ?? 0) + pipeline.more_sources)],
  ]),
  !!fleet.pipelines?.length && period(fleet));

/**
 * Each source's failing lines stay as they were first shown, so that newer ones do not replace one that is being read.
 * @type {Map<string, Sample[]>}
 */
export const shownSamples = new Map();

/** @param {Fleet} fleet @param {string} name @param {() => void} redraw */
export function pipelineDetails(fleet, name, redraw) {
  const pipeline = fleet.pipelines?.find((pipeline) => pipeline.name === name);
  if (!pipeline) return remark("No indexer has reported an event of this pipeline lately.");
  const sampled = pipeline.sources?.filter((source) => source.samples?.length) ?? [];
  return [
    notice(fleet.log_text_hidden && sampled.length ? withheld : ""),
    sampled.map((source) => failures(source, fleet.as_of, redraw)),
    h("h3", null, "Sources"),
    table(pipeline.sources, (source) => source.name, "", [
      ["State", "", (source) => badge(source.state)],
      ["Source", "long", (source) => source.name],
      ...countColumns,
    ]),
    remark(pipeline.more_sources > 0 && `${plural(pipeline.more_sources, "more source")} not shown.`),
    period(fleet),
  ];
}

const withheld = "The text of failing lines is withheld, as this page has no login. By default it is shown only on the indexer's own machine, " +
  "with no proxy between. Set page_log_text: everyone in the indexer's config to show it here.";

/** @param {Source} source @param {string | undefined} asOf @param {() => void} redraw */
function failures(source, asOf, redraw) {
  const samples = shownSamples.get(source.name) ?? source.samples ?? [];
  shownSamples.set(source.name, samples);
  function onClick() {
    shownSamples.delete(source.name);
    redraw();
  }
  const steps = Object.entries(source.failed_by_step ?? {}).map(([step, failed]) => `${count(failed)} failed at ${step}`);
  const misfits = source.misfits ? [`${count(source.misfits)} did not fit the mapping`] : [];
  return h("article", { key: source.name },
    h("h3", null, badge(source.state), `Source ${source.name}`),
    remark(`Of ${plural(source.events, "event")}: ${[...steps, ...misfits].join(", ") || "none failed lately"}.`),
    remark(source.quiet && "It has been quiet lately, so its counts are those of its last events."),
    samples.map((sample) => failure(sample, asOf)),
    h("button", { "aria-disabled": JSON.stringify(samples) === JSON.stringify(source.samples), onClick }, "Show newer lines"));
}

/** @param {Sample} sample @param {string | undefined} asOf */
function failure({ time, host, path, offset, step, error, line, caret }, asOf) {
  const where = `${host}:${path}, byte ${count(offset)}`;
  return h("div", { class: "sample", key: `${where} ${time}` },
    h("p", null, h("b", null, step), ` ${error}`),
    !!line && h("pre", { tabindex: 0, ref: scrollToCaret }, line, !!caret && ["\n", /^\s*/.exec(caret)?.[0], h("mark", null, caret.trimStart())]),
    remark([`${where}, `, ago(time, asOf)]));
}

/**
 * Shows the caret of a line that is wider than the screen, once the line has been laid out.
 * @param {HTMLElement | null} line
 */
function scrollToCaret(line) {
  requestAnimationFrame(() => line?.scrollTo((line.querySelector("mark")?.offsetLeft ?? 0) - line.clientWidth / 3, 0));
}
