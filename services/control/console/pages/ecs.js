import { changed, span } from "../address.js";
import { get, may } from "../api.js";
import { h, redraw } from "../dom.js";
import { count, number, shortPosition } from "../format.js";
import { filters } from "../forms.js";
import { badge, code, columns, empty, heading, link, muted, pager, pageSize, panel, table, tabs, timeColumn, workflowLink } from "../layout.js";
import { live } from "../live.js";
import { corrections } from "./corrections.js";
import { byCount } from "./overview.js";

/**
 * Each state is counted apart, since the open entries have an index that a count of all could not use.
 * @param {Query} place @param {string | undefined} state @param {AbortSignal} signal
 */
async function countCodes(place, state, signal) {
  const states = state === "all" ? [undefined, "replayed", "discarded"] : [state];
  /** @type {Record<string, number>[]} */
  const parts = await Promise.all(states.map((one) => get("/ecs/counts", { ...place, state: one }, signal)));
  /** @type {Record<string, number>} A code may be any text, "constructor" too. */
  const counts = Object.create(null);
  for (const [name, entries] of parts.flatMap(Object.entries)) counts[name] = (counts[name] ?? 0) + entries;
  return counts;
}

/** @param {View} view */
export function ecs(view) {
  const { code: chosenCode, workflow, agent, source, run, where, state, after } = view.query;
  const place = { workflow, agent, source, run: Number(run) || undefined, ...span(view.query) };
  const matching = { ...place, code: chosenCode, where: where ? [where] : undefined };
  const actions = h("div", { class: "actions" });
  /** @type {Set<number>} */
  const ticked = new Set();
  const canCorrect = may("operator") && !state;

  /** @param {Entry[]} entries */
  function offer(entries) {
    const chosen = entries.filter((e) => ticked.has(e.id));
    if (!canCorrect || entries.length === 0) redraw(actions, null);
    else if (chosen.length) redraw(actions, [muted(`${chosen.length} ticked`), corrections({ ids: chosen.map((e) => e.id) }, count(chosen.length, "entry", "entries"), chosen[0])]);
    else if (Object.values(matching).some(Boolean)) redraw(actions, [muted("All that match"), corrections(matching, "all entries that match", entries[0])]);
    else redraw(actions, muted("Choose a code, or tick entries, to correct them"));
  }

  /** @param {Page<Entry>} page */
  function draw(page) {
    offer(page.items);
    /** @param {Entry} e */
    const tick = (e) => h("input", {
      type: "checkbox", checked: ticked.has(e.id), "aria-label": `Entry ${e.id}`,
      onchange() {
        if (!ticked.delete(e.id)) ticked.add(e.id);
        offer(page.items);
      },
    });
    return [
      table(page.items, [
        canCorrect && { title: "", class: "tick", cell: tick },
        { title: "Entry", cell: (e) => [link(e.id, "ecs", e.id), e.kind !== "record" && [" ", badge(e.kind)], e.edited && [" ", badge("edited")]] },
        Boolean(state) && { title: "State", cell: (e) => badge(e.state) },
        !chosenCode && { title: "Code", class: "clip", cell: (e) => code(e.code) },
        { title: "Message", class: "wrap wide", cell: (e) => e.message },
        { title: "Source", class: "clip", cell: (e) => h("span", { title: e.source }, shortPosition(e)) },
        { title: "Agent", class: "minor", cell: (e) => e.agent },
        !workflow && { title: "Workflow", class: "minor", cell: workflowLink },
        timeColumn("Rejected", (e) => e.time),
      ], empty(state ? "No entry matches" : "Nothing waits here", "Widen the search, see ", h("a", { href: changed({ state: "all" }) }, "those that are closed"),
        ", or check the ", link("audit", "audit"), ".")),
      pager(view, page),
    ];
  }

  /** @param {Record<string, number>} counts */
  function drawCodes(counts) {
    /** @param {Child} text @param {string | undefined} name @param {number} entries @returns {[Child, string, boolean]} */
    const item = (text, name, entries) => [[h("span", {}, text), muted(number(entries))], changed({ code: name, after: undefined }), name === chosenCode];
    const codes = byCount(counts);
    return tabs("Codes", [item("All", undefined, codes.reduce((sum, [, n]) => sum + n, 0)), ...codes.map(([name, n]) => item(code(name), name, n))], "menu");
  }

  return [
    heading("Error correction"),
    filters(view).text("where", "Field", { placeholder: "dst=0061255509988", class: "long" }).workflow().text("agent", "Agent").text("source", "Source")
      .run().choice("state", "State", [["", "Open"], ["replayed", "Replayed"], ["discarded", "Discarded"], ["all", "All"]]).days().form("Search"),
    columns("narrow-first",
      panel("Codes", live(view, (signal) => countCodes(place, state, signal), drawCodes)),
      // A search by a field may read every entry, so it is not repeated unasked.
      panel("Entries, oldest first", live(view, (signal) => get("/ecs/entries", { ...matching, state, after, limit: pageSize }, signal), draw, { once: Boolean(where) }), actions)),
  ];
}
