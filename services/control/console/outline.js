// What the pages of workflows and of types both show of an outline.

import { errorViewer } from "./errors.js";
import { code, empty, link } from "./layout.js";

export const noWorkflow = () => empty("No workflow yet", "An admin can make one under ", link("Workflows", "workflows"), ", from an example or from a file of yours.");

/** @param {Finding[]} all */
export const findingList = (all) => all.map((f) => errorViewer({ message: f.message, warning: f.warning, position: `${f.file}:${f.line}:${f.column}` }));

/** Links the names of record types within a type. @param {string} type @param {Outline} outline @param {string} workflow @param {number} version */
export const typeLinks = (type, outline, workflow, version) =>
  code(type.split(/([\p{L}\p{N}_.-]+)/u).map((word) => (outline.types.some((t) => t.name === word) ? link(word, "types", "", { workflow, version, type: word }) : word)));
