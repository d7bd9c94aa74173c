import { span } from "../address.js";
import { get } from "../api.js";
import { balanceColumns, flowChart } from "../balance.js";
import { h } from "../dom.js";
import { errorViewer } from "../errors.js";
import { between, count, number, stateName, time } from "../format.js";
import { filters } from "../forms.js";
import { badge, below, code, columns, empty, facts, heading, link, numberColumn, padded, pager, pageSize, panel, table, timeColumn, workflowLink } from "../layout.js";
import { live } from "../live.js";
import { batchTable } from "./batches.js";
import { replayOutcome } from "./corrections.js";
import { eventMessage, eventTable } from "./events.js";
import { runActions } from "./steering.js";

const states = ["waiting", "queued", "running", "done", "done_with_warnings", "stopped", "error"];

/** @param {View} view */
export function runs(view) {
  const { workflow, state, keyword, after } = view.query;
  /** @param {Page<Run>} page */
  const draw = (page) => [
    table(page.items, [
      { title: "Run", cell: (r) => link([r.id, r.name !== r.workflow && ` · ${r.name}`], "runs", r.id) },
      { title: "Workflow", cell: workflowLink },
      { title: "State", cell: (r) => badge(r.state) },
      timeColumn("Started", (r) => r.started),
      { title: "Took", class: "number", cell: (r) => r.ended && between(r.started, r.ended) },
      numberColumn("Batches", (r) => r.batches),
      ...balanceColumns(page.items, (r) => r),
      page.items.some((r) => r.message) && { title: "Why", class: "clip", cell: (r) => r.message && eventMessage({ message: r.message, workflow: r.workflow, run: r.id, level: "error" }) },
    ], empty("No run matches", "Widen the filters, or start one from ", link("Workflows", "workflows"), ".")),
    pager(view, page),
  ];
  return [
    heading("Runs"),
    filters(view).workflow().choice("state", "State", [["", "All"], ...states.map((s) => /** @type {[string, string]} */ ([s, stateName(s)]))])
      .text("keyword", "Keyword").days("Started").form(),
    panel("Newest first", live(view, (signal) => get("/runs", { workflow, state, keyword, after, ...span(view.query), newest: true, limit: pageSize }, signal), draw)),
  ];
}

/** @param {Run} r */
function summary(r) {
  const seconds = r.ended ? (Date.parse(r.ended) - Date.parse(r.started)) / 1000 : 0;
  return [
    heading([below("Runs", "runs", `Run ${r.id}`), badge(r.state)],
      link("Trace a record", "trace", "", { workflow: r.workflow }),
      r.errors + r.cancelled > 0 && link("Its entries in ECS", "ecs", "", { run: r.id, state: "all" }), runActions(r)),
    r.message && errorViewer({ message: r.message, warning: r.state !== "error" }),
    r.name === "replay" && r.ended && h("p", {}, replayOutcome(r)),
    columns("even",
      panel("Details", padded(facts([
        ["Workflow", workflowLink(r)],
        ["Name", r.name !== r.workflow && r.name],
        ["Started", `${time(r.started)} by ${r.schedule ? `the schedule ${r.schedule}` : r.user}`],
        ["Ended", r.ended && `${time(r.ended)}, after ${between(r.started, r.ended)}`],
        ["Speed", seconds > 0 && r.in > 0 && `${number(Math.round(r.in / seconds))} records a second`],
        ["Restarts", r.restarts],
        ["Batches", `${number(r.batches)}${r.cancelled ? `, of which ${number(r.cancelled)} cancelled` : ""}`],
        ["Still held", r.held && count(r.held, "record")],
        ...Object.entries(r.outputs ?? {}).map(([place, n]) => /** @type {[string, Child]} */ (["Output", [`${number(n)} in `, code(place)]])),
        ...Object.entries(r.vars ?? {}).map(([name, value]) => /** @type {[string, Child]} */ ([`\${${name}}`, code(value)])),
      ]))),
      panel("Balance", r.batches ? padded(flowChart(r)) : empty("No batch yet", link("Sources", "sources", "", { workflow: r.workflow }), " says what is waiting, and why."))),
  ];
}

/** @param {View} view */
export function run(view) {
  const latest = { run: view.id, newest: true, limit: 10 };
  return [
    live(view, (signal) => get(`/runs/${encodeURIComponent(view.id)}`, {}, signal), summary),
    panel("Latest batches", live(view, (signal) => get("/audits", latest, signal),
      (/** @type {Page<Audit>} */ page) => batchTable(page.items, empty("No batch yet", "Each shows here once it is published."))), link("All", "batches", "", { run: view.id })),
    panel("Latest events", live(view, (signal) => get("/events", latest, signal),
      (/** @type {Page<WeirEvent>} */ page) => eventTable(page.items, empty("No event", "The run's log level keeps none so far."), { ofOneRun: true })), link("All", "events", "", { run: view.id })),
  ];
}
