import { span } from "../address.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { count, position, shortPosition, time } from "../format.js";
import { filters } from "../forms.js";
import { badge, code, empty, heading, link, muted, padded, panel, workflowLink } from "../layout.js";
import { live } from "../live.js";
import { fieldsOf } from "../record.js";
import { correctionText } from "./batches.js";

const maxRecords = 100;

/** @param {Ending} e */
function detail(e) {
  const first = e.duplicate_of;
  return [
    first && [", of ", link(shortPosition(first), "batches", first.txn)],
    e.end === "waiting" && ", for a later file",
    e.aggregate && [", in ", code(e.aggregate)],
    e.entry && [": ", code(e.entry.code), ` ${e.entry.message}. `, link(`Entry ${e.entry.id}`, "ecs", e.entry.id), ` is now ${e.entry.state}`],
    e.outputs?.map((output) => [" to ", code(output)]),
    e.correction && [". It corrects ", correctionText(e.correction)],
    e.fields && h("span", { class: "mono muted fields-line" }, fieldsOf(e.fields).map(([name, value]) => `${name}=${value}`).join(" ")),
  ];
}

/** @param {Ending[]} ends Those of one record. */
function path(ends) {
  const [first] = ends;
  return panel(shortPosition(first), padded(h("ol", { class: "path" },
    h("li", {}, badge("read"), h("span", {}, "from ", code(position(first))), h("span")),
    ends.map((e) => h("li", {}, badge(e.end), h("span", { class: "grow" }, "at ", h("strong", {}, e.agent), detail(e)),
      muted([time(e.committed), " · ", workflowLink(e), " · ", link(`run ${e.run}`, "runs", e.run), " · ", link(`batch ${e.txn}`, "batches", e.txn)]))))));
}

/** @param {Ending[]} endings */
function paths(endings) {
  const records = [...Map.groupBy(endings, (e) => JSON.stringify([e.source, e.offset])).values()];
  if (records.length === 0) return panel("Path", empty("No record has that key", "Check its spelling, or widen the filters. A record shows once its batch is published."));
  return [records.slice(0, maxRecords).map(path), records.length > maxRecords && muted(`These are the first of ${count(records.length, "record")}. Choose a shorter time.`)];
}

/** @param {View} view */
export function trace(view) {
  const { key, workflow, run } = view.query;
  return [
    heading("Trace"),
    filters(view).text("key", "Key", { class: "long", required: true }).workflow().run().days("Processed").form("Trace"),
    key ? live(view, (signal) => get("/traces", { key, workflow, run, ...span(view.query) }, signal), paths, { once: true })
      : panel("Path", empty("Where did a record go?", "Type its trace key, such as a call's ", code("uniqueid"), ", to see where it was read and what became of it.")),
  ];
}
