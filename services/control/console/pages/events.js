import { span } from "../address.js";
import { get } from "../api.js";
import { showFault } from "../dialogs.js";
import { h } from "../dom.js";
import { filters } from "../forms.js";
import { badge, empty, heading, link, muted, pager, pageSize, panel, table, timeColumn } from "../layout.js";
import { live } from "../live.js";

/** A warning or an error opens the error viewer. @param {import("../errors.js").Fault & {level: string}} event */
export function eventMessage(event) {
  if (event.level !== "warning" && event.level !== "error") return event.message;
  const warning = event.level === "warning";
  return h("button", { class: "plain", onclick: () => showFault(warning ? "Warning" : "Error", { ...event, warning }) }, event.message);
}

/** @param {WeirEvent[]} all @param {Child} ifEmpty @param {{ofOneRun?: boolean}} [how] */
export const eventTable = (all, ifEmpty, { ofOneRun = false } = {}) => table(all, [
  timeColumn("Time", (e) => e.time),
  { title: "Level", cell: (e) => badge(e.level) },
  { title: "Type", class: "minor", cell: (e) => e.type },
  !ofOneRun && { title: "Workflow", class: "minor", cell: (e) => e.workflow && link(e.workflow, "workflows", e.workflow) },
  !ofOneRun && { title: "Run", class: "minor", cell: (e) => e.run && link(e.run, "runs", e.run) },
  { title: "By", class: "minor", cell: (e) => e.agent ?? e.user },
  { title: "Message", class: "wrap wide", cell: eventMessage },
], ifEmpty);

/** @param {View} view */
export function events(view) {
  const { workflow, run, level, type, after } = view.query;
  return [
    heading("Events"),
    filters(view).workflow().choice("level", "Level", [["", "All"], ["info", "Info and up"], ["warning", "Warnings and errors"], ["error", "Errors"]])
      .text("type", "Type", { placeholder: "alert" }).run().days("Happened").form(),
    panel("Newest first",
      live(view, (signal) => get("/events", { workflow, run, level, type, after, ...span(view.query), newest: true, limit: pageSize }, signal),
        (/** @type {Page<WeirEvent>} */ page) =>
          [eventTable(page.items, empty("No event matches", "Widen the filters. New events appear here as they happen.")), pager(view, page)]),
      after ? muted("older events") : h("span", { class: "while-live" }, badge("running", "live"))),
  ];
}
