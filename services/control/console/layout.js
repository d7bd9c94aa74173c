// The parts that pages are made of.

import { address, changed, contextOf } from "./address.js";
import { h } from "./dom.js";
import { baseName, number, stateName, time } from "./format.js";

/** @param {Child} title @param {...Child} actions */
export const heading = (title, ...actions) => h("header", {}, h("h1", {}, title), h("div", { class: "actions" }, actions));

/** The title of a page that lies below a list. @param {string} list @param {string} page @param {string} name */
export const below = (list, page, name) => [h("a", { class: "parent", href: address(page) }, list), name];

/** @param {Child} title @param {Child} content @param {...Child} actions */
export const panel = (title, content, ...actions) =>
  h("section", { class: "panel" }, h("header", {}, h("h2", {}, title), h("div", { class: "actions" }, actions)), content);

/** @param {...Child} content */
export const padded = (...content) => h("div", { class: "padded stack" }, content);

/** Panels side by side, where there is room. @param {"even" | "wide-first" | "narrow-first" | "form-first"} split @param {...Child} parts */
export const columns = (split, ...parts) => h("div", { class: `columns ${split}` }, parts);

/** @param {string} title @param {...Child} advice */
export const empty = (title, ...advice) => h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, advice));

/** @param {Child} text */
export const code = (text) => h("code", {}, text);

/** @param {Child} text */
export const muted = (text) => h("span", { class: "muted" }, text);

/** @param {Child} text @param {Parameters<typeof address>} to */
export const link = (text, ...to) => h("a", { href: address(...to) }, text);

/** @param {{workflow: string, context: string, version?: number}} of */
export function workflowLink(of) {
  const context = contextOf(of);
  return [link(of.workflow, "workflows", of.workflow, { context, version: of.version }), muted([of.version ? ` v${of.version}` : "", context && ` in ${context}`])];
}

/** Puts commas between the parts. @param {Child[]} parts */
export const listed = (parts) => parts.map((part, i) => [i > 0 && ", ", part]);

/** Shows the folder too, since the files of two senders may have one name. @param {string} path */
export const fileName = (path) => h("span", { title: path, class: "path-end" }, muted(path.match(/[^/]+\/(?=[^/]*$)/)?.[0]), baseName(path));

/** @type {Record<string, string | undefined>} */
const tones = {
  done: "good", closed: "good", passed: "good", published: "good", delivered: "good", replaced: "good",
  running: "busy", queued: "busy", claimed: "busy", shipped: "busy", processing: "busy", committed: "busy",
  waiting: "warn", done_with_warnings: "warn", warning: "warn", open: "warn", cancelled: "warn", duplicate: "warn", reversed: "warn", unread: "warn", reversal: "warn",
  error: "bad", fault: "bad", failed: "bad", rejected: "bad",
};

/** @param {string} state @param {string} [label] */
export const badge = (state, label = stateName(state)) => h("span", { class: `badge ${tones[state] ?? ""}` }, label);

/** Leaves out what has no value. @param {[string, Child][]} all */
export const facts = (all) =>
  h("dl", { class: "facts" }, all.filter(([, value]) => value || value === 0).map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));

/** A cell that may be cut short has all of its text as a title. @template Row @param {Column<Row>} column @param {Row} row */
function cell(column, row) {
  const made = h("td", { class: column.class }, column.cell(row));
  if (made.classList.contains("clip")) made.title = made.textContent;
  return made;
}

/**
 * @template Row
 * @param {Row[]} rows @param {(Column<Row> | false)[]} wanted @param {Child} [ifEmpty]
 * @param {{total?: Row, keyOf?: (row: Row) => string}} [more] keyOf is for rows that have buttons, and do not start with a link of their own.
 */
export function table(rows, wanted, ifEmpty, { total, keyOf } = {}) {
  if (rows.length === 0) return ifEmpty;
  const shown = wanted.filter((column) => column !== false);
  return h("div", { class: "scroll" }, h("table", {},
    h("thead", {}, h("tr", {}, shown.map((column) => h("th", { scope: "col", class: column.class }, column.title)))),
    h("tbody", {}, rows.map((row) => h("tr", { "data-key": keyOf?.(row) }, shown.map((column) => cell(column, row))))),
    total && h("tfoot", {}, h("tr", {}, shown.map((column) => cell(column, total))))));
}

/** @template Row @param {string} title @param {(row: Row) => number} pick @returns {Column<Row>} */
export const numberColumn = (title, pick) => ({ title, class: "number", cell: (row) => (pick(row) ? number(pick(row)) : h("span", { class: "faint" }, "0")) });

/** @template Row @param {string} title @param {(row: Row) => string} pick @returns {Column<Row>} */
export const timeColumn = (title, pick) => ({ title, class: "muted time", cell: (row) => time(pick(row)) });

export const pageSize = 50;

/** @param {View} view @param {{next?: number | string}} page */
export function pager({ query }, { next }) {
  return Boolean(query.after || next) && h("div", { class: "pager" },
    query.after && h("a", { href: changed({ after: undefined }) }, "← First page"),
    Boolean(next) && h("a", { href: changed({ after: next }) }, "Next page →"));
}

/** @param {string} label @param {[text: Child, href: string, isCurrent: boolean][]} all @param {string} [style] */
export const tabs = (label, all, style = "tabs") =>
  h("nav", { class: style, "aria-label": label }, all.map(([text, href, isCurrent]) => h("a", { href, "aria-current": isCurrent && "true" }, text)));
