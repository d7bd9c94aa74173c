// Draws a workflow's agents from top to bottom, with the records on each route.

import { svg } from "./dom.js";
import { number, roughly } from "./format.js";

const box = { width: 200, height: 58 };
const gap = { x: 28, y: 46 };
/** The width that a route takes in a row that it only passes. */
const lane = 16;

/** @typedef {{width: number, y: number, x: number, above: Slot[]}} Slot An agent's place in a row, or a route's. */
/** @typedef {{from: Agent, route: Route, to: string, slots: Slot[]}} Edge */

/** Puts each agent in the row below the lowest that leads to it. @param {Agent[]} agents Upstream first. */
function layOut(agents) {
  /** @type {Map<string, number>} */
  const depths = new Map();
  /** @param {string} name */
  const depthOf = (name) => depths.get(name) ?? 0;
  for (const agent of agents) {
    for (const to of targets(agent)) depths.set(to, Math.max(depthOf(to), depthOf(agent.name) + 1));
  }
  /** @type {Slot[][]} */
  const rows = [];
  /** @param {number} depth @param {number} width */
  function addSlot(depth, width) {
    /** @type {Slot} */
    const slot = { width, x: 0, y: depth * (box.height + gap.y), above: [] };
    (rows[depth] ??= []).push(slot);
    return slot;
  }
  const slots = Object.fromEntries(agents.map(({ name }) => [name, addSlot(depthOf(name), box.width)]));
  const edges = agents.flatMap((from) => from.routes.flatMap((route) => route.to.map((to) => {
    const lanes = Array.from({ length: depthOf(to) - depthOf(from.name) - 1 }, (_, i) => addSlot(depthOf(from.name) + 1 + i, lane));
    const chain = [slots[from.name], ...lanes, slots[to]];
    chain.slice(1).forEach((slot, i) => slot.above.push(chain[i]));
    return { from, route, to, slots: chain };
  })));
  const width = Math.max(...rows.map(spread), box.width + 60);
  return { slots, edges, width, height: rows.length * (box.height + gap.y) - gap.y };
}

/** Centres a row on 0, with each slot near those above it so that few routes cross. It returns the width. @param {Slot[]} row */
function spread(row) {
  /** @param {Slot} slot */
  const pull = ({ above }) => above.reduce((sum, { x }) => sum + x / above.length, 0);
  const width = row.reduce((sum, slot) => sum + slot.width + gap.x, -gap.x);
  let left = -width / 2;
  for (const slot of row.toSorted((a, b) => pull(a) - pull(b))) {
    slot.x = left + slot.width / 2;
    left += slot.width + gap.x;
  }
  return width;
}

/** @param {Agent} agent */
const targets = (agent) => agent.routes.flatMap((route) => route.to);

/** @param {string} text @param {number} most */
const clip = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

/** @param {Agent[]} agents @param {AgentBalance[] | undefined} balances @param {string} chosen @param {(name: string) => string} hrefOf */
export function graph(agents, balances, chosen, hrefOf) {
  const { slots, edges, width, height } = layOut(agents);
  /** @param {string} name */
  const balanceOf = (name) => balances?.find((line) => line.agent === name);

  /** Agents count and routes do not, so a route between a fork and a join has no count. @param {Agent} from @param {string} to */
  function carried(from, to) {
    if (from.collects || !balances) return "";
    if (targets(from).length === 1) return number(balanceOf(from.name)?.out ?? 0);
    return agents.flatMap(targets).filter((name) => name === to).length === 1 ? number(balanceOf(to)?.in ?? 0) : "";
  }

  /** @param {Edge} edge */
  function curve({ slots: [first, ...rest] }) {
    const bends = rest.map(({ x, y }, i) => {
      const before = rest[i - 1] ?? first;
      return `V${before.y + box.height} C${before.x} ${y - gap.y / 2} ${x} ${y - gap.y / 2} ${x} ${y - 4}`;
    });
    return svg("path", { d: `M${first.x} ${first.y + box.height} ${bends.join(" ")} m-4 -3 l4 6 l4 -6` });
  }

  /** It stands at the end that the route has to itself, and on the side that it does not bend to. @param {Edge} edge */
  function label({ from, route, to, slots: [first, next] }) {
    const joins = next.above.length > 1 && targets(from).length === 1;
    const [own, other] = joins ? [first, next] : [next, first];
    const side = own.x < other.x ? -1 : 1;
    return svg("text", { x: own.x + 9 * side, y: joins ? first.y + box.height + 15 : next.y - 15, "text-anchor": side < 0 ? "end" : "start" },
      svg("tspan", { class: "count" }, carried(from, to)), ` ${clip(route.name === "out" ? route.type.replace(/^bytes$/, "as bytes") : route.name, 14)}`);
  }

  /** @param {Agent} agent */
  function node(agent) {
    const { x, y } = slots[agent.name];
    const balance = balanceOf(agent.name);
    const aside = /** @type {const} */ (["errors", "filtered", "duplicates", "aggregated"]).filter((name) => balance?.[name]);
    const left = x - box.width / 2;
    return svg("a", { href: hrefOf(agent.name), "aria-label": agent.name, "aria-current": agent.name === chosen && "true" },
      svg("rect", { x: left, y, ...box, rx: 7 }),
      svg("text", { x: left + 12, y: y + 19, class: "name" }, clip(agent.name, 22)),
      svg("text", { x: left + 12, y: y + 35 }, agent.kind === agent.name ? balance && `${roughly(balance.in)} in` : clip(agent.kind, 10)),
      balance && aside.map((name, i) => svg("text", { x: i === 2 ? left + 12 : left + box.width - 12, y: y + [35, 50, 50, 19][i], "text-anchor": i === 2 ? "start" : "end", class: name },
        balance[name] === 1 ? `1 ${name.replace(/s$/, "")}` : `${roughly(balance[name])} ${name}`)));
  }

  const room = width + 60; // for the labels at its sides
  return svg("svg", { class: "graph", width: room, viewBox: `${-room / 2} -2 ${room} ${height + 4}`, role: "group", "aria-label": "Agents and routes" },
    svg("g", { class: "route" }, edges.map(curve), edges.map(label)), agents.map(node));
}
