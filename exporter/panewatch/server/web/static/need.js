// An open need: what is asked, and the means to answer it or the reason why there are none.

import { openAccount } from "./account.js";
import { answerNeed, endNeed } from "./actions.js";
import { Answer } from "./answer.js";
import { draftKeyOf } from "./drafts.js";
import { Action, Guarded } from "./guard.js";
import { Asked } from "./request.js";
import { useSeen } from "./seen.js";
import { Names } from "./summary.js";
import { html, memo, useRef } from "./ui.js";
import { why } from "./words.js";

// `isWhole` shows long text unfolded. `isOpened` is for the agent's own view, where a person is reading this very need.
export const Need = memo(({ agent, sharers, isWhole, isOpened, isSignedIn, isConnected, mode }) => {
  const ref = useRef();
  const need = isSignedIn ? agent.needDetail : null;
  useSeen(ref, agent.outOfDate ? null : need, isOpened);
  const obstacle = need && (agent.state !== "exited" || agent.outOfDate) && obstacleTo(need, mode);
  const isAnswerable = need && !obstacle && mode !== null && need.replyForms.length > 0;
  return html`<div class="need" ref=${ref} data-need=${agent.need.id} data-kind=${agent.need.kind}>
    <p class="why">${why(agent)}${sharers && html` So did <${Names} names=${sharers.map(({ name }) => name)} />.`}</p>
    ${!isSignedIn && html`<p class="hint">
      <button type="button" onClick=${openAccount}>Sign in</button> to see what it asks, and to answer.
    </p>`}
    ${need && html`<${Asked} key=${need.id} need=${need} cwd=${agent.cwd} isWhole=${isWhole}
      showsChoices=${!isAnswerable} />`}
    ${obstacle}
    ${need && !obstacle && !need.replyForms.length && agent.state === "waiting" && html`<p class="hint">
      This dialog can be answered only in its pane.
    </p>`}
    ${need && html`<${Guarded} key="${need.id} ${need.mark} ${isAnswerable}" class="answer" isOff=${!isConnected}>
      ${isAnswerable && html`<${Answer} need=${need} name=${agent.name} draftKey=${draftKeyOf(agent)}
        send=${(reply) => answerNeed(agent, reply)} />`}
      ${!agent.outOfDate && html`<${Action} class="quiet dismiss" onPress=${() => endNeed(agent.name, need.id, "dismiss")}>
        Dismiss
      <//>`}
    <//>`}
  </div>`;
});

// What stands in the way of an answer, as a hint, or null. Another host's own mode shows in `cannotAnswer`.
export function obstacleTo({ cannotAnswer, replyForms, host }, mode) {
  if (cannotAnswer) return html`<p class="hint cannot-answer">${cannotAnswer}</p>`;
  if (host || !replyForms?.length || [null, "manual", "act"].includes(mode)) return null;
  return html`<p class="hint answering-off">
    ${mode === "off" ? "Answering is off." : `Answering is off in the mode ${mode}.`} To answer from here, start panewatch with <code>--supervisor manual</code>.
  </p>`;
}
