import { changed, span } from "../address.js";
import { get, may } from "../api.js";
import { action } from "../dialogs.js";
import { h, redraw } from "../dom.js";
import { count, number, shortPosition } from "../format.js";
import { filters } from "../forms.js";
import { badge, code, columns, empty, heading, link, muted, pager, pageSize, panel, table, tabs, timeColumn, workflowLink } from "../layout.js";
import { live } from "../live.js";
import { corrections } from "./corrections.js";
import { byCount } from "./overview.js";

/** A count by a field's value reads each record that has it, so it stops here. */
const mostCounted = 5000;

/** The ticks of a search, which outlast its pages. @type {{search: string, entries: Map<number, Entry>}} */
let ticks = { search: "", entries: new Map() };

/**
 * Each state is counted apart, since the open entries have an index that a count of all could not use.
 * @param {Query} place @param {string | undefined} state @param {AbortSignal} signal
 */
async function countCodes(place, state, signal) {
  const states = state === "all" ? [undefined, "replayed", "discarded"] : [state];
  /** @type {Record<string, number>[]} */
  const parts = await Promise.all(states.map((one) => get("/ecs/counts", { ...place, state: one, most: mostCounted }, signal)));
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
  const search = JSON.stringify(matching);
  if (ticks.search !== search) ticks = { search, entries: new Map() };
  const ticked = ticks.entries;
  const canCorrect = may("operator") && !state;
  let choosesAll = false;

  /** An edit of the field that was searched by would take its entries out of sight. @param {Record<string, string>} [edits] */
  function afterChange(edits) {
    const name = where?.split("=")[0] ?? "";
    if (!edits) {
      ticked.clear();
      choosesAll = false;
      redraw(actions, null);
    } else if (Object.hasOwn(edits, name)) {
      location.hash = changed({ where: edits[name] ? `${name}=${edits[name]}` : undefined, after: undefined });
    }
  }

  /** @param {Entry[]} entries */
  function offer(entries) {
    /** @param {boolean} all */
    const choose = (all) => () => {
      choosesAll = all;
      ticked.clear();
      showTicks(entries);
    };
    const [first] = ticked.values();
    if (!canCorrect || entries.length + ticked.size === 0) redraw(actions, null);
    else if (first) redraw(actions, [muted(`${ticked.size} ticked`), action("Untick", choose(false)), corrections({ ids: [...ticked.keys()] }, count(ticked.size, "entry", "entries"), first, afterChange)]);
    else if (choosesAll) redraw(actions, [muted("All that match, on every page"), action("Untick", choose(false)), corrections(matching, "all entries that match", entries[0], afterChange)]);
    else if (Object.values(matching).some(Boolean)) redraw(actions, [muted("To correct entries, tick them or"), action("Choose all that match", choose(true))]);
    else redraw(actions, muted("Choose a code, or tick entries, to correct them"));
  }

  /** @param {Entry[]} entries */
  function showTicks(entries) {
    const [all, ...boxes] = document.querySelectorAll("main .tick input");
    /** @param {Element | undefined} box @param {boolean} checked */
    const set = (box, checked) => Object.assign(box ?? {}, { checked: checked || choosesAll });
    entries.forEach((e, i) => set(boxes[i], ticked.has(e.id)));
    set(all, entries.every((e) => ticked.has(e.id)));
    offer(entries);
  }

  /** @param {Page<Entry>} page */
  function draw(page) {
    offer(page.items);
    /** @param {string} label @param {Entry[]} entries */
    const box = (label, entries) => h("input", {
      type: "checkbox", checked: choosesAll || entries.every((e) => ticked.has(e.id)), "aria-label": label,
      onchange({ target }) {
        for (const e of choosesAll ? page.items : []) ticked.set(e.id, e);
        choosesAll = false;
        for (const e of entries) target.checked ? ticked.set(e.id, e) : ticked.delete(e.id);
        showTicks(page.items);
      },
    });
    const tick = (/** @type {Entry} */ e) => box(`Entry ${e.id}`, [e]);
    const tickAll = box("All on this page", page.items);
    return [
      table(page.items, [
        canCorrect && { title: tickAll, class: "tick", cell: tick },
        { title: "Entry", cell: (e) => [link(e.id, "ecs", e.id), e.kind !== "record" && [" ", badge(e.kind)], e.edited && [" ", badge("edited")]] },
        Boolean(state) && { title: "State", cell: (e) => badge(e.state) },
        !chosenCode && { title: "Code", class: "clip", cell: (e) => code(e.code) },
        { title: "Message", class: "wrap wide", cell: (e) => e.message },
        { title: "Source", cell: (e) => h("span", { title: e.source }, shortPosition(e)) },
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
    const codes = byCount(counts);
    const all = codes.reduce((sum, [, n]) => sum + n, 0);
    const more = where && all >= mostCounted ? "+" : "";
    /** @param {Child} text @param {string | undefined} name @param {number} entries @returns {[Child, string, boolean]} */
    const item = (text, name, entries) => [[h("span", {}, text), muted(number(entries) + more)], changed({ code: name, after: undefined }), name === chosenCode];
    return tabs("Codes", [item("All", undefined, all), ...codes.map(([name, n]) => item(code(name), name, n))], "menu");
  }

  return [
    heading("Error correction"),
    filters(view).text("where", "Field", { placeholder: "dst=0061255509988", class: "long" }).workflow().text("agent", "Agent").text("source", "Source")
      .run().choice("state", "State", [["", "Open"], ["replayed", "Replayed"], ["discarded", "Discarded"], ["all", "All"]]).days("Rejected").form("Search"),
    columns("narrow-first",
      panel("Codes", live(view, (signal) => countCodes({ ...place, where }, state, signal), drawCodes, { once: Boolean(where) })),
      // A search by a field may read many entries, so it is not repeated unasked.
      panel("Entries, oldest first", live(view, (signal) => get("/ecs/entries", { ...matching, state, after, limit: pageSize }, signal), draw, { once: Boolean(where) }), actions)),
  ];
}
