// The files of a draft, of which one is in sight.

import { send } from "../api.js";
import { action, ask } from "../dialogs.js";
import { maxCompared, textDifference } from "../diff.js";
import { h, put, redraw } from "../dom.js";
import { editedNames, keepDraft } from "../drafts.js";
import { field, input, picker } from "../forms.js";
import { badge } from "../layout.js";
import { lineSearch } from "../lines.js";
import { textEditor } from "./editor-text.js";

export const mainFile = "workflow.yaml";

export class Files {
  /** @param {Draft} draft @param {WorkflowFile[]} files @param {(name: string) => void} changed */
  constructor(draft, files, changed) {
    this.draft = draft;
    this.originals = new Map(files.map((file) => [file.name, file.text?.replaceAll("\r\n", "\n")]));
    this.changed = changed;
    this.shown = mainFile;
    /** @type {Map<string, ReturnType<typeof textEditor>>} */
    this.editors = new Map();
    /** @type {Pick<Outline, "findings" | "agents" | "types">} */
    this.outline = { findings: [], agents: [], types: [] };

    this.tabs = h("div", { class: "tabs" });
    this.tools = h("div", { class: "actions" });
    this.texts = h("div");
    this.large = h("div");
    this.findings = h("div", { class: "findings" });
    this.element = h("section", { class: "panel" }, h("header", {}, this.tabs, this.tools), this.texts, this.large, this.findings,
      h("p", { id: "tab-hint", hidden: true }, "Tab indents. To leave the text, press Escape and then Tab."));
  }

  get names() {
    return [...new Set([...this.originals.keys(), ...editedNames(this.draft)])];
  }

  /** It is undefined for a file that is too large, no text, or uploaded. @param {string} name */
  textOf(name) {
    return name in this.draft.uploads ? undefined : this.draft.files[name] ?? this.originals.get(name);
  }

  /** @param {string} name @param {string | undefined} text */
  keep(name, text) {
    delete this.draft.uploads[name];
    if (text === undefined || text === this.originals.get(name)) delete this.draft.files[name];
    else this.draft.files[name] = text;
    keepDraft(this.draft);
  }

  /** Is keep for a text that was not typed. @param {string} name @param {string | undefined} text */
  replace(name, text) {
    this.keep(name, text);
    this.editors.get(name)?.replace(this.textOf(name) ?? "");
  }

  /** @param {string} name @param {number} [line] */
  open(name, line) {
    const text = this.textOf(name);
    if (text !== undefined && !this.editors.has(name)) {
      const editor = textEditor(name, text, (typed) => {
        this.keep(name, typed);
        this.changed(name);
      });
      this.editors.set(name, editor);
      this.texts.append(editor.element);
    }
    this.shown = name;
    for (const [other, editor] of this.editors) editor.element.hidden = other !== name || text === undefined;
    put(this.large, text === undefined && lineSearch(this.draft, name, this.draft.version, name in this.draft.uploads));
    this.draw();
    if (line) this.editors.get(name)?.goTo(line);
  }

  /** @param {number} line */
  reveal(line) {
    this.editors.get(mainFile)?.reveal(line);
  }

  draw(outline = this.outline) {
    this.outline = outline;
    const { findings, agents, types } = outline;
    const editor = this.textOf(this.shown) === undefined ? undefined : this.editors.get(this.shown);
    redraw(this.tabs, [
      this.names.map((name) => h("button", { "aria-current": name === this.shown && "true", onclick: () => this.open(name) },
        name, editedNames(this.draft).includes(name) && h("span", { class: "dot", title: "Edited" }))),
      action("+", () => this.add(), { "aria-label": "Add a file" }),
    ]);
    const fields = types.flatMap((t) => t.fields.map((f) => /** @type {[string, string]} */ ([f.name, `${t.name}.${f.name}: ${f.type}`])));
    const metrics = [{ name: "source.name", type: "string" }, ...agents.flatMap((a) => a.metrics)];
    /** @param {{name: string, type: string}} m @returns {[string, string]} */
    const metricChoice = (m) => [this.shown === mainFile ? `{${m.name}}` : `metric[${m.type}]("${m.name}")`, m.name];
    redraw(this.tools, [editor && [picker("Field…", fields, editor.insert), picker("Metric…", metrics.map(metricChoice), editor.insert)], action("Upload…", () => this.upload())]);
    editor?.mark(findings.filter((f) => f.file === this.shown));
    redraw(this.findings, findings.length > 0 && h("ul", { class: "rows" }, findings.map((f) => h("li", {}, badge(f.warning ? "warning" : "error"),
      h("button", { class: "plain mono", disabled: !this.names.includes(f.file), onclick: () => this.open(f.file, f.line) }, `${f.file}:${f.line}:${f.column}`),
      h("span", { class: "grow" }, f.message)))));
  }

  add() {
    ask({
      title: "Add a file", verb: "Add",
      fields: field("Its path in the workflow's folder", input("name", { required: true, placeholder: "check.weir" }), "It is deployed if the workflow names it."),
      act: async (given) => {
        const name = String(given.get("name"));
        if (this.names.includes(name)) throw new Error(`the workflow has a file ${name} already`);
        this.replace(name, "");
        this.open(name);
        this.changed(name);
        return `Added ${name}.`;
      },
    });
  }

  upload() {
    const isTable = !/\.(ya?ml|weir)$/.test(this.shown);
    const path = input("name", { required: true, value: isTable ? this.shown : undefined });
    const chooser = input("upload", { type: "file", required: true, onchange: () => (path.value ||= chooser.files?.[0]?.name ?? "") });
    ask({
      title: "Upload a file", verb: "Upload",
      fields: [field("A deck, or any other file", chooser), field("Its path in the workflow's folder", path, "It replaces a file of that name in the draft.")],
      act: async (given) => {
        const name = path.value;
        /** @type {WorkflowFile} */
        const file = await send("POST", "/drafts/uploads", given.get("upload"));
        const isSmall = file.text !== undefined && file.size < maxCompared;
        this.replace(name, isSmall ? file.text?.replaceAll("\r\n", "\n") : undefined);
        if (!isSmall) this.draft.uploads[name] = file.sha256;
        keepDraft(this.draft);
        this.open(name);
        this.changed(name);
        return `Uploaded ${name}.`;
      },
    });
  }

  changes() {
    return editedNames(this.draft).map((name) => {
      const [was, now] = [this.originals.has(name) ? this.originals.get(name) : "", this.textOf(name)];
      const isSmall = was !== undefined && now !== undefined && Math.max(was.length, now.length) < maxCompared;
      return h("div", { class: "file panel" }, h("h3", {}, name), isSmall ? textDifference(was || undefined, now) : lineSearch(this.draft, name, this.draft.version, true));
    });
  }
}
