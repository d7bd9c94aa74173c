// The form of one agent, made from the JSON Schema of its settings.

import { h } from "../dom.js";
import { field, input, picker, select } from "../forms.js";
import { empty } from "../layout.js";

/**
 * @typedef {object} Surroundings
 * @property {Outline} outline
 * @property {AgentSchemas} schemas
 * @property {string[]} files
 * @property {string[]} connections
 * @property {(setting: string, yaml: string, beside: boolean) => void} set An empty value removes the setting.
 */

/** @param {WrittenAgent} written @param {Surroundings} around */
export function agentForm(written, around) {
  const whole = around.schemas.kinds[written.kind];
  if (!whole) return empty("This kind of agent is unknown", `Fix line ${written.line}.`);
  const { properties = {}, required = [] } = whole.anyOf?.[1] ?? whole;
  const checked = around.outline.agents.find((a) => a.name === written.name);
  const fields = fieldNames(around.outline, checked?.input);
  const metrics = ["source.name", ...upstream(around.outline, written.name).flatMap((a) => a.metrics.map((m) => m.name))];

  /** The schema has no word for what a string names, so its name and description have to do. @param {string} name @param {Schema} schema */
  function suggestions(name, { description = "", examples }) {
    if (examples) return [...examples, ...around.files.filter((file) => /\.ya?ml$/.test(file) && file !== "workflow.yaml")];
    if (name === "connection") return around.connections;
    if (name === "type") return around.outline.types.map((t) => t.name);
    if (/^(The|A) script/.test(description)) return around.files.filter((file) => file.endsWith(".weir"));
    return /^The fields? /.test(description) ? fields : [];
  }

  /** @param {string} name @param {Schema} declared */
  function setting(name, declared) {
    const schema = { ...around.schemas.$defs[declared.$ref?.split("/").at(-1) ?? ""], ...declared };
    const value = written.settings[name];
    const text = value?.texts[0] ?? "";
    const choices = suggestions(name, schema);
    const label = [name, required.includes(name) && h("span", { class: "faint" }, " required")];
    const fallback = schema.default === undefined ? "" : String(schema.default);
    /** @param {string} yaml */
    const set = (yaml) => around.set(name, yaml, false);
    /** @param {string} now */
    const setText = (now) => set(now && JSON.stringify(now));

    if (schema.anyOf?.[1].items && choices.length) return group(label, chips(name, value?.texts ?? [], choices, (all) => set(all.length ? JSON.stringify(all) : "")), schema.description);
    if (schema.anyOf || schema.type === "object") {
      return field(label, textInput(name, value?.yaml ?? "", schema.anyOf ? "[a, b]" : "{ name: value }", set), schema.description);
    }
    if (schema.enum || schema.type === "boolean" || name === "connection") {
      const all = [...new Set([...(schema.enum ?? (choices.length || name === "connection" ? choices : ["true", "false"])), text].filter(Boolean))];
      return field(label, select(name, [["", fallback ? `${fallback} (the default)` : "not set"], ...all], text, { onchange: (event) => setText(event.target.value) }), schema.description);
    }
    const control = textInput(name, text, fallback, setText);
    /** @param {string} word @param {boolean} replaces */
    function take(word, replaces) {
      if (replaces) control.value = word;
      else control.setRangeText(word, control.selectionStart ?? 0, control.selectionEnd ?? 0, "end");
      setText(control.value);
    }
    return field(label, h("span", { class: "joined" }, control,
      choices.length > 0 && picker("Pick…", choices, (word) => take(word, true)),
      /condition/.test(schema.description ?? "") && picker("Field…", fields, (word) => take(word, false)),
      /template/.test(schema.description ?? "") && picker("Metric…", metrics, (word) => take(`{${word}}`, false))), schema.description);
  }

  const isSet = (/** @type {[string, Schema]} */ [name]) => name in written.settings || required.includes(name);
  const all = Object.entries(properties);
  const [first, rest] = all.length > 5 ? [all.filter(isSet), all.filter((entry) => !isSet(entry))] : [all, []];
  return h("div", { class: "fields" },
    first.map(([name, schema]) => setting(name, schema)),
    rest.length > 0 && h("details", {}, h("summary", {}, `${rest.length} more settings`), h("div", { class: "fields" }, rest.map(([name, schema]) => setting(name, schema)))),
    h("hr"),
    checked && routeFields(checked, around),
    fields.length > 0 && group("totals", chips("totals", written.beside.totals?.texts ?? [], fields, (now) => around.set("totals", now.length ? JSON.stringify(now) : "", true)),
      "The fields whose control totals the audit keeps."));
}

/** @param {Agent} agent @param {Surroundings} around */
function routeFields(agent, { outline, set }) {
  const takers = outline.written.map((w) => w.name).filter((name) => name !== agent.name && !outline.agents.find((a) => a.name === name)?.collects);
  return agent.routes.map((route) => group(`route ${route.name}`, chips(`route ${route.name}`, route.to, takers, (to) => {
    route.to = to; // so that it shows while the workflow has mistakes
    set("routes", JSON.stringify(Object.fromEntries(agent.routes.filter((r) => r.to.length).map((r) => [r.name, r.to]))), true);
  }), `The agents to which it carries ${route.type}.`));
}

/** @param {string} name @param {string} value @param {string} placeholder @param {(text: string) => void} set */
const textInput = (name, value, placeholder, set) => input(name, { value, placeholder, class: "mono", onchange: (event) => set(event.target.value) });

/** Is field for several controls, of which a label would click the first. @param {Child} label @param {Child} controls @param {Child} help */
const group = (label, controls, help) => h("div", { class: "field" }, h("span", {}, label), controls, h("small", {}, help));

/** @param {string} name @param {string[]} chosen @param {string[]} choices @param {(all: string[]) => void} set */
const chips = (name, chosen, choices, set) => h("div", { class: "chips", role: "group", "aria-label": name },
  chosen.map((one) => h("button", { class: "mono", "aria-label": `Remove ${one}`, onclick: () => set(chosen.filter((other) => other !== one)) }, `${one} ×`)),
  picker("Add…", choices.filter((choice) => !chosen.includes(choice)), (one) => set([...chosen, one])));

/** @param {Outline} outline @param {string | undefined} type @param {number} [depth] Types may hold themselves. @returns {string[]} */
function fieldNames(outline, type, depth = 3) {
  const fields = outline.types.find((t) => t.name === type)?.fields ?? [];
  return fields.flatMap((f) => {
    const inner = depth > 0 ? fieldNames(outline, f.type, depth - 1) : [];
    return inner.length ? inner.map((name) => `${f.name}.${name}`) : [f.name];
  });
}

/** @param {Outline} outline @param {string} name */
function upstream({ agents }, name) {
  const reached = new Set([name]);
  for (const agent of agents.toReversed()) {
    if (agent.routes.some((route) => route.to.some((to) => reached.has(to)))) reached.add(agent.name);
  }
  return agents.filter((agent) => agent.name !== name && reached.has(agent.name));
}
