// Shows a record as a tree, and bytes as they are.

import { Exact } from "./api.js";
import { h } from "./dom.js";

/** @param {unknown} value @returns {value is Record<string, unknown>} */
const hasParts = (value) => typeof value === "object" && value !== null && !(value instanceof Exact);

/** @param {unknown} value */
export const isNumber = (value) => typeof value === "number" || value instanceof Exact;

/** @param {unknown} value @returns {string} */
export function formatValue(value) {
  if (value instanceof Exact) return value.digits;
  if (!hasParts(value)) return value === null ? "" : String(value);
  if (Array.isArray(value)) return `[${value.map(formatValue).join(", ")}]`;
  return `{${Object.entries(value).map(([name, part]) => `${name}: ${formatValue(part)}`).join(", ")}}`;
}

/** The single values of a record, by their dotted names. @param {unknown} record @returns {[string, string][]} */
export function fieldsOf(record) {
  if (!hasParts(record) || Array.isArray(record)) return [];
  return Object.entries(record).flatMap(([name, value]) =>
    hasParts(value) ? fieldsOf(value).map(([inner, text]) => /** @type {[string, string]} */ ([`${name}.${inner}`, text])) : [[name, formatValue(value)]]);
}

/** Marks the values that differ from those of was. @param {unknown} record @param {unknown} [was] @returns {HTMLElement} */
export function tree(record, was = record) {
  return h("ul", { class: "tree" }, Object.entries(hasParts(record) ? record : {}).map(([name, value]) => {
    const before = hasParts(was) ? was[name] ?? null : null;
    if (hasParts(value)) return h("li", {}, h("details", { open: true }, h("summary", {}, name), tree(value, before)));
    const isEdited = formatValue(before) !== formatValue(value);
    return h("li", { class: "leaf" }, h("span", {}, name),
      h("span", {}, isEdited && h("del", {}, formatValue(before)), value === null ? h("i", { class: "faint" }, "absent") : h(isEdited ? "ins" : "span", {}, formatValue(value))));
  }));
}

/** @param {string} base64 */
export function hexDump(base64) {
  const bytes = [...atob(base64)].map((c) => c.charCodeAt(0));
  /** @param {number} n @param {number} digits */
  const hex = (n, digits) => n.toString(16).padStart(digits, "0");
  const lines = Array.from({ length: Math.ceil(bytes.length / 16) }, (_, line) => {
    const row = bytes.slice(line * 16, line * 16 + 16);
    return [h("span", { class: "faint" }, hex(line * 16, 4)), "  ", h("span", { class: "muted" }, row.map((b) => hex(b, 2)).join(" ").padEnd(49)),
      row.map((b) => (b >= 32 && b < 127 ? String.fromCharCode(b) : "·")).join(""), "\n"];
  });
  return h("pre", { class: "scroll hex" }, lines);
}
