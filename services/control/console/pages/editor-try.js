// Tries a draft on a sample, and shows the records at each agent.

import { send } from "../api.js";
import { flowChart } from "../balance.js";
import { h, put, redraw } from "../dom.js";
import { errorViewer, faultOf, faultOfEntry } from "../errors.js";
import { number } from "../format.js";
import { input, select } from "../forms.js";
import { badge, code, columns, empty, muted, padded, panel, table } from "../layout.js";
import { formatValue } from "../record.js";
import { agentTable } from "./batches.js";

const maxSample = 16 << 20;

/** @param {File} file @returns {Promise<string>} */
function asBase64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(";base64,")[1] ?? "");
    reader.onerror = () => reject(new Error(`cannot read ${file.name}; choose it again`));
    reader.readAsDataURL(file);
  });
}

/** @param {Draft} draft @param {() => Outline} outlineNow */
export function tryPanel(draft, outlineNow) {
  const result = h("div", { "aria-live": "polite" }, empty("Try it before you deploy it", "Choose a sample file to see the records at each agent. Nothing is written or remembered."));
  const chooser = input("sample", { type: "file", required: true, "aria-label": "Sample file", onchange: offerCollectors });
  const collectors = h("span");

  function offerCollectors() {
    const names = outlineNow().agents.filter((a) => a.collects).map((a) => a.name);
    put(collectors, names.length > 1 && select("collector", names, names[0], { "aria-label": "Collector" }));
  }

  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    put(result, h("p", { class: "loading" }, "Trying…"));
    try {
      const [file] = chooser.files ?? [];
      if (file.size > maxSample) throw new Error("a sample has 16 MiB at most; use the start of the file");
      const collector = collectors.querySelector("select")?.value;
      put(result, outcome(await send("POST", "/drafts/try", { draft, name: file.name, sample: await asBase64(file), collector }), outlineNow()));
    } catch (error) {
      put(result, padded(errorViewer(faultOf(error))));
    }
  }

  return panel("Try", result, h("form", { class: "actions", onsubmit }, chooser, collectors, h("button", {}, "Try")));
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
    outline.agents.some((a) => a.kind === "aggregate") && padded(h("p", { class: "muted" }, "A try closes no aggregate. To see what follows one, use ", code("weir run --try"), ".")),
    atAgent,
    tried.rejected.length > 0 && padded(h("h3", {}, "The first that would go to ECS"), tried.rejected.map((entry) => errorViewer({ ...faultOfEntry(entry), time: undefined }))),
    tried.events.length > 0 && h("ul", { class: "rows" }, tried.events.map((e) => h("li", {}, badge(e.level), muted(e.agent), h("span", { class: "grow" }, e.message)))),
  ];
}
