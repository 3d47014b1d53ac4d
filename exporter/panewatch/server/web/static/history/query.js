// Asks the history routes, in the browser's time zone.

import { exporter } from "../exporter.js";
import * as session from "../session.js";
import { html, useEffect, useState } from "../ui.js";

export const BROWSER_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
let isZoneKnown = Boolean(BROWSER_ZONE);

// Resolves to the answer, or rejects with the cause. A zone that the exporter does not know gives way to its own.
export async function ask(route, parameters = {}, options = {}) {
  const query = new URLSearchParams(parameters);
  if (isZoneKnown && options.isZoned) query.set("zone", BROWSER_ZONE);
  const response = await session.call(`api/history/${route}?${query}`, options).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (response?.ok && answer) return answer;
  if (answer?.code !== "unknown_zone") throw new Error(answer?.error ?? "The exporter did not answer.");
  isZoneKnown = false;
  return ask(route, parameters, options);
}

// Calls `load` whenever `subject` or `version` changes, and after a reconnection. The last answer stays on show
// meanwhile; `isOutdated` says that it is about another subject, and `version` is the one for which it was loaded.
export function useAnswer(load, subject, version, delayMs = 0) {
  const [state, setState] = useState({ value: null, problem: null, subject });
  const [attempt, setAttempt] = useState(0);
  useEffect(() => {
    let isWanted = true;
    const timer = setTimeout(async () => {
      try {
        const value = await load();
        if (isWanted) setState({ value, problem: null, subject, version });
      } catch ({ message }) {
        const stillOfUse = (last) => (last.subject === subject ? last.value : null);
        if (isWanted) setState((last) => ({ value: stillOfUse(last), problem: message, subject }));
      }
    }, state.value ? delayMs : 0);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [subject, version, attempt, exporter.connections]);
  return { ...state, isOutdated: state.subject !== subject, retry: () => setAttempt(attempt + 1) };
}

// Draws what `children` makes of the answer, or says that it is on its way, or why there is none.
export function Answer({ answer: { value, problem, isOutdated, retry }, children: draw }) {
  return html`<div class="stack" aria-busy=${isOutdated || (!value && !problem)}>
    ${problem && html`<p class="note trouble" role="alert" id="history-problem">
      <span><strong>${value ? "This may be out of date." : "This could not be loaded."}</strong> ${problem}</span>
      <button type="button" onClick=${retry}>Try again</button>
    </p>`}
    ${value ? draw(value) : !problem && html`<p class="blank">Loading…</p>`}
  </div>`;
}
