// A text area over a coloured copy of its text, which carries line numbers and mistakes.

import { h, put } from "../dom.js";

const yamlWords = /("(?:[^"\\]|\\.)*"|'[^']*')|((?:^|\s)#.*)|([\w-]+(?=:(?:\s|$)))/g;
const scriptWords = /("(?:[^"\\]|\\.)*")|(\/\/.*)|\b(func|const|var|if|else|for|range|return|switch|case|default|break|continue)\b/g;

/** @param {string} line @param {RegExp | undefined} words Its groups are strings, comments and keywords. */
function colour(line, words) {
  /** @type {Child[]} */
  const parts = [];
  let end = 0;
  for (const match of words ? line.matchAll(words) : []) {
    parts.push(line.slice(end, match.index), h("span", { class: match[1] ? "string" : match[2] ? "comment" : "keyword" }, match[0]));
    end = match.index + match[0].length;
  }
  return [parts, line.slice(end)];
}

/** @param {(text: string) => void} changed */
export function textEditor(changed) {
  const copy = h("div", { "aria-hidden": "true" });
  const area = h("textarea", { wrap: "off", spellcheck: "false", autocapitalize: "none", oninput });
  const element = h("div", { class: "scroll source" }, h("div", {}, copy, area));
  /** @type {Finding[]} */
  let findings = [];
  /** @type {RegExp | undefined} */
  let words;

  function paint() {
    put(copy, area.value.split("\n").map((line, i) => {
      const here = findings.filter((f) => f.line === i + 1);
      const tone = here.length === 0 ? undefined : here.every((f) => f.warning) ? "warn" : "bad";
      return h("div", { class: tone }, colour(line, words), here.length > 0 && h("em", {}, here[0].message.split("\n")[0]));
    }));
  }

  function oninput() {
    paint();
    changed(area.value);
  }

  /** @param {number} line */
  function reveal(line) {
    element.scrollTop = (line * copy.offsetHeight) / copy.children.length - element.clientHeight / 2;
  }

  return {
    element,
    reveal,
    /** @param {string} name @param {string | undefined} text */
    show(name, text) {
      words = /\.ya?ml$/.test(name) ? yamlWords : name.endsWith(".weir") ? scriptWords : undefined;
      area.ariaLabel = name;
      area.readOnly = text === undefined;
      area.value = text ?? "This file is too large to edit here, or no text. It is deployed as it is.";
    },
    /** @param {Finding[]} found */
    mark(found) {
      findings = found;
      paint();
    },
    /** @param {number} line */
    goTo(line) {
      const start = area.value.split("\n").slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
      area.focus({ preventScroll: true });
      area.setSelectionRange(start, start);
      reveal(line);
    },
    /** @param {string} text */
    insert(text) {
      if (area.readOnly) return;
      area.focus({ preventScroll: true });
      area.setRangeText(text, area.selectionStart, area.selectionEnd, "end");
      oninput();
    },
  };
}
