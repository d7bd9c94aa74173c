// Starts, stops and restarts runs.

import { address, contextOf } from "../address.js";
import { get, may, me, send, workflowPath } from "../api.js";
import { action, ask } from "../dialogs.js";
import { h, put } from "../dom.js";
import { errorViewer, faultOf } from "../errors.js";
import { checkbox, field, select, varFields, varsOf } from "../forms.js";

/** It offers what the last run was given. @param {Workflow} workflow @param {number} version */
async function start(workflow, version) {
  /** @type {System} */
  const { contexts } = await get("/system");
  const vars = h("div");
  const chooser = select("context", [...new Set(["default", ...contexts])], workflow.context,
    { onchange: () => offerVars().catch((error) => put(vars, errorViewer(faultOf(error)))) });
  /** @type {Record<string, Var>} */
  let given = {};

  async function offerVars() {
    /** @type {Outline} */
    const outline = await get(workflowPath(workflow.name, "outline"), { version, context: chooser.value });
    given = { ...outline.given, ...(chooser.value === workflow.context && workflow.run?.given) };
    put(vars, varFields(outline.vars, { given, required: outline.required }));
  }

  await offerVars();
  ask({
    title: `Start ${workflow.name}, version ${version}`, verb: "Start",
    fields: [
      contexts.length > 0 && field("Context", chooser),
      vars,
      checkbox("watch", "Keep collecting until it is stopped", workflow.run?.watch && workflow.active.length === 0),
      checkbox("allow", "Accept a change that loses state, so that records may be delivered again"),
    ],
    async act(form) {
      /** @type {Run} */
      const run = await send("POST", "/runs", {
        workflow: workflow.name, version, context: contextOf({ context: chooser.value }), vars: varsOf(form, given),
        watch: form.has("watch"), allow_state_change: form.has("allow"),
      });
      location.hash = address("runs", run.id);
      return `Started run ${run.id}.`;
    },
  });
}

/** @param {Workflow} workflow @param {number} version */
export const startAction = (workflow, version) =>
  may("operator") && !me.only_replays && version > 0 && action("Start…", () => start(workflow, version), { class: "primary" });

/** @param {Run} run */
export function runActions(run) {
  const stop = () => ask({
    title: `Stop run ${run.id}`, verb: "Stop", dangerous: true,
    fields: [h("p", {}, "It takes no more sources, and ends once its batches have."), checkbox("now", "Roll back the batches under way. Nothing is lost")],
    act: (given) => send("POST", `/runs/${run.id}/stop`, { now: given.has("now") }).then(() => `Run ${run.id} is stopping.`),
  });
  const restart = () => ask({
    title: `Restart run ${run.id}`, verb: "Restart",
    fields: [h("p", {}, "It goes on from its last commit, with the same version."), varFields(run.vars)],
    act: (given) => send("POST", `/runs/${run.id}/restart`, { vars: varsOf(given) }).then(() => `Restarted run ${run.id}.`),
  });
  return may("operator") && [
    !me.only_replays && ["error", "waiting"].includes(run.state) && action("Restart…", restart),
    !run.ended && action("Stop…", stop),
  ];
}
