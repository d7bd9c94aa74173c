// Tries a draft on a sample, or on recent traffic, and shows what it changes.

import { asBase64, send } from "../api.js";
import { flowChart } from "../balance.js";
import { h, put, redraw } from "../dom.js";
import { errorViewer, faultOf, faultOfEntry } from "../errors.js";
import { count, number } from "../format.js";
import { input, select } from "../forms.js";
import { badge, code, columns, empty, muted, padded, panel, table } from "../layout.js";
import { formatValue } from "../record.js";
import { differenceReport } from "../report.js";
import { agentTable } from "./batches.js";

/** A panel's result, which says so once the draft is no longer the one that it is for. @param {Draft} draft @param {Child} atFirst */
function resultOf(draft, atFirst) {
  const element = h("div", { "aria-live": "polite" }, atFirst);
  let madeFrom = "";
  let turn = 0;
  const markIfOutdated = () => element.classList.toggle("outdated", madeFrom !== "" && madeFrom !== JSON.stringify(draft));
  return {
    element,
    markIfOutdated,
    /** @param {(draft: Draft) => Promise<Child>} work */
    async show(work) {
      const [mine, sent] = [++turn, JSON.stringify(draft)];
      madeFrom = "";
      markIfOutdated();
      put(element, h("p", { class: "loading" }, "Trying…"));
      const content = await work(JSON.parse(sent)).catch((error) => padded(errorViewer(faultOf(error))));
      if (mine !== turn) return;
      madeFrom = sent;
      put(element, h("p", { class: "outdated-note" }, "The draft has changed since this. Try it again."), content);
      markIfOutdated();
    },
  };
}

/** @param {Draft} draft @param {() => Outline} outlineNow */
export function tryPanel(draft, outlineNow) {
  const result = resultOf(draft, empty("Try it before you deploy it", "Choose a sample file to see the records at each agent. Nothing is written or remembered."));
  const chooser = input("sample", { type: "file", required: true, "aria-label": "Sample file", onchange: offerCollectors });
  const collectors = h("span");

  function offerCollectors() {
    const names = outlineNow().agents.filter((a) => a.collects).map((a) => a.name);
    put(collectors, names.length > 1 && select("collector", names, names[0], { "aria-label": "Collector" }));
  }

  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    event.preventDefault();
    const [file] = chooser.files ?? [];
    const collector = collectors.querySelector("select")?.value;
    result.show(async (sent) => outcome(await send("POST", "/drafts/try", { draft: sent, name: file.name, sample: await asBase64(file), collector }), outlineNow()));
  }

  return { ...result, element: panel("Try on a sample", result.element, h("form", { class: "actions", onsubmit }, chooser, collectors, h("button", {}, "Try"))) };
}

/** @param {Draft} draft */
export function trafficPanel(draft) {
  const result = resultOf(draft, empty("See what it would have changed", "This rates recent batches again by the draft, and delivers nothing."));
  const days = select("days", [["1", "The last day"], ["7", "The last 7 days"], ["31", "The last 31 days"]], "7", { "aria-label": "Batches processed in" });
  const by = input("by", { placeholder: "group by a field", "aria-label": "Group by" });

  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    event.preventDefault();
    result.show(async (sent) => {
      /** @type {{batches: number, effect: Comparison}} */
      const { batches, effect } = await send("POST", "/drafts/traffic", { draft: sent, days: Number(days.value), by: by.value.trim() || undefined });
      return padded(h("p", {}, `What was delivered in ${count(batches, "batch", "batches")}, against what the draft gives:`), differenceReport(effect, "Nothing was delivered."));
    });
  }

  return { ...result, element: panel("Effect on recent traffic", result.element, h("form", { class: "actions", onsubmit }, days, by, h("button", {}, "Compare"))) };
}

/** @param {Content[]} records */
function recordTable(records) {
  const rows = records.map(({ record, text }) => /** @type {Record<string, unknown>} */ (record ?? { record: text }));
  return table(rows, [...new Set(rows.flatMap(Object.keys))].map((name) => ({ title: name, class: "mono clip", cell: (row) => formatValue(row[name] ?? null) })));
}

/** @param {Tried} tried @param {Outline} outline */
function outcome(tried, outline) {
  const lines = outline.agents.flatMap((agent) => tried.balance.agents?.filter((line) => line.agent === agent.name) ?? []);
  const names = outline.agents.map((a) => a.name).filter((name) => tried.records[name] || tried.bytes[name]);
  const atAgent = h("div");

  /** @param {string} chosen */
  function show(chosen) {
    redraw(atAgent, [
      h("header", {}, h("div", { class: "tabs" }, names.map((name) => h("button", { "aria-current": name === chosen && "true", onclick: () => show(name) },
        name, muted(` ${number(lines.find((line) => line.agent === name)?.in ?? 0)}`)))), muted("the first that enter each agent")),
      recordTable(tried.records[chosen] ?? []),
      tried.bytes[chosen] && padded(h("pre", { class: "scroll" }, tried.bytes[chosen])),
    ]);
  }

  if (names.length) show(names[0]);
  return [
    tried.cancelled ? padded(errorViewer({ code: "CANCELLED", message: tried.cancelled }))
      : padded(columns("even", flowChart(tried.balance.total), agentTable(lines))),
    tried.effect && padded(h("h3", {}, "What the edits change"), differenceReport(tried.effect, "Neither delivers a record.")),
    tried.no_effect && padded(muted(`The version cannot be compared with: ${tried.no_effect}`)),
    outline.agents.some((a) => a.kind === "aggregate") && padded(h("p", { class: "muted" }, "A try closes no aggregate. To see what follows one, use ", code("weir run --try"), ".")),
    atAgent,
    tried.rejected.length > 0 && padded(h("h3", {}, "The first that would go to ECS"), tried.rejected.map((entry) => errorViewer({ ...faultOfEntry(entry), time: undefined }))),
    tried.events.length > 0 && h("ul", { class: "rows" }, tried.events.map((e) => h("li", {}, badge(e.level), muted(e.agent), h("span", { class: "grow" }, e.message)))),
  ];
}
