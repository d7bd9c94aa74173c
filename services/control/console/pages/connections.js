import { get, may, send } from "../api.js";
import { h, put } from "../dom.js";
import { errorViewer, faultOf } from "../errors.js";
import { badge, code, empty, facts, heading, muted, padded, panel, table } from "../layout.js";
import { live } from "../live.js";

/** @param {string} name */
function tester(name) {
  const results = h("div", { class: "stack grow", "aria-live": "polite" });
  async function onclick() {
    put(results, muted("Testing…"));
    try {
      /** @type {Instance[]} */
      const all = await send("POST", `/connections/${encodeURIComponent(name)}/test`, {});
      put(results, all.map((i) => [h("p", {}, badge(i.fault ? "failed" : "passed"), ` from ${i.service} on ${i.name}`), i.fault && errorViewer({ message: i.fault })]));
    } catch (error) {
      put(results, errorViewer(faultOf(error)));
    }
  }
  return h("div", { class: "tester" }, h("button", { onclick, "aria-label": `Test ${name}` }, "Test"), results);
}

/** @param {View} view */
export function connections(view) {
  return [
    heading("Connections"),
    live(view, (signal) => get("/system", {}, signal), (/** @type {System} */ system) => [
      panel("Profiles", table(Object.entries(system.connections), [
        { title: "Name", cell: ([name]) => h("strong", {}, name) },
        { title: "Server", cell: ([, server]) => code(server) },
        may("operator") && { title: "Test", class: "wrap wide", cell: ([name]) => tester(name) },
      ], empty("No connection is set up", "Add databases and servers under ", code("connections"), " in the system file, and name that with ", code("--system"), "."))),
      panel("System", padded(facts([
        ["Name", system.name],
        ["Contexts", [...new Set(["default", ...system.contexts])].join(", ")],
        ...Object.entries(system.properties).map(([name, value]) => /** @type {[string, Child]} */ ([name, code(value)])),
      ]))),
    ], { once: true }),
  ];
}
