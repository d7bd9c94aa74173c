// Makes a workflow from an example, or from a sample file.

import { address } from "../address.js";
import { asBase64, get, may, me, send } from "../api.js";
import { action, ask } from "../dialogs.js";
import { field, input, select } from "../forms.js";

export const createAction = () => may("admin") && !me.only_replays && action("New…", create, { class: "primary" });

async function create() {
  /** @type {{examples: string[], dir: string}} */
  const { examples, dir } = await get("/examples");
  const origin = select("example", [["", "A file of mine"], ...examples.map((name) => /** @type {[string, string]} */ ([name, `The example ${name}`]))], "", { onchange: suggest });
  const sample = input("sample", { type: "file", required: true, onchange: suggest });
  const sampleField = field("A sample of CSV, JSON or XML", sample, "weir guesses its format, which you should then check.");
  const folder = input("dir", { required: true, class: "mono" });

  function suggest() {
    sample.disabled = sampleField.hidden = Boolean(origin.value);
    folder.value = `${dir.replace(/\/$/, "")}/${origin.value || (sample.files?.[0]?.name.split(".")[0] ?? "")}`;
  }

  suggest();
  ask({
    title: "A new workflow", verb: "Create",
    fields: [field("From", origin), sampleField, field("Its folder on the server", folder, "It holds the input and the output. In a cluster, all services must reach it.")],
    async act() {
      const file = origin.value ? undefined : sample.files?.[0];
      /** @type {Version & {notes?: string[]}} */
      const made = await send("POST", "/workflows", { dir: folder.value, example: origin.value || undefined, name: file?.name, sample: file && await asBase64(file) });
      location.hash = address("workflows", made.workflow, { edit: Boolean(file) });
      return [`Created ${made.workflow}.`, ...(made.notes ?? [])].join(" ");
    },
  });
}
