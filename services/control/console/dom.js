// Makes elements. Strings only ever become text nodes and attribute values.

/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

/**
 * A function is a listener, as in onclick, and a name such as --share is a CSS variable.
 * @template {HTMLElement | SVGElement} E
 * @param {E} element @param {Attributes} attributes @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  put(element, children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} [attributes] @param {...Child} children
 */
export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/** @param {keyof SVGElementTagNameMap} tag @param {Attributes} [attributes] @param {...Child} children */
export const svg = (tag, attributes = {}, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {Child} child @returns {(Node | string)[]} */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  if (child === false || child === null || child === undefined) return [];
  return [typeof child === "number" ? String(child) : child];
}

/** Replaces the children of an element. @param {Element} parent @param {...Child} children */
export function put(parent, ...children) {
  parent.replaceChildren(...flatten(children));
}

/** Tells a control from others: by its name, and by the row that it is in. @param {Element} control */
function identityOf(control) {
  const row = control.closest("tr, .rows li");
  const name = control.getAttribute("name") || control.ariaLabel || control.getAttribute("href") || control.textContent;
  return JSON.stringify([control.tagName, name, row && (row.getAttribute("data-key") ?? row.querySelector("a")?.getAttribute("href"))]);
}

/** Is put for a part that someone may be using: focus and scrolling stay where they were. @param {Element} parent @param {Child} content */
export function redraw(parent, content) {
  const controls = () => /** @type {HTMLElement[]} */ ([...parent.querySelectorAll("a, button, input, select, summary, textarea")]);
  const scrollers = () => [...parent.querySelectorAll(".scroll")];
  const focused = controls().find((control) => control === document.activeElement);
  const identity = focused && identityOf(focused);
  const alike = () => controls().filter((control) => identityOf(control) === identity);
  const [place, amongAlike] = focused ? [controls().indexOf(focused), alike().indexOf(focused)] : [];
  const isInRow = focused?.closest("tr, .rows li");
  const offsets = scrollers().map(({ scrollLeft, scrollTop }) => ({ left: scrollLeft, top: scrollTop }));
  put(parent, content);
  scrollers().forEach((scroller, i) => scroller.scrollTo(offsets[i]));
  if (place === undefined || amongAlike === undefined) return;
  // The next key must not act on another row.
  const next = alike()[amongAlike] ?? (isInRow ? find("main") : controls()[place]);
  next?.focus({ preventScroll: true });
}

/** @param {string} selector */
export const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
