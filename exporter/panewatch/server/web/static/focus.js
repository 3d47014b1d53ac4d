// Keeps the person's place while the page is drawn again: the focus, the caret, and the card that they are at.

import { unsettleAll } from "./guard.js";

// The boxes that can go while a person types in them.
export const TEXT_BOX = "textarea, #search";
let isTextBoxLost = false;
let focusedName = null;

// Whether the text box with the focus was taken away, so that the next keys are still words and no shortcuts.
export function hasLostTextBox() {
  return isTextBoxLost;
}

export function resumeShortcuts() {
  isTextBoxLost = false;
}

// The name of the agent whose row had the focus when this drawing began.
export function focusedAgent() {
  return focusedName;
}

export function rowNamed(name) {
  return document.querySelector(`.agent[data-name="${CSS.escape(name)}"]`);
}

export function keepingPlace(draw) {
  const focus = noteFocus();
  const card = cardInUse();
  const top = card?.getBoundingClientRect().top;
  draw();
  if (focus && document.activeElement !== focus.element) restoreFocus(focus);
  if (card?.isConnected) scrollBy(0, card.getBoundingClientRect().top - top);
}

function cardInUse() {
  const cards = [":focus-within", ":hover"].map((use) => document.querySelector(`[data-group="needed"] .agent${use}`));
  return cards.find((card) => {
    const { top, bottom } = card?.getBoundingClientRect() ?? {};
    return bottom > 0 && top < innerHeight;
  });
}

function noteFocus() {
  const element = document.activeElement;
  const row = element?.closest(".agent");
  focusedName = row?.dataset.name ?? null;
  if (!element || element === document.body) return null;
  const { selectionStart, selectionEnd } = element;
  return { element, row, neighbour: row?.nextElementSibling ?? row?.previousElementSibling, selectionStart, selectionEnd };
}

// The focus follows its agent. It goes to the same control if that is still there, and never to another button.
function restoreFocus({ element, row, neighbour, selectionStart, selectionEnd }) {
  if (document.activeElement !== document.body && document.activeElement?.isConnected) return;
  const home = row ? rowNamed(row.dataset.name) : document;
  const key = element.dataset.focus;
  const twin = key ? home?.querySelector(`[data-focus="${CSS.escape(key)}"]`) : null;
  const same = element.isConnected ? element : twin;
  const next = same || (row && home) || (neighbour?.isConnected && neighbour) || document.getElementById("headline");
  next?.focus({ preventScroll: true });
  if (same?.matches("textarea")) same.setSelectionRange(selectionStart, selectionEnd);
  if (same || (row && element === row && home)) return;
  isTextBoxLost = element.matches(TEXT_BOX);
  if (row && !home) unsettleAll();
}
