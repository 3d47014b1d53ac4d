// What a need asks: a command, a change to a file, a plan, questions, or the agent's last answer.

import { Markdown } from "./markdown.js";
import { html, memo, useState } from "./ui.js";
import { shortPath } from "./words.js";

const PROSE_KINDS = new Set(["asked", "blocked", "unfinished", "review"]);
const FOLD_LINES = 16;
const LINE_LENGTH = 70;

// Where the choices are offered as buttons, they and their questions are left to those.
export const Asked = memo(({ need: { kind, text, request }, cwd, isWhole, showsChoices }) => {
  const { tool, command, path, description, diff, plan, isCut, warning, questions = [], options = [] } = request ?? {};
  if (PROSE_KINDS.has(kind)) {
    // An answer ends with what it asks.
    return text && html`<${Folded} text=${text} isWhole=${isWhole} keeps="end"><${Markdown} text=${text} /><//>`;
  }
  const isDescribed = command || diff || plan || path || questions.length > 0;
  const subject = !plan && !questions.length && [tool, shortPath(path, cwd)].filter(Boolean);
  return html`<div class="asked">
    ${subject?.length > 0 && html`<p class="subject">${subject.map((part) => html`<bdi>${part}</bdi>`)}</p>`}
    ${warning && html`<p class="warning"><bdi>${warning}</bdi></p>`}
    ${command && html`<pre class="code asked-command">${command}</pre>`}
    ${description && html`<p class="description"><bdi>${description}</bdi></p>`}
    ${diff && html`<${Folded} text=${diff} isWhole=${isWhole}><${Diff} text=${diff} path=${path} /><//>`}
    ${plan && html`<${Folded} text=${plan} isWhole=${isWhole}><${Markdown} text=${plan} /><//>`}
    ${!isDescribed && text && html`<pre class="code">${text}</pre>`}
    ${isCut && html`<p class="warning is-cut">
      This is too long to show whole. Read the rest in its pane before you agree.
    </p>`}
    ${showsChoices && [...questions, { options }].map((question) => html`<${Choices} ...${question} />`)}
  </div>`;
});

function Choices({ text, options }) {
  return html`
    ${text && html`<p class="question-text"><bdi>${text}</bdi></p>`}
    ${options.length > 0 && html`<ol class="choices">
      ${options.map(({ label, description }) => html`<li><bdi>${label}</bdi> <small>${description}</small></li>`)}
    </ol>`}
  `;
}

function Diff({ text, path }) {
  const header = `--- ${path}\n+++ ${path}\n`; // It would only repeat the line above.
  const lines = text.slice(text.startsWith(header) ? header.length : 0).replace(/\n$/, "").split("\n");
  const firstHunk = lines.findIndex((line) => line.startsWith("@@"));
  const kindOf = (line, index) => (index < firstHunk ? "hunk" : { "+": "added", "-": "removed", "@": "hunk" }[line[0]]);
  return html`<pre class="code diff">
    ${lines.map((line, index) => html`<span class=${kindOf(line, index)}>${line}${"\n"}</span>`)}
  </pre>`;
}

// A command is never folded, since its end matters as much as its start.
function Folded({ text, isWhole, keeps = "start", children }) {
  const [isUnfolded, setUnfolded] = useState(false);
  const height = text.split("\n").reduce((sum, line) => sum + Math.max(1, Math.ceil(line.length / LINE_LENGTH)), 0);
  const isLong = height > FOLD_LINES && !isWhole;
  return html`<div class="fold">
    <div data-folded=${isLong && !isUnfolded ? keeps : undefined}>${children}</div>
    ${isLong && html`<button type="button" class="quiet" aria-expanded=${isUnfolded}
      onClick=${() => setUnfolded(!isUnfolded)}>
      ${isUnfolded ? "Show less" : "Show all of it"}
    </button>`}
  </div>`;
}
