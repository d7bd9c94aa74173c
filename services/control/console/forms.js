// Inputs, and the bar of filters above a list.

import { anyDay, changed } from "./address.js";
import { getWorkflows } from "./api.js";
import { h, put } from "./dom.js";
import { refresh } from "./live.js";

/** @param {Child} label @param {Child} control @param {Child} [help] */
export const field = (label, control, help) => h("label", { class: "field" }, h("span", {}, label), control, help && h("small", {}, help));

/** @param {string} name @param {import("./dom.js").Attributes} [attributes] */
export const input = (name, attributes = {}) => h("input", { name, autocomplete: "off", spellcheck: "false", ...attributes });

/** @param {string} name @param {Child} label @param {boolean} [checked] */
export const checkbox = (name, label, checked) => h("label", { class: "check" }, input(name, { type: "checkbox", checked }), label);

/** @typedef {string | [value: string, label: string]} Choice */

/** @param {Choice[]} choices @param {string} [chosen] */
const options = (choices, chosen) =>
  choices.map((choice) => (typeof choice === "string" ? [choice, choice] : choice))
    .map(([value, label]) => h("option", { value, selected: value === chosen }, label));

/** @param {string} name @param {Choice[]} choices @param {string} [chosen] @param {import("./dom.js").Attributes} [attributes] */
export const select = (name, choices, chosen, attributes = {}) => h("select", { name, ...attributes }, options(choices, chosen));

/** A select that hands over what is picked, and goes back to its label. @param {string} label @param {Choice[]} choices @param {(value: string) => void} take */
export function picker(label, choices, take) {
  const control = select("", [["", label], ...choices], "", { class: "picker", "aria-label": label, disabled: choices.length === 0 });
  control.addEventListener("change", (event) => {
    const { value } = control;
    event.stopPropagation();
    control.value = "";
    if (value) take(value);
  });
  return control;
}

/**
 * A field for each variable. One that is left empty has the value that it shows.
 * @param {Record<string, string>} [vars] @param {{given?: Record<string, Var>, required?: string[]}} [more] given fills some in.
 */
export function varFields(vars = {}, { given = {}, required = [] } = {}) {
  const all = Object.entries(vars).map(([name, value]) =>
    field(name, input(`var:${name}`, { placeholder: value, value: given[name]?.value, required: required.includes(name) })));
  return all.length > 0 && h("fieldset", { class: "pairs" }, h("legend", {}, "Variables"), all);
}

/** Reads the fields of varFields. A path that was filled in still starts from its own folder. @param {FormData} form @param {Record<string, Var>} [given] */
export function varsOf(form, given = {}) {
  const typed = [...form].filter(([name, value]) => name.startsWith("var:") && value).map(([name, value]) => [name.slice(4), String(value)]);
  return Object.fromEntries(typed.map(([name, value]) => [name, given[name]?.value === value ? given[name] : { value }]));
}

/** The values that a run like an earlier one has: those that it was given, and else the defaults. @param {Outline} outline @param {Run} [earlier] */
export const varsAfter = (outline, earlier) =>
  Object.fromEntries(Object.entries(outline.vars).map(([name, usual]) => [name, earlier?.given?.[name]?.value ?? usual]));

/** The controls' values are the page's parameters. @param {View} view */
export function filters({ query, signal }) {
  /** @type {HTMLElement[]} */
  const fields = [];
  const bar = {
    /** @param {string} name @param {string} label @param {import("./dom.js").Attributes} [attributes] */
    text(name, label, attributes = {}) {
      fields.push(field(label, input(name, { value: query[name], ...attributes })));
      return bar;
    },
    /** @param {string} name @param {string} label @param {Choice[]} choices */
    choice(name, label, choices) {
      fields.push(field(label, select(name, choices, query[name])));
      return bar;
    },
    workflow() {
      /** @param {string[]} names @returns {Choice[]} */
      const choices = (names) => [["", "All"], ...new Set([...names, query.workflow ?? ""].filter(Boolean))];
      const control = select("workflow", choices([]), query.workflow);
      // The list below tells of a failure.
      getWorkflows(signal).then((all) => put(control, options(choices(all.map((w) => w.name)), query.workflow)), () => {});
      fields.push(field("Workflow", control));
      return bar;
    },
    run: () => bar.text("run", "Run", { type: "number", min: 1 }),
    /** @param {string} what It says which of a thing's dates these are. */
    days: (what) => bar.text("from", `${what} from`, { type: "date", value: query.from === anyDay ? "" : query.from }).text("to", "To", { type: "date" }),
    /** @param {string} [verb] */
    form(verb = "Filter") {
      /** @param {Event} event */
      function apply(event) {
        event.preventDefault();
        const given = Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value).trim()]));
        if (query.from && given.from === "") given.from = anyDay;
        const next = changed({ ...given, after: undefined });
        if (next === location.hash) refresh();
        else location.hash = next;
      }
      const form = h("form", { class: "filters", onsubmit: apply, onchange: (event) => event.target.matches("select") && apply(event) },
        fields, h("button", {}, verb));
      return form;
    },
  };
  return bar;
}
