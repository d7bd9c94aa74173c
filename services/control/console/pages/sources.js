import { contextOf } from "../address.js";
import { get, getAll, may, send } from "../api.js";
import { action, ask } from "../dialogs.js";
import { h } from "../dom.js";
import { baseName, bytes } from "../format.js";
import { field, filters, input } from "../forms.js";
import { badge, empty, fileName, heading, link, muted, numberColumn, pager, pageSize, panel, table, timeColumn, workflowLink } from "../layout.js";
import { live } from "../live.js";

/** @param {Source} source */
function cancelAction({ txn, step, name }) {
  const cancel = () => ask({
    title: `Cancel batch ${txn}`, verb: "Cancel the batch", dangerous: true,
    fields: h("p", {}, `What has not committed of ${baseName(name)} goes to ECS whole, from where it can be replayed.`),
    act: () => send("POST", `/batches/${txn}/cancel`).then(() => `Batch ${txn} will go to ECS.`),
  });
  return may("operator") && ["claimed", "shipped", "processing"].includes(step) && action("Cancel…", cancel);
}

/** @param {Source} source */
function dismissAction({ step, name, workflow, context }) {
  const dismiss = () => ask({
    title: `Dismiss ${baseName(name)}`, verb: "Dismiss", dangerous: true,
    fields: field("Why it need not be read", input("reason", { required: true, maxlength: 1000 }), "It will no longer keep the audit open."),
    act: (given) => send("POST", "/sources/dismissals", { source: name, workflow, context, reason: given.get("reason") }).then(() => `Dismissed ${baseName(name)}.`),
  });
  return may("operator") && step === "unread" && action("Dismiss…", dismiss);
}

/** @param {Uncollected[]} files */
const drawUncollected = (files) => files.length > 0 && panel("Files that are not being collected", table(files, [
  { title: "File", cell: (f) => fileName(f.name) },
  { title: "Workflow", class: "minor", cell: workflowLink },
  { title: "Collector", class: "minor", cell: (f) => f.collector },
  { title: "Why", class: "wrap wide", cell: (f) => [f.reason, f.ready && ["; ", link("start one", "workflows", f.workflow, { context: contextOf(f) })]] },
]), muted("up to 200 of each kind for a collector"));

/** @param {View} view */
export function sources(view) {
  const { workflow, all, after } = view.query;
  /** @param {Page<Source>} page */
  const draw = (page) => [
    table(page.items, [
      { title: "Source", cell: (s) => fileName(s.name) },
      { title: "Workflow", class: "minor", cell: workflowLink },
      { title: "Collector", class: "minor", cell: (s) => s.collector },
      { title: "Step", cell: (s) => badge(s.step) },
      { title: "Waiting for", class: "wrap wide", cell: (s) => s.waiting_for },
      timeColumn("Since", (s) => s.since),
      { title: "Committed", class: "number", cell: (s) => bytes(s.position) },
      { title: "Held by", class: "minor", cell: (s) => s.holder },
      { title: "", class: "number", cell: (s) => cancelAction(s) || dismissAction(s) || link("Its errors", "ecs", "", { source: s.name, state: "all" }) },
    ], all ? empty("No source yet", "Start a run from ", link("Workflows", "workflows"), ".")
      : empty("No source is under way", "Each that a run has taken is done. ", link("Show those too", "sources", "", { workflow, all: true }), "."),
    { keyOf: (s) => JSON.stringify([s.workflow, s.context, s.name]) }),
    pager(view, page),
  ];
  /** @param {{workflow: string, context: string, agent: string, records: number}[]} holdings */
  const drawHeld = (holdings) => holdings.length > 0 && panel("Records that wait in aggregates, for their file or in an inbox", table(holdings, [
    { title: "Workflow", cell: workflowLink }, { title: "Agent", cell: (buffered) => buffered.agent }, numberColumn("Records", (buffered) => buffered.records),
  ]));
  return [
    heading("Sources"),
    filters(view).workflow().choice("all", "Show", [["", "Waiting and under way"], ["true", "All"]]).form(),
    panel("By workflow", live(view, (signal) => get("/sources", { workflow, all, after, limit: pageSize }, signal), draw)),
    live(view, (signal) => get("/sources/uncollected", { workflow }, signal), drawUncollected),
    live(view, (signal) => getAll("/holdings", { workflow }, signal), drawHeld),
  ];
}
