// Tells a screen reader of new needs, and of nothing else. Those that come close together make one sentence.

import { counted, why } from "./words.js";

const QUIET_MS = 5000;
let known = null;
let lastSpokeAt = -Infinity;

export function announceNewNeeds(agents) {
  if (performance.now() - lastSpokeAt < QUIET_MS) return;
  const needing = agents.filter((agent) => agent.needsPerson);
  const fresh = known ? needing.filter(({ need }) => !known.has(need.id)) : [];
  known = new Set(needing.map(({ need }) => need.id));
  if (!fresh.length) return;
  lastSpokeAt = performance.now();
  const [first] = fresh;
  const sentence = fresh.length === 1 ? `${first.name}: ${why(first)}` : `${counted(fresh.length, "more agent")} need you.`;
  // A new node is announced even if its words are the same as the last.
  document.getElementById("announcer").replaceChildren(sentence);
}
