// Draws a workflow's agents from top to bottom, with the records on each route.

import { svg } from "./dom.js";
import { number, roughly } from "./spell.js";

const box = { width: 200, height: 44 };
const gap = { x: 40, y: 40 };
/** The room on the right for routes that pass a row. */
const detour = 70;

/** Puts each agent in the row below the lowest that leads to it. @param {Agent[]} agents Upstream first. */
function rowsOf(agents) {
  /** @type {Map<string, number>} */
  const depths = new Map();
  /** @type {Agent[][]} */
  const rows = [];
  for (const agent of agents) {
    const depth = depths.get(agent.name) ?? 0;
    (rows[depth] ??= []).push(agent);
    for (const to of targets(agent)) depths.set(to, Math.max(depths.get(to) ?? 0, depth + 1));
  }
  return rows;
}

/** @param {Agent} agent */
const targets = (agent) => agent.routes.flatMap((route) => route.to);

/** @param {string} text @param {number} most */
const clip = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

/** @param {Agent[]} agents @param {AgentBalance[]} balances @param {string} chosen @param {(name: string) => string} hrefOf */
export function graph(agents, balances, chosen, hrefOf) {
  const rows = rowsOf(agents);
  const width = Math.max(...rows.map((row) => row.length)) * (box.width + gap.x) + 2 * detour;
  const height = rows.length * (box.height + gap.y) - gap.y + 4;
  const places = new Map(rows.flatMap((row, depth) => row.map((agent, i) =>
    [agent.name, { x: width / 2 + (i - (row.length - 1) / 2) * (box.width + gap.x), y: 2 + depth * (box.height + gap.y) }])));
  /** @param {string} name */
  const placeOf = (name) => places.get(name) ?? { x: 0, y: 0 };
  /** @param {string} name */
  const balanceOf = (name) => balances.find((line) => line.agent === name);

  /** Agents count and routes do not, so a route between a fork and a join has no count. @param {Agent} from @param {string} to */
  function carried(from, to) {
    if (from.collects) return "";
    if (targets(from).length === 1) return number(balanceOf(from.name)?.out ?? 0);
    return agents.flatMap(targets).filter((name) => name === to).length === 1 ? number(balanceOf(to)?.in ?? 0) : "";
  }

  /** @param {Agent} from @param {Route} route @param {string} to */
  function edge(from, route, to) {
    const [a, b] = [placeOf(from.name), placeOf(to)];
    const [top, bottom] = [a.y + box.height, b.y - 5];
    const bow = bottom - top > gap.y && Math.abs(a.x - b.x) < box.width ? box.width * 0.8 : 0;
    const [x, y] = [(a.x + b.x) / 2 + bow * 0.75, (top + bottom) / 2];
    const pull = bow ? gap.y : y - top;
    const toLeft = b.x < a.x && !bow;
    return svg("g", { class: "route" },
      svg("path", { d: `M${a.x} ${top} C${a.x + bow} ${top + pull} ${b.x + bow} ${bottom - pull} ${b.x} ${bottom} m-4 -3 l4 6 l4 -6` }),
      svg("text", { x: x + (toLeft ? -9 : 9), y: y + (a.x === b.x ? 6 : -2), "text-anchor": toLeft ? "end" : "start" },
        svg("tspan", { class: "count" }, carried(from, to)), ` ${clip(route.name === "out" ? route.type.replace(/^bytes$/, "as bytes") : route.name, 18)}`));
  }

  /** @param {Agent} agent */
  function node(agent) {
    const { x, y } = placeOf(agent.name);
    const balance = balanceOf(agent.name);
    const aside = /** @type {const} */ (["errors", "duplicates", "filtered", "aggregated"]).find((name) => balance?.[name]);
    const left = x - box.width / 2;
    return svg("a", { href: hrefOf(agent.name), "aria-label": agent.name, "aria-current": agent.name === chosen && "true" },
      svg("rect", { x: left, y, ...box, rx: 7 }),
      svg("text", { x: left + 12, y: y + 19, class: "name" }, clip(agent.name, 22)),
      svg("text", { x: left + 12, y: y + 35 }, agent.kind === agent.name ? balance && `${roughly(balance.in)} in` : clip(agent.kind, 10)),
      aside && balance && svg("text", { x: left + box.width - 12, y: y + 35, "text-anchor": "end", class: aside },
        balance[aside] === 1 ? `1 ${aside.replace(/s$/, "")}` : `${roughly(balance[aside])} ${aside}`));
  }

  return svg("svg", { class: "graph", width, height, viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "Agents and routes" },
    agents.map((from) => from.routes.map((route) => route.to.map((to) => edge(from, route, to)))), agents.map(node));
}
