// One agent's own view: its need, its last answer, its screen, and all that is known of it.

import { openAccount } from "./account.js";
import { answerNeed, replyAtPrompt } from "./actions.js";
import { InboxLink } from "./address.js";
import { ChangedFiles, FigureList, Panel, Tasks, Timeline } from "./agent-panels.js";
import { CopyButton } from "./copy.js";
import { draftKeyOf } from "./drafts.js";
import { exporter } from "./exporter.js";
import { Guarded } from "./guard.js";
import { HostNotes } from "./hosts.js";
import { Markdown } from "./markdown.js";
import { Need, obstacleTo } from "./need.js";
import { usePolled } from "./polled.js";
import { useSeen } from "./seen.js";
import { useTicksInSight } from "./sight.js";
import { SharedFiles, Status, Where } from "./summary.js";
import { TextReply } from "./text-reply.js";
import { html, useRef } from "./ui.js";
import { duration, printable, shownState } from "./words.js";

const DETAIL_MS = 3000;
const SCREEN_MS = 1500;
const OLD_SCREEN_SECONDS = 6;

// As in the API, letter case does not count, and an alias will do.
export function findAgent(name) {
  const [agents, wanted] = [[...exporter.agents.values()], name.normalize().toLowerCase()];
  const byName = exporter.agents.get(name) ?? agents.find((agent) => agent.name.normalize().toLowerCase() === wanted);
  return byName ?? agents.find((agent) => agent.alias === wanted);
}

export function AgentView({ name, access }) {
  const agent = findAgent(name);
  return html`<div class="agent-view">
    <${InboxLink} class="button quiet back">← Inbox<//>
    ${agent && html`<${Found} key=${agent.name} agent=${agent} access=${access} />`}
    ${!agent && access.isConnected && html`<section class="blank" id="agent-gone">
      <h1 id="headline" tabindex="-1">No agent is named <bdi>${printable(name)}</bdi></h1>
      <p>It may have been renamed, or have left.</p>
      <${HostNotes} name=${name.split("/")[0]} />
    </section>`}
  </div>`;
}

function Found({ agent, access }) {
  const ref = useRef();
  useTicksInSight(ref);
  const path = access.isSignedIn ? `api/agents/${encodeURIComponent(agent.name)}` : null;
  const { value: detail } = usePolled(path && `${path}/detail`, DETAIL_MS, `${agent.since} ${agent.need?.id}`);
  const isAnswerInNeed = ["asked", "blocked"].includes(agent.need?.kind) && agent.needDetail?.text === detail?.lastAnswer;
  return html`<article ref=${ref} data-state=${shownState(agent)} data-crashed=${agent.reason === "crashed"}
    data-out-of-date=${agent.outOfDate}>
    <div class="agent-top">
      <div class="who">
        <h1 id="headline" tabindex="-1"><bdi>${agent.name}</bdi></h1>
        ${agent.title && html`<bdi class="title">${agent.title}</bdi>`}
        <${Where} agent=${agent} />
      </div>
      <${Status} agent=${agent} />
    </div>
    ${agent.host && html`<${HostNotes} name=${agent.host} />`}
    <${SharedFiles} agent=${agent} />
    <div class="panels">
      <div>
        ${agent.needsPerson && html`<section class="panel needed" aria-label="What it needs">
          <${Need} agent=${agent} isWhole isOpened ...${access} />
        </section>`}
        ${!access.isSignedIn && !agent.needsPerson && html`<p class="panel hint">
          <button type="button" onClick=${openAccount}>Sign in</button> to see its screen, last answer, files and tasks.
        </p>`}
        ${detail && !isAnswerInNeed && html`<${LastAnswer} agent=${agent} detail=${detail} access=${access} />`}
        ${path && html`<${Screen} path="${path}/screen" agent=${agent} />`}
        <${Timeline} name=${agent.name} stateSeconds=${detail?.stateSeconds} />
      </div>
      <div>
        <${Tasks} agent=${agent} tasks=${detail?.tasks} />
        <${ChangedFiles} files=${detail?.changedFiles} cwd=${detail?.cwd} />
        <${FigureList} agent=${agent} detail=${detail} />
        <${Place} agent=${agent} cwd=${detail?.cwd} />
      </div>
    </div>
  </article>`;
}

// A review is shown here, so that nothing on the screen changes when reading it ends it.
function LastAnswer({ agent, detail, access: { mode, isConnected } }) {
  const ref = useRef();
  const review = agent.need?.kind === "review" ? agent.needDetail : null;
  // `detail` may still hold the answer before this one.
  useSeen(ref, detail.needDetail?.id === review?.id ? review : null, true);
  const isAtPrompt = !agent.needsPerson && !agent.outOfDate && detail.replyForms?.includes("text");
  const obstacle = !agent.needsPerson && obstacleTo(detail, mode);
  const send = (reply) => (review ? answerNeed(agent, reply) : replyAtPrompt(agent, reply));
  if (!detail.lastAnswer && !review && !isAtPrompt) return null;
  return html`<${Panel} title="Last answer" id="last-answer">
    <div ref=${ref}>
      ${detail.lastAnswer ? html`<${Markdown} text=${detail.lastAnswer} />` : html`<p class="hint">None is known.</p>`}
    </div>
    ${obstacle}
    ${isAtPrompt && !obstacle && mode && html`<${Guarded} key=${agent.since} class="answer" isOff=${!isConnected}>
      <${TextReply} label="Reply to ${agent.name}" placeholder="Reply" name=${agent.name}
        draftKey=${draftKeyOf(agent)} send=${send} />
    <//>`}
  <//>`;
}

function Screen({ path, agent }) {
  const { value: screen, hasFailed } = usePolled(agent.pane ? path : null, SCREEN_MS);
  if (!agent.pane) return null;
  const age = screen ? exporter.now() - screen.takenAt : 0;
  const isLive = screen && !hasFailed && exporter.isConnected && age < OLD_SCREEN_SECONDS;
  const aside = isLive ? "live" : screen && `not live: taken ${duration(age)} ago`;
  return html`<${Panel} title="Screen" id="screen" aside=${aside}>
    ${screen && html`<pre class="screen" tabindex="0" role="group" aria-label="The pane's text">
      ${screen.text.trimEnd()}
    </pre>`}
    ${!screen && html`<p class="hint">${hasFailed ? "Its pane cannot be read." : "Reading its pane…"}</p>`}
  <//>`;
}

function Place({ agent: { name, host, kind, session, window, pane, jumpCommand }, cwd }) {
  return html`<${Panel} title="Where it runs" id="place">
    <p>${kind} ${pane ? html`in <bdi>${session}:${window}</bdi>, pane ${pane}` : "in no pane"}${host && `, on ${host}`}</p>
    ${cwd && html`<p class="hint"><bdi>${cwd}</bdi></p>`}
    <small>To go there, run this on the exporter's machine:</small>
    <div class="jump">
      <code class="command">${jumpCommand}</code>
      <${CopyButton} text=${jumpCommand} label="Copy the command that goes to ${name}" />
    </div>
  <//>`;
}
