// Tells the exporter that a person has seen a need, which stops its notification and ends a review.
//
// Being on screen is not enough, since nobody may be at the desk. The need must have been on screen for a moment, and
// the person must then press a key, tap or scroll; or they must have opened the agent's view for this very need.

import { needPath, post } from "./actions.js";
import { useEffect } from "./ui.js";

const READING_MS = 1500;
const CHECK_MS = 250;
// Being seen ends these, so passing over them in the inbox is not enough.
const ENDS_WHEN_SEEN = new Set(["review", "crashed"]);
let lastInputAt = -Infinity;
let soughtId = null;

export function startSeeing() {
  const note = (event) => event.isTrusted && (lastInputAt = performance.now());
  for (const type of ["pointerdown", "keydown", "wheel"]) addEventListener(type, note, { capture: true, passive: true });
}

// The person has followed a link to an agent's view, and this was its need at that moment.
export function noteOpening(needId) {
  soughtId = needId;
}

function isOnScreen(element) {
  if (document.hidden || document.querySelector("dialog[open]")) return false;
  const { top, bottom, height } = element.getBoundingClientRect();
  return height > 0 && Math.min(bottom, innerHeight) - Math.max(top, 0) >= Math.min(height, innerHeight) / 2;
}

// Calls `act` once the element has been read. One that `wasSought` needs no tap or key. Gives a function that stops this.
export function whenRead(ref, wasSought, act) {
  let shownAt = Infinity;
  const timer = setInterval(() => {
    shownAt = isOnScreen(ref.current) ? Math.min(shownAt, performance.now()) : Infinity;
    if ((wasSought ? performance.now() : lastInputAt) < shownAt + READING_MS) return;
    clearInterval(timer);
    act();
  }, CHECK_MS);
  return () => clearInterval(timer);
}

export function useSeen(ref, need, isOpened) {
  useEffect(() => {
    if (!need || (ENDS_WHEN_SEEN.has(need.kind) && !isOpened)) return;
    return whenRead(ref, isOpened && need.id === soughtId, () => post(needPath(need.id, "seen")));
  }, [need?.id, isOpened]);
}
