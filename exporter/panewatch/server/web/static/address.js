// What is on show is kept in the address's query, so that a link, a reload and Back all have it.

import { redraw } from "./redraw.js";
import { html } from "./ui.js";

export const NO_FILTER = { filter: "", repository: "", states: [] };
const SINGLE_KEYS = ["agent", "need", "filter", "repository", "period", "search", "page"];

// `history` names a tab of the History view, to which `period`, `search` and `page` belong.
export function currentAddress() {
  const query = new URLSearchParams(location.search);
  const address = Object.fromEntries(SINGLE_KEYS.map((key) => [key, query.get(key) ?? ""]));
  const isHistory = query.has("history") && !address.agent && !address.need;
  const tab = isHistory ? query.get("history") || "digest" : "";
  return { ...address, history: tab, states: query.getAll("state").filter(Boolean) };
}

function isInInbox() {
  const address = currentAddress();
  return !address.agent && !address.history;
}

function urlOf({ states = [], ...single }) {
  const pairs = [...Object.entries(single).filter(([, value]) => value), ...states.map((state) => ["state", state])];
  return pairs.length ? `?${new URLSearchParams(pairs)}` : location.pathname;
}

// `note` is kept with the entry in the browser's history. `inPlace` changes the present entry, so that Back passes over it.
export function go(address, { inPlace = false, note = null } = {}) {
  history[inPlace ? "replaceState" : "pushState"](note, "", urlOf(address));
  redraw();
}

export function openAgent(name) {
  go({ agent: name }, { note: { isFromInbox: isInInbox() } });
}

export function openHistory(tab = "digest") {
  go({ history: tab }, { note: { isFromInbox: isInInbox() } });
}

// Going back keeps the filter and the place in the list.
export function openInbox() {
  if (history.state?.isFromInbox) history.back();
  else go({});
}

function Link({ address, follow, children, ...attributes }) {
  const onClick = (event) => {
    if (event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    follow();
  };
  return html`<a href=${urlOf(address)} onClick=${onClick} ...${attributes}>${children}</a>`;
}

export function AgentLink({ name, children, ...attributes }) {
  return html`<${Link} address=${{ agent: name }} follow=${() => openAgent(name)} ...${attributes}>
    ${children ?? html`<bdi>${name}</bdi>`}
  <//>`;
}

export function HistoryLink({ tab = "digest", ...attributes }) {
  return html`<${Link} address=${{ history: tab }} follow=${() => openHistory(tab)} ...${attributes} />`;
}

export function InboxLink(attributes) {
  return html`<${Link} address=${{}} follow=${openInbox} ...${attributes} />`;
}
