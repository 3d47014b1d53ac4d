// The filter's controls: words, one repository, and any number of states.

import { NO_FILTER, currentAddress, go } from "./address.js";
import { isFiltered, matching, repositoryOf } from "./filter.js";
import { postponingRows } from "./postponing.js";
import { html } from "./ui.js";
import { STATES, counted, printable, shownState } from "./words.js";

function change(changes, options) {
  go({ ...currentAddress(), need: "", ...changes }, options);
}

// One run of typing is one step for Back.
function type({ target }) {
  const options = { inPlace: history.state?.isTyped, note: { isTyped: true } };
  postponingRows(() => change({ filter: target.value }, options));
}

export function clearFilter() {
  if (isFiltered(currentAddress())) change(NO_FILTER);
}

export function FilterBar({ agents, shown, address }) {
  const repositories = new Set([...agents.map(repositoryOf), address.repository.normalize()].filter(Boolean));
  return html`<div class="filters" role="search">
    <input id="filter" type="search" placeholder="Filter" aria-label="Filter agents" aria-keyshortcuts="/"
      autocomplete="off" autocapitalize="off" spellcheck=${false} value=${address.filter} onInput=${type} />
    <select id="repository" aria-label="Repository" value=${address.repository.normalize()}
      onChange=${({ target }) => change({ repository: target.value })}>
      <option value="">All repositories</option>
      ${[...repositories].sort().map((name) => html`<option key=${name} value=${name}>${printable(name)}</option>`)}
    </select>
  </div>
  <${Chips} agents=${matching(agents, { ...address, states: [] })} chosen=${address.states} />
  ${isFiltered(address) && html`<${Count} agents=${agents} shown=${shown} />`}`;
}

// Every state keeps its place at 0, or the chips would move under a finger as the agents work.
function Chips({ agents, chosen }) {
  const byState = Map.groupBy(agents, shownState);
  const toggle = (state) => (chosen.includes(state) ? chosen.filter((each) => each !== state) : [...chosen, state]);
  return html`<div class="chips" role="group" aria-label="States">
    ${STATES.map((state) => {
      const count = byState.get(state)?.length ?? 0;
      return html`<button type="button" class="chip" data-state=${state} data-count=${count}
        aria-pressed=${chosen.includes(state)} onClick=${() => change({ states: toggle(state) })}>
        <b>${count}</b> ${state}
      </button>`;
    })}
  </div>`;
}

function Count({ agents, shown }) {
  const needing = (some) => some.filter((agent) => agent.needsPerson).length;
  const hidden = needing(agents) - needing(shown);
  return html`<p class="filter-count">
    <span id="count">${shown.length} of ${counted(agents.length, "agent")}</span>
    ${hidden > 0 && html`<strong>The filter hides ${hidden} that ${hidden === 1 ? "needs" : "need"} you.</strong>`}
    <button type="button" class="quiet" onClick=${clearFilter}>Clear the filter</button>
  </p>`;
}
