// Exports tables.

import { h } from "./dom.js";

/** Keeps text from being run as a spreadsheet's formula. @param {string | number} value */
function cell(value) {
  if (typeof value === "number") return String(value);
  return `"${(/^(\s*[=+\-@]|[\t\r])/.test(value) ? `'${value}` : value).replaceAll('"', '""')}"`;
}

/** @param {string} name @param {(string | number)[][]} rows */
export function downloadCSV(name, rows) {
  const href = URL.createObjectURL(new Blob(rows.map((row) => `${row.map(cell).join(",")}\r\n`), { type: "text/csv" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
