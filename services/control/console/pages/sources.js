import { get, getAll, may, send } from "../api.js";
import { action, ask } from "../dialogs.js";
import { h } from "../dom.js";
import { baseName, bytes } from "../format.js";
import { filters } from "../forms.js";
import { badge, empty, fileName, heading, link, numberColumn, pager, pageSize, panel, table, timeColumn, workflowLink } from "../layout.js";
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

/** @param {View} view */
export function sources(view) {
  const { workflow, all, after } = view.query;
  /** @param {Page<Source>} page */
  const draw = (page) => [
    table(page.items, [
      { title: "Source", class: "clip", cell: (s) => fileName(s.name) },
      { title: "Workflow", class: "minor", cell: workflowLink },
      { title: "Collector", class: "minor", cell: (s) => s.collector },
      { title: "Step", cell: (s) => badge(s.step) },
      { title: "Waiting for", class: "wrap", cell: (s) => s.waiting_for },
      timeColumn("Since", (s) => s.since),
      { title: "Committed", class: "number", cell: (s) => bytes(s.position) },
      { title: "Held by", class: "minor", cell: (s) => s.holder },
      { title: "", class: "number", cell: (s) => cancelAction(s) || link("Its errors", "ecs", "", { source: s.name, state: "all" }) },
    ], all ? empty("No source yet", "Start a run from ", link("Workflows", "workflows"), ".")
      : empty("Nothing is waiting", "Every source that was found is done. ", link("Show those too", "sources", "", { workflow, all: true }), ".")),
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
    live(view, (signal) => getAll("/holdings", { workflow }, signal), drawHeld),
  ];
}
