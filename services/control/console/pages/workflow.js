import { address, changed, contextOf, current } from "../address.js";
import { get, getAll, getWorkflows, may, send, workflowPath } from "../api.js";
import { inflows, outcomes } from "../balance.js";
import { action } from "../dialogs.js";
import { differences } from "../diff.js";
import { h, redraw } from "../dom.js";
import { number, time } from "../format.js";
import { picker } from "../forms.js";
import { graph } from "../graph.js";
import { badge, below, code, columns, empty, facts, heading, link, muted, padded, panel, table, tabs, workflowLink } from "../layout.js";
import { lineSearch } from "../lines.js";
import { live, refresh } from "../live.js";
import { findingList, noWorkflow, typeLinks } from "../outline.js";
import { createAction } from "./create.js";
import { runActions, startAction } from "./steering.js";

/** Returns those under way, and the latest. @param {Workflow} w */
const runsOf = ({ active, run }) => (run && !active.some(({ id }) => id === run.id) ? [...active, run] : active);

/** @param {Run} run */
const runLine = (run) => [badge(run.state, run.watch && run.state === "running" ? "watching" : undefined), " ", link(`run ${run.id}`, "runs", run.id),
  muted(run.version ? ` of version ${run.version}` : " of its folder")];

/** @param {Workflow[]} all */
export const workflowTable = (all) => table(all, [
  { title: "Workflow", cell: (w) => workflowLink({ ...w, workflow: w.name }) },
  { title: "Runs", cell: (w) => (w.run ? runsOf(w).map((run) => h("div", {}, runLine(run))) : muted("none yet")) },
  { title: "Last started", class: "muted minor", cell: ({ run }) => run && time(run.started) },
  {
    title: "Queue", class: "number",
    cell: (w) => w.queue_limit > 0 && [`${number(w.queue)} of ${number(w.queue_limit)} `, h("span", { class: "meter out", "--share": Math.min(w.queue / w.queue_limit, 1) })],
  },
], noWorkflow());

/** @param {View} view */
export const workflows = (view) => [heading("Workflows", createAction()), panel("Deployed, or run from a folder", live(view, getWorkflows, workflowTable))];

/** Finds the workflow of an address, and the version that is meant. @param {View} view @param {AbortSignal} signal */
export async function findWorkflow({ id, query }, signal) {
  const named = (await getWorkflows(signal)).filter((w) => w.name === id);
  const workflow = named.find((w) => contextOf(w) === query.context) ?? named[0];
  if (!workflow) throw new Error(`there is no workflow "${id}"`);
  return { workflow, version: Number(query.version ?? workflow.version), context: contextOf(workflow) };
}

/** @param {View} view */
export function workflow(view) {
  /** @param {AbortSignal} signal */
  async function load(signal) {
    const { version, context } = await findWorkflow(view, signal);
    /** @type {Outline} */
    const outline = await get(workflowPath(view.id, "outline"), { version, context }, signal);
    return { version, context, outline };
  }
  return live(view, load, ({ version, context, outline }) => [
    live(view, (signal) => findWorkflow(view, signal), (found) => [title(found.workflow, version), runList(found.workflow, version)]),
    tabs("Parts", [["Graph", changed({ part: undefined }), !view.query.part], ["Versions", changed({ part: "versions" }), view.query.part === "versions"]]),
    findingList(outline.findings),
    view.query.part ? versions(view, version) : outline.agents.length > 0 && agents(view, version, context, outline),
  ], { once: true });
}

/** @param {Workflow} w @param {number} version */
function runList(w, version) {
  return runsOf(w).length > 0 && h("ul", { class: "rows panel" }, runsOf(w).map((run) => h("li", {},
    h("span", { class: "grow" }, runLine(run), !run.ended && (run.version ?? 0) !== version && muted(", not of the one that is shown here")), runActions(run))));
}

/** @param {Workflow} w @param {number} version */
function title(w, version) {
  const switchDebug = () => send("PUT", `/debug/${encodeURIComponent(w.name)}`, !w.debug).then(refresh);
  return heading(
    [below("Workflows", "workflows", w.name), badge("version", version ? `version ${version}` : "from its folder"), contextOf(w) && badge("context", `in ${w.context}`)],
    may("operator") && action("Debug", switchDebug, { role: "switch", "aria-checked": String(w.debug), title: "Keep what scripts pass to debug as events" }),
    may("admin") && h("a", { class: "button", href: address("workflows", w.name, { version, context: contextOf(w), edit: true }) }, "Edit"),
    startAction(w, version));
}

/** @param {View} view @param {number} version @param {string | undefined} context @param {Outline} outline */
function agents(view, version, context, outline) {
  let chosen = view.query.agent;
  return live(view, (signal) => get("/flow", { workflow: view.id, version, context, step: 527040 }, signal), (/** @type {Flow} */ flow) => {
    const both = columns("even");
    /** Choosing an agent draws only these two panels again. @param {MouseEvent} event */
    function onclick(event) {
      const href = /** @type {Element} */ (event.target).closest("a")?.getAttribute("href");
      if (!href || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      history.replaceState(null, "", href);
      chosen = current().query.agent;
      draw();
    }
    function draw() {
      const agent = outline.agents.find((a) => a.name === chosen) ?? outline.agents.find((a) => !a.collects) ?? outline.agents[0];
      redraw(both, [
        panel("Graph", h("div", { class: "scroll padded", onclick }, graph(outline.agents, flow.agents, agent.name, (name) => changed({ agent: name }))),
          muted("records in all batches of this version")),
        agentPanel(agent, outline, flow.agents.find((line) => line.agent === agent.name), (type) => typeLinks(type, outline, view.id, version)),
      ]);
    }
    draw();
    return both;
  });
}

/** @param {Agent} agent @param {Outline} outline @param {Balance | undefined} balance @param {(type: string) => Child} typeOf */
function agentPanel(agent, outline, balance, typeOf) {
  const written = outline.written.find((w) => w.name === agent.name);
  /** @param {string} name @param {[string, Child][]} all */
  const part = (name, all) => all.length > 0 && [h("h3", {}, name), facts(all)];
  /** @param {TypedName} metric */
  function valueOf({ name, type }) {
    const counter = [...inflows, ...outcomes].find((c) => name === `${agent.name}.${c}`);
    return counter ? number(balance?.[counter] ?? 0) : [code(type), muted(", set in each batch")];
  }
  return panel([agent.name, agent.kind !== agent.name && muted(` ${agent.kind}`)], padded(
    part("Settings", Object.entries({ ...written?.settings, ...written?.beside }).map(([name, value]) => [name, code(value?.texts.length === 1 ? value.texts[0] : value?.yaml)])),
    part("Types", [["input", agent.input && typeOf(agent.input)], ...agent.routes.map((route) =>
      /** @type {[string, Child]} */ ([`route ${route.name}`, [typeOf(route.type), muted(route.to.length ? ` to ${route.to.join(", ")}` : "")]]))]),
    part("Metrics", (agent.collects ? [] : agent.metrics).map((metric) => [metric.name, valueOf(metric)]))));
}

/** @param {View} view @param {number} version */
function versions(view, version) {
  /** @param {AbortSignal} signal */
  async function load(signal) {
    const all = /** @type {Version[]} */ (await getAll("/versions", {}, signal)).filter((v) => v.workflow === view.id).toReversed();
    const base = Number(view.query.base ?? all.find((v) => v.version < version)?.version ?? 0);
    /** @type {WorkflowFile[][]} */
    const [before, after] = await Promise.all([base, version].map((n) => (n ? get(workflowPath(view.id, "files"), { version: n }, signal) : [])));
    return { all, base, before, after };
  }
  return live(view, load, ({ all, base, before, after }) => {
    if (all.length === 0) return empty("It has no version", "It was run from its folder. Deploy it from the editor, or with ", code("weir deploy"), ".");
    const others = all.filter((v) => v.version !== version);
    return columns("narrow-first",
      panel("Versions", tabs("Versions", all.map((v) =>
        [h("span", {}, `Version ${v.version}`, h("small", {}, `${time(v.deployed)} by ${v.user}`)), changed({ version: v.version, base: undefined }), v.version === version]), "menu")),
      panel(base ? `From version ${base} to ${version}` : `The files of version ${version}`, differences(before, after, (name) => lineSearch({ workflow: view.id, version, files: {}, uploads: {} }, name, base, true)),
        picker("Compare with…", others.map((v) => [String(v.version), `Version ${v.version}`]), (other) => (location.hash = changed({ base: other })))));
  }, { once: true });
}
