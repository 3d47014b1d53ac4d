// The supervisor's open escalations, one line for each kind.

import { NO_ANSWER, post } from "./actions.js";
import { exporter } from "./exporter.js";
import { Action, Guarded } from "./guard.js";
import { tell } from "./receipts.js";
import { checkSupervisor, supervisor } from "./supervisor.js";
import { html } from "./ui.js";
import { duration } from "./words.js";

export function Escalations() {
  const { escalations, command } = supervisor;
  if (!escalations.length) return null;
  const kinds = Map.groupBy(escalations, ({ reason }) => reason);
  return html`<section id="escalations" aria-labelledby="escalations-title">
    <div class="columns">
      <h2 id="escalations-title">From the supervisor <span class="count">${escalations.length}</span></h2>
    </div>
    <ul class="list">${Array.from(kinds, ([reason, items]) => html`<${Kind} key=${reason} items=${items} />`)}</ul>
    ${!exporter.isSignedIn && html`<p class="footnote">
      To read and dismiss them, sign in, or run <code>${command}</code>
    </p>`}
  </section>`;
}

function Kind({ items }) {
  const names = [...new Set(items.flatMap(({ agents }) => agents))];
  return html`<li class="escalation">
    <details>
      <summary>
        <b class="summary-text">${items[0].summary}</b>
        ${items.length > 1 && html` <span class="count">×${items.length}</span>`}
        ${" "}<bdi class="names">${names.join(", ")}</bdi>
      </summary>
      <ul>${items.map((item) => html`<${Item} key=${item.id} item=${item} hasOwnButton=${items.length > 1} />`)}</ul>
    </details>
    <${Dismiss} items=${items} />
  </li>`;
}

function Item({ item, hasOwnButton }) {
  return html`<li>
    <div>
      <small>${[`${duration(exporter.now() - item.since)} ago`, ...item.agents].join(" · ")}</small>
      ${exporter.isSignedIn && html`<p class="escalation-text"><bdi>${item.text}</bdi></p>`}
      ${item.canClear === false && html`<small>It ends by itself when its cause does.</small>`}
    </div>
    ${hasOwnButton && html`<${Dismiss} items=${[item]} />`}
  </li>`;
}

// It dismisses those on show, and none that comes later.
function Dismiss({ items }) {
  const ids = items.filter(({ canClear }) => canClear !== false).map(({ id }) => id);
  if (!exporter.isSignedIn || !ids.length) return null;
  const dismiss = async () => {
    const { status, error = NO_ANSWER } = await post("api/supervisor/clear", { ids });
    if (status !== 200) tell({ key: "escalations", tone: "refused", lead: "Not dismissed.", text: error });
    await checkSupervisor();
  };
  return html`<${Guarded} key=${ids.join()} isOff=${!exporter.isConnected}>
    <${Action} class="quiet" onPress=${dismiss}>${ids.length > 1 ? `Dismiss all ${ids.length}` : "Dismiss"}<//>
  <//>`;
}
