// Looks into what could not be decoded, and fixes it.

import { changed } from "../address.js";
import { get, send } from "../api.js";
import { ask } from "../dialogs.js";
import { h } from "../dom.js";
import { errorViewer, faultOfEntry } from "../errors.js";
import { field } from "../forms.js";
import { padded, panel } from "../layout.js";
import { numberedLine } from "../lines.js";
import { live } from "../live.js";
import { tree } from "../record.js";

const pageLines = 24;

/** It is refused if someone has changed the entry since it was shown. @param {EntryDetail} e @param {unknown} content */
export const replaceBytes = (e, content) => send("PUT", `/ecs/entries/${e.id}/bytes?revision=${e.revision ?? 0}`, content);

/** A text area has only one kind of line end, so the entry's own is put back. @param {EntryDetail} e */
export function repair(e) {
  const was = e.text ?? "";
  if (was.includes("\uFFFD")) throw new Error("its bytes are not text in UTF-8; download it, fix it there, and replace it");
  const area = h("textarea", { name: "text", class: "repair", rows: 5, spellcheck: "false" }, was.replace(/\r?\n$/, ""));
  const text = () => area.value.replaceAll("\n", was.includes("\r\n") ? "\r\n" : "\n") + (was.match(/\r?\n$/)?.[0] ?? "");
  ask({
    title: `Edit entry ${e.id}`, verb: "Apply",
    fields: field("Its text", area, "The original is kept. Replay the entry afterwards."),
    async preview() {
      /** @type {Tried} */
      const tried = await send("POST", `/ecs/entries/${e.id}/try`, { text: text() });
      const decoded = tried.first;
      const records = tried.balance.total.in;
      return [
        records > 1 && errorViewer({ message: `The text holds ${records} records, and a replay takes them all. Only the first is shown.`, warning: true }),
        decoded && [h("h3", {}, "It is decoded as"), decoded.record ? tree(decoded.record) : h("pre", { class: "text" }, decoded.text)],
        tried.rejected.map((entry) => [h("h3", {}, decoded ? "It would then be rejected" : "It still cannot be decoded"), errorViewer({ ...faultOfEntry(entry), time: undefined })]),
        tried.cancelled && errorViewer({ code: "CANCELLED", message: tried.cancelled }),
        !decoded && tried.rejected.length === 0 && !tried.cancelled && h("p", {}, "It holds no record."),
      ];
    },
    act: () => replaceBytes(e, new Blob([text()])).then(() => `Edited entry ${e.id}.`),
  });
}

/** Shows a cancelled file at the line of its error. @param {View} view @param {string} path */
export function excerpt(view, path) {
  return live(view, (signal) => get(`${path}/lines`, { line: view.query.line }, signal), (/** @type {Excerpt} */ { first, lines, named, fault }) => {
    const middle = first + Math.floor(lines.length / 2);
    return panel(named ? `The file, which was cancelled at line ${named}` : "The file",
      [h("pre", { class: "scroll diff" }, lines.map((text, i) => numberedLine(first + i, text, " ", first + i === named))), fault && padded(errorViewer({ message: fault }))],
      first > 1 && h("a", { href: changed({ line: Math.max(middle - pageLines, 1) }) }, "Earlier lines"),
      lines.length > pageLines && h("a", { href: changed({ line: middle + pageLines }) }, "Later lines"));
  }, { once: true });
}
