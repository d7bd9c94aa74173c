// Keeps drafts in this tab until they are deployed or given up.

const prefix = "draft ";

/** @typedef {Pick<Draft, "workflow" | "version" | "context">} Base */

/** @param {Base} base */
const keyOf = ({ workflow, version, context }) => prefix + JSON.stringify({ workflow, version, context });

/** @param {Draft} draft */
export const editedNames = ({ files, uploads }) => [...Object.keys(files), ...Object.keys(uploads)];

/** @returns {Draft[]} */
export const allDrafts = () => Object.keys(sessionStorage).filter((key) => key.startsWith(prefix)).map((key) => JSON.parse(sessionStorage[key]));

export const hasDrafts = () => Object.keys(sessionStorage).some((key) => key.startsWith(prefix));

/** @param {Base} base @returns {Draft} */
export const openDraft = (base) => ({ files: {}, uploads: {}, ...JSON.parse(sessionStorage.getItem(keyOf(base)) ?? "{}"), ...base });

/** @param {Base} base */
export const dropDraft = (base) => sessionStorage.removeItem(keyOf(base));

/** @param {Draft} draft */
export function keepDraft(draft) {
  if (editedNames(draft).length) sessionStorage.setItem(keyOf(draft), JSON.stringify(draft));
  else dropDraft(draft);
}
