// Each agent's states over the last hour. Earlier ones are fetched only for the agents whose strips are in sight.

export const HOUR = 3600;
const MAX_QUERY_LENGTH = 6000;
const timelines = new Map();
const wanted = new Set();
let isFetching = false;

export function noteState(agent, now) {
  const { name, host, outOfDate } = agent;
  // What an agent did while its host was away is not known, until that host tells it.
  const { since, state, reason } = outOfDate ? { since: now, state: "unknown", reason: null } : agent;
  if (timelines.get(name)?.outOfDate && !outOfDate) timelines.delete(name);
  if (!timelines.has(name)) timelines.set(name, { transitions: [], isFetched: false });
  const { transitions } = Object.assign(timelines.get(name), { host, outOfDate });
  const last = transitions.at(-1);
  if (last?.state !== state || last.reason !== reason) {
    transitions.push({ at: Math.max(since, last?.at ?? since), state, reason });
  }
  while (transitions[1]?.at < since - HOUR) transitions.shift();
}

export function forgetTransitions(name) {
  timelines.delete(name);
}

export function refetchTransitions() {
  for (const timeline of timelines.values()) timeline.isFetched = false;
}

// Null until it has been fetched, because totals made from a part would be wrong.
export function transitionsOf(name) {
  const timeline = timelines.get(name);
  if (timeline && !timeline.isFetched && !timeline.outOfDate) wanted.add(name);
  return timeline?.wasEverFetched ? timeline.transitions : null;
}

export function earliestTransition() {
  return Math.min(...Array.from(timelines.values(), ({ transitions }) => transitions[0].at));
}

// Resolves to whether anything was fetched.
export async function fetchWantedTransitions(get) {
  if (isFetching || !wanted.size) return false;
  const query = new URLSearchParams();
  for (const name of wanted) if (String(query).length < MAX_QUERY_LENGTH) query.append("agent", name);
  isFetching = true;
  const answer = await get(`api/transitions?${query}`);
  isFetching = false;
  wanted.clear();
  if (!answer) return false;
  const fetched = new Map(Object.entries(answer));
  for (const name of query.getAll("agent")) {
    // Another host may have given no answer, and is then asked again.
    if (fetched.has(name) || !timelines.get(name)?.host) fillIn(timelines.get(name), fetched.get(name) ?? []);
  }
  return fetched.size > 0;
}

function fillIn(timeline, earlier) {
  if (!timeline) return;
  // Changes may have arrived while `earlier` was on its way.
  const end = earlier.at(-1)?.at ?? -Infinity;
  timeline.transitions = [...earlier, ...timeline.transitions.filter(({ at }) => at > end)];
  timeline.isFetched = timeline.wasEverFetched = true;
}
