// Shows what open aggregates and allowances hold.

import { get } from "../api.js";
import { filters } from "../forms.js";
import { empty, heading, muted, pager, pageSize, panel, table, timeColumn, workflowLink } from "../layout.js";
import { live } from "../live.js";
import { formatValue, isNumber } from "../record.js";

/** @param {Aggregate[]} open Those of one agent. */
function agentPanel(open) {
  const names = [...new Set(open.flatMap((each) => Object.keys(each.values ?? {})))];
  return panel([workflowLink(open[0]), muted(` ${agentOf(open[0])}`)], table(open, [
    open.some((each) => !each.values) && { title: "Key", cell: (each) => [each.key, muted(each.unknown && ` ${each.unknown}`)] },
    ...names.map((name) => ({
      title: name, class: open.some((each) => isNumber(each.values?.[name])) ? "number" : "clip", cell: (/** @type {Aggregate} */ each) => formatValue(each.values?.[name] ?? null),
    })),
    timeColumn("Closes", (each) => each.due),
  ]));
}

/** Leaves out the number of a partition. @param {Aggregate} each */
const agentOf = ({ agent }) => agent.replace(/\.\d+of\d+$/, "");

/** @param {View} view */
export function aggregates(view) {
  const { key, workflow, after } = view.query;
  /** @param {Page<Aggregate>} page */
  const draw = (page) => [
    page.items.length === 0 && panel("Open", empty(key ? "Nothing is open for that key" : "No aggregate or allowance is open", "A key is the whole value of one of its fields.")),
    [...Map.groupBy(page.items, (each) => JSON.stringify([each.workflow, each.context, agentOf(each)])).values()].map(agentPanel),
    pager(view, page),
  ];
  return [
    heading("Balances", muted("open aggregates and allowances")),
    filters(view).text("key", "Key", { class: "long", placeholder: "a customer or a subscriber" }).workflow().form("Show"),
    live(view, (signal) => get("/aggregates", { key, workflow, after, limit: pageSize }, signal), draw),
  ];
}
