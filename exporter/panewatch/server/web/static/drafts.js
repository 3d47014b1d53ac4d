// Answers that are not yet sent. They are kept apart from the cards, which move and are drawn anew.

import { useLayoutEffect, useState } from "./ui.js";

const DIALOG = "dialog ";
const drafts = new Map();
const listeners = new Set();

// Words for a dialog belong to that dialog. A reply at the prompt belongs to the agent, whatever need comes or goes.
export function draftKeyOf({ name, need, state }) {
  return need && state === "waiting" ? DIALOG + need.id : `prompt ${name}`;
}

export function useDraft(key, name) {
  const [, setChanges] = useState(0);
  useLayoutEffect(() => {
    const listener = (changed) => changed === key && setChanges((changes) => changes + 1);
    listeners.add(listener);
    return () => listeners.delete(listener);
  }, [key]);
  const update = (changes) => {
    drafts.set(key, { ...drafts.get(key), ...changes, name });
    for (const listener of listeners) listener(key);
  };
  return [drafts.get(key) ?? {}, update];
}

export function draftAt(key) {
  return drafts.get(key);
}

export function dropDraft(key) {
  drafts.delete(key);
  for (const listener of listeners) listener(key);
}

export function wordsOf({ text, answers, questions }) {
  return [text, ...(answers ?? questions ?? []).map((answer) => answer.text)].filter(Boolean).join("\n");
}

// The drafts whose dialogs have gone, as pairs of key and draft.
export function orphanedDrafts(agents) {
  const forDialogs = [...drafts].filter(([key]) => key.startsWith(DIALOG));
  if (!forDialogs.length) return [];
  const open = new Set(Array.from(agents.values(), draftKeyOf));
  return forDialogs.filter(([key]) => !open.has(key));
}
