// Keeps parts of a page up to date.

import { h, redraw } from "./dom.js";
import { errorViewer, faultOf } from "./errors.js";

const interval = 2000;
/** A part rests this many times as long as it took to load, so that a slow query is never asked without a pause. */
const restFactor = 6;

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

  async function update() {
    const mine = ++turn;
    const began = performance.now();
    clearTimeout(timer);
    try {
      const data = await load(signal);
      if (mine !== turn) return;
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
    }
    part.removeAttribute("aria-busy");
    if (!once) timer = setTimeout(wake, Math.max(interval, restFactor * (performance.now() - began)));
  }

  function wake() {
    if (signal.aborted) return;
    if (document.hidden) document.addEventListener("visibilitychange", wake, { once: true, signal });
    else update();
  }

  changes.addEventListener("change", update, { signal });
  update();
  return part;
}
