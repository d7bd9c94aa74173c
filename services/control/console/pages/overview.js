import { changed } from "../address.js";
import { get, getAll, getWorkflows, may, send } from "../api.js";
import { addUp, flowChart, throughputChart } from "../balance.js";
import { action } from "../dialogs.js";
import { h, redraw } from "../dom.js";
import { count, number, time } from "../format.js";
import { badge, code, columns, empty, heading, link, listed, muted, padded, panel, table, tabs } from "../layout.js";
import { live, refresh } from "../live.js";
import { eventMessage } from "./events.js";
import { acceptAction, describeRefusal } from "./tables.js";
import { workflowTable } from "./workflow.js";

const minute = 60_000;
const day = 1440 * minute;

const ranges = [
  { name: "1 h", minutes: 1, bars: 60, per: "minute" },
  { name: "24 h", minutes: 30, bars: 48, per: "half hour" },
  { name: "7 d", minutes: 180, bars: 56, per: "3 hours" },
  { name: "60 d", minutes: 1440, bars: 60, per: "day" },
];

/** @param {View} view */
export function overview(view) {
  const range = ranges.find((r) => r.name === view.query.range) ?? ranges[1];
  const contexts = h("div");
  return [
    heading("Overview", contexts, tabs("Time", ranges.map((r) => [r.name, changed({ range: r.name }), r === range]), "segments")),
    flowPanels(view, range, contexts),
    columns("wide-first",
      h("div", { class: "stack" }, panel("Needs attention", attention(view)), panel("Workflows and queues", live(view, getWorkflows, workflowTable)), warnings(view)),
      h("div", { class: "stack" }, panel("ECS backlog", backlog(view)), panel("Live services", services(view)))),
  ];
}

/**
 * They show one context at a time, since tests must not be added to what is billed.
 * @param {View} view @param {typeof ranges[0]} range @param {Element} chooser
 */
function flowPanels(view, { name, minutes, bars, per }, chooser) {
  const step = minutes * minute;
  /** @param {AbortSignal} signal */
  async function load(signal) {
    const first = (Math.floor(Date.now() / step) - bars + 1) * step;
    const used = [...new Set((await getWorkflows(signal)).filter((w) => w.run).map((w) => w.context))].sort();
    const context = view.query.context ?? used.find((one) => one === "default") ?? used[0];
    /** @type {Flow} */
    const { steps } = await get("/flow", { context, from: new Date(first).toISOString(), step: minutes }, signal);
    return { first, steps, used, context };
  }
  return live(view, load, ({ first, steps, used, context }) => {
    redraw(chooser, used.some((one) => one !== "default") && tabs("Context", used.map((one) => [one, changed({ context: one }), one === context]), "segments"));
    if (steps.length === 0) {
      return panel("Throughput", empty(`No batch in the last ${name}`, "Choose a longer time, or start a run from ", link("Workflows", "workflows"), "."));
    }
    return columns("wide-first",
      panel("Throughput", padded(throughputChart(steps, { first, step, bars })), muted(`records per ${per}, by when they were processed`)),
      panel("Balance", padded(flowChart(addUp(steps.map((s) => s.balance)))), muted(count(steps.reduce((sum, s) => sum + s.batches, 0), "batch", "batches"))));
  });
}

/** @param {Run} run */
function acknowledgeAction(run) {
  return may("operator") && action("Acknowledge", () => send("POST", `/runs/${run.id}/acknowledge`).then(refresh), { title: "Take it off this list, though no run has made it good" });
}

/** It shows how things stand, so each item goes once it is fixed. @param {View} view */
function attention(view) {
  /** @param {AbortSignal} signal @returns {Promise<[Workflow[], Run[], Source[], RefusedTable[]]>} */
  const load = (signal) => Promise.all([getWorkflows(signal), getAll("/runs/failures", {}, signal), getAll("/sources", {}, signal), getAll("/tables/refused", {}, signal)]);
  return live(view, load, ([all, failures, sources, refusedTables]) => {
    const unread = sources.filter((source) => source.step === "unread");
    const stuck = sources.filter((source) => source.step !== "unread" && (source.waiting_for?.startsWith("another try") || Date.now() - Date.parse(source.since) > 10 * minute));
    /** @type {[Child, Child, Child][]} */
    const items = refusedTables.map((refused) => [badge("error", "refused"), describeRefusal(refused), acceptAction(refused)]);
    for (const run of [...failures, ...all.flatMap((w) => w.active.filter(({ message }) => message))]) {
      items.push([badge(run.state === "running" ? "warning" : run.state), eventMessage({ workflow: run.workflow, run: run.id, level: "error", message: run.message ?? "" }),
        [link(`Run ${run.id}`, "runs", run.id), run.ended && acknowledgeAction(run)]]);
    }
    for (const { name, queue, queue_limit } of all) {
      if (queue_limit && queue >= queue_limit) items.push([badge("warning", "full"), `The queue of ${name} is at its limit.`, link("Sources", "sources", "", { workflow: name })]);
    }
    if (unread.length) items.push([badge("unread"), `${count(unread.length, "source is", "sources are")} unread or missing.`, link("Sources", "sources")]);
    if (stuck.length) items.push([badge("waiting"), `${count(stuck.length, "source has", "sources have")} failed a try, or waited for over 10 minutes.`, link("Sources", "sources")]);
    return items.length ? h("ul", { class: "rows" }, items.map(([mark, text, next]) => h("li", {}, mark, h("span", { class: "grow" }, text), next)))
      : empty("Runs and sources are well", "No failure is open, and no source is stuck or missing.");
  });
}

/** @param {View} view */
function warnings(view) {
  const since = () => new Date(Math.floor((Date.now() - day) / minute) * minute).toISOString();
  return live(view, (signal) => get("/events", { level: "warning", newest: true, limit: 5, from: since() }, signal), (/** @type {Page<WeirEvent>} */ { items }) =>
    items.length > 0 && panel("Latest warnings", h("ul", { class: "rows" }, items.map((event) =>
      h("li", { "data-key": event.id }, muted(time(event.time).slice(11, 16)), h("span", { class: "grow" }, eventMessage(event))))), link("All", "events", "", { level: "warning" })));
}

/** @param {Record<string, number>} counts */
export const byCount = (counts) => Object.entries(counts).sort(([, a], [, b]) => b - a);

/** @param {View} view */
function backlog(view) {
  return live(view, (signal) => get("/ecs/counts", {}, signal), (/** @type {Record<string, number>} */ counts) => {
    const codes = byCount(counts);
    if (codes.length === 0) return empty("Nothing waits in ECS", "Rejected records and cancelled batches will show here.");
    return h("ul", { class: "rows" },
      codes.slice(0, 6).map(([name, entries]) => h("li", {}, h("span", { class: "grow" }, link(code(name), "ecs", "", { code: name })),
        h("span", { class: "meter errors", "--share": entries / codes[0][1] }), h("strong", { class: "number" }, number(entries)))),
      codes.length > 6 && h("li", {}, link(`All ${codes.length} codes`, "ecs")));
  });
}

/** @param {View} view */
function services(view) {
  return live(view, (signal) => get("/system", {}, signal), (/** @type {System} */ { instances }) => {
    const groups = ["collector", "processor", "ecs", "events", "control"].map((service) => ({ service, live: instances.filter((i) => i.service === service) }));
    return table(groups, [
      { title: "Service", cell: (g) => g.service },
      { title: "Live", cell: (g) => (g.live.length ? badge("done", number(g.live.length)) : badge("error", "none")) },
      { title: "Instances", class: "wrap", cell: (g) => listed(g.live.map((i) => h("span", { title: `Since ${time(i.started)}` }, i.name))) },
    ]);
  });
}
