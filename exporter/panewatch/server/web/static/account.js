// Signing this browser in, and the list of the devices that are signed in.

import { Dialog, closeDialog, openDialog } from "./dialog.js";
import { exporter } from "./exporter.js";
import { Action, Guarded } from "./guard.js";
import { forgetReceipts } from "./receipts.js";
import { redraw } from "./redraw.js";
import * as session from "./session.js";
import { checkSupervisor } from "./supervisor.js";
import { html, useEffect, useState } from "./ui.js";
import { clock } from "./words.js";

let state = {};

export async function startAccount() {
  state = await session.start();
  session.onChange((changed) => {
    state = changed;
    if (state.signedIn) closeDialog("account");
    else forgetPrivateText();
    exporter.connect();
    checkSupervisor();
    redraw();
  });
}

function forgetPrivateText() {
  exporter.forgetPrivateText();
  forgetReceipts();
}

// Why a sign-in link did not work, or null.
export function signInProblem() {
  return state.signedIn ? null : state.problem;
}

export function openAccount() {
  openDialog("account");
}

export function Account() {
  const { isSignedIn } = exporter;
  return html`<${Dialog} id="account" title=${isSignedIn ? "Signed-in devices" : "Sign in"}>
    <${isSignedIn ? Devices : SignIn} />
  <//>`;
}

function SignIn() {
  const [{ command, tokenFile, problem }, setAnswer] = useState({ ...state, problem: null });
  useEffect(() => void session.refresh().then(setAnswer), []);
  const submit = (event) => {
    event.preventDefault();
    session.signInWithToken(event.target.elements.token.value.trim()).then(setAnswer);
  };
  return html`<form class="stack" onSubmit=${submit}>
    <p>Run this on the exporter's machine, and open the link that it gives:</p>
    <code class="command" id="sign-in-command">${command}</code>
    <p>Or paste the exporter's token, which this prints:</p>
    <code class="command" id="token-file">cat ${tokenFile}</code>
    <div class="text-reply">
      <input name="token" type="password" aria-label="Token" placeholder="Token" autocomplete="current-password" required />
      <button class="primary">Sign in</button>
    </div>
    ${problem && html`<p class="warning" role="alert">${problem}</p>`}
  </form>`;
}

function Devices() {
  const [{ devices = [], problem }, setState] = useState({});
  const load = async (first) => {
    try {
      await first;
      if (session.key()) setState({ devices: await session.devices() });
    } catch (error) {
      setState({ devices, problem: error.message });
    }
  };
  useEffect(() => void load(), []);
  return html`<div class="stack">
    <ul class="devices">
      ${devices.map(({ id, name, signedInAt, lastSeenAt, isCurrent }) => html`<li key=${id}>
        <div>
          <b id="device-${id}"><bdi>${name}</bdi>${isCurrent && " (this one)"}</b>
          <small>Signed in ${clock(signedInAt)}, last seen ${clock(lastSeenAt)}</small>
        </div>
        <${Guarded}>
          <${Action} aria-describedby="device-${id}" onPress=${() => load(session.signOutDevice(id))}>Sign out<//>
        <//>
      </li>`)}
    </ul>
    ${problem && html`<p class="warning" role="alert">${problem}</p>`}
    <p class="hint">To add a phone, run <code>panewatch open --phone</code>.</p>
  </div>`;
}
