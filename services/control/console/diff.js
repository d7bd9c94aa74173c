// Shows how the files of two versions differ.

import { h } from "./dom.js";
import { bytes } from "./format.js";
import { empty } from "./layout.js";

const contextLines = 3;
/** Beyond this many pairs of lines, all that lies between the common start and end counts as changed. */
const maxPairs = 4_000_000;

/** @typedef {[sign: " " | "-" | "+", text: string]} Line */

/** Finds the longest common subsequence. @param {string[]} a @param {string[]} b @returns {Line[]} */
function compare(a, b) {
  let [start, end] = [0, 0];
  const shorter = Math.min(a.length, b.length);
  while (start < shorter && a[start] === b[start]) start++;
  while (end < shorter - start && a.at(-1 - end) === b.at(-1 - end)) end++;
  const [old, now] = [a.slice(start, a.length - end), b.slice(start, b.length - end)];
  const common = old.length * now.length > maxPairs ? [] : Array.from({ length: old.length + 1 }, () => new Uint16Array(now.length + 1));
  for (let i = common.length - 2; i >= 0; i--) {
    for (let j = now.length - 1; j >= 0; j--) common[i][j] = old[i] === now[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
  }
  /** @type {Line[]} */
  const lines = a.slice(0, start).map((text) => [" ", text]);
  for (let i = 0, j = 0; i < old.length || j < now.length;) {
    if (old[i] === now[j]) lines.push([" ", old[i++]]) && j++;
    else if (j === now.length || (i < old.length && (!common.length || common[i + 1][j] >= common[i][j + 1]))) lines.push(["-", old[i++]]);
    else lines.push(["+", now[j++]]);
  }
  return lines.concat(a.slice(a.length - end).map((text) => [" ", text]));
}

/** @param {string | undefined} old @param {string | undefined} now */
export function textDifference(old, now) {
  const lines = compare(old?.trimEnd().split(/\r?\n/) ?? [], now?.trimEnd().split(/\r?\n/) ?? []);
  /** @param {number} i */
  const isNear = (i) => lines.slice(Math.max(i - contextLines, 0), i + contextLines + 1).some(([sign]) => sign !== " ");
  let lineNumber = 0;
  return h("pre", { class: "scroll diff" }, lines.map(([sign, text], i) => {
    if (sign !== "-") lineNumber++;
    if (!isNear(i)) return isNear(i + 1) && h("span", { class: "faint" }, "     ⋯");
    return h(/** @type {const} */ ({ " ": "span", "-": "del", "+": "ins" })[sign], {},
      h("i", { class: "faint" }, String(sign === "-" ? "" : lineNumber).padStart(4)), ` ${sign} ${text}`);
  }));
}

/** A longer text is compared by the server. */
export const maxCompared = 100_000;

/** @param {WorkflowFile[]} before @param {WorkflowFile[]} after @param {(name: string) => Child} compareLarge */
export function differences(before, after, compareLarge) {
  const parts = [...new Set([...after, ...before].map((file) => file.name))].flatMap((name) => {
    const [old, now] = [before, after].map((files) => files.find((file) => file.name === name));
    if (old?.sha256 === now?.sha256) return [];
    const isText = [old, now].every((file) => !file || (file.text !== undefined && file.size < maxCompared));
    return h("div", { class: "file" }, h("h3", {}, name, old ? !now && " (removed)" : " (added)"),
      isText ? textDifference(old?.text, now?.text) : [h("p", { class: "padded muted" }, `${bytes(old?.size ?? 0)} → ${bytes(now?.size ?? 0)}`), compareLarge(name)]);
  });
  return parts.length ? parts : empty("No difference", "Both versions have the same files.");
}
