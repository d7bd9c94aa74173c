// Dialogs, and the notices that follow an action.

import { find, h, put } from "./dom.js";
import { errorViewer, faultOf } from "./errors.js";
import { refresh } from "./live.js";

const noticeLife = 8000;

/** @param {...Child} content */
export function notify(...content) {
  const notice = h("p", {}, content);
  find("#notices").append(notice);
  setTimeout(() => notice.remove(), noticeLife);
}

/** @param {string} title @param {Child} content */
function open(title, content) {
  const dialog = h("dialog", { "aria-label": title }, h("h2", {}, title), content);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** @param {string} title @param {import("./errors.js").Fault} fault */
export const showFault = (title, fault) => show(title, errorViewer(fault));

/** @param {string} title @param {Child} content */
export function show(title, content) {
  open(title, h("form", { method: "dialog", class: "fields" }, content, h("div", { class: "actions" }, h("button", { autofocus: true }, "Close"))));
}

/** A button whose work, if it fails, shows why. @param {string} label @param {() => unknown} work @param {import("./dom.js").Attributes} [attributes] */
export function action(label, work, attributes = {}) {
  let working = false;
  async function onclick() {
    if (working) return;
    working = true;
    try {
      await work();
    } catch (error) {
      showFault(`${label.replace("…", "")} has failed`, faultOf(error));
    }
    working = false;
  }
  return h("button", { type: "button", onclick, ...attributes }, label);
}

/**
 * Asks before an action. With a preview, the action is offered only for the values that were previewed.
 * @param {object} question
 * @param {string} question.title
 * @param {Child} question.fields
 * @param {string} question.verb
 * @param {(given: FormData) => Promise<Child>} question.act Returns the notice.
 * @param {(given: FormData) => Promise<Child>} [question.preview]
 * @param {boolean} [question.dangerous]
 */
export function ask({ title, fields, verb, act, preview, dangerous }) {
  const outcome = h("div", { class: "stack", "aria-live": "polite" });
  const submit = h("button", { class: dangerous ? "danger" : "primary" });
  const cancel = h("button", { type: "button" }, "Cancel");
  const inputs = h("fieldset", { class: "fields" }, fields);
  /** @type {typeof preview} */
  let pending;

  function reset() {
    pending = preview;
    put(submit, preview ? "Preview" : verb);
    put(outcome);
  }

  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    const given = new FormData(form);
    submit.disabled = inputs.disabled = true;
    try {
      if (pending) {
        put(outcome, await pending(given));
        pending = undefined;
        put(submit, verb);
      } else {
        notify(await act(given));
        dialog.close();
        refresh();
      }
    } catch (error) {
      put(outcome, errorViewer(faultOf(error)));
    }
    submit.disabled = inputs.disabled = false;
    (dangerous ? cancel : submit).focus(); // a key that is still down must not confirm a preview
  }

  const form = h("form", { class: "fields", onsubmit, oninput: reset }, inputs, outcome, h("div", { class: "actions" }, cancel, submit));
  reset();
  const dialog = open(title, form);
  cancel.addEventListener("click", () => dialog.close());
}
