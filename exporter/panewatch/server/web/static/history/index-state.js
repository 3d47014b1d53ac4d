// Has the index brought up to date when History opens, and says how far that is and what could not be counted.

import { exporter } from "../exporter.js";
import { html, useEffect, useRef, useState } from "../ui.js";
import { clock, counted, percent } from "../words.js";
import { ask } from "./query.js";

const WHILE_UPDATING_MS = 700;
const AT_REST_MS = 5000;
// A long update is shown in this many steps, since each costs a query.
const STEPS = 10;
// What is known between asking for the first update and the exporter's answer.
const JUST_ASKED = { updating: true, bytesToRead: 0, problemCount: 0 };

// Gives the `status` of the index, which is null when signed out. `version` changes whenever
// the index may hold something new. `isWhole` says that an update has ended, and no other is known to be under way.
export function useIndex(isSignedIn) {
  const [status, setStatus] = useState(JUST_ASKED);
  const [updates, setUpdates] = useState(0);
  const wantsUpdate = useRef(true);
  const update = () => {
    wantsUpdate.current = true;
    setUpdates((count) => count + 1);
  };
  useEffect(() => {
    const onReturn = () => document.hidden || update();
    document.addEventListener("visibilitychange", onReturn);
    return () => document.removeEventListener("visibilitychange", onReturn);
  }, []);
  useEffect(() => {
    if (!isSignedIn) return setStatus(JUST_ASKED);
    let isWanted = true;
    (async () => {
      while (isWanted) {
        let found = null;
        if (!document.hidden) {
          const method = wantsUpdate.current ? "POST" : "GET";
          if (method === "POST") setStatus((last) => ({ ...last, updating: true }));
          found = await ask("index", {}, { method }).catch(() => null);
          if (found && method === "POST") wantsUpdate.current = false;
          if (found && isWanted) setStatus(found);
        }
        await new Promise((resolve) => setTimeout(resolve, found?.updating ? WHILE_UPDATING_MS : AT_REST_MS));
      }
    })();
    return () => (isWanted = false);
  }, [isSignedIn, updates, exporter.connections]);
  const known = isSignedIn ? status : null;
  const step = known?.updating ? Math.floor(STEPS * shareRead(known)) : 0;
  // With no status to go by, what is on show is asked for again each minute.
  const version = isSignedIn ? `${known?.updatedAt} ${known?.failures} ${step}` : Math.floor(exporter.now() / 60);
  return { status: known, version, update, isWhole: Boolean(known?.updatedAt && !known.updating && !known.failure) };
}

function shareRead({ bytesRead, bytesToRead }) {
  return bytesToRead ? Math.min(1, bytesRead / bytesToRead) : 0;
}

export function IndexState({ index: { status, update } }) {
  if (!status) return null;
  const { updating, updatedAt, bytesToRead } = status;
  const progress = bytesToRead ? `Indexing, ${percent(shareRead(status))}` : "Indexing";
  return html`<p class="index-state">
    <span id="index-state">${updating ? progress : updatedAt ? `Updated ${clock(updatedAt)}` : "Not indexed yet"}</span>
    <button type="button" class="quiet" aria-disabled=${updating} onClick=${() => updating || update()}>Update</button>
  </p>`;
}

export function IndexProblems({ index: { status } }) {
  if (!status) return null;
  const { updating, updatedAt, failure, problems, problemCount } = status;
  return html`
    ${updating && updatedAt === null && html`<div class="note" id="first-indexing">
      <p><strong>Your past conversations are being indexed.</strong> Until that ends, these figures may be incomplete.</p>
      <progress aria-label="Indexing" value=${shareRead(status)} />
    </div>`}
    ${failure && html`<p class="note trouble" role="alert" id="index-failure">
      <span><strong>The index could not be updated, so recent work may be missing.</strong> ${failure}</span>
    </p>`}
    ${problemCount > 0 && html`<details class="note" id="index-problems">
      <summary><span class="warning">${counted(problemCount, "file")} could not be counted in full.</span></summary>
      <ul class="files">
        ${problems.map(({ location, cause }) => html`<li><code><bdi>${location}</bdi></code> <small>${cause}</small></li>`)}
        ${problemCount > problems.length && html`<li>And ${problemCount - problems.length} more.</li>`}
      </ul>
    </details>`}
  `;
}

// Says that there is nothing to show, but only once the index can be trusted to say so.
export function Nothing({ index: { status, isWhole }, children }) {
  const doubt = status?.updating
    ? "Nothing so far. The index is being brought up to date."
    : "Nothing is in the index for this.";
  return html`<div class="blank" id="history-empty">${isWhole ? children : html`<p>${doubt}</p>`}</div>`;
}
