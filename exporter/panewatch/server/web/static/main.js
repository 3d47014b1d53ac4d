// Starts the page, and draws it whenever something has changed.

import { startAccount } from "./account.js";
import { returnOrphanedDrafts } from "./actions.js";
import { currentAddress, go } from "./address.js";
import { announceNewNeeds } from "./announcer.js";
import { App } from "./app.js";
import { arriving } from "./arrival.js";
import { exporter } from "./exporter.js";
import { keepingPlace } from "./focus.js";
import { checkPlaces, startGuard, unsettleAll } from "./guard.js";
import { fetchWantedTransitions } from "./transitions.js";
import { startKeyboard } from "./keyboard.js";
import { drawWith, redraw } from "./redraw.js";
import { startSeeing } from "./seen.js";
import { isFleetLarge, tick } from "./sight.js";
import { chooseSpan } from "./strip.js";
import { watchSupervisor } from "./supervisor.js";
import { drawTab } from "./tab.js";
import { restoreTheme } from "./theme.js";
import { html, options, render } from "./ui.js";

const TICK_MS = 1000;
const TRANSITIONS_MS = 200;
let wasHidden = false;

function draw() {
  const address = currentAddress();
  const agents = [...exporter.agents.values()];
  drawTab(address, agents);
  // A hidden page is drawn once more, without its green light, since a phone shows that picture when it wakes.
  if (document.hidden && wasHidden) return;
  wasHidden = document.hidden;
  const linked = address.need ? agents.find((agent) => agent.need?.id === address.need) : null;
  if (linked && !linked.needsPerson) return go({ agent: linked.name }, { inPlace: true });

  const link = document.hidden && exporter.link === "live" ? "connecting" : exporter.link;
  if (exporter.isConnected) returnOrphanedDrafts();
  document.body.dataset.link = link;
  document.body.classList.toggle("large-fleet", isFleetLarge());
  const app = html`<${App} address=${address} link=${link} />`;
  arriving(address, () => keepingPlace(() => render(app, document.getElementById("app"))));
  checkPlaces();
  if (exporter.isConnected) announceNewNeeds(agents);
}

function onWake() {
  exporter.checkSilence();
  unsettleAll();
  redraw();
}

function drawClocks() {
  chooseSpan();
  tick();
}

async function fetchTransitions() {
  if (exporter.isConnected && (await fetchWantedTransitions((path) => exporter.get(path)))) drawClocks();
}

restoreTheme();
history.scrollRestoration = "manual";
drawWith(draw);
// A component that draws itself again may take the focused element away too.
options.debounceRendering = (drawChanged) => queueMicrotask(() => keepingPlace(drawChanged));
redraw();
startGuard();
startKeyboard();
startSeeing();
addEventListener("popstate", redraw);
addEventListener("pageshow", onWake);
document.addEventListener("visibilitychange", onWake);
await startAccount();
exporter.start();
watchSupervisor();
setInterval(() => document.hidden || drawClocks(), TICK_MS);
setInterval(fetchTransitions, TRANSITIONS_MS);
