import { span } from "../address.js";
import { get } from "../api.js";
import { amountColumns, balanceColumns, flowChart, verdict } from "../balance.js";
import { errorViewer } from "../errors.js";
import { bytes, number, pairs, time } from "../format.js";
import { filters } from "../forms.js";
import { badge, below, code, columns, empty, facts, fileName, heading, link, padded, pager, pageSize, panel, table, timeColumn, workflowLink } from "../layout.js";
import { live } from "../live.js";

/** @param {Audit[]} all @param {Child} ifEmpty */
export const batchTable = (all, ifEmpty) => table(all, [
  { title: "Batch", cell: (a) => link(a.txn, "batches", a.txn) },
  timeColumn("Committed", (a) => a.committed),
  { title: "Workflow", class: "minor", cell: workflowLink },
  { title: "Source", cell: (a) => fileName(a.source) },
  { title: "Balance", cell: (a) => [verdict(a), a.cancelled && [" ", badge("cancelled")]] },
  ...balanceColumns(all, (a) => a.balance.total),
  ...amountColumns(all),
], ifEmpty);

/** @param {Correction} correction */
export const correctionText = ({ of, user, reason }) => [link(`batch ${of}`, "batches", of), ` for ${user}`, reason && `: ${reason}`];

/** @param {AgentBalance[]} lines */
export const agentTable = (lines) => table(lines, [{ title: "Agent", cell: (line) => line.agent }, ...balanceColumns(lines, (line) => line)],
  empty("No agent has counted a record", "The batch was cancelled, or held none."));

/** @param {View} view */
export function batches(view) {
  const { workflow, run, after } = view.query;
  return [
    heading("Batches"),
    filters(view).workflow().run().days("Committed").form(),
    panel("Newest first", live(view, (signal) => get("/audits", { workflow, run, after, ...span(view.query), newest: true, limit: pageSize }, signal),
      (/** @type {Page<Audit>} */ page) => [
        batchTable(page.items, empty("No batch matches", "Widen the filters. Batches that have not committed yet are under ", link("Sources", "sources"), ".")),
        pager(view, page),
      ])),
  ];
}

/** @param {Audit} a */
function account(a) {
  const entries = a.ecs.open + a.ecs.replayed + a.ecs.discarded;
  const place = { workflow: a.workflow, run: a.run, position: `${a.source}, from byte ${a.from}` };
  return [
    heading([below("Batches", "batches", `Batch ${a.txn}`), verdict(a)], link("Trace a record", "trace", "", { workflow: a.workflow })),
    a.fault && errorViewer({ message: a.fault, ...place }),
    a.cancelled && errorViewer({ code: "CANCELLED", message: a.cancelled, warning: true, ...place }),
    columns("even",
      panel("Details", padded(facts([
        ["Workflow", workflowLink(a)],
        ["Run", link(a.run, "runs", a.run)],
        ["Committed", time(a.committed)],
        ["Source", code(a.source)],
        ["Corrects", a.correction && correctionText(a.correction)],
        ["Bytes", `${number(a.from)} to ${number(a.to)} (${bytes(a.to - a.from)})`],
        ["XXH64", code(a.xxh64)],
        ["Amounts", pairs(a.amounts)],
        ["Totals", pairs(a.totals)],
        ["ECS", entries > 0 && link(`${number(a.ecs.open)} open, ${number(a.ecs.replayed)} replayed, ${number(a.ecs.discarded)} discarded`,
          "ecs", "", { run: a.run, source: a.collector === "(ecs)" ? undefined : a.source, state: "all" })],
        ...(a.outputs ?? []).map((output) => /** @type {[string, Child]} */ (["Output", code(output.location)])),
      ]))),
      panel("Balance", padded(flowChart(a.balance.total)))),
    panel("By agent", agentTable(a.balance.agents ?? [])),
  ];
}

/** @param {View} view */
export function batch(view) {
  const txn = Number(view.id);
  return live(view, (signal) => get("/audits", { after: txn - 1, limit: 1 }, signal), (/** @type {Page<Audit>} */ { items: [found] }) =>
    found?.txn === txn ? account(found)
      : [heading(below("Batches", "batches", `Batch ${view.id}`)), empty("It has no audit", "It is still under way, among the ", link("sources", "sources"), ", or has been pruned.")]);
}
