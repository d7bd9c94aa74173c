// Calls the REST API.

const maxSample = 16 << 20;

/** A number of a record that a float would round or print otherwise, such as 0.0100. */
export class Exact {
  /** @param {string} digits */
  constructor(digits) {
    this.digits = digits;
  }
}

/** @param {string} _key @param {unknown} value @param {{source?: string}} [context] */
function keepDigits(_key, value, context) {
  return typeof value === "number" && context?.source && context.source !== String(value) ? new Exact(context.source) : value;
}

/** Encodes the parameters that are set, with their question mark. @param {Query} query */
export function search(query) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().filter(Boolean).map((one) => [name, String(one)]));
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

/** @param {string} path @param {RequestInit} options @returns {Promise<any>} */
async function request(path, options) {
  const answer = await fetch(`v1${path}`, options).catch((cause) => {
    throw options.signal?.aborted ? cause : new Error("cannot reach the server");
  });
  if (answer.status === 401) location.reload(); // which brings the form to sign in
  const text = await answer.text();
  const body = answer.headers.get("Content-Type")?.includes("json") ? JSON.parse(text, keepDigits) : undefined;
  if (answer.ok) return body;
  const details = (body?.errors ?? []).map((/** @type {{location: string, message: string}} */ e) => `${e.location}: ${e.message}`);
  throw new Error([body?.detail ?? `the server answers ${answer.status}`, ...details].join("\n"));
}

/** @template T @param {string} path @param {Query} [query] @param {AbortSignal} [signal] @returns {Promise<T>} */
export const get = (path, query = {}, signal) => request(path + search(query), { signal });

/** Reads every page of a list. @template T @param {string} path @param {Query} [query] @param {AbortSignal} [signal] */
export async function getAll(path, query = {}, signal) {
  /** @type {T[]} */
  const all = [];
  /** @type {number | undefined} */
  let after;
  do {
    /** @type {Page<T>} */
    const page = await get(path, { ...query, limit: 1000, after }, signal);
    all.push(...page.items);
    after = page.next;
  } while (after);
  return all;
}

/** @template T @param {string} method @param {string} path @param {unknown} [body] @returns {Promise<T>} */
export function send(method, path, body) {
  const isFile = body instanceof Blob;
  const headers = { "Content-Type": isFile ? "application/octet-stream" : "application/json" };
  return request(path, { method, headers, body: isFile ? body : JSON.stringify(body) });
}

/** @param {string} name @param {"files" | "outline"} part */
export const workflowPath = (name, part) => `/workflows/${encodeURIComponent(name)}/${part}`;

/** @param {AbortSignal} [signal] @returns {Promise<Workflow[]>} */
export const getWorkflows = (signal) => getAll("/workflows", {}, signal);

/** @type {Identity} */
export const me = await get("/session");

/** The server enforces roles. This only hides what it would refuse. @param {Role} role */
export function may(role) {
  const ranks = ["viewer", "operator", "admin"];
  return ranks.indexOf(me.role) >= ranks.indexOf(role);
}

/** @param {File} file @returns {Promise<string>} */
export function asBase64(file) {
  if (file.size > maxSample) throw new Error("a sample has 16 MiB at most; use the start of the file");
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(";base64,")[1] ?? "");
    reader.onerror = () => reject(new Error(`cannot read ${file.name}; choose it again`));
    reader.readAsDataURL(file);
  });
}

/** Waits until a run has ended, or waits itself. @param {Run} run @param {AbortSignal} [signal] */
export async function awaitRun(run, signal) {
  for (let pause = 100; !run.ended && run.state !== "waiting"; pause = Math.min(pause * 1.5, 2000)) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    run = await get(`/runs/${run.id}`, {}, signal);
  }
  return run;
}
