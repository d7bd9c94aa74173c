// Previews and starts a re-rate.

import { address, contextOf, span } from "../address.js";
import { get, getWorkflows, may, me, send, workflowPath } from "../api.js";
import { action, ask } from "../dialogs.js";
import { h, put } from "../dom.js";
import { errorViewer, faultOf } from "../errors.js";
import { count, shortPosition } from "../format.js";
import { field, input, select, varFields, varsOf } from "../forms.js";
import { badge, numberColumn, table } from "../layout.js";

const pollInterval = 400;

/** @param {View} view */
export const rerateAction = (view) => may("operator") && !me.only_replays && action("Re-rate…", () => rerate(view));

/** @param {View} view */
async function rerate({ query, signal }) {
  const deployed = (await getWorkflows(signal)).filter((w) => w.version > 0 && w.run);
  if (deployed.length === 0) throw new Error("no deployed workflow has had a run, so nothing can be rated again");
  const vars = h("div");
  const chooser = select("workflow", deployed.map((w, i) => [String(i), contextOf(w) ? `${w.name} in ${w.context}` : w.name]),
    String(deployed.findIndex((w) => w.name === query.workflow)), { onchange: () => offerVars().catch((error) => put(vars, errorViewer(faultOf(error)))) });
  const chosen = () => deployed[Number(chooser.value)];
  /** @type {number[]} */
  let previewed = [];

  async function offerVars() {
    const w = chosen();
    /** @type {Outline} */
    const outline = await get(workflowPath(w.name, "outline"), { version: w.version, context: contextOf(w) }, signal);
    put(vars, varFields({ ...outline.vars, ...w.run?.vars }));
  }

  /** It names the version and the preview, so that what was previewed is what runs. @param {FormData} given @param {boolean} preview @returns {Promise<Run[]>} */
  function request(given, preview) {
    const [w, text] = [chosen(), (/** @type {string} */ name) => String(given.get(name)).trim() || undefined];
    return send("POST", "/rerates", {
      workflow: w.name, context: contextOf(w), version: w.version, vars: varsOf(given), ...span({ from: text("from"), to: text("to") }),
      reason: text("reason"), preview, by: preview ? text("by") : undefined, previewed: preview ? undefined : previewed,
    });
  }

  await offerVars();
  ask({
    title: "Rate again, and correct what differs", verb: "Start the re-rate", dangerous: true,
    fields: [
      h("div", { class: "pairs" },
        field("Workflow, in its latest version", chooser), field("Group the preview by", input("by", { placeholder: "a field, such as account" })),
        field("Batches committed from", input("from", { type: "date", value: query.from })), field("To", input("to", { type: "date", value: query.to }))),
      vars,
      field("Reason", input("reason", { required: true, maxlength: 1000 }), "It is kept in the audit of each correction."),
    ],
    async preview(given) {
      const runs = await request(given, true);
      previewed = runs.map((run) => run.id);
      const reports = await Promise.all(runs.map((run) => awaitReport(run, signal)));
      const outputs = reports.flatMap((report) => Object.entries(report.outputs ?? {}).map(([name, output]) => outputReport(name, output, report.by)));
      return outputs.length ? outputs : h("p", {}, "No batch of that time has delivered anything.");
    },
    async act(given) {
      const runs = previewed.length ? await request(given, false) : [];
      if (runs.length) location.hash = runs.length === 1 ? address("runs", runs[0].id) : address("runs", "", { workflow: chosen().name });
      return `Started ${count(runs.length, "run")} to correct what differs.`;
    },
  });
}

/** @param {Run} run @param {AbortSignal} signal @returns {Promise<Report>} */
async function awaitReport(run, signal) {
  while (!run.ended && run.state !== "waiting") {
    await new Promise((resolve) => setTimeout(resolve, pollInterval));
    run = await get(`/runs/${run.id}`, {}, signal);
  }
  if (!run.state.startsWith("done")) throw new Error(`the preview, run ${run.id}, is not done: ${run.message ?? run.state}`);
  return get(`/rerates/${run.id}/preview`, {}, signal);
}

/** @param {string} name @param {NonNullable<Report["outputs"]>[string]} output @param {string | undefined} by */
function outputReport(name, output, by) {
  const totals = Object.entries(output.totals ?? {});
  /** @type {[string, Tally][]} */
  const tallies = [["all", output], ...Object.entries(output.groups ?? {})];
  return h("div", { class: "file panel" }, h("h3", {}, name),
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
