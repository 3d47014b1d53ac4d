// A modal dialog of the page's own.

import { unsettleAll } from "./guard.js";
import { redraw } from "./redraw.js";
import { html } from "./ui.js";

export function openDialog(id) {
  const dialog = document.getElementById(id);
  dialog.showModal();
  redraw();
  dialog.querySelector("input")?.focus();
}

export function closeDialog(id) {
  document.getElementById(id).close();
}

function onClose() {
  unsettleAll(); // A second tap would land on whatever lay beneath.
  redraw();
}

// Its children exist only while it is open.
export function Dialog({ id, title, children }) {
  return html`<dialog id=${id} aria-labelledby="${id}-title" onClose=${onClose}>
    <div class="dialog-top">
      <h2 id="${id}-title">${title}</h2>
      <button type="button" class="quiet" onClick=${() => closeDialog(id)}>Close</button>
    </div>
    ${document.getElementById(id)?.open && children}
  </dialog>`;
}
