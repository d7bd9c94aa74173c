// Edits, replays and discards the entries of a selection.

import { get, send } from "../api.js";
import { action, ask } from "../dialogs.js";
import { h } from "../dom.js";
import { checkbox, field, input, picker, varFields, varsOf } from "../forms.js";
import { link, listed, table } from "../layout.js";
import { fieldsOf } from "../record.js";
import { count, number } from "../spell.js";

/** @param {EntrySelection} select @param {string} what @param {Entry} example Its fields and its run's variables are offered. */
export const corrections = (select, what, example) => [
  example.kind === "record" && action("Edit…", () => edit(select, what, example)),
  action("Discard…", () => discard(select, what)),
  action("Replay…", () => replay(select, what, example), { class: "primary" }),
];

/** @param {EntrySelection} select @param {string} what @param {Entry} example */
async function edit(select, what, example) {
  /** @type {EntryDetail} */
  const { record } = await get(`/ecs/entries/${example.id}`);
  const values = new Map(fieldsOf(record));
  const rows = h("div", { class: "fields" });

  /** @param {string} name */
  function add(name) {
    if ([...rows.querySelectorAll("input")].some((other) => other.name === `set:${name}`)) return;
    const value = input(`set:${name}`, { value: values.get(name) });
    rows.append(h("div", { class: "edit" }, field(name, value), checkbox(`unset:${name}`, "absent")));
    value.dispatchEvent(new Event("input", { bubbles: true }));
    value.focus();
    value.select();
  }

  /** @param {FormData} given @param {boolean} preview @returns {Promise<Edited>} */
  function request(given, preview) {
    const unset = [...values.keys()].filter((name) => given.has(`unset:${name}`));
    const set = [...values.keys()].filter((name) => given.has(`set:${name}`) && !unset.includes(name)).map((name) => [name, given.get(`set:${name}`)]);
    return send("POST", "/ecs/edits", { select, set: Object.fromEntries(set), unset, preview });
  }

  ask({
    title: `Edit ${what}`, verb: "Apply",
    fields: [rows, h("div", {}, picker("Add a field…", [...values.keys()], add))],
    async preview(given) {
      const { matched, changed, samples } = await request(given, true);
      return [h("p", {}, h("strong", {}, `${number(changed)} of ${count(matched, "record")} would change.`), " The originals are kept."),
        table(samples, [{ title: "Entry", cell: (s) => s.entry }, { title: "Change", class: "wrap wide mono", cell: (s) => s.detail }])];
    },
    act: async (given) => `Edited ${count((await request(given, false)).changed, "record")}.`,
  });
}

/** @param {EntrySelection} select @param {string} what */
function discard(select, what) {
  ask({
    title: `Discard ${what}`, verb: "Discard", dangerous: true,
    fields: field("Reason", input("reason", { required: true, maxlength: 1000 }), "They will never be delivered. They stay in the balance, with this reason and your name."),
    async preview() {
      const { ids, ...rest } = select;
      const counts = Object.entries(await get("/ecs/counts", { ...rest, id: ids?.map(String) }));
      return h("p", {}, h("strong", {}, "This would discard "), counts.map(([code, n]) => `${number(n)} ${code}`).join(", ") || "nothing", ".");
    },
    act: async (given) => `Discarded ${count(await send("POST", "/ecs/discards", { select, reason: given.get("reason") }), "entry", "entries")}.`,
  });
}

/** @param {EntrySelection} select @param {string} what @param {Entry} example */
async function replay(select, what, example) {
  /** @type {Run} */
  const rejecter = await get(`/runs/${example.run}`);
  ask({
    title: `Replay ${what}`, verb: "Replay",
    fields: [
      h("p", {}, "Each goes back in at the agent that rejected it."),
      varFields(rejecter.vars),
      Boolean(rejecter.version) && checkbox("same", "Use the version that rejected it, not the latest"),
      checkbox("force", "Let through records that are too old to check for duplicates"),
    ],
    async act(given) {
      /** @type {Run[]} */
      const runs = await send("POST", "/ecs/replays", { select, vars: varsOf(given), same_version: given.has("same"), force: given.has("force") });
      return runs.length ? ["Replaying in ", listed(runs.map((run) => link(`run ${run.id}`, "runs", run.id))), "."] : "No open entry matches.";
    },
  });
}
