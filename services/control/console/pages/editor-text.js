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

const lineHeight = 19;
/** Only the lines in sight are coloured, and this many on each side. */
const margin = 80;

/**
 * Each file has its own, since a text area that is given another text forgets what there was to undo.
 * @param {string} name @param {string} text @param {(text: string) => void} changed
 */
export function textEditor(name, text, changed) {
  const isYAML = /\.ya?ml$/.test(name);
  const words = isYAML ? yamlWords : name.endsWith(".weir") ? scriptWords : undefined;
  const indentation = isYAML ? "  " : "\t";
  const copy = h("div", { "aria-hidden": "true" });
  const area = h("textarea", { wrap: "off", spellcheck: "false", autocapitalize: "none", "aria-label": name, "aria-describedby": "tab-hint", oninput, onkeydown });
  const sheet = h("div", {}, copy, area);
  const element = h("div", { class: "scroll source", onscroll: paint }, sheet);
  /** @type {Finding[]} */
  let findings = [];
  /** @type {string[]} */
  let lines = [];
  let wasEscape = false;

  function paint() {
    const top = Math.floor(element.scrollTop / lineHeight);
    const first = Math.max(top - margin, 0);
    copy.style.setProperty("--first", String(first));
    put(copy, lines.slice(first, top + 2 * margin).map((line, i) => {
      const here = findings.filter((f) => f.line === first + i + 1);
      const tone = here.length === 0 ? undefined : here.every((f) => f.warning) ? "warn" : "bad";
      return h("div", { class: tone }, colour(line, words), here.length > 0 && h("em", {}, here[0].message.split("\n")[0]));
    }));
  }

  function measure() {
    lines = area.value.split("\n");
    sheet.style.setProperty("--lines", String(lines.length));
    sheet.style.setProperty("--columns", String(lines.reduce((most, line) => Math.max(most, line.length), 0)));
    paint();
  }

  function oninput() {
    measure();
    changed(area.value);
  }

  /** Only this command leaves a step to undo. @param {string} typed */
  const type = (typed) => document.execCommand(typed ? "insertText" : "delete", false, typed);

  /** After Escape, Tab leaves the text as it does any control. @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (event.key === "Tab" && !wasEscape && !event.ctrlKey && !event.altKey) {
      event.preventDefault();
      indent(event.shiftKey);
    }
    if (event.key !== "Shift") wasEscape = event.key === "Escape";
  }

  /** @param {boolean} back */
  function indent(back) {
    const { value, selectionStart, selectionEnd } = area;
    if (!back && !value.slice(selectionStart, selectionEnd).includes("\n")) return type(indentation);
    const start = selectionStart && value.lastIndexOf("\n", selectionStart - 1) + 1;
    const lineEnd = value.indexOf("\n", Math.max(selectionEnd - 1, selectionStart));
    const was = value.slice(start, lineEnd < 0 ? undefined : lineEnd);
    const now = back ? was.replace(/^(\t| {1,2})/gm, "") : was.replace(/^(?=.)/gm, indentation);
    if (now === was) return;
    area.setSelectionRange(start, start + was.length);
    type(now);
    area.setSelectionRange(selectionStart === selectionEnd ? start + now.length : start, start + now.length);
  }

  /** @param {number} line */
  function reveal(line) {
    element.scrollTop = line * lineHeight - element.clientHeight / 2;
  }

  area.value = text;
  measure();
  return {
    element,
    reveal,
    /** Whoever is typing keeps their place. @param {string} now */
    replace(now) {
      const was = area.value;
      let [start, end] = [0, 0];
      while (start < Math.min(was.length, now.length) && was[start] === now[start]) start++;
      while (end < Math.min(was.length, now.length) - start && was.at(-1 - end) === now.at(-1 - end)) end++;
      area.setRangeText(now.slice(start, now.length - end), start, was.length - end, "preserve");
      measure();
    },
    /** @param {Finding[]} found */
    mark(found) {
      findings = found;
      paint();
    },
    /** @param {number} line */
    goTo(line) {
      const start = lines.slice(0, line - 1).reduce((sum, each) => sum + each.length + 1, 0);
      area.focus({ preventScroll: true });
      area.setSelectionRange(start, start);
      reveal(line);
    },
    /** @param {string} word */
    insert(word) {
      area.focus({ preventScroll: true });
      type(word);
    },
  };
}
