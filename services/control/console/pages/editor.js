// Edits a version's files, as text and through forms. The draft lives in this tab until it is deployed.

import { address } from "../address.js";
import { get, getAll, may, send, workflowPath } from "../api.js";
import { action, ask, showFault } from "../dialogs.js";
import { h, put, redraw } from "../dom.js";
import { allDrafts, dropDraft, editedNames, openDraft } from "../drafts.js";
import { errorViewer, faultOf } from "../errors.js";
import { count } from "../format.js";
import { checkbox, picker } from "../forms.js";
import { graph } from "../graph.js";
import { badge, below, columns, empty, heading, link, padded, panel } from "../layout.js";
import { live } from "../live.js";
import { Files, mainFile } from "./editor-files.js";
import { agentForm } from "./editor-form.js";
import { trafficPanel, tryPanel } from "./editor-try.js";
import { findWorkflow } from "./workflow.js";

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
  /** @param {import("../drafts.js").Base} base @param {WorkflowFile[]} files @param {AgentSchemas} schemas @param {System} system */
  constructor(base, files, schemas, system) {
    this.draft = openDraft(base);
    this.files = new Files(this.draft, files, (name) => this.type(name));
    this.schemas = schemas;
    this.system = system;
    this.agentIndex = 0;
    /** @type {Outline} The agents and types are those of the last check that passed. */
    this.outline = { findings: [], written: [], agents: [], types: [], vars: {}, required: [], given: {} };
    this.timer = 0;
    /** Checks and changes of settings take turns, since each starts from the text that the last has left. */
    this.queue = Promise.resolve();

    this.status = h("span", { "aria-live": "polite" });
    this.form = h("div");
    this.graph = h("div", { class: "scroll padded", onclick: (event) => this.chooseInGraph(event) });
    this.results = [tryPanel(this.draft, () => this.outline), trafficPanel(this.draft)];
    this.deployButton = action("Deploy…", () => this.deploy(), { class: "primary" });
  }

  draw() {
    const { workflow, version, context } = this.draft;
    const others = allDrafts().filter((other) => other.workflow === workflow && (other.version !== version || other.context !== context));
    this.files.open(mainFile);
    this.check();
    return [
      heading([below("Workflows", "workflows", `Edit ${workflow}`), badge("version", version ? `from version ${version}` : "from its folder"), this.status],
        h("a", { href: address("workflows", workflow, { version, context }) }, "Back to the workflow"), action("Revert…", () => this.revert()), this.deployButton),
      others.map((other) => h("p", {}, "You also have ", link(`a draft of version ${other.version}`, "workflows", workflow, { version: String(other.version), context: other.context, edit: true }), ".")),
      columns("form-first", panel("Agents", this.form), this.files.element),
      this.results.map((result) => result.element),
      panel("Graph", this.graph),
    ];
  }

  /** @param {string} name */
  type(name) {
    // Until the check, the form shows a text that is gone, and could put that back.
    if (name === mainFile) this.form.inert = true;
    put(this.status, badge("checking", "checking…"));
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.check(), typingPause);
  }

  check() {
    for (const result of this.results) result.markIfOutdated();
    this.queue = this.queue.then(async () => {
      const sent = JSON.stringify(this.draft);
      /** @type {Outline} */
      const checked = await send("POST", "/drafts/check", this.draft);
      if (sent !== JSON.stringify(this.draft)) return; // another check will follow
      const mistakes = checked.findings.filter((f) => !f.warning).length;
      this.outline = mistakes ? { ...this.outline, findings: checked.findings, written: checked.written } : checked;
      this.deployButton.disabled = mistakes > 0;
      put(this.status, mistakes ? badge("error", count(mistakes, "mistake")) : badge("passed", "no mistakes"));
      for (const result of this.results) result.markIfOutdated();
      this.files.draw(this.outline);
      const isTyping = document.activeElement instanceof HTMLInputElement && this.form.contains(document.activeElement);
      if (!isTyping || this.form.inert) this.drawForm();
      this.form.inert = false;
    }).catch((error) => {
      put(this.status, badge("failed", "not checked"));
      put(this.files.findings, padded(errorViewer(faultOf(error))));
    });
  }

  /** Has the server change the text, and again if that has been typed in meanwhile. @param {string} what @param {string} path @param {object} change */
  rewrite(what, path, change) {
    put(this.status, badge("checking", "checking…"));
    this.queue = this.queue.then(async () => {
      let text, rewritten;
      do {
        text = this.files.textOf(mainFile);
        rewritten = await send("POST", path, { text, ...change });
      } while (text !== this.files.textOf(mainFile));
      this.files.replace(mainFile, rewritten);
    }).catch((error) => showFault(`Cannot ${what}`, faultOf(error)));
    this.check();
  }

  /** @param {string} kind */
  addAgent(kind) {
    this.form.inert = true;
    this.rewrite(`add ${kind}`, "/drafts/agents", { place: ++this.agentIndex, kind });
  }

  removeAgent() {
    const [place, { name }] = [this.agentIndex, this.outline.written[this.agentIndex]];
    ask({
      title: `Remove the agent ${name}`, verb: "Remove", dangerous: true, fields: h("p", {}, "Its lines leave the draft. A route that names it must then lead elsewhere."),
      act: async () => {
        this.form.inert = true;
        this.rewrite(`remove ${name}`, "/drafts/agents", { place });
        return `Removed ${name}.`;
      },
    });
  }

  /** @param {number} index */
  choose(index) {
    this.agentIndex = index;
    this.drawForm();
    this.files.reveal(this.outline.written[index].line);
  }

  /** @param {MouseEvent} event */
  chooseInGraph(event) {
    const name = /** @type {Element} */ (event.target).closest("a")?.ariaLabel;
    const index = this.outline.written.findIndex((agent) => agent.name === name);
    event.preventDefault();
    if (index < 0) return;
    this.choose(index);
    /** @type {HTMLElement | null} */ (this.form.querySelector("[aria-current]"))?.focus();
  }

  drawForm() {
    const { written, agents } = this.outline;
    if (written.length === 0) return redraw(this.form, empty("No agent can be read", "Fix the text of ", mainFile, " first."));
    const agent = (this.agentIndex = Math.min(this.agentIndex, written.length - 1));
    redraw(this.graph, agents.length > 0 && graph(agents, undefined, written[agent].name, () => location.hash));
    redraw(this.form, padded(
      h("div", { class: "chips" }, written.map((each, i) => h("button", { "aria-current": i === agent && "true", onclick: () => this.choose(i) }, each.name || `line ${each.line}`))),
      h("div", { class: "joined" }, picker("Add after it…", Object.keys(this.schemas.kinds).sort(), (kind) => this.addAgent(kind)),
        written.length > 1 && action("Remove…", () => this.removeAgent(), { "aria-label": "Remove the agent" })),
      agentForm(written[agent], {
        outline: this.outline, schemas: this.schemas, files: this.files.names, connections: Object.keys(this.system.connections),
        set: (setting, value, beside) => this.rewrite(`set ${setting}`, "/drafts/set", { agent, setting, beside, value }),
      })));
  }

  revert() {
    ask({
      title: "Give up these edits?", verb: "Revert", dangerous: true, fields: this.files.changes(),
      act: async () => {
        for (const name of editedNames(this.draft)) this.files.replace(name, undefined);
        this.files.open(mainFile);
        this.type(mainFile);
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
      later && checkbox("replace", `Replace version ${later.version}, which ${later.user} has deployed since, and undo its changes`), this.files.changes()],
      act: async (given) => {
        /** @type {Version} */
        const deployed = await send("POST", "/drafts/deploy", { ...this.draft, replace: given.has("replace") ? later?.version : undefined });
        dropDraft(this.draft);
        location.hash = address("workflows", deployed.workflow, { part: "versions" });
        return deployed.new ? `Deployed version ${deployed.version}.` : `Version ${deployed.version} is unchanged.`;
      },
    });
  }
}
