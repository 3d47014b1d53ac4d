// Other hosts: which of them may have needs that this page does not know of, and why.

import { exporter } from "./exporter.js";
import { html } from "./ui.js";
import { clock, counted } from "./words.js";

const MOST_IN_FULL = 3;

function allHosts() {
  return exporter.health?.hosts ?? [];
}

export function hostsInDoubt() {
  return allHosts().filter((host) => host.isInDoubt);
}

// With a `name` it speaks of that host alone.
export function HostNotes({ name }) {
  const hosts = allHosts().filter((host) => name === undefined || host.name === name);
  const telling = hosts.filter((host) => host.isInDoubt || host.detail).sort((a, b) => b.isInDoubt - a.isInDoubt);
  const rest = telling.slice(MOST_IN_FULL);
  return html`<div class="host-notes" role="status">
    ${telling.slice(0, MOST_IN_FULL).map((host) => html`<${Note} key=${host.name} host=${host} />`)}
    ${rest.length > 0 && html`<p class="note">${rest.map(({ summary }) => summary).join("; ")}.</p>`}
  </div>`;
}

function Note({ host: { name, status, summary, detail, isInDoubt, since } }) {
  return html`<p class="note" data-host=${name} data-status=${status} data-in-doubt=${isInDoubt}>
    <strong>${summary}${isInDoubt && since && ` (since ${clock(since)})`}.</strong> ${withCode(detail ?? "")}
  </p>`;
}

// The exporter puts a command between backticks, as it does in a terminal.
function withCode(text) {
  return text.split("`").map((part, index) => (index % 2 ? html`<code>${part}</code>` : part));
}

export function ConnectedHosts() {
  const hosts = allHosts().filter(({ status }) => status === "up");
  const words = hosts.map(({ name, agents }) => `${name} (${counted(agents, "agent")})`).join(", ");
  return words && exporter.isConnected ? html`<p class="footnote" id="hosts">Connected to ${words}.</p>` : null;
}
