// Edits, replays and discards the entries of a selection. Each acts on those that it has shown.

import { contextOf } from "../address.js";
import { awaitRun, get, getWorkflows, send, workflowPath } from "../api.js";
import { action, ask, notify } from "../dialogs.js";
import { h, put } from "../dom.js";
import { errorViewer, faultOf } from "../errors.js";
import { count, number } from "../format.js";
import { checkbox, field, input, picker, varFields, varsAfter, varsOf } from "../forms.js";
import { link, listed, table } from "../layout.js";
import { refresh } from "../live.js";
import { fieldsOf } from "../record.js";

/** @typedef {(edits?: Record<string, string>) => void} Done It is given the new values of an edit, and nothing if the entries are closed. */

/** @param {EntrySelection} select @param {string} what @param {Entry} example Its fields and its run's variables are offered. @param {Done} [done] */
export const corrections = (select, what, example, done = () => {}) => [
  example.kind === "record" && action("Edit…", () => edit(select, what, example, done)),
  action("Discard…", () => discard(select, what, done)),
  action("Replay…", () => replay(select, what, example, done), { class: "primary" }),
];

/** @param {EntrySelection} select @param {string} what @param {Entry} example @param {Done} done */
async function edit(select, what, example, done) {
  /** @type {EntryDetail} */
  const { record } = await get(`/ecs/entries/${example.id}`);
  const values = new Map(fieldsOf(record));
  const rows = h("div", { class: "fields" });
  /** @type {string | undefined} */
  let previewed;

  /** @param {string} name */
  function add(name) {
    if ([...rows.querySelectorAll("[name]")].some((other) => other.getAttribute("name") === `set:${name}`)) return;
    const was = values.get(name);
    // An input would drop the line breaks.
    const value = was?.includes("\n") ? h("textarea", { name: `set:${name}`, rows: 3 }, was) : input(`set:${name}`, { value: was });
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
      const edits = [...values.keys()].filter((name) => given.has(`set:${name}`)).map((name) => [name, given.has(`unset:${name}`) ? "" : given.get(`set:${name}`)]);
      setTimeout(done, 0, Object.fromEntries(edits)); // a new address would close this dialog before its notice
      return [`Edited ${count(changed, "record")}.`, Boolean(left) && ` Left alone: ${number(left ?? 0)} that arrived or changed after the preview.`];
    },
  });
}

/** @param {string} verb @param {Previewed} shown */
function describePreview(verb, { codes }) {
  const counts = Object.entries(codes).map(([code, n]) => `${number(n)} ${code}`);
  return h("p", {}, h("strong", {}, `This would ${verb} `), counts.join(", ") || "nothing", ". Entries that arrive or change from now on are left alone.");
}

/** @param {EntrySelection} select @param {string} what @param {Done} done */
function discard(select, what, done) {
  /** @type {Previewed} */
  let shown;
  ask({
    title: `Discard ${what}`, verb: "Discard", dangerous: true,
    fields: [
      field("Reason", input("reason", { required: true, maxlength: 1000 }), "They will never be delivered. They stay in the balance, with this reason and your name."),
      checkbox("force", "Force it, as --force does: also those that a receiver may have, once you have found that it does not"),
    ],
    async preview() {
      shown = await send("POST", "/ecs/previews", { select });
      return describePreview("discard", shown);
    },
    async act(given) {
      const discarded = await send("POST", "/ecs/discards", { select: { ...select, previewed: shown.previewed }, reason: given.get("reason"), force: given.has("force") });
      done();
      return `Discarded ${count(discarded, "entry", "entries")}.`;
    },
  });
}

/** @param {Run} run One that has ended. */
export function replayOutcome(run) {
  const again = run.errors + run.cancelled;
  const others = /** @type {const} */ (["filtered", "duplicates", "aggregated", "deferred"]).filter((name) => run[name]).map((name) => `, ${number(run[name])} ${name}`);
  return [`${number(run.out)} delivered`, others, ", ", again ? link(`${number(again)} rejected again`, "ecs", "", { run: run.id, state: "all" }) : "none rejected again", ".",
    run.message && ` It has failed: ${run.message}`];
}

/** @param {Run} started */
async function tellOutcome(started) {
  const run = await awaitRun(started);
  if (run.ended) notify(link(`Run ${run.id}`, "runs", run.id), ": ", replayOutcome(run));
  refresh();
}

/** @param {EntrySelection} select @param {string} what @param {Entry} example @param {Done} done */
async function replay(select, what, example, done) {
  /** @type {Run} */
  const rejecter = await get(`/runs/${example.run}`);
  const latest = rejecter.version && (await getWorkflows()).find((w) => w.name === example.workflow)?.version;
  const vars = h("div");
  /** @param {number | undefined} version */
  async function offerVars(version) {
    /** @type {Outline} */
    const outline = await get(workflowPath(example.workflow, "outline"), { version, context: contextOf(example) });
    put(vars, varFields(varsAfter(outline, rejecter)));
  }
  const same = checkbox("same", `Use version ${rejecter.version}, which rejected it, and not version ${latest}`);
  same.addEventListener("change", () => offerVars(same.querySelector("input")?.checked ? rejecter.version : latest).catch((error) => put(vars, errorViewer(faultOf(error)))));
  await offerVars(latest).catch(() => put(vars, varFields(rejecter.vars))); // the replay will say why its workflow cannot be read
  /** @type {Previewed} */
  const shown = await send("POST", "/ecs/previews", { select });
  ask({
    title: `Replay ${what}`, verb: "Replay",
    fields: [
      describePreview("replay", shown),
      h("p", {}, "Each goes back in at the agent that rejected it."),
      vars,
      rejecter.version !== latest && same,
      checkbox("force", "Force it, as --force does: let through what is held back because it may be billed twice or wrongly. Read the entries' messages first"),
    ],
    async act(given) {
      /** @type {Run[]} */
      const runs = await send("POST", "/ecs/replays", {
        select: { ...select, previewed: shown.previewed }, vars: varsOf(given), same_version: given.has("same"), force: given.has("force"),
      });
      done();
      for (const run of runs) tellOutcome(run).catch(() => {}); // the page of the run has it too
      return runs.length ? ["Replaying in ", listed(runs.map((run) => link(`run ${run.id}`, "runs", run.id))), "."] : "No open entry matches.";
    },
  });
}
