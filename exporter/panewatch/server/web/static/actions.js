// Sends what the person chose to the exporter, and tells them what came of it.

import { currentAddress, go } from "./address.js";
import { draftAt, draftKeyOf, dropDraft, orphanedDrafts, wordsOf } from "./drafts.js";
import { exporter } from "./exporter.js";
import { isTold, tell, withdraw } from "./receipts.js";
import * as session from "./session.js";

export const NO_ANSWER = "The exporter gave no answer.";
const UNKNOWN = `${NO_ANSWER} Look at the agent's screen before you try again.`;
const beingSent = new Set();

// Resolves to the status and the body. The status is 0 if no answer came.
export async function post(path, body = {}) {
  try {
    const response = await session.call(path, { method: "POST", body });
    return { status: response.status, ...(await response.json().catch(() => ({}))) };
  } catch {
    return { status: 0 };
  }
}

export function needPath(id, action) {
  return `api/needs/${encodeURIComponent(id)}/${action}`;
}

// `agent` is the record that was on screen, so its mark binds the answer to what the person read.
export function answerNeed(agent, reply) {
  const { id, mark } = agent.needDetail;
  return deliver(agent, needPath(id, "answer"), { ...reply, mark });
}

export function replyAtPrompt(agent, { text }) {
  return deliver(agent, `api/agents/${encodeURIComponent(agent.name)}/reply`, { text, since: agent.since });
}

async function deliver(agent, path, reply) {
  const [key, { name }] = [draftKeyOf(agent), agent];
  if (beingSent.has(key)) return;
  beingSent.add(key);
  withdraw(key); // The last attempt's outcome must not pass for this one's.
  const draft = draftAt(key);
  const { status, outcome, message, error } = await post(path, reply);
  beingSent.delete(key);
  const about = { key, name, words: wordsOf(reply) };
  // What the person has gone on typing meanwhile stays.
  if ((status === 200 || status === 202) && draftAt(key) === draft) dropDraft(key);
  if (status === 200 && outcome === "answered") {
    leaveLink(agent.need?.id);
    tell({ key, name, tone: "done", lead: "Answered.", text: message });
  } else if (status === 202) {
    tell({ ...about, tone: "unsure", lead: "Sent, but not confirmed.", text: message });
  } else if (status >= 400 && status < 500) {
    tell({ ...about, tone: "refused", lead: "Nothing was typed.", text: error });
  } else {
    tell({ ...about, tone: "unsure", lead: "It is not known whether this arrived.", text: error ?? UNKNOWN });
  }
}

// `action` is dismiss or seen. A 409 means that it had ended already, which is all that was wanted.
export async function endNeed(name, id, action) {
  const { status, error } = await post(needPath(id, action));
  if (status !== 200 && status !== 409) {
    return tell({ key: id, name, tone: "unsure", lead: "It may still be open.", text: error ?? NO_ANSWER });
  }
  leaveLink(id);
  if (action === "dismiss") tell({ key: id, name, tone: "done", lead: "Dismissed.", text: "Nothing was typed." });
}

// A link whose need the person has just settled need not say that it is gone.
function leaveLink(id) {
  const address = currentAddress();
  if (address.need === id) go({ ...address, need: "" }, { inPlace: true });
}

// Words typed for a dialog that has since gone are handed back.
export function returnOrphanedDrafts() {
  for (const [key, draft] of orphanedDrafts(exporter.agents)) {
    if (beingSent.has(key)) continue;
    dropDraft(key);
    const words = wordsOf(draft);
    if (!words || isTold(key)) continue;
    const { name } = draft;
    tell({ key, name, words, tone: "refused", lead: "Its dialog has gone.", text: "Your words were not sent." });
  }
}
