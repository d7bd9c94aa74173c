// The one way in which an error is shown.

import { address } from "./address.js";
import { h } from "./dom.js";
import { position, time } from "./format.js";

/**
 * @typedef {object} Fault
 * @property {string} message Each part after a colon is the cause of the one before.
 * @property {string} [code]
 * @property {string[]} [earlier] What had been found wrong before.
 * @property {boolean} [warning]
 * @property {string} [agent]
 * @property {string} [position]
 * @property {string} [workflow]
 * @property {number} [run]
 * @property {number} [txn]
 * @property {string} [time]
 */

/** @param {unknown} error @returns {Fault} */
export const faultOf = (error) => ({ message: error instanceof Error ? error.message : String(error) });

/** @param {Entry} entry @returns {Fault} */
export const faultOfEntry = (entry) => ({
  ...entry, position: position(entry), earlier: entry.errors.slice(0, -1).map(({ code, message }) => `${code}: ${message}`),
});

/** @param {Fault} fault */
export function errorViewer(fault) {
  const causes = fault.message.includes("\n") ? [fault.message] : fault.message.split(": ");
  /** @type {[string, string | number | undefined, string?][]} */
  const known = [
    ["Agent", fault.agent],
    ["Position", fault.position ?? fault.message.match(/[^\s:"(]+\.[a-z]\w*:\d+(:\d+)?/)?.[0]],
    ["Workflow", fault.workflow, "workflows"],
    ["Run", fault.run, "runs"],
    ["Batch", fault.txn, "batches"],
    ["Time", fault.time && time(fault.time)],
  ];
  const facts = known.filter(([, value]) => value);
  const report = [[fault.code, fault.message].filter(Boolean).join(": "), ...(fault.earlier ?? []), ...facts.map(([name, value]) => `${name}: ${value}`)];
  return h("div", { class: `fault ${fault.warning ? "warn" : "bad"}` },
    h("div", {},
      fault.code && h("strong", {}, fault.code),
      h("ol", { "aria-label": "The chain of causes" }, causes.map((cause, depth) => h("li", { "--depth": Math.min(depth, 6) }, cause))),
      fault.earlier?.map((text) => h("p", { class: "muted" }, "Before that: ", text)),
      facts.length > 0 && h("dl", {}, facts.map(([name, value, page]) =>
        h("div", {}, h("dt", {}, name), h("dd", {}, page ? h("a", { href: address(page, value) }, value) : value))))),
    copyButton(report.join("\n")));
}

/** @param {string} text */
function copyButton(text) {
  const button = h("button", { type: "button", onclick: copy }, "Copy");
  button.addEventListener("blur", () => (button.textContent = "Copy"));
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
    } catch { // only a page from localhost or over TLS has that
      const area = h("textarea", {}, text);
      button.after(area);
      area.select();
      document.execCommand("copy");
      area.remove();
      button.focus();
    }
    button.textContent = "Copied";
  }
  return button;
}
