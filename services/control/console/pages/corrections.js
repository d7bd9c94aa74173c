// Edits, replays and discards the entries of a selection. Each acts on those that it has shown.

import { get, send } from "../api.js";
import { action, ask } from "../dialogs.js";
import { h } from "../dom.js";
import { count, number } from "../format.js";
import { checkbox, field, input, picker, varFields, varsOf } from "../forms.js";
import { link, listed, table } from "../layout.js";
import { fieldsOf } from "../record.js";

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
  /** @type {string | undefined} */
  let previewed;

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
    return send("POST", "/ecs/edits", { select: preview ? select : { ...select, previewed }, set: Object.fromEntries(set), unset, preview });
  }

  ask({
    title: `Edit ${what}`, verb: "Apply",
    fields: [rows, h("div", {}, picker("Add a field…", [...values.keys()], add))],
    async preview(given) {
      const shown = await request(given, true);
      const { matched, changed, samples } = shown;
      previewed = shown.previewed;
      return [h("p", {}, h("strong", {}, `${number(changed)} of ${count(matched, "record")} would change.`), " The originals are kept."),
        table(samples, [{ title: "Entry", cell: (s) => s.entry }, { title: "Change", class: "wrap wide mono", cell: (s) => s.detail }])];
    },
    async act(given) {
      const { changed, left } = await request(given, false);
      return [`Edited ${count(changed, "record")}.`, Boolean(left) && ` Left alone: ${number(left ?? 0)} that arrived or changed after the preview.`];
    },
  });
}

/** @param {string} verb @param {Previewed} shown */
function describePreview(verb, { codes }) {
  const counts = Object.entries(codes).map(([code, n]) => `${number(n)} ${code}`);
  return h("p", {}, h("strong", {}, `This would ${verb} `), counts.join(", ") || "nothing", ". Entries that arrive or change from now on are left alone.");
}

/** @param {EntrySelection} select @param {string} what */
function discard(select, what) {
  /** @type {Previewed} */
  let shown;
  ask({
    title: `Discard ${what}`, verb: "Discard", dangerous: true,
    fields: field("Reason", input("reason", { required: true, maxlength: 1000 }), "They will never be delivered. They stay in the balance, with this reason and your name."),
    async preview() {
      shown = await send("POST", "/ecs/previews", { select });
      return describePreview("discard", shown);
    },
    async act(given) {
      const discarded = await send("POST", "/ecs/discards", { select: { ...select, previewed: shown.previewed }, reason: given.get("reason") });
      return `Discarded ${count(discarded, "entry", "entries")}.`;
    },
  });
}

/** @param {EntrySelection} select @param {string} what @param {Entry} example */
async function replay(select, what, example) {
  /** @type {Run} */
  const rejecter = await get(`/runs/${example.run}`);
  /** @type {Previewed} */
  const shown = await send("POST", "/ecs/previews", { select });
  ask({
    title: `Replay ${what}`, verb: "Replay",
    fields: [
      describePreview("replay", shown),
      h("p", {}, "Each goes back in at the agent that rejected it."),
      varFields(rejecter.vars),
      Boolean(rejecter.version) && checkbox("same", "Use the version that rejected it, not the latest"),
      checkbox("force", "Let through records that are too old to check for duplicates"),
    ],
    async act(given) {
      /** @type {Run[]} */
      const runs = await send("POST", "/ecs/replays", {
        select: { ...select, previewed: shown.previewed }, vars: varsOf(given), same_version: given.has("same"), force: given.has("force"),
      });
      return runs.length ? ["Replaying in ", listed(runs.map((run) => link(`run ${run.id}`, "runs", run.id))), "."] : "No open entry matches.";
    },
  });
}
