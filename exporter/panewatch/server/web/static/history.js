// Each agent's states over the last hour. Earlier ones are fetched only for the agents whose strips are in sight.

export const HOUR = 3600;
const MAX_QUERY_LENGTH = 6000;
const histories = new Map();
const wanted = new Set();
let isFetching = false;

export function noteState({ name, since, state, reason }) {
  if (!histories.has(name)) histories.set(name, { transitions: [], isFetched: false });
  const { transitions } = histories.get(name);
  const last = transitions.at(-1);
  if (last?.state !== state || last.reason !== reason) {
    transitions.push({ at: Math.max(since, last?.at ?? since), state, reason });
  }
  while (transitions[1]?.at < since - HOUR) transitions.shift();
}

export function forgetHistory(name) {
  histories.delete(name);
}

export function refetchHistories() {
  for (const history of histories.values()) history.isFetched = false;
}

// Null until it has been fetched, because totals made from a part would be wrong.
export function transitionsOf(name) {
  const history = histories.get(name);
  if (history && !history.isFetched) wanted.add(name);
  return history?.wasEverFetched ? history.transitions : null;
}

export function earliestTransition() {
  return Math.min(...Array.from(histories.values(), ({ transitions }) => transitions[0].at));
}

// Resolves to whether anything was fetched.
export async function fetchWantedHistories(get) {
  if (isFetching || !wanted.size) return false;
  const query = new URLSearchParams();
  for (const name of wanted) if (String(query).length < MAX_QUERY_LENGTH) query.append("agent", name);
  isFetching = true;
  const answer = await get(`api/transitions?${query}`);
  isFetching = false;
  wanted.clear();
  if (!answer) return false;
  const fetched = new Map(Object.entries(answer));
  for (const name of query.getAll("agent")) fillIn(histories.get(name), fetched.get(name) ?? []);
  return true;
}

function fillIn(history, earlier) {
  if (!history) return;
  // Changes may have arrived while `earlier` was on its way.
  const end = earlier.at(-1)?.at ?? -Infinity;
  history.transitions = [...earlier, ...history.transitions.filter(({ at }) => at > end)];
  history.isFetched = history.wasEverFetched = true;
}
