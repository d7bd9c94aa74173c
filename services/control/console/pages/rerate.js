// Previews and starts a re-rate.

import { address, contextOf, span } from "../address.js";
import { awaitRun, get, getAll, getWorkflows, may, me, send, workflowPath } from "../api.js";
import { action, ask } from "../dialogs.js";
import { h, put } from "../dom.js";
import { errorViewer, faultOf } from "../errors.js";
import { count, pairs } from "../format.js";
import { field, input, select, varFields, varsAfter, varsOf } from "../forms.js";
import { code } from "../layout.js";
import { differenceReport } from "../report.js";

const maxWarnings = 10;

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
    put(vars, varFields(varsAfter(outline, w.run)), h("small", {}, "A batch whose run was given another value keeps that, unless you type one."));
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
        field("Batches committed from", input("from", { type: "date", value: span(query).from?.slice(0, 10) })), field("To", input("to", { type: "date", value: query.to }))),
      vars,
      field("Reason", input("reason", { required: true, maxlength: 1000 }), "It is kept in the audit of each correction."),
    ],
    async preview(given) {
      const runs = await request(given, true);
      previewed = runs.map((run) => run.id);
      return previewOf(runs, signal);
    },
    async act(given) {
      const runs = previewed.length ? await request(given, false) : [];
      if (runs.length) location.hash = runs.length === 1 ? address("runs", runs[0].id) : address("runs", "", { workflow: chosen().name });
      return `Started ${count(runs.length, "run")} to correct what differs.`;
    },
  });
}

/** Shows what the runs of one preview have found together. @param {Run[]} started @param {AbortSignal} signal */
async function previewOf(started, signal) {
  const runs = await Promise.all(started.map((run) => awaitRun(run, signal)));
  const failed = runs.find((run) => !run.state.startsWith("done"));
  if (failed) throw new Error(`the preview, run ${failed.id}, is not done: ${failed.message ?? failed.state}`);
  /** @type {Comparison} */
  const report = runs.length ? await get("/rerates/previews", { run: runs.map((run) => String(run.id)) }, signal) : {};
  /** @type {WeirEvent[][]} */
  const warnings = await Promise.all(runs.map((run) => getAll("/events", { run: run.id, level: "warning" }, signal)));
  return [
    [...new Set(warnings.flat().map((event) => event.message))].slice(0, maxWarnings).map((message) => errorViewer({ message, warning: true })),
    differenceReport(report, "No batch of that time has delivered anything."),
    runs.map((run) => h("p", { class: "muted" }, runs.length > 1 ? "Some batches are rated with " : "They are rated with ", code(pairs(run.vars) || "no variables"), ".")),
  ];
}
