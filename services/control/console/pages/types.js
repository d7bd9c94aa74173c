import { changed, contextOf } from "../address.js";
import { get, getWorkflows, workflowPath } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { badge, code, columns, empty, heading, link, listed, muted, panel, table, tabs } from "../layout.js";
import { live } from "../live.js";
import { findingList, noWorkflow, typeLinks } from "../outline.js";

/** @param {View} view @param {Workflow} workflow @param {number} version @param {Outline} outline */
function descriptors(view, { name }, version, outline) {
  const chosen = outline.types.find((t) => t.name === view.query.type) ?? outline.types[0];
  if (!chosen) return [findingList(outline.findings), empty("It has no record type", "It moves only bytes, or has mistakes.")];
  const takers = outline.agents.filter((agent) => agent.input === chosen.name);
  return columns("narrow-first",
    panel("Descriptors", tabs("Descriptors", outline.types.map((t) => [[h("span", {}, code(t.name)), muted(t.fields.length)], changed({ type: t.name }), t === chosen]), "menu")),
    panel([chosen.name, muted(` ${count(chosen.fields.length, "field")}`)], table(chosen.fields, [
      { title: "Field", cell: (f) => code(f.name) },
      { title: "Type", class: "wide", cell: (f) => [typeLinks(f.type, outline, name, version), f.optional && [" ", badge("optional")]] },
    ]), takers.length > 0 && muted(["Enters ", listed(takers.map((agent) => link(agent.name, "workflows", name, { version, agent: agent.name })))])));
}

/** @param {View} view */
export function types(view) {
  /** @param {AbortSignal} signal */
  async function load(signal) {
    const all = [...new Map((await getWorkflows(signal)).map((w) => [w.name, w])).values()];
    const chosen = all.find((w) => w.name === view.query.workflow) ?? all[0];
    if (!chosen) return undefined;
    const version = Number(view.query.version ?? chosen.version);
    /** @type {Outline} */
    const outline = await get(workflowPath(chosen.name, "outline"), { version, context: contextOf(chosen) }, signal);
    return { all, chosen, version, outline };
  }
  return [
    heading("Types"),
    live(view, load, (found) => (found ? [
      tabs("Workflow", found.all.map((w) => [w.name, changed({ workflow: w.name, version: undefined, type: undefined }), w === found.chosen])),
      descriptors(view, found.chosen, found.version, found.outline),
    ] : noWorkflow()), { once: true }),
  ];
}
