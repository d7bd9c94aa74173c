// Shows balances: as a flow, over time, and as columns of a table.

import { h, svg } from "./dom.js";
import { capital, count, exactSum, number, roughly, time } from "./format.js";
import { badge, numberColumn } from "./layout.js";

/** @type {(keyof Balance)[]} */
export const inflows = ["in", "created", "resumed"];
/** @type {(keyof Balance)[]} */
export const outcomes = ["out", "filtered", "duplicates", "errors", "aggregated", "deferred"];
/** These are shown even when they are 0. */
const usual = ["in", "out", "filtered", "duplicates", "errors"];

/** @param {Balance} balance @param {(keyof Balance)[]} names */
const total = (balance, names) => names.reduce((sum, name) => sum + balance[name], 0);

/** @param {Balance} balance */
const unaccounted = (balance) => total(balance, inflows) - total(balance, outcomes);

/** @param {Balance[]} all */
export const addUp = (all) =>
  /** @type {Balance} */ (/** @type {unknown} */ (Object.fromEntries([...inflows, ...outcomes].map((name) => [name, all.reduce((sum, b) => sum + b[name], 0)]))));

/** @param {Balance[]} all @param {(keyof Balance)[]} names */
const inUse = (all, names) => names.filter((name) => usual.includes(name) || all.some((balance) => balance[name]));

/** @template Row @param {Row[]} rows @param {(row: Row) => Balance} pick @returns {Column<Row>[]} */
export const balanceColumns = (rows, pick) =>
  inUse(rows.map(pick), [...inflows, ...outcomes]).map((name) => numberColumn(capital(name), (/** @type {Row} */ row) => pick(row)[name]));

/** @param {Delivered[]} rows */
export const amountNames = (rows) => [...new Set(rows.flatMap((row) => Object.keys(row.amounts ?? {})))].sort();

/** @template {Delivered} Row @param {Row[]} rows @returns {Column<Row>[]} */
export const amountColumns = (rows) => amountNames(rows).map((name) => {
  // Adding it gives each number the same places, so that they stand in line.
  const zero = exactSum(rows.map((row) => (row.amounts?.[name] ?? "0").replace(/\d/g, "0")));
  return { title: name, class: "number", cell: (row) => (row.amounts?.[name] ? exactSum([row.amounts[name], zero]) : h("span", { class: "faint" }, "0")) };
});

/** A balance is closed once it adds up, and nothing of it is in ECS, unread or missing. @param {{fault?: string, open?: string, ecs: Outcomes}} audit */
export function verdict({ fault, open, ecs }) {
  if (fault) return badge("fault", "unaccounted");
  if (open && !ecs.open) return badge("open", open);
  return ecs.open ? badge("open", `${number(ecs.open)} in ECS`) : badge("closed");
}

const rowHeight = 36;

/** Draws ribbons from all that came in to each outcome. @param {Balance} counted */
export function flowChart(counted) {
  const carried = Math.min(counted.deferred, counted.resumed); // which have come to their outcome since
  const balance = { ...counted, deferred: counted.deferred - carried, resumed: counted.resumed - carried };
  const names = inUse([balance], outcomes);
  const whole = total(balance, outcomes) || 1;
  const height = names.length * rowHeight;
  const widths = names.map((name) => (balance[name] ? Math.max((balance[name] / whole) * rowHeight * 1.7, 1.5) : 0));
  const stacked = widths.reduce((a, b) => a + b);
  let left = (height - stacked) / 2;
  let right = 0;
  const rows = widths.map((width) => Math.max(width + 8, rowHeight));
  const ribbons = names.map((name, i) => {
    const [from, to, width] = [left, right + (rows[i] - widths[i]) / 2, widths[i]];
    left += width;
    right += rows[i];
    const d = `M0 ${from} C50 ${from} 50 ${to} 100 ${to} v${width} C50 ${to + width} 50 ${from + width} 0 ${from + width} Z`;
    return width > 0 && svg("path", { d, class: name });
  });
  const gap = unaccounted(balance);
  return h("figure", { class: "flow" },
    h("div", { class: "inflows", "--height": `${height}px` },
      inUse([balance], inflows).map((name) => h("p", {}, h("strong", {}, number(balance[name])), " ", name))),
    svg("svg", { viewBox: `0 0 100 ${right}`, height: right, preserveAspectRatio: "none", "aria-hidden": "true" }, ribbons),
    h("ul", {}, names.map((name, i) => h("li", { class: name, "--height": `${rows[i]}px` },
      h("span", { class: "key" }, name), h("strong", {}, number(balance[name])), h("small", {}, `${((100 * balance[name]) / whole).toFixed(1)}%`)))),
    h("figcaption", {}, gap ? badge("fault", `${count(gap, "record")} unaccounted for`) : badge("closed", "every record is accounted for")));
}

/** Draws a bar of outcomes for each step of time. @param {FlowStep[]} steps @param {{first: number, step: number, bars: number}} range In milliseconds. */
export function throughputChart(steps, { first, step, bars }) {
  const byStart = new Map(steps.map((s) => [Date.parse(s.start), s]));
  // A deferred record shows once it has come to another outcome.
  const names = inUse(steps.map((s) => s.balance), outcomes).filter((name) => name !== "deferred");
  const highest = Math.max(...steps.map((s) => total(s.balance, names)), 2);
  const unit = 10 ** Math.floor(Math.log10(highest));
  const top = Math.ceil(highest / unit / 2) * unit * 2;
  /** @param {number} bar */
  const label = (bar) => time(first + bar * step).slice(...(step * bars > 2 * 86_400_000 ? [5, 10] : [11, 16]));
  return h("figure", { class: "throughput" },
    h("div", { class: "scale" }, [top, top / 2, 0].map((n) => h("span", {}, roughly(n)))),
    h("div", { class: "bars", role: "img", "aria-label": `At most ${count(highest, "record")} in a step` }, Array.from({ length: bars }, (_, bar) => {
      const found = byStart.get(first + bar * step);
      const counts = found ? names.map((name) => `${number(found.balance[name])} ${name}`) : ["no batch"];
      return h("div", { title: [time(first + bar * step), ...counts].join("\n") },
        found && names.map((name) => found.balance[name] > 0 && h("i", { class: name, "--share": found.balance[name] / top })));
    })),
    h("div", { class: "times" }, [0, 0.25, 0.5, 0.75, 1].map((share) => h("span", {}, label(share * bars)))),
    h("figcaption", {}, names.map((name) => h("span", { class: `key ${name}` }, name))));
}
