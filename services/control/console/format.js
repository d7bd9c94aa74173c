// Formats numbers, times and names for people.

const grouped = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact" });

/** @param {number} n */
export const number = (n) => grouped.format(n);

/** @param {number} n */
export const roughly = (n) => compact.format(n);

/** @param {number} n @param {string} one @param {string} [many] */
export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;

/** Times are in UTC, as the audit's days are. @param {string | number} moment */
export const time = (moment) => new Date(moment).toISOString().slice(0, 19).replace("T", " ");

/** @param {string} from @param {string} to */
export function between(from, to) {
  const seconds = Math.max(Date.parse(to) - Date.parse(from), 0) / 1000;
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 90) return `${seconds.toFixed(1)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** @param {number} n */
export function bytes(n) {
  const power = Math.min(Math.floor(Math.log10(Math.max(n, 1)) / 3), 4);
  return `${(n / 1000 ** power).toFixed(Math.min(power, 1))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** @param {string} path */
export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1) || path;

/** @param {{source: string, line: number, offset: number}} at */
export const position = (at) => (at.line ? `${at.source}:${at.line}` : `${at.source}, byte ${at.offset}`);

/** A position with only the last of the source's folders. @param {Parameters<typeof position>[0]} at */
export const shortPosition = (at) => position({ ...at, source: at.source.split("/").slice(-2).join("/") });

/** Adds up decimals, which have more digits than a float. @param {string[]} terms */
export function exactSum(terms) {
  const places = Math.max(0, ...terms.map((term) => term.split(".")[1]?.length ?? 0));
  const scaled = terms.map((term) => term.split(".")).map(([whole, fraction = ""]) => BigInt(whole + fraction.padEnd(places, "0")));
  const sum = scaled.reduce((a, b) => a + b, 0n);
  const digits = String(sum < 0n ? -sum : sum).padStart(places + 1, "0");
  return `${sum < 0n ? "-" : ""}${places ? `${digits.slice(0, -places)}.${digits.slice(-places)}` : digits}`;
}

/** @param {string} word */
export const capital = (word) => word[0].toUpperCase() + word.slice(1);

/** @param {string} state */
export const stateName = (state) => state.replaceAll("_", " ");

/** @param {Record<string, string | number> | undefined} values */
export const pairs = (values) => Object.entries(values ?? {}).map(([name, value]) => `${name}=${value}`).join(" ");
