// The History view's frame: its three tabs, the state of the index, and word of the agents that need a person now.

import { openAccount } from "../account.js";
import { HistoryLink, InboxLink } from "../address.js";
import { exporter } from "../exporter.js";
import { supervisor } from "../supervisor.js";
import { html } from "../ui.js";
import { needYou } from "../words.js";
import { Cost } from "./cost.js";
import { Digest } from "./digest.js";
import { IndexProblems, IndexState, useIndex } from "./index-state.js";
import { Search } from "./search.js";

const TABS = [
  { id: "digest", title: "Digest", Content: Digest, needsSignIn: "to read what the agents did and said." },
  { id: "cost", title: "Cost", Content: Cost },
  { id: "conversations", title: "Conversations", Content: Search, needsSignIn: "to search past conversations." },
];

export function HistoryView({ address, isSignedIn }) {
  const index = useIndex(isSignedIn);
  const tab = TABS.find(({ id }) => id === address.history) ?? TABS[0];
  // What needs the token is held only by components that go when the browser is signed out.
  const isShut = tab.needsSignIn && !isSignedIn;
  return html`<div class="history">
    <${NeedsNow} />
    <div class="summary">
      <h1 id="headline" tabindex="-1">History</h1>
      <${IndexState} index=${index} />
    </div>
    <nav class="tabs" aria-label="History">
      ${TABS.map(({ id, title }) => html`
        <${HistoryLink} key=${id} tab=${id} aria-current=${id === tab.id ? "page" : undefined}>${title}<//>
      `)}
    </nav>
    <${IndexProblems} index=${index} />
    ${isShut && html`<p class="panel hint" id="history-signed-out">
      <button type="button" onClick=${openAccount}>Sign in</button> ${tab.needsSignIn} The cost needs no sign-in.
    </p>`}
    ${!isShut && html`<${tab.Content} address=${address} index=${index} />`}
  </div>`;
}

// It floats, so that it is in sight wherever the person has scrolled, and moves nothing when it comes.
function NeedsNow() {
  const needing = [...exporter.agents.values()].filter((agent) => agent.needsPerson).length;
  if (!needing && !supervisor.escalations.length) return null;
  return html`<${InboxLink} class="button needs-now" id="needs-now">
    ${needing ? needYou(needing) : "The supervisor needs you"} <span aria-hidden="true">→</span>
  <//>`;
}
