import { span } from "../address.js";
import { get, getAll } from "../api.js";
import { addUp, amountColumns, amountNames, balanceColumns, inflows, outcomes, verdict } from "../balance.js";
import { downloadCSV } from "../csv.js";
import { action, showFault } from "../dialogs.js";
import { h, put, redraw } from "../dom.js";
import { capital, exactSum, number, pairs, time } from "../format.js";
import { filters } from "../forms.js";
import { empty, fileName, heading, link, muted, numberColumn, pager, panel, table } from "../layout.js";
import { live } from "../live.js";
import { rerateAction } from "./rerate.js";

/** @typedef {Omit<AuditGroup, "ecs"> & {ecs?: Outcomes}} Row */

/** What is apart, such as a test, is never added to the rest. @param {Row[]} rows @returns {AuditGroup | undefined} */
function totalOf(rows) {
  if (new Set(rows.map((row) => row.apart)).size !== 1 || rows.some((row) => !row.ecs)) return undefined;
  /** @param {(row: Row) => number | undefined} pick */
  const sum = (pick) => rows.reduce((all, row) => all + (pick(row) ?? 0), 0);
  return {
    key: "total", batches: sum((g) => g.batches), cancelled: sum((g) => g.cancelled), delivered: sum((g) => g.delivered), balance: addUp(rows.map((g) => g.balance)),
    ecs: { open: sum((g) => g.ecs?.open), replayed: sum((g) => g.ecs?.replayed), discarded: sum((g) => g.ecs?.discarded) },
    amounts: Object.fromEntries(amountNames(rows).map((name) => [name, exactSum(rows.map((g) => g.amounts?.[name] ?? "0"))])),
    fault: rows.find((g) => g.fault)?.fault, open: rows.find((g) => g.open)?.open,
  };
}

/** @param {string} by @param {AuditGroup[]} rows */
function exportGroups(by, rows) {
  const groups = rows.concat(totalOf(rows) ?? []);
  const counts = [...inflows, ...outcomes];
  const amounts = amountNames(groups);
  downloadCSV(`audit-by-${by}.csv`, [
    [by, "batches", "cancelled", ...counts, "ecs_open", "ecs_replayed", "ecs_discarded", "totals", "fault", "delivered", ...amounts],
    ...groups.map((g) => [
      g.key, g.batches, g.cancelled, ...counts.map((name) => g.balance[name]), g.ecs.open, g.ecs.replayed, g.ecs.discarded, pairs(g.totals), g.fault ?? "",
      g.delivered ?? 0, ...amounts.map((name) => ({ exact: g.amounts?.[name] ?? "0" })),
    ]),
  ]);
}

/** @param {Row} row */
function standing({ ecs, fault, open }) {
  if (!ecs) return muted("checking…");
  return fault ? h("button", { class: "plain", onclick: () => showFault("Unaccounted for", { message: fault }) }, verdict({ ecs, fault })) : verdict({ ecs, open });
}

/** @param {View} asked */
export function audit(asked) {
  const { workflow, by = "day" } = asked.query;
  // Each batch in the span is checked against ECS, so the span starts out short.
  const view = { ...asked, query: { from: time(Date.now() - (by === "source" ? 1 : 13) * 86_400_000).slice(0, 10), ...asked.query } };
  const place = { workflow, ...span(view.query) };
  const actions = h("div", { class: "actions" });
  const early = h("div");

  /** @param {Row} row */
  function keyOf({ key }) {
    const days = { workflow, from: key.slice(0, 10), to: key.slice(0, 10) };
    if (key === "total" || !/^\d{4}-/.test(key) || !by.endsWith("day")) return fileName(key);
    return link(key, by === "day" ? "batches" : "usage", "", days);
  }

  /** @param {Row[]} all @param {boolean} [isWhole] */
  function groupTable(all, isWhole) {
    const total = isWhole ? totalOf(all) : undefined;
    const rows = by.endsWith("day") ? all.toReversed() : all;
    /** @type {Column<Row>} */
    const closing = { title: "Balance", cell: standing };
    if (by === "use_day") {
      return table(rows, [{ title: "Day of use", cell: keyOf }, closing, numberColumn("Delivered", (g) => g.delivered ?? 0), ...amountColumns(rows)],
        empty("No use of those days has been delivered", "Choose an earlier day."), { total });
    }
    return table(rows, [
      { title: by === "day" ? "Day of processing" : capital(by), cell: keyOf },
      closing,
      ...amountColumns(rows),
      numberColumn("Batches", (g) => g.batches),
      rows.some((g) => g.cancelled) && numberColumn("Cancelled", (g) => g.cancelled),
      ...balanceColumns(rows, (g) => g.balance),
      { title: "Replayed", class: "number", cell: (g) => g.ecs && number(g.ecs.replayed) },
      { title: "Discarded", class: "number", cell: (g) => g.ecs && number(g.ecs.discarded) },
      rows.some((g) => pairs(g.totals)) && { title: "Totals", class: "mono", cell: (g) => pairs(g.totals) },
    ], empty("No batch has been published in that time", "Choose an earlier day, or start a run from ", link("Workflows", "workflows"), "."), { total });
  }

  const exportAll = async () => exportGroups(by, await getAll("/audits/groups", { ...place, by }, view.signal));
  /** @param {AbortSignal} signal @returns {Promise<Page<AuditGroup>>} */
  const load = (signal) => get("/audits/groups", { ...place, by, after: asked.query.after, limit: 500 }, signal);
  const checked = live(view, load, (page) => {
    early.remove();
    redraw(actions, page.items.length > 0 && action("Export CSV", exportAll));
    const mixed = [...new Set(page.items.flatMap((g) => g.mixed_totals ?? []))];
    const lacks = page.items.some((g) => g.unsummed) && amountNames(page.items).length > 0;
    return [
      mixed.length > 0 && h("p", { class: "padded muted" }, `The outputs have changed while an aggregate was open, so the amounts may lack or repeat some use of ${mixed.join(", ")}.`),
      lacks && h("p", { class: "padded muted" }, "The amounts lack the batches that were delivered while their workflow listed none."),
      groupTable(page.items, !page.next && !asked.query.after),
      pager(view, page),
    ];
  });
  // The default context's sums are known at once. Checking each batch against ECS takes longer, and tells of any failure.
  if (by === "day") {
    get("/flow", place, view.signal).then((/** @type {Flow} */ { steps }) => put(early, steps.length > 0 && groupTable(steps.map((s) => ({ ...s, key: s.start.slice(0, 10) })))), () => {});
  }

  return [
    heading("Audit", rerateAction(by === "use_day" ? { ...view, query: { workflow } } : view)),
    filters(view).choice("by", "By", [["", "Day of processing"], ["use_day", "Day of use"], ["workflow", "Workflow"], ["source", "Source"]]).workflow().days(by === "use_day" ? "Used" : "Processed").form(),
    live(view, (signal) => getAll("/audits/unsettled", { workflow }, signal), (/** @type {string[]} */ all) =>
      all.length > 0 && panel("Gaps, and what else is not settled", h("ul", { class: "rows" }, all.slice(0, 10).map((text) => h("li", {}, text))),
        all.length > 10 && muted(`the first of ${number(all.length)}`), link("Sources", "sources", "", { workflow }))),
    panel("The balance", [early, checked], actions),
  ];
}
