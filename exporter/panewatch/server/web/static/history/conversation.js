// A past conversation: a row that opens to its last answer, figures, files, commits, waits and resume command.

import { Pairs } from "../agent-panels.js";
import { CopyButton } from "../copy.js";
import { Markdown } from "../markdown.js";
import { Dotted } from "../summary.js";
import { html, memo, useState } from "../ui.js";
import { NOT_KNOWN, clock, compact, counted, duration, excerptOf, shortPath } from "../words.js";
import { changedLines, costOf } from "./figures.js";

// Each ending's words, and the state whose colour it takes.
const ENDINGS = {
  complete: ["finished", "complete"],
  answered: ["answered", "complete"],
  asked: ["asked you", "waiting"],
  blocked: ["blocked", "stuck"],
  interrupted: ["interrupted", "idle"],
  error: ["failed", "error"],
  limit: ["hit a limit", "error"],
  open: ["not ended", "working"],
};
const NO_ENDING = ["no turn", "idle"];

export function Conversations({ conversations, isInDigest }) {
  return html`<ul class="list">
    ${conversations.map((each) => html`
      <${Conversation} key="${each.client} ${each.sessionId}" conversation=${each} isInDigest=${isInDigest} />
    `)}
  </ul>`;
}

const Conversation = memo(({ conversation, isInDigest }) => {
  const [isOpen, setOpen] = useState(false);
  const { title, sessionId, repository, branch, client, ending, errorReason, answer, resumeCommand } = conversation;
  const { lastAt, filesChanged, linesAdded, linesRemoved, waits, waitedSeconds, totalTokens } = conversation;
  const [words, state] = ENDINGS[ending] ?? NO_ENDING;
  const name = title || `Untitled (${sessionId.slice(0, 8)})`;
  const remarks = [
    !isInDigest && repository,
    branch,
    client,
    filesChanged && counted(filesChanged, "file"),
    linesAdded + linesRemoved > 0 && changedLines(conversation),
    waits && `waited ${duration(waitedSeconds)}`,
  ];
  return html`<li class="conversation" data-session=${sessionId} data-state=${state}>
    <details onToggle=${({ target }) => setOpen(target.open)}>
      <summary>
        <span class="about">
          <bdi class="conversation-title">${name}</bdi>
          <small class="where"><${Dotted} parts=${remarks.filter(Boolean)} /></small>
        </span>
        <span class="now">
          <span class="state">${words}${ending === "error" && errorReason && ` (${errorReason.replace("_", " ")})`}</span>
          <small>${when(lastAt)}</small>
        </span>
        <span class="spend">
          <span class="cost">${costOf(conversation)}</span><small>${compact(totalTokens)} tokens</small>
        </span>
        ${answer && !isOpen && html`<span class="excerpt"><bdi>${excerptOf(answer)}</bdi></span>`}
      </summary>
      ${isOpen && html`<${Details} conversation=${conversation} isInDigest=${isInDigest} />`}
    </details>
    ${resumeCommand && html`<${CopyButton} text=${resumeCommand} label="Copy the command that resumes ${name}" />`}
  </li>`;
});

// A record that has no time is kept at 0.
function when(seconds) {
  return seconds ? clock(seconds) : NOT_KNOWN;
}

function Details({ conversation, isInDigest }) {
  const { answer, files, filesChanged, deliveries, commits, pullRequests, needs, waits, cwd, resumeCommand } = conversation;
  const { tokens, startedAt, lastAt, turns, models } = conversation;
  const figures = [
    ["Began", when(startedAt)],
    ["Last record", when(lastAt)],
    ["Turns", compact(turns)],
    ["Input tokens", compact(tokens.input)],
    ["Output tokens", compact(tokens.output)],
    ["Cache read", compact(tokens.cache_read)],
    ["Cache write", compact(tokens.cache_write)],
    ["Models", html`<${Dotted} parts=${models.length ? models : [NOT_KNOWN]} />`],
  ];
  return html`<div class="conversation-details">
    <div class="stack">
      ${answer
        ? html`<${Markdown} text=${answer} />`
        : html`<p class="hint">There is no last answer, or its text is not kept.</p>`}
      <${Part} title="Changed files" listed=${files.length} total=${filesChanged}>
        <${Pairs} pairs=${files.map((file) => [
          html`<code><bdi>${shortPath(file.path, cwd) || "(its name is not kept)"}</bdi></code>`,
          changedLines(file),
        ])} />
      <//>
      <${Part} title="Commits and pull requests" listed=${deliveries.length} total=${commits + pullRequests}>
        <ul class="files">${deliveries.map(({ kind, reference, text }) => html`<li>
          ${kind === "commit" ? "Commit" : "Pull request"} <code>${reference}</code> <bdi class="hint">${text}</bdi>
        </li>`)}</ul>
      <//>
      <${Part} title="Waits" listed=${needs.length} total=${waits}><${Waits} waits=${needs} /><//>
    </div>
    <div>
      <${Pairs} pairs=${figures} />
      ${isInDigest && html`<small>Turns, tokens, changes and waits are those of the digest's period.</small>`}
    </div>
    ${resumeCommand
      ? html`<code class="command resume">${resumeCommand}</code>`
      : html`<p class="hint resume">It has no resume command: its transcript is gone, or its client cannot resume it.</p>`}
  </div>`;
}

function Part({ title, listed, total, children }) {
  if (!total) return null;
  return html`<div>
    <h3>${title} <span class="count">${listed < total ? `${listed} of ${total}` : total}</span></h3>
    ${children}
  </div>`;
}

// A wait that no exporter watched has no agent's name. It goes by its conversation's title, if that is listed.
export function Waits({ waits, repositories = [] }) {
  const listed = repositories.flatMap(({ conversations }) => conversations);
  const titleOf = ({ since, kind }) =>
    listed.find(({ needs }) => needs.some((need) => need.since === since && need.kind === kind))?.title;
  return html`<${Pairs} pairs=${waits.map((wait) => [
    html`<${Dotted} parts=${[wait.agent || titleOf(wait), wait.kind, when(wait.since)].filter(Boolean)} />`,
    duration(wait.seconds),
  ])} />`;
}
