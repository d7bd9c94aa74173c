import { get, may } from "../api.js";
import { action, ask } from "../dialogs.js";
import { h } from "../dom.js";
import { errorViewer, faultOfEntry } from "../errors.js";
import { bytes, count } from "../format.js";
import { field, input } from "../forms.js";
import { badge, below, columns, heading, link, listed, muted, padded, panel, table, timeColumn } from "../layout.js";
import { live } from "../live.js";
import { hexDump, tree } from "../record.js";
import { corrections } from "./corrections.js";
import { excerpt, repair, replaceBytes } from "./repair.js";

/** An entry that is longer comes cut short. */
const maxShown = 4096;

/** @param {EntryDetail} e */
function transfers(e) {
  const path = `/ecs/entries/${e.id}/bytes`;
  const replace = () => ask({
    title: `Replace the bytes of entry ${e.id}`, verb: "Replace",
    fields: field("The corrected file", input("file", { type: "file", required: true }), "The original is kept. Replay the entry afterwards."),
    act: (given) => replaceBytes(e, given.get("file")).then(() => `Replaced the bytes of entry ${e.id}.`),
  });
  return [
    e.edited && h("a", { href: `v1${path}?original=true`, download: true }, "Original"),
    h("a", { class: "button", href: `v1${path}`, download: true }, "Download"),
    e.state === "open" && [e.kind === "raw" && e.size <= maxShown && action("Edit…", () => repair(e)), action("Replace…", replace)],
  ];
}

/** @param {View} view */
export function entry(view) {
  const path = `/ecs/entries/${encodeURIComponent(view.id)}`;
  const origin = !may("operator") ? padded(muted("Only an operator sees raw bytes.")) : live(view, (signal) => get(`${path}/origin`, {}, signal), (/** @type {{bytes: string, in_source: boolean, withheld?: string}} */ found) =>
    padded(hexDump(found.bytes), muted(found.withheld ?? (found.in_source ? "From the source, which still has the checksum in its audit." : "The start of what ECS keeps."))), { once: true });
  return live(view, (signal) => get(path, {}, signal), (/** @type {EntryDetail} */ e) => [
    heading([below("Error correction", "ecs", `Entry ${e.id}`), e.rejected_again ? badge("rejected", "rejected again") : badge(e.state), e.edited && badge("edited"), Boolean(e.tries) && badge("tries", count(e.tries ?? 0, "try", "tries"))],
      e.state === "open" && may("operator") && corrections({ ids: [e.id] }, `entry ${e.id}`, e)),
    errorViewer({ ...faultOfEntry(e), warning: e.state !== "open" }),
    e.rejected_again && h("p", {}, "Its replay has left ", listed(e.rejected_again.map((id) => link(`entry ${id}`, "ecs", id))), " in ECS."),
    e.kind === "batch" && may("operator") && excerpt(view, path),
    columns("even",
      e.kind === "record" ? panel("Record", padded(e.record ? tree(e.record, e.original?.record) : h("pre", { class: "text" }, e.text)))
        : panel([e.kind === "batch" ? "Cancelled batch" : "Undecoded record", muted(` ${bytes(e.size)}`)], padded(h("pre", { class: "text" }, e.text)), may("operator") && transfers(e)),
      panel("Raw bytes", origin)),
    panel("History", table(e.history, [
      timeColumn("Time", (step) => step.time),
      { title: "Entry", cell: (step) => link(step.entry, "ecs", step.entry) },
      { title: "Action", cell: (step) => badge(step.action) },
      { title: "By", cell: (step) => step.user },
      { title: "Detail", class: "wrap wide", cell: (step) => step.detail },
    ])),
  ]);
}
