// The page's frame: the top bar, the word on how fresh it all is, and the view that the address names.

import { Account, openAccount, signInProblem } from "./account.js";
import { HistoryLink, InboxLink } from "./address.js";
import { AgentView } from "./agent-view.js";
import { exporter } from "./exporter.js";
import { HistoryView } from "./history/view.js";
import { Inbox } from "./inbox.js";
import { Keys, openKeys } from "./keyboard.js";
import { Receipts } from "./receipts.js";
import { supervisor } from "./supervisor.js";
import { switchTheme } from "./theme.js";
import { Icon, html } from "./ui.js";
import { clock } from "./words.js";

const LINK_WORDS = { connecting: "Connecting", live: "Live", stale: "Stale", lost: "Offline" };
const HALF_MOON = "M8 1a7 7 0 1 0 0 14A7 7 0 0 0 8 1zM8 2.5v11a5.5 5.5 0 0 1 0-11z";

export function App({ address, link }) {
  const { isSignedIn, isConnected, health } = exporter;
  const access = { isSignedIn, isConnected, mode: supervisor.mode };
  const [lead, rest] = notice(link);
  return html`
    <header class="top">
      <span class="brand"><img src="static/icon.svg" alt="" width="20" height="20" /><span>panewatch</span></span>
      <span class="link" id="link">${LINK_WORDS[link]}</span>
      ${address.history
        ? html`<${InboxLink} id="show-inbox" class="button quiet">Inbox<//>`
        : html`<${HistoryLink} id="show-history" class="button quiet" aria-keyshortcuts="h">History<//>`}
      <button type="button" id="show-keys" class="quiet" aria-keyshortcuts="?" onClick=${openKeys}>Keys</button>
      ${health && html`<button type="button" id="show-account" class="quiet" onClick=${openAccount}>
        ${isSignedIn ? "Devices" : "Sign in"}
      </button>`}
      <button type="button" id="theme" class="square" aria-label="Switch between light and dark" onClick=${switchTheme}>
        <${Icon} path=${HALF_MOON} />
      </button>
    </header>
    <p class="notice" id="notice" role="alert" hidden=${!lead}><strong>${lead}</strong> ${rest}</p>
    <main>
      ${health && address.agent && html`<${AgentView} name=${address.agent} access=${access} />`}
      ${health && address.history && html`<${HistoryView} address=${address} isSignedIn=${isSignedIn} />`}
      ${health && !address.agent && !address.history && html`<${Inbox} address=${address} link=${link} access=${access} />`}
    </main>
    <${Receipts} />
    <${Account} />
    <${Keys} />
  `;
}

function notice(link) {
  if (link === "lost") {
    return ["Connection lost.", `No word from the exporter since ${clock(exporter.now())}. This page keeps trying.`];
  }
  if (link === "stale") {
    const hung = exporter.serversThatAre("hung");
    const cause = hung.length
      ? `tmux does not answer at ${hung.join(", ")}.`
      : `The exporter last looked at tmux at ${clock(exporter.health.takenAt)}.`;
    return ["This may be out of date.", `${cause} Run panewatch doctor.`];
  }
  if (signInProblem()) return ["You are not signed in.", signInProblem()];
  return supervisor.suspended ? ["The supervisor is suspended.", "Run panewatch scan for the cause."] : [];
}
