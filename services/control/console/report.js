// Shows how the records of two ratings differ.

import { h } from "./dom.js";
import { shortPosition } from "./format.js";
import { badge, numberColumn, table } from "./layout.js";

/** @param {Comparison} report @param {string} ifNone */
export function differenceReport(report, ifNone) {
  const outputs = Object.entries(report.outputs ?? {});
  return outputs.length ? outputs.map(([name, output]) => outputReport(name, output, report.by)) : h("p", {}, ifNone);
}

/** @param {string} name @param {NonNullable<Comparison["outputs"]>[string]} output @param {string | undefined} by */
function outputReport(name, output, by) {
  const totals = Object.entries(output.totals ?? {});
  /** @type {[string, Tally][]} */
  const tallies = [["all", output], ...Object.entries(output.groups ?? {})];
  return h("div", { class: "file panel" }, h("h3", {}, `The records at ${name}`),
    table(tallies, [
      { title: by ?? "Records", cell: ([key]) => key },
      .../** @type {const} */ (["added", "removed", "changed", "unchanged"]).map((kind) => numberColumn(kind, (/** @type {[string, Tally]} */ [, tally]) => tally[kind])),
      ...totals.map(([total]) => ({ title: total, class: "number", cell: (/** @type {[string, Tally]} */ [, tally]) => signed(tally.totals?.[total]?.change) })),
    ]),
    table(totals, [
      { title: "Total", cell: ([total]) => total },
      { title: "before", class: "number", cell: ([, total]) => total.before },
      { title: "after", class: "number", cell: ([, total]) => total.after },
    ]),
    table(output.sample ?? [], [
      { title: "The first that differ", cell: (d) => [badge(d.kind), " ", shortPosition(d)] },
      { title: "", class: "wrap wide mono", cell: (d) => d.fields?.map((f) => `${f.field}: ${f.before ?? "absent"} → ${f.after ?? "absent"}`).join("; ") },
    ]));
}

/** @param {string} [change] */
const signed = (change = "0") => (/^[+-]|^[0.]+$/.test(change) ? change : `+${change}`);
