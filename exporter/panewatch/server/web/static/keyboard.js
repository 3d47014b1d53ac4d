// The keyboard's shortcuts, and the dialog that lists them. None of them answers a need by itself.

import { currentAddress, openAgent, openHistory, openInbox } from "./address.js";
import { Dialog, openDialog } from "./dialog.js";
import { clearFilter } from "./filter-bar.js";
import { TEXT_BOX, resumeShortcuts, hasLostTextBox } from "./focus.js";
import { html } from "./ui.js";

// It is never Dismiss, and never an option that widens permissions.
const FIRST_CONTROL =
  ":is(.need, .answer, .review) :is(button, .button, input, textarea):not(.dismiss, .widening *, .fold *)";
const SHORTCUTS = [
  { key: "j", does: "Go to the next agent or conversation", run: () => step(1) },
  { key: "k", does: "Go to the previous one", run: () => step(-1) },
  { key: "a", does: "Go to its answers, where Tab moves and Enter presses", run: focusAnswer },
  { key: "o", does: "Open its view", run: () => focusedRow() && openAgent(focusedRow().dataset.name) },
  { key: "h", does: "Open History", run: () => currentAddress().history || openHistory() },
  { key: "/", does: "Filter, or search History", run: focusSearch },
  { key: "?", does: "Show these keys", run: openKeys },
];
const OTHER_KEYS = [
  { key: "Ctrl+Enter", does: "Send what you typed" },
  { key: "Esc", does: "Leave a text box, go back to the inbox, or clear the filter" },
];

function focusedRow() {
  return document.activeElement?.closest(".agent");
}

function step(direction) {
  const rows = [...document.querySelectorAll(".agent, .conversation summary")];
  const current = focusedRow() ?? document.activeElement?.closest(".conversation")?.querySelector("summary");
  const row = current ? rows[rows.indexOf(current) + direction] : rows[0];
  row?.focus({ preventScroll: true });
  row?.scrollIntoView({ block: "nearest" });
}

function focusAnswer() {
  (focusedRow() ?? document.querySelector(".agent-view"))?.querySelector(FIRST_CONTROL)?.focus();
}

function focusSearch() {
  if (!["", "conversations"].includes(currentAddress().history)) openHistory("conversations");
  document.querySelector("#filter, #search")?.focus();
}

function escape(target) {
  if (target.matches(TEXT_BOX)) (focusedRow() ?? document.getElementById("headline")).focus({ preventScroll: true });
  else if (currentAddress().agent || currentAddress().history) openInbox();
  else clearFilter();
}

function onKeyDown(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (document.querySelector("dialog[open]")) return; // Its focus may be lost, as when its contents change.
  if (hasLostTextBox()) {
    if (key === "Tab" || key === "Escape") resumeShortcuts();
    else if (key === " ") event.preventDefault();
    return;
  }
  const isTyping = target.matches('textarea, select, input:not([type="checkbox"], [type="radio"])');
  const shortcut = key === "Escape" ? { run: escape } : !isTyping && SHORTCUTS.find((each) => each.key === key);
  if (!shortcut) return;
  event.preventDefault();
  shortcut.run(target);
}

export function startKeyboard() {
  document.addEventListener("keydown", onKeyDown);
  document.addEventListener("pointerdown", resumeShortcuts);
}

export function openKeys() {
  openDialog("keys");
}

export function Keys() {
  return html`<${Dialog} id="keys" title="Keys">
    <dl class="keys">
      ${[...SHORTCUTS, ...OTHER_KEYS].map(({ key, does }) => html`<dt><kbd>${key}</kbd></dt><dd>${does}</dd>`)}
    </dl>
  <//>`;
}
