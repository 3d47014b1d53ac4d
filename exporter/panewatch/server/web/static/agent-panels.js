// The panels of an agent's view that only show facts.

import { exporter } from "./exporter.js";
import { Legend, Strip, longestFirst } from "./strip.js";
import { Names, Progress, costOf } from "./summary.js";
import { html, useMemo } from "./ui.js";
import { compact, duration, estimate, percent, shortPath } from "./words.js";

const TOKEN_TYPES = { input: "Input", output: "Output", cache_read: "Cache read", cache_write: "Cache write" };

export function Panel({ id, title, aside, children }) {
  return html`<section class="panel" id=${id} aria-labelledby="${id}-title">
    <div class="panel-top"><h2 id="${id}-title">${title}</h2>${aside && html`<small>${aside}</small>`}</div>
    ${children}
  </section>`;
}

export function Timeline({ name, stateSeconds }) {
  // The strip ends at a look that those totals already hold, so that its part does not outrun their whole.
  const until = useMemo(() => stateSeconds && Math.min(exporter.health.takenAt, exporter.now()), [stateSeconds]);
  const totals = longestFirst(Object.entries(stateSeconds ?? {}).filter(([, seconds]) => seconds >= 1));
  return html`<${Panel} title="Timeline" id="timeline">
    <${Strip} name=${name} isInSight hasLegend until=${until} />
    ${totals.length > 0 && html`<div id="state-totals">
      <small>Since it was first seen${stateSeconds.stuck >= 1 && ", with any long rest counted as stuck"}</small>
      <${Legend} totals=${totals} />
    </div>`}
  <//>`;
}

export function Tasks({ agent, tasks }) {
  return html`<${Panel} title="Tasks" id="tasks">
    <${Progress} agent=${agent} />
    ${tasks?.some(({ text }) => text) && html`<ul class="tasks">
      ${tasks.filter(({ text }) => text).map(({ text, done }) => html`<li data-done=${done}>
        <span class="unseen">${done ? "Done: " : "Open: "}</span><bdi>${text}</bdi>
      </li>`)}
    </ul>`}
  <//>`;
}

export function ChangedFiles({ files, cwd }) {
  if (!files?.length) return null;
  return html`<${Panel} title="Changed files" id="files" aside=${files.length}>
    <ul class="files">
      ${files.map(({ path, alsoChangedBy }) => html`<li key=${path}>
        <code><bdi>${shortPath(path, cwd)}</bdi></code>
        ${alsoChangedBy.length > 0 && html`<p class="warning shared">
          Also changed by <${Names} names=${alsoChangedBy} />.
        </p>`}
      </li>`)}
    </ul>
  <//>`;
}

export function FigureList({ agent, detail }) {
  const { filesWritten, filesEdited, filesRead, bashCommands, contemplations, thinkingTime, errors } = agent.indicators;
  const share = typeof agent.contextRatio === "number" ? ` (${percent(agent.contextRatio)})` : "";
  const figures = [
    ["Cost at list prices", costOf(agent)],
    ["Tokens in context", compact(agent.contextTokens) + share],
    ["Turns", compact(detail?.turns ?? null)],
    ["Waited for you", duration(detail?.needSeconds ?? null)],
    ["Files written", compact(filesWritten)],
    ["Edits", compact(filesEdited)],
    ["Files read", compact(filesRead)],
    ["Commands", compact(bashCommands)],
    ["Errors", compact(errors)],
    ["Thinking blocks", compact(contemplations)],
    ["Thinking time", duration(thinkingTime)],
  ];
  const costs = new Map(Object.entries(detail?.dollarsByModel ?? {}));
  const byModel = Object.entries(detail?.tokensByModel ?? {}).map(([model, tokens]) => [
    html`<bdi>${model}</bdi>, ${costs.has(model) ? estimate(costs.get(model)) : "no price"}`,
    tokens,
  ]);
  const usage = byModel.length || !agent.tokens ? byModel : [["all models", agent.tokens]];
  return html`<${Panel} title="Figures" id="figures">
    <${Pairs} pairs=${figures} />
    ${usage.map(([model, tokens]) => html`
      <h3>Tokens of ${model}</h3>
      <${Pairs} pairs=${Object.entries(TOKEN_TYPES).map(([type, label]) => [label, compact(tokens[type] ?? 0)])} />
    `)}
  <//>`;
}

export function Pairs({ pairs }) {
  return html`<dl class="pairs">${pairs.map(([label, value]) => html`<div><dt>${label}</dt><dd>${value}</dd></div>`)}</dl>`;
}
