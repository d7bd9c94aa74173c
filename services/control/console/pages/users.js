import { getAll, may, me, send } from "../api.js";
import { action, ask, show } from "../dialogs.js";
import { h } from "../dom.js";
import { field, input, select } from "../forms.js";
import { code, empty, heading, panel, table } from "../layout.js";
import { live } from "../live.js";

const roles = ["viewer", "operator", "admin"];

/** @param {string} name */
const pathOf = (name) => `/users/${encodeURIComponent(name)}`;

/** @param {string} help @param {boolean} [required] */
const passwordField = (help, required) => field("Password", input("password", { type: "password", autocomplete: "new-password", minlength: 10, required }), help);

/** @param {boolean} isFirst */
function add(isFirst) {
  ask({
    title: "Add a user", verb: "Add",
    fields: [
      field("Name", input("name", { required: true })),
      field("Role", select("role", isFirst ? ["admin"] : roles), isFirst ? "From then on, everyone must sign in." : "A viewer reads, an operator runs and repairs, and an admin deploys."),
      passwordField("Leave it empty for a program that will have a token.", isFirst),
    ],
    async act(given) {
      const name = String(given.get("name"));
      if (/** @type {User[]} */ (await getAll("/users")).some((user) => user.name === name)) throw new Error(`there is a user ${name} already`);
      await send("POST", "/users", { name, role: given.get("role"), password: given.get("password") || undefined });
      return `Added ${name}.`;
    },
  });
}

/** @param {Omit<User, "tokens">} user */
function change({ name, role }) {
  ask({
    title: `Change ${name}`, verb: "Change",
    fields: [may("admin") && field("Role", select("role", roles, role)), passwordField("Leave it empty to keep it. A new one ends the user's sessions.", !may("admin"))],
    act: (given) => send("POST", "/users", { name, role: given.get("role") ?? undefined, password: given.get("password") || undefined }).then(() => `Changed ${name}.`),
  });
}

/** @param {string} name */
function remove(name) {
  ask({
    title: `Remove ${name}`, verb: "Remove", dangerous: true, fields: h("p", {}, "The user's sessions and tokens end at once."),
    act: () => send("DELETE", pathOf(name)).then(() => `Removed ${name}.`),
  });
}

/** @param {string} name */
function makeToken(name) {
  ask({
    title: `A token for ${name}`, verb: "Make", fields: field("Its name", input("token", { required: true }), "It replaces any of that name."),
    async act(given) {
      /** @type {string} */
      const token = await send("POST", `${pathOf(name)}/tokens/${encodeURIComponent(String(given.get("token")))}`);
      show("Copy the token now", [h("p", {}, code(token)), h("p", { class: "muted" }, "weir keeps only its hash, and cannot show it again.")]);
      return "Made a token.";
    },
  });
}

/** @param {string} name @param {string} token */
function revoke(name, token) {
  ask({
    title: `Revoke the token ${token} of ${name}`, verb: "Revoke", dangerous: true, fields: h("p", {}, "Whatever uses it is refused from now on."),
    act: () => send("DELETE", `${pathOf(name)}/tokens/${encodeURIComponent(token)}`).then(() => `Revoked ${token}.`),
  });
}

/** @param {User[]} all */
const userPanel = (all) => panel("Who may sign in", table(all, [
  { title: "Name", cell: (u) => u.name },
  { title: "Role", cell: (u) => u.role },
  { title: "Tokens", class: "wrap wide", cell: (u) => h("div", { class: "chips" }, u.tokens.map((token) => action(`${token} ×`, () => revoke(u.name, token), { "aria-label": `Revoke ${token}` }))) },
  {
    title: "", cell: (u) => h("div", { class: "joined" },
      action("Token…", () => makeToken(u.name), { "aria-label": `Token for ${u.name}` }),
      action("Change…", () => change(u), { "aria-label": `Change ${u.name}` }),
      action("Remove…", () => remove(u.name), { "aria-label": `Remove ${u.name}` })),
  },
], empty("There are no users", "Add an admin, and everyone will have to sign in."), { keyOf: (u) => u.name }), action("Add…", () => add(all.length === 0), { class: "primary" }));

/** @param {View} view */
export function users(view) {
  if (may("admin")) return [heading("Users"), live(view, (signal) => getAll("/users", {}, signal), userPanel)];
  const isLocal = !me.name.startsWith("sso:");
  return [
    heading("Users", isLocal && action("Token…", () => makeToken(me.name)), isLocal && action("Change your password…", () => change(me))),
    panel("Who may sign in", empty("Only an admin sees the others", `You are ${me.name}, with the role ${me.role}.`)),
  ];
}
