// Keeps parts of a page up to date.

import { find, h, put, redraw } from "./dom.js";
import { time } from "./format.js";
import { errorViewer, faultOf } from "./errors.js";

const interval = 2000;
/** A part rests this many times as long as it took to load, so that a slow query is never asked without a pause. */
const restFactor = 6;

/** After this long with no answer, the page says that it is out of date. */
const answerTimeout = 5000;

/** When each part that is overdue last had an answer. @type {Map<object, number>} */
const overdue = new Map();

/** @param {object} part @param {number} [since] Leave it out once the part is up to date. */
function markOverdue(part, since) {
  if (since) overdue.set(part, since);
  else if (!overdue.delete(part)) return;
  document.body.classList.toggle("stale", overdue.size > 0);
  put(find("#stale"), overdue.size > 0 && `The server is not answering. This page is as it was at ${time(Math.min(...overdue.values())).slice(11)}.`);
}

const changes = new EventTarget();

/** Has every part load again now, after the user has changed something. */
export const refresh = () => changes.dispatchEvent(new Event("change"));

/**
 * Shows what load returns, and again whenever that changes.
 * @template T
 * @param {View} view @param {(signal: AbortSignal) => Promise<T>} load @param {(data: T) => Child} draw
 * @param {{once?: boolean}} [how]
 */
export function live({ signal }, load, draw, { once = false } = {}) {
  const fault = h("div");
  const content = h("div", { class: "stack" }, h("p", { class: "loading" }, "Loading…"));
  const part = h("div", { class: "live", "aria-busy": "true" }, fault, content);
  let shown = "";
  let timer = 0;
  let turn = 0;
  let answered = 0;
  let lastTook = 0;

  async function update() {
    const mine = ++turn;
    const began = performance.now();
    clearTimeout(timer);
    if (answered && !once) timer = setTimeout(() => signal.aborted || markOverdue(part, answered), answerTimeout + 2 * lastTook);
    try {
      const data = await load(signal);
      if (mine !== turn) return;
      answered = Date.now();
      markOverdue(part);
      const latest = JSON.stringify([data]);
      const selection = getSelection();
      const isSelected = selection?.type === "Range" && content.contains(selection.anchorNode);
      if (latest !== shown && !isSelected) {
        redraw(content, draw(data));
        shown = latest;
      }
      redraw(fault, null);
    } catch (error) {
      if (signal.aborted || mine !== turn) return;
      redraw(fault, errorViewer(faultOf(error)));
      if (!shown) redraw(content, null);
      else markOverdue(part, answered);
    }
    part.removeAttribute("aria-busy");
    clearTimeout(timer);
    // One slow answer may be a server that was held up, and not a slow query.
    const took = performance.now() - began;
    if (!once) timer = setTimeout(wake, Math.max(interval, restFactor * Math.min(took, lastTook || took)));
    lastTook = took;
  }

  function wake() {
    if (signal.aborted) return;
    if (document.hidden) document.addEventListener("visibilitychange", wake, { once: true, signal });
    else update();
  }

  changes.addEventListener("change", update, { signal });
  signal.addEventListener("abort", () => markOverdue(part));
  update();
  return part;
}
