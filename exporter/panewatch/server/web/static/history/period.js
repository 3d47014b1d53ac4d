// The choice of a period, which is kept in the address.

import { go } from "../address.js";
import { html } from "../ui.js";

// `periods` holds each one's name in the address, and its words.
export function chosenPeriod(periods, address, usual) {
  return periods.has(address.period) ? address.period : usual;
}

export function PeriodChoice({ periods, chosen, address }) {
  return html`<select id="period" aria-label="Period" value=${chosen}
    onChange=${({ target }) => go({ history: address.history, period: target.value })}>
    ${[...periods].map(([period, words]) => html`<option key=${period} value=${period}>${words}</option>`)}
  </select>`;
}
