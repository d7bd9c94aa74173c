// The frame of the console, and which page an address leads to.

import { address, current } from "./address.js";
import { me, send } from "./api.js";
import { action, ask } from "./dialogs.js";
import { find, h, put, redraw } from "./dom.js";
import { errorViewer, faultOf } from "./errors.js";
import { hasDrafts } from "./drafts.js";
import { empty, link } from "./layout.js";
import { aggregates } from "./pages/aggregates.js";
import { audit } from "./pages/audit.js";
import { batch, batches } from "./pages/batches.js";
import { connections } from "./pages/connections.js";
import { ecs } from "./pages/ecs.js";
import { editor } from "./pages/editor.js";
import { entry } from "./pages/entry.js";
import { events } from "./pages/events.js";
import { overview } from "./pages/overview.js";
import { run, runs } from "./pages/runs.js";
import { sources } from "./pages/sources.js";
import { trace } from "./pages/trace.js";
import { types } from "./pages/types.js";
import { usage } from "./pages/usage.js";
import { users } from "./pages/users.js";
import { workflow, workflows } from "./pages/workflow.js";
import { switchTheme } from "./theme.js";

/** @typedef {(view: View) => Child} Draw */

/** @type {{page: string, title: string, list: Draw, one?: Draw, group?: string}[]} */
const pages = [
  { page: "", title: "Overview", list: overview },
  { page: "runs", title: "Runs", list: runs, one: run, group: "Operate" },
  { page: "sources", title: "Sources", list: sources },
  { page: "batches", title: "Batches", list: batches, one: batch },
  { page: "ecs", title: "ECS", list: ecs, one: entry },
  { page: "events", title: "Events", list: events },
  { page: "usage", title: "Usage", list: usage, group: "Account" },
  { page: "balances", title: "Balances", list: aggregates },
  { page: "trace", title: "Trace", list: trace },
  { page: "audit", title: "Audit", list: audit },
  { page: "workflows", title: "Workflows", list: workflows, one: (view) => (view.query.edit ? editor : workflow)(view), group: "Build" },
  { page: "types", title: "Types", list: types },
  { page: "connections", title: "Connections", list: connections },
  { page: "users", title: "Users", list: users },
];

const main = find("main");
let visit = new AbortController();
let shownPath = "";

function show() {
  visit.abort();
  visit = new AbortController();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  try {
    drawPage();
  } catch (error) { // or else the last page would stay, and no longer update
    put(main, errorViewer({ message: `cannot show this address: ${faultOf(error).message}` }));
  }
}

function drawPage() {
  const { page, id, query } = current();
  const found = pages.find((p) => p.page === page);
  const draw = id ? found?.one : found?.list;
  document.title = [id, found?.title, "weir"].filter(Boolean).join(" · ");
  put(find("aside nav"), pages.map((p) => [p.group && h("h2", {}, p.group), h("a", { href: address(p.page), "aria-current": p === found && "page" }, p.title)]));
  const content = draw?.({ id, query, signal: visit.signal }) ?? empty("There is no such page", link("Go to the overview", ""));
  const path = `${page}/${id}`;
  redraw(main, content);
  if (shownPath && (path !== shownPath || !main.contains(document.activeElement))) main.focus({ preventScroll: true });
  if (path !== shownPath) scrollTo(0, 0);
  shownPath = path;
}

async function signOut() {
  visit.abort();
  await send("DELETE", "/session");
  sessionStorage.clear();
  location.reload();
}

function askToSignOut() {
  if (!hasDrafts()) return signOut();
  ask({ title: "Sign out, and give up your edits?", verb: "Sign out", dangerous: true, fields: h("p", {}, "A draft has not been deployed."), act: () => signOut().then(() => "Signed out.") });
}

put(find("aside footer"),
  h("p", {}, me.signed_in && [h("strong", {}, me.name), ` · ${me.role}`, h("br")], "Times are in UTC"),
  action("Theme", switchTheme, { "aria-label": "Switch between the light and the dark theme" }), me.signed_in && action("Sign out", askToSignOut));
find("#skip").addEventListener("click", () => main.focus());
addEventListener("beforeunload", (event) => hasDrafts() && event.preventDefault());
addEventListener("hashchange", show);
show();
