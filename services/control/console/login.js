import { find } from "./dom.js";
import "./theme.js";

const form = /** @type {HTMLFormElement} */ (find("form"));

/** @param {FormData} given */
function authorization(given) {
  if (!given.get("name")) return `Bearer ${given.get("password")}`;
  return `Basic ${btoa(String.fromCharCode(...new TextEncoder().encode(`${given.get("name")}:${given.get("password")}`)))}`;
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const alert = find("[role=alert]");
  try {
    const answer = await fetch("v1/session", { method: "POST", headers: { Authorization: authorization(new FormData(form)) } });
    if (answer.ok) location.reload();
    else alert.textContent = answer.status === 401 ? "The name or the password is wrong." : (await answer.json()).detail;
  } catch {
    alert.textContent = "Cannot reach the server.";
  }
});

/** @type {{begin?: string}} */
const { begin } = await fetch("sso/offer").then((answer) => answer.json());
const signOn = find("#sso");
signOn.hidden = !begin;
signOn.addEventListener("click", () => location.assign(`${begin}?page=${encodeURIComponent(location.hash.slice(1))}`));
