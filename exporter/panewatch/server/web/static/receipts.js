// What came of an answer. It is shown apart from the card, which may be gone by then.

import { AgentLink } from "./address.js";
import { unsettleAll } from "./guard.js";
import { redraw, redrawSoon } from "./redraw.js";
import { Icon, html } from "./ui.js";

const CROSS = "M4 4l8 8M12 4l-8 8";
const DONE_MS = 6000;
const receipts = new Map();

// `tone` is done, unsure or refused. Only good news goes away by itself.
export function tell(receipt) {
  for (const [key, { tone }] of receipts) if (tone === "done") receipts.delete(key);
  receipts.set(receipt.key, receipt);
  if (receipt.tone === "done") setTimeout(() => remove(receipt), DONE_MS);
  redrawSoon();
}

export function isTold(key) {
  return receipts.has(key);
}

export function withdraw(key) {
  if (receipts.delete(key)) redrawSoon();
}

export function forgetReceipts() {
  receipts.clear();
}

function remove(receipt) {
  if (receipts.get(receipt.key) !== receipt) return;
  receipts.delete(receipt.key);
  redraw();
}

function close(receipt) {
  unsettleAll(); // A second tap would land on whatever lay beneath.
  remove(receipt);
}

export function Receipts() {
  return html`<div class="receipts" role="status" aria-atomic="false" aria-label="What came of your answers">
    ${Array.from(receipts.values(), (receipt) => {
      const { key, name, tone, lead, text, words } = receipt;
      const who = name && html`${tone === "done" ? html`<bdi>${name}</bdi>` : html`<${AgentLink} name=${name} />`}: `;
      return html`<div class="receipt" key=${key} data-tone=${tone}>
        <div>
          <p><strong>${who}${lead}</strong> ${text}</p>
          ${words && html`<p class="words" dir="auto">${words}</p>`}
        </div>
        ${tone !== "done" && html`<button type="button" class="square" aria-label="Close" onClick=${() => close(receipt)}>
          <${Icon} path=${CROSS} />
        </button>`}
      </div>`;
    })}
  </div>`;
}
