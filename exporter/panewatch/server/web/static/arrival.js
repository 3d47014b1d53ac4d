// When the view changes, puts the focus and the scroll where a person who has come to it would begin.

import { findAgent } from "./agent-view.js";
import { exporter } from "./exporter.js";
import { rowNamed } from "./focus.js";
import { noteOpening } from "./seen.js";

const HISTORY = Symbol("the History view");
let onShow = null; // the agent whose view was drawn last, HISTORY, or "" for the inbox
let inboxScroll = 0;

export function arriving({ agent, history: tab }, draw) {
  const [before, view] = [onShow, tab ? HISTORY : agent];
  if (view === before || !exporter.health || document.hidden) return draw();
  onShow = view;
  if (before === "") inboxScroll = scrollY;
  // A page may reload with nobody there.
  const isReload = before === null && performance.getEntriesByType("navigation")[0]?.type === "reload";
  noteOpening(agent && !isReload ? findAgent(agent)?.need?.id : null);
  draw();
  const row = (before && before !== HISTORY && rowNamed(before)) || document.querySelector(".agent[aria-current]");
  if (before !== null) scrollTo(0, view ? 0 : inboxScroll);
  if (before !== null || row) (row ?? document.getElementById("headline"))?.focus({ preventScroll: true });
}
