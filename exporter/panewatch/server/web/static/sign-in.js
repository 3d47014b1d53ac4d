// The form that stands in for the page until a browser may view it. A link, or a key from an earlier visit, gets past it.

import * as session from "./session.js";

let isEntering = false;

function show({ signedIn, problem }) {
  if (signedIn) enter();
  else if (problem) say(problem);
}

function say(problem) {
  document.querySelector("[role=alert]").textContent = problem;
}

// The exporter has just set its cookie. Were that not kept, loading the page again would bring this form back for ever.
async function enter() {
  if (isEntering) return;
  isEntering = true;
  const response = await fetch("api/health").catch(() => null);
  isEntering = Boolean(response?.ok);
  if (isEntering) location.reload();
  else if (response?.status === 401) say("This browser did not keep the exporter's cookie. Allow cookies for this address.");
  else say("The exporter did not answer. Load this page again.");
}

// The answer to a posted form cannot be loaded again, so the form is posted only where scripts are off.
document.querySelector("form").addEventListener("submit", (event) => {
  event.preventDefault();
  session.signInWithToken(event.target.elements.token.value).then(show);
});

const state = await session.start();
session.onChange(show);
show(state);
