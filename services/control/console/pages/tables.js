// Accepts a lookup table that seems cut short.

import { may, send } from "../api.js";
import { action, ask } from "../dialogs.js";
import { h } from "../dom.js";

/** @param {RefusedTable} refused */
export const describeRefusal = ({ workflow, context, reason }) => `${context === "default" ? workflow : `${workflow} in ${context}`}: ${reason}.`;

/** @param {RefusedTable} refused */
export function acceptAction(refused) {
  const accept = () => ask({
    title: `Accept the table ${refused.table}`, verb: "Accept", dangerous: true,
    fields: [h("p", {}, describeRefusal(refused)), h("p", {}, "Runs will rate by it as it is. If it was cut short, make it whole instead.")],
    async act() {
      await send("POST", `/tables/refused/${refused.id}/accept`);
      return `Accepted the table ${refused.table}.`;
    },
  });
  return may("operator") && action("Accept…", accept);
}
