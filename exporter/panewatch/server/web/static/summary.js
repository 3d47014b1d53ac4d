// The parts of an agent's summary, which its row and its own view share.

import { AgentLink } from "./address.js";
import { exporter } from "./exporter.js";
import { html } from "./ui.js";
import {
  NEARLY_FULL, NOT_KNOWN, clock, compact, counted, duration, estimate, percent, shownState, waitingSince,
} from "./words.js";

const MOST_NAMES = 3;

export function Where({ agent: { name, openCommand, repository, project, branch, model, kind } }) {
  const home = repository ?? (project !== name && project);
  // "claude · claude-opus-4-1" would say it twice.
  const client = !model.startsWith(kind) && kind;
  const parts = [openCommand && "background", home, branch, client, model].filter(Boolean);
  return html`<small class="where"><${Dotted} parts=${parts} /></small>`;
}

export function Dotted({ parts }) {
  return parts.map((part, index) => html`${index ? " · " : ""}<bdi>${part}</bdi>`);
}

export function Status({ agent }) {
  const details = [
    agent.outOfDate && "out of date",
    // A need's card gives the reason in a sentence.
    !agent.isResting && !agent.needsPerson && agent.reason?.replace("_", " "),
    agent.wakesAt && `until ${clock(agent.wakesAt)}`,
    agent.backgroundTasks && counted(agent.backgroundTasks, "background task"),
    agent.readFailure,
  ].filter(Boolean);
  return html`<div class="now">
    <span class="state">${shownState(agent)}</span>
    <small>
      <span class="age">${duration(exporter.now() - waitingSince(agent))}</span>
      <span class="detail">${details.map((detail) => ` · ${detail}`).join("")}</span>
      ${agent.state !== "exited" && html`<${Context} agent=${agent} />`}
    </small>
  </div>`;
}

// A client that has not given its window's size may still say, near the end, how much is left until it compacts.
function Context({ agent: { contextRatio, untilCompaction } }) {
  if (contextRatio === null && untilCompaction === null) return null;
  const words = contextRatio === null ? `${percent(untilCompaction)} left` : percent(contextRatio);
  const isNearlyFull = (contextRatio ?? 1 - untilCompaction) >= NEARLY_FULL;
  return html`${" · "}<span class="context" data-nearly-full=${isNearlyFull}>context ${words}</span>`;
}

// The estimate is never drawn, since it reaches 100% long before most work ends.
export function Progress({ agent: { progress, progressSource, tasksDone, tasksOpen, actions, indicators } }) {
  if (tasksDone === null) {
    return html`<div class="progress">
      <span class="amount">${actions === null ? NOT_KNOWN : counted(actions, "action")}</span>
      <small class="source">no task list</small>
    </div>`;
  }
  const list = progressSource === "spec" ? (indicators.taskSpecFile ?? "task spec") : "its to-do list";
  return html`<div class="progress">
    <span class="gauge">
      <span class="track"><i class="fill" style=${{ width: `${progress}%` }} /></span>
      <span class="amount">${progress}%</span>
    </span>
    <small class="source">${tasksDone}/${tasksDone + tasksOpen} · <bdi>${list}</bdi></small>
  </div>`;
}

export function Figures({ agent: { indicators: { filesWritten, filesEdited, filesRead, thinkingTime } } }) {
  const label = (text) => html`<span class="unseen">${text} </span>`;
  return html`<div class="figures">
    <div>
      ${label("Written")}<span class="written">${compact(filesWritten)}</span>
      ${filesEdited > 0 && html`<small class="edited">+${counted(filesEdited, "edit")}</small>`}
    </div>
    <div>${label("Read")}<span class="read">${compact(filesRead)}</span></div>
    <div>${label("Thinking")}<span class="thinking">${duration(thinkingTime)}</span></div>
  </div>`;
}

export function costOf({ pricedDollars, unpricedModels }) {
  if (pricedDollars === null) return unpricedModels.length ? "no price" : NOT_KNOWN;
  return estimate(pricedDollars, unpricedModels.length > 0);
}

export function Spend({ agent }) {
  const total = agent.tokens && Object.values(agent.tokens).reduce((sum, count) => sum + count, 0);
  return html`<div class="spend">
    <span class="cost">${costOf(agent)}</span>
    ${total !== null && html`<small><span class="tokens">${compact(total)}</span> tokens</small>`}
  </div>`;
}

export function Names({ names }) {
  const rest = names.length - MOST_NAMES;
  const links = names.slice(0, MOST_NAMES).map((name, index) => html`${index ? ", " : ""}<${AgentLink} name=${name} />`);
  return html`${links}${rest > 0 && ` and ${counted(rest, "other")}`}`;
}

export function SharedFiles({ agent: { sharesFilesWith: names } }) {
  return names?.length ? html`<p class="warning shared">Edits the same files as <${Names} names=${names} />.</p>` : null;
}
