// Searches and sums what was delivered.

import { changed, span } from "../address.js";
import { get } from "../api.js";
import { downloadCSV } from "../csv.js";
import { action } from "../dialogs.js";
import { h } from "../dom.js";
import { baseName, count, exactSum, number, shortPosition } from "../format.js";
import { filters } from "../forms.js";
import { badge, code, empty, heading, link, listed, muted, padded, pager, pageSize, panel, table, tabs } from "../layout.js";
import { live } from "../live.js";
import { formatValue, isNumber } from "../record.js";

const maxBars = 62;
const maxRows = 500;

/** @param {string | undefined} text @param {RegExp} separator */
const split = (text, separator) => text?.split(separator).map((part) => part.trim()).filter(Boolean) ?? [];

/** @typedef {UsagePage["items"][0]} Item */

/** @param {UsagePage} page @returns {Column<Item>[]} */
const fieldColumns = ({ fields, items }) => fields.map((name) =>
  ({ title: name, class: items.some((item) => isNumber(item[name])) ? "number" : "clip", cell: (item) => formatValue(item[name] ?? null) }));

/** @param {UsagePage} page */
const lacks = ({ incomplete = [] }) => incomplete.map((lack) => h("p", {}, badge("warning", "incomplete"), ` ${lack}.`));

/** @param {View} view @param {UsagePage} page */
function records(view, page) {
  const found = table(page.items, [
    page.items.some((item) => item.weir?.correction) && { title: "", cell: ({ weir }) => weir?.correction && badge(weir.correction) },
    ...fieldColumns(page),
    {
      title: "Source and output", class: "path-end", cell: ({ weir }) => weir && [
        h("div", { title: weir.source }, link(shortPosition(weir), "batches", weir.txn)),
        h("div", { class: "muted", title: weir.to?.join("\n") }, "→ ", weir.to ? listed(weir.to.map(baseName)) : weir.output),
      ],
    },
  ], empty("No delivered record matches", "A value must be whole. What was rejected is in ", link("ECS", "ecs"), "."));
  // Each workflow has amounts of its own.
  const workflows = [...new Set(page.items.map((item) => item.weir?.workflow))];
  const offers = workflows.map((workflow) => h("a", { href: changed({ by: "day", workflow, after: undefined }) }, workflows.length > 1 ? `Sum ${workflow} by day` : "Sum by day"));
  return panel("Delivered records", [found, pager(view, page)], offers);
}

/** Days stay in their order, and anything else shows its largest. @param {Item[]} items @param {string[]} by @param {string} measure */
function chart(items, by, measure) {
  const size = (/** @type {Item} */ item) => Number(formatValue(item[measure]));
  const isOverTime = ["day", "month"].includes(by[0]);
  const shown = isOverTime ? items.slice(-maxBars) : items.toSorted((a, b) => Math.abs(size(b)) - Math.abs(size(a))).slice(0, maxBars);
  const largest = Math.max(...shown.map((item) => Math.abs(size(item)))) || 1;
  return padded(
    h("div", { class: "sums", role: "img", "aria-label": `${measure} by ${by.join(" and ")}` }, shown.map((item) => [
      h("span", {}, by.map((name) => formatValue(item[name]) || "none").join(" · ")),
      h("i", { class: size(item) < 0 ? "errors" : "out", "--share": Math.abs(size(item)) / largest }),
      h("span", { class: "number" }, formatValue(item[measure])),
    ])),
    shown.length < items.length && muted(`The ${isOverTime ? "last" : "largest"} ${shown.length} of ${number(items.length)}.`));
}

/** @param {View} view @param {UsagePage} page @param {string[]} by */
function sums(view, page, by) {
  const { fields, items } = page;
  const measures = fields.slice(by.length);
  const measure = measures.find((name) => name === view.query.chart) ?? measures.at(-2) ?? measures[0];
  if (items.length === 0) return panel("Sums", empty("No delivered record matches", "Widen the search."));
  const total = Object.fromEntries([[by[0], "total"], ...measures.map((name) => [name, exactSum(items.map((item) => formatValue(item[name])))])]);
  const exportAll = () => downloadCSV("usage.csv", [fields, ...items.map((item) =>
    fields.map((name) => (isNumber(item[name]) ? { exact: formatValue(item[name]) } : formatValue(item[name]))))]);
  return [
    by.length > 0 && panel(`${measure} by ${by.join(" and ")}`, chart(items, by, measure),
      tabs("Chart", measures.map((name) => [name, changed({ chart: name }), name === measure]), "segments")),
    panel("Sums, net of corrections", table(items.slice(0, maxRows), fieldColumns(page), null, { total: by.length > 0 && !by.includes("output") ? total : undefined }),
      items.length > maxRows && muted(`the first ${maxRows} of ${count(items.length, "row")}`), action("Export CSV", exportAll)),
  ];
}

/** @param {View} view */
export function usage(view) {
  const { workflow, context, output, where, after } = view.query;
  const by = split(view.query.by, /,/);
  const place = { workflow, context, output, where: split(where, /;|\s+(?=[\w.]+=)/), ...span(view.query) };

  /** It adds up the amounts unless it is told what. @param {AbortSignal} signal @returns {Promise<UsagePage>} */
  async function loadSums(signal) {
    const sum = view.query.sum ? split(view.query.sum, /,/) : (await get("/usage", { ...place, limit: 1 }, signal)).amounts;
    return get("/usage", { ...place, by, sum }, signal);
  }

  return [
    heading("Usage"),
    filters(view).text("where", "Field", { placeholder: "callee=447700900123", class: "long" }).workflow().text("context", "Context").text("output", "Output").days("Used")
      .text("by", "Group by", { placeholder: "day, account" }).text("sum", "Sum", { placeholder: "the amounts" }).form("Find"),
    by.length > 0 || view.query.sum ? live(view, loadSums, (page) => [lacks(page), sums(view, page, by)], { once: true })
      : live(view, (signal) => get("/usage", { ...place, after, limit: pageSize }, signal), (page) => [lacks(page), records(view, page)], { once: true }),
    h("p", { class: "muted" }, "Dates here are those of use, in UTC. Group by any field, or by ", code("day"), ", ", code("month"), ", ", code("source"), " or ", code("output"), "."),
  ];
}
