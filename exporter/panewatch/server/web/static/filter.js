// Which agents the address's filter lets through.

import { shownState } from "./words.js";

const searchTexts = new WeakMap();

// Letter case and accents do not count, however they are composed.
function folded(text) {
  return text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f]/g, "");
}

// An agent outside git goes by its folder.
export function repositoryOf(agent) {
  return (agent.repository ?? agent.project).normalize();
}

function searchText(agent) {
  if (!searchTexts.has(agent)) {
    const { name, title, repository, branch, project, session, window, reason, kind, model } = agent;
    const parts = [name, title, repository, branch, project, session, window, reason, kind, model];
    searchTexts.set(agent, folded([...parts, `state:${shownState(agent)}`].join(" ")));
  }
  return searchTexts.get(agent);
}

export function isFiltered({ filter, repository, states }) {
  return Boolean(filter.trim() || repository || states.length);
}

export function matching(agents, { filter, repository, states }) {
  const words = folded(filter).split(/\s+/).filter(Boolean);
  const chosen = repository.normalize();
  return agents.filter(
    (agent) =>
      (!chosen || repositoryOf(agent) === chosen) &&
      (!states.length || states.includes(shownState(agent))) &&
      words.every((word) => searchText(agent).includes(word)),
  );
}
