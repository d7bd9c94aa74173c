// Edits a version's files, as text and through forms. The draft lives in this tab until it is deployed.

import { address } from "../address.js";
import { get, getAll, may, send, workflowPath } from "../api.js";
import { action, ask, showFault } from "../dialogs.js";
import { textDifference } from "../diff.js";
import { h, put, redraw } from "../dom.js";
import { errorViewer, faultOf } from "../errors.js";
import { count } from "../format.js";
import { checkbox, field, input, picker } from "../forms.js";
import { badge, below, columns, empty, heading, padded, panel } from "../layout.js";
import { live } from "../live.js";
import { agentForm } from "./editor-form.js";
import { textEditor } from "./editor-text.js";
import { tryPanel } from "./editor-try.js";
import { findWorkflow } from "./workflow.js";

const mainFile = "workflow.yaml";
const typingPause = 350;

/** @param {View} view */
export function editor(view) {
  if (!may("admin")) return empty("Only an admin edits workflows", "Ask for that role, or for the change.");
  /** @param {AbortSignal} signal */
  async function load(signal) {
    const { version, context } = await findWorkflow(view, signal);
    /** @type {[WorkflowFile[], AgentSchemas, System]} */
    const [files, schemas, system] = await Promise.all([
      get(workflowPath(view.id, "files"), { version, context }, signal), get("/agents", {}, signal), get("/system", {}, signal),
    ]);
    return { base: { workflow: view.id, version, context }, files, schemas, system };
  }
  return live(view, load, ({ base, files, schemas, system }) => new Editor(base, files, schemas, system).draw(), { once: true });
}

class Editor {
  /** @param {Omit<Draft, "files">} base @param {WorkflowFile[]} files @param {AgentSchemas} schemas @param {System} system */
  constructor(base, files, schemas, system) {
    this.storageKey = `draft ${JSON.stringify(base)}`;
    /** @type {Draft} */
    this.draft = { ...base, files: JSON.parse(sessionStorage.getItem(this.storageKey) ?? "{}") };
    this.originals = new Map(files.map((file) => [file.name, file.text?.replaceAll("\r\n", "\n")]));
    this.schemas = schemas;
    this.system = system;
    this.fileName = mainFile;
    this.agentIndex = 0;
    /** @type {Outline} The agents and types are those of the last check that passed. */
    this.outline = { findings: [], written: [], agents: [], types: [], vars: {} };
    this.timer = 0;
    /** Checks and changes of settings take turns, since each starts from the text that the last has left. */
    this.queue = Promise.resolve();

    this.status = h("span", { "aria-live": "polite" });
    this.fileTabs = h("div", { class: "tabs" });
    this.inserters = h("div", { class: "actions" });
    this.findings = h("div", { class: "findings" });
    this.form = h("div");
    this.text = textEditor((text) => this.type(text));
    this.deployButton = action("Deploy…", () => this.deploy(), { class: "primary" });
  }

  draw() {
    const { workflow, version, context } = this.draft;
    this.open(mainFile);
    this.check();
    return [
      heading([below("Workflows", "workflows", `Edit ${workflow}`), badge("version", version ? `from version ${version}` : "from its folder"), this.status],
        h("a", { href: address("workflows", workflow, { version, context }) }, "Back to the graph"), action("Revert…", () => this.revert()), this.deployButton),
      columns("form-first",
        panel("Agents", this.form),
        h("section", { class: "panel" }, h("header", {}, this.fileTabs, this.inserters), this.text.element, this.findings)),
      tryPanel(this.draft, () => this.outline),
    ];
  }

  get names() {
    return [...new Set([...this.originals.keys(), ...Object.keys(this.draft.files)])];
  }

  /** It is undefined for a file that is too large, or no text. @param {string} name */
  textOf(name) {
    return this.draft.files[name] ?? this.originals.get(name);
  }

  /** @param {string} name @param {string | undefined} text */
  keep(name, text) {
    if (text === undefined || text === this.originals.get(name)) delete this.draft.files[name];
    else this.draft.files[name] = text;
    sessionStorage.setItem(this.storageKey, JSON.stringify(this.draft.files));
  }

  /** @param {string} name @param {number} [line] */
  open(name, line) {
    this.fileName = name;
    this.text.show(name, this.textOf(name));
    this.drawFile();
    if (line) this.text.goTo(line);
  }

  /** @param {string} text */
  type(text) {
    this.keep(this.fileName, text);
    put(this.status, badge("checking", "checking…"));
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.check(), typingPause);
  }

  check() {
    this.queue = this.queue.then(async () => {
      const sent = JSON.stringify(this.draft);
      /** @type {Outline} */
      const checked = await send("POST", "/drafts/check", this.draft);
      if (sent !== JSON.stringify(this.draft)) return; // another check will follow
      const mistakes = checked.findings.filter((f) => !f.warning).length;
      this.outline = mistakes ? { ...this.outline, findings: checked.findings, written: checked.written } : checked;
      this.deployButton.disabled = mistakes > 0;
      put(this.status, mistakes ? badge("error", count(mistakes, "mistake")) : badge("passed", "no mistakes"));
      this.drawFile();
      const isTyping = document.activeElement instanceof HTMLInputElement && this.form.contains(document.activeElement);
      if (!isTyping) this.drawForm();
    }).catch((error) => {
      put(this.status, badge("failed", "not checked"));
      put(this.findings, padded(errorViewer(faultOf(error))));
    });
  }

  /** @param {string} setting @param {string} value @param {boolean} beside */
  set(setting, value, beside) {
    const agent = this.agentIndex;
    put(this.status, badge("checking", "checking…"));
    this.queue = this.queue.then(async () => {
      this.keep(mainFile, await send("POST", "/drafts/set", { text: this.textOf(mainFile), agent, setting, beside, value }));
      this.open(mainFile);
      this.text.reveal(this.outline.written[agent].line);
    }).catch((error) => showFault(`Cannot set ${setting}`, faultOf(error)));
    this.check();
  }

  drawFile() {
    const { findings, agents, types } = this.outline;
    redraw(this.fileTabs, [
      this.names.map((name) => h("button", { "aria-current": name === this.fileName && "true", onclick: () => this.open(name) },
        name, name in this.draft.files && h("span", { class: "dot", title: "Edited" }))),
      action("+", () => this.addFile(), { "aria-label": "Add a file" }),
    ]);
    const fields = types.flatMap((t) => t.fields.map((f) => /** @type {[string, string]} */ ([f.name, `${t.name}.${f.name}: ${f.type}`])));
    const metrics = [{ name: "source.name", type: "string" }, ...agents.flatMap((a) => a.metrics)];
    /** @param {{name: string, type: string}} m @returns {[string, string]} */
    const metricChoice = (m) => [this.fileName === mainFile ? `{${m.name}}` : `metric[${m.type}]("${m.name}")`, m.name];
    redraw(this.inserters, [picker("Field…", fields, this.text.insert), picker("Metric…", metrics.map(metricChoice), this.text.insert)]);
    this.text.mark(findings.filter((f) => f.file === this.fileName));
    redraw(this.findings, findings.length > 0 && h("ul", { class: "rows" }, findings.map((f) => h("li", {}, badge(f.warning ? "warning" : "error"),
      h("button", { class: "plain mono", disabled: !this.names.includes(f.file), onclick: () => this.open(f.file, f.line) }, `${f.file}:${f.line}:${f.column}`),
      h("span", { class: "grow" }, f.message)))));
  }

  drawForm() {
    const { written } = this.outline;
    if (written.length === 0) return redraw(this.form, empty("No agent can be read", "Fix the text of ", mainFile, " first."));
    this.agentIndex = Math.min(this.agentIndex, written.length - 1);
    /** @param {number} index */
    const choose = (index) => {
      this.agentIndex = index;
      this.drawForm();
      if (this.fileName === mainFile) this.text.reveal(written[index].line);
    };
    redraw(this.form, padded(
      h("div", { class: "chips" }, written.map((agent, i) => h("button", { "aria-current": i === this.agentIndex && "true", onclick: () => choose(i) }, agent.name || `line ${agent.line}`))),
      agentForm(written[this.agentIndex], {
        outline: this.outline, schemas: this.schemas, files: this.names, connections: Object.keys(this.system.connections),
        set: (setting, value, beside) => this.set(setting, value, beside),
      })));
  }

  addFile() {
    ask({
      title: "Add a file", verb: "Add",
      fields: field("Its path in the workflow's folder", input("name", { required: true, placeholder: "check.weir" }), "It is deployed if the workflow names it."),
      act: async (given) => {
        const name = String(given.get("name"));
        if (this.names.includes(name)) throw new Error(`the workflow has a file ${name} already`);
        this.keep(name, "");
        this.open(name);
        this.check();
        return `Added ${name}.`;
      },
    });
  }

  changes() {
    return Object.entries(this.draft.files).map(([name, text]) => h("div", { class: "file panel" }, h("h3", {}, name), textDifference(this.originals.get(name), text)));
  }

  revert() {
    ask({
      title: "Give up these edits?", verb: "Revert", dangerous: true, fields: this.changes(),
      act: async () => {
        for (const name of Object.keys(this.draft.files)) this.keep(name, undefined);
        this.open(mainFile);
        this.check();
        return "The draft is as it was deployed.";
      },
    });
  }

  async deploy() {
    await this.queue;
    /** @type {Version[]} */
    const versions = await getAll("/versions");
    const later = versions.findLast((v) => v.workflow === this.draft.workflow && v.version > this.draft.version);
    ask({
      title: `Deploy ${this.draft.workflow}`, verb: "Deploy",
      fields: [h("p", {}, this.draft.version ? "Runs under way keep their version. Later runs and replays take the new one."
        : "The folder stays as it is, and so do the runs and replays that are made from it."),
      later && checkbox("replace", `Replace version ${later.version}, which ${later.user} has deployed since, and undo its changes`), this.changes()],
      act: async (given) => {
        /** @type {Version} */
        const deployed = await send("POST", "/drafts/deploy", { ...this.draft, replace: given.has("replace") ? later?.version : undefined });
        sessionStorage.removeItem(this.storageKey);
        location.hash = address("workflows", deployed.workflow, { part: "versions" });
        return deployed.new ? `Deployed version ${deployed.version}.` : `Version ${deployed.version} is unchanged.`;
      },
    });
  }
}
