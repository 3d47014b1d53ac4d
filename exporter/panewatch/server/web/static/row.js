// One agent in the inbox. With a need it is a card, and with finished work it shows how the last answer begins.

import { endNeed } from "./actions.js";
import { AgentLink } from "./address.js";
import { CopyButton } from "./copy.js";
import { Action, Guarded } from "./guard.js";
import { Need } from "./need.js";
import { usePostponed } from "./postponing.js";
import { useTicksInSight } from "./sight.js";
import { Strip } from "./strip.js";
import { Figures, Progress, SharedFiles, Spend, Status, Where } from "./summary.js";
import { html, memo, useRef } from "./ui.js";
import { excerptOf, shownState } from "./words.js";

export const Row = memo(({ agent, group, isLinked, sharers, ...access }) => {
  const ref = useRef();
  const isInSight = useTicksInSight(ref);
  const { name, title } = agent;
  if (usePostponed(ref, isInSight)) {
    return html`<li class="agent postponed" ref=${ref} tabindex="-1" data-name=${name}><bdi>${name}</bdi></li>`;
  }
  return html`<li class="agent" ref=${ref} tabindex="-1" data-name=${name} data-state=${shownState(agent)}
    data-crashed=${agent.reason === "crashed"} data-out-of-date=${agent.outOfDate} aria-current=${isLinked || undefined}>
    <div class="who">
      <h3><${AgentLink} class="name" data-focus="name" name=${name} /></h3>
      ${title && html`<bdi class="title">${title}</bdi>`}
      <${Where} agent=${agent} />
    </div>
    <${Status} agent=${agent} />
    <${Progress} agent=${agent} />
    ${group !== "needed" && html`<${Figures} agent=${agent} />`}
    <${Spend} agent=${agent} />
    <${Strip} name=${name} isInSight=${isInSight} />
    <${CopyButton} text=${agent.jumpCommand} label="Copy the command that goes to ${name}" />
    <${SharedFiles} agent=${agent} />
    ${group === "needed" && html`<${Need} agent=${agent} sharers=${sharers} isWhole=${isLinked} ...${access} />`}
    ${group === "review" && html`<${Review} agent=${agent} ...${access} />`}
  </li>`;
});

function Review({ agent: { name, need, needDetail }, isSignedIn, isConnected }) {
  if (!isSignedIn) return null;
  return html`<div class="review" data-need=${need.id}>
    <p class="excerpt"><bdi>${needDetail && excerptOf(needDetail.text)}</bdi></p>
    <${Guarded} key=${need.id} class="buttons" isOff=${!isConnected}>
      <${AgentLink} class="button" name=${name} aria-label="Read the work of ${name}">Read<//>
      <${Action} class="quiet" onPress=${() => endNeed(name, need.id, "seen")}>Mark as seen<//>
    <//>
  </div>`;
}
