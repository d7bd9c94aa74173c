// Searches and compares a file that is too large to be shown whole. The server does the work.

import { may, send } from "./api.js";
import { h, put } from "./dom.js";
import { errorViewer, faultOf } from "./errors.js";
import { count, number } from "./format.js";
import { checkbox, input } from "./forms.js";
import { muted, padded } from "./layout.js";

const typingPause = 250;

/** @param {number} lineNumber @param {string} text @param {string} [sign] @param {boolean} [isNamed] */
export const numberedLine = (lineNumber, text, sign = " ", isNamed = false) =>
  h(sign === "-" ? "del" : sign === "+" ? "ins" : "span", { class: isNamed ? "named" : undefined }, h("i", { class: "faint" }, String(lineNumber).padStart(7)), ` ${sign} ${text}`);

/** @param {Draft} draft @param {string} file @param {number} base The version to compare with. @param {boolean} [compares] */
export function lineSearch(draft, file, base, compares = false) {
  if (!may("operator")) return padded(muted("Only an operator can look into it."));
  const sought = input("line", { type: "search", placeholder: "a prefix, or any text", "aria-label": `Search ${file}` });
  const onlyChanges = checkbox("changes", "Only the lines that differ", compares);
  const summary = h("span", { class: "muted", "aria-live": "polite" });
  const lines = h("div");
  let timer = 0;
  let turn = 0;

  async function search() {
    const mine = ++turn;
    const isCompared = onlyChanges.querySelector("input")?.checked;
    try {
      /** @type {Lines} */
      const found = await send("POST", "/drafts/lines", { draft, file, text: sought.value, base: isCompared ? base : undefined });
      if (mine !== turn) return;
      put(summary, count(found.total, "line"), isCompared && `, ${number(found.added)} added and ${number(found.removed)} removed`,
        sought.value && `; ${count(found.matches, "matches", "match")}`, found.matches > found.first.length && `; these are the first ${found.first.length}`);
      put(lines, h("pre", { class: "scroll diff lines" }, found.first[0]?.number !== 1 && numberedLine(1, found.header), found.first.map((line) => numberedLine(line.number, line.text, line.sign))));
    } catch (error) {
      put(lines, padded(errorViewer(faultOf(error))));
    }
  }

  /** It must not reach a dialog, which would take it for a change of its own fields. @param {Event} event */
  function oninput(event) {
    event.stopPropagation();
    clearTimeout(timer);
    timer = setTimeout(search, typingPause);
  }

  search();
  return [h("div", { class: "search", oninput, onkeydown: (event) => event.key === "Enter" && event.preventDefault() }, sought, onlyChanges, summary), lines];
}
