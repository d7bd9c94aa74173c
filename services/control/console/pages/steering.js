// Starts, stops and restarts runs.

import { address, contextOf } from "../address.js";
import { may, me, send } from "../api.js";
import { action, ask } from "../dialogs.js";
import { h } from "../dom.js";
import { checkbox, varFields, varsOf } from "../forms.js";

/** @param {Workflow} workflow @param {number} version @param {Record<string, string>} vars */
export function startAction(workflow, version, vars) {
  const start = () => ask({
    title: `Start ${workflow.name}, version ${version}`, verb: "Start",
    fields: [
      varFields(vars),
      checkbox("watch", "Keep collecting until it is stopped"),
      checkbox("allow", "Accept a change that loses state, so that records may be delivered again"),
    ],
    async act(given) {
      /** @type {Run} */
      const run = await send("POST", "/runs", {
        workflow: workflow.name, version, context: contextOf(workflow), vars: varsOf(given), watch: given.has("watch"), allow_state_change: given.has("allow"),
      });
      location.hash = address("runs", run.id);
      return `Started run ${run.id}.`;
    },
  });
  return may("operator") && !me.only_replays && version > 0 && action("Start…", start, { class: "primary" });
}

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
