// The controls that answer a need. They offer its `replyForms`, and nothing else.

import { useDraft } from "./drafts.js";
import { Action } from "./guard.js";
import { OptionButton, Questions } from "./questions.js";
import { TextReply } from "./text-reply.js";
import { html, useLayoutEffect, useRef } from "./ui.js";

const YES = { permission: "Yes, once", plan: "Approve" };
const NO = { plan: "Reject", question: "Decline to answer" };

export function Answer({ need: { kind, request, replyForms }, name, draftKey, send }) {
  const offers = (form) => replyForms.includes(form);
  const shared = { name, draftKey, send };
  const asksQuestions = request?.questions.length > 0 && (offers("option") || offers("text"));
  const options = offers("option") ? optionsBeyondYesAndNo(request?.options ?? [], offers) : [];
  const { true: widening = [], false: plain = [] } = Object.groupBy(options, ({ effect }) => effect === "widens");
  const isOnlyWayOn = !offers("yes") && plain.every(({ effect }) => effect === "refuse");
  const once = request?.options.find(({ effect }) => effect === "once");
  const yes = YES[kind] ?? "Yes";
  const choose = (choice) => () => send({ choice });
  const button = (option) => html`<${OptionButton} option=${option} onPress=${() => send({ options: [option.label] })} />`;
  return html`
    ${asksQuestions && html`<${Questions} questions=${request.questions} offers=${offers} ...${shared} />`}
    ${!asksQuestions && offers("text") && html`<${TextReply} label="Reply to ${name}" placeholder="Reply" ...${shared} />`}
    ${plain.length > 0 && html`<div class="options">${plain.map(button)}</div>`}
    ${offers("yes") && html`<${Action} class="primary main" onPress=${choose("yes")}>${yes}<//>`}
    ${offers("no") && html`<${Action} class=${asksQuestions ? "quiet decline" : "main"} onPress=${choose("no")}>
      ${NO[kind] ?? "No"}
    <//>`}
    ${offers("no_with_words") && html`<${Refusal} isPlan=${kind === "plan"} ...${shared} />`}
    ${kind !== "permission" && offers("yes") && once && html`<small class="meaning">
      ${yes} picks “<bdi>${once.label}</bdi>”.
    </small>`}
    ${widening.length > 0 && html`<details class="widening" open=${isOnlyWayOn || undefined}>
      <summary>${isOnlyWayOn ? "Lasting permissions" : "Allow more than this"}</summary>
      <p>These widen its permissions or change its mode, so it will ask less from now on.</p>
      <div class="options">${widening.map(button)}</div>
    </details>`}
  `;
}

// Yes and No stand for the dialog's own option of that effect, where it has just one.
function optionsBeyondYesAndNo(options, offers) {
  const isOnly = (effect) => options.filter((option) => option.effect === effect).length === 1;
  const isCovered = { once: offers("yes"), refuse: offers("no") };
  return options.filter(({ effect }) => !(isCovered[effect] && isOnly(effect)));
}

function Refusal({ isPlan, name, draftKey, send }) {
  const [{ isOpen }, update] = useDraft(draftKey, name);
  const wasAsked = useRef(false);
  const box = useRef();
  useLayoutEffect(() => {
    if (isOpen && wasAsked.current) box.current.querySelector("textarea").focus();
  }, [isOpen]);
  const toggle = () => {
    wasAsked.current = true;
    update({ isOpen: !isOpen });
  };
  return html`
    <button type="button" class="with-words" aria-expanded=${Boolean(isOpen)} onClick=${toggle}>
      ${isPlan ? "Ask for changes" : "No, and say why"}
    </button>
    ${isOpen && html`<div class="refusal" ref=${box}>
      <${TextReply} label=${isPlan ? "What should change in the plan" : "What it should do instead"} name=${name}
        draftKey=${draftKey} send=${({ text }) => send({ choice: "no", text })} />
    </div>`}
  `;
}
