// Sorts the agents into the inbox's groups.

import { waitingSince } from "./words.js";

const BUSY = new Set(["thinking", "reading", "working", "testing"]);
const alphabet = new Intl.Collator([], { numeric: true });
const byName = (a, b) => alphabet.compare(a.name, b.name);
const byUrgency = (a, b) =>
  a.outOfDate - b.outOfDate || a.urgency - b.urgency || waitingSince(a) - waitingSince(b) || byName(a, b);
const byNewest = (a, b) => b.need.since - a.need.since || byName(a, b);

// An agent is in the first group that takes it. Busy ones change state all the time, so they hold still by name.
// A group shows `limit` agents until more are asked for. One that has none is limited only in a large fleet.
const GROUPS = [
  { id: "needed", title: "Needs you", order: byUrgency, limit: 30, takes: (agent) => agent.needsPerson },
  { id: "unseen", title: "Last known", order: byName, takes: (agent) => agent.outOfDate },
  { id: "review", title: "To review", order: byNewest, limit: 5, takes: (agent) => agent.need !== null },
  { id: "busy", title: "At work", order: byName, takes: (agent) => BUSY.has(agent.state) || agent.reason === "retrying" },
  { id: "resting", title: "At rest", order: byUrgency, takes: (agent) => agent.state !== "exited" },
  { id: "exited", title: "Exited", order: byUrgency, takes: () => true },
];

// The need that a link leads to comes first. Agents that share a need have one card, and the rest count as exited.
export function grouped(agents, linkedNeed) {
  const byGroup = Map.groupBy(agents, (agent) => GROUPS.find(({ takes }) => takes(agent)));
  const groups = GROUPS.map((group) => ({ ...group, agents: byGroup.get(group) ?? [] }));
  const [needed, exited] = [groups[0], groups.at(-1)];
  const sharing = [...Map.groupBy(needed.agents.sort(byName), (agent) => agent.need.id).values()];
  needed.agents = sharing.map(([first]) => first);
  needed.sharers = new Map(sharing.filter((all) => all.length > 1).map(([first, ...others]) => [first, others]));
  exited.agents.push(...sharing.flatMap(([, ...others]) => others));
  for (const group of groups) group.agents.sort(group.order);
  needed.agents.sort((a, b) => (b.need.id === linkedNeed) - (a.need.id === linkedNeed));
  return groups;
}
