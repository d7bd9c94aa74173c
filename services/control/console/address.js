// The address of a page is #/PAGE/ID?QUERY, so that every view can be linked to.

import { search } from "./api.js";

/** @param {string} page @param {string | number} [id] @param {Query} [query] */
export const address = (page, id = "", query = {}) => `#/${page}${id === "" ? "" : `/${encodeURIComponent(id)}`}${search(query)}`;

export function current() {
  const url = new URL(location.hash.slice(1).replace(/^\/*/, "/"), location.origin);
  const [, page, id = ""] = url.pathname.split("/");
  return { page, id: decodeURIComponent(id), query: Object.fromEntries(url.searchParams) };
}

/** The present address with some parameters changed. @param {Query} changes */
export function changed(changes) {
  const { page, id, query } = current();
  return address(page, id, { ...query, ...changes });
}

/** The default context needs no name. @param {{context: string}} place */
export const contextOf = ({ context }) => (context === "default" ? undefined : context);

/** Stands for a date that has a default, and has been cleared. */
export const anyDay = "any";

/** Turns the days from and to, of which the last is included, into the API's times. @param {View["query"]} query */
export function span({ from, to }) {
  return { from: from && from !== anyDay ? `${from}T00:00:00Z` : undefined, to: to && new Date(Date.parse(to) + 86_400_000).toISOString() };
}
