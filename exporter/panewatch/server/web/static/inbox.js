// The inbox: what needs a person, then what is to be reviewed, then everyone else.

import { Escalations } from "./escalations.js";
import { exporter } from "./exporter.js";
import { FilterBar } from "./filter-bar.js";
import { matching } from "./filter.js";
import { focusedAgent, rowNamed } from "./focus.js";
import { grouped } from "./groups.js";
import { ConnectedHosts, HostNotes, hostsInDoubt } from "./hosts.js";
import { Limits } from "./limits.js";
import { Row } from "./row.js";
import { isFleetLarge } from "./sight.js";
import { supervisor } from "./supervisor.js";
import { html, useState } from "./ui.js";
import { Unpriced } from "./unpriced.js";
import { needYou } from "./words.js";

const MORE_AT_ONCE = 50;

export function Inbox({ address, link, access }) {
  const agents = [...exporter.agents.values()];
  const linked = address.need && agents.find((agent) => agent.need?.id === address.need);
  const shown = matching(agents, address);
  const listed = linked && !shown.includes(linked) ? [linked, ...shown] : shown;
  const [needed, ...others] = grouped(listed, address.need).map(
    (group) => html`<${Group} key=${group.id} group=${group} linkedNeed=${address.need} access=${access} />`,
  );
  if (!agents.length && !address.need && !hostsInDoubt().length) {
    return html`<${HostNotes} />${link === "live" && html`<${Empty} />`}<${Escalations} /><${Limits} /><${ConnectedHosts} />`;
  }
  return html`
    <div class="summary">
      <h1 id="headline" tabindex="-1">${headline(agents, link)}</h1>
      <${FilterBar} agents=${agents} shown=${shown} address=${address} />
    </div>
    <${HostNotes} />
    ${address.need && !linked && access.isConnected && !isOnUnseenHost(address.need) && html`<p class="note" id="need-gone">
      <strong>The need in your link is no longer open.</strong> It was answered or dismissed, or the agent moved on.
    </p>`}
    ${needed}
    <${Escalations} />
    <${Limits} />
    ${others}
    ${agents.length > 0 && !listed.length && html`<p class="blank" id="no-match">No agent matches this filter.</p>`}
    <${Unpriced} models=${agents.flatMap((agent) => agent.unpricedModels)} />
    <${ConnectedHosts} />
  `;
}

// Another host's need has an id that begins with the host's name.
function isOnUnseenHost(needId) {
  return hostsInDoubt().some(({ name }) => needId.startsWith(`${name}.`));
}

function headline(agents, link) {
  const needing = agents.filter((agent) => agent.needsPerson).length;
  if (link !== "live") return "Last known state";
  if (needing) return needYou(needing);
  if (supervisor.escalations.length) return "The supervisor needs you";
  const unseen = hostsInDoubt();
  if (!unseen.length) return "Nothing needs you";
  return `No word from ${unseen.length === 1 ? unseen[0].name : `${unseen.length} hosts`}`;
}

function Group({ group, linkedNeed, access }) {
  const { id, title, agents, sharers, limit = isFleetLarge() ? MORE_AT_ONCE : Infinity } = group;
  const [extra, setExtra] = useState(0);
  if (!agents.length) return null;
  const focused = focusedAgent();
  const shown = agents.filter((agent, index) => index < limit + extra || agent.name === focused);
  const left = agents.length - shown.length;
  // The button may go, so the focus moves to the last row above those that come.
  const showMore = () => {
    rowNamed(agents[limit + extra - 1].name).focus({ preventScroll: true });
    setExtra(extra + MORE_AT_ONCE);
  };
  return html`<section class="group" data-group=${id} aria-labelledby="${id}-title">
    <div class="columns">
      <h2 id="${id}-title">${title} <span class="count">${agents.length}</span></h2>
      ${id !== "needed" && html`
        <span aria-hidden="true">Progress</span>
        <span class="figures" aria-hidden="true"><span>Written</span><span>Read</span><span>Thinking</span></span>
        <span class="spend" aria-hidden="true">Cost</span>
      `}
    </div>
    <ul class="list">
      ${shown.map((agent) => {
        // Other rows do not depend on `access`, so a change in it need not draw a thousand of them.
        const forNeed = id === "needed" || id === "review" ? access : {};
        const isLinked = id === "needed" && agent.need.id === linkedNeed;
        return html`<${Row} key=${agent.name} agent=${agent} group=${id} isLinked=${isLinked}
          sharers=${sharers?.get(agent)} ...${forNeed} />`;
      })}
    </ul>
    ${left > 0 && html`<button type="button" class="quiet more" onClick=${showMore}>
      Show ${left > MORE_AT_ONCE ? `${MORE_AT_ONCE} more of ${left}` : `${left} more`}
    </button>`}
  </section>`;
}

function Empty() {
  const watched = exporter.serversThatAre("up");
  return html`<section class="blank" id="empty">
    <img src="static/icon-unsure.svg" alt="" width="44" height="44" />
    <h1 id="headline" tabindex="-1">No agents yet</h1>
    <p>Start a coding agent in any tmux pane, and it shows up here by itself.</p>
    <pre><code>tmux new -s my-task claude</code></pre>
    <p id="watching">${watched.length ? `Watching tmux at ${watched.join(", ")}.` : "No tmux server is running."}</p>
    <p>If one is running already, <code>panewatch doctor</code> says why it is not seen.</p>
    <p>To look around first, try <code>panewatch up --demo</code>.</p>
  </section>`;
}
