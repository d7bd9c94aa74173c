// Exports tables.

import { h } from "./dom.js";

/** @typedef {string | number | {exact: string}} Cell An exact number has more digits than JavaScript's. */

/** Keeps text from being run as a spreadsheet's formula. @param {Cell} value */
function cell(value) {
  if (typeof value === "object") return value.exact;
  if (typeof value === "number") return String(value);
  return `"${(/^(\s*[=+\-@]|[\t\r])/.test(value) ? `'${value}` : value).replaceAll('"', '""')}"`;
}

/** @param {string} name @param {Cell[][]} rows */
export function downloadCSV(name, rows) {
  const href = URL.createObjectURL(new Blob(rows.map((row) => `${row.map(cell).join(",")}\r\n`), { type: "text/csv" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
