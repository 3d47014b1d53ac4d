// The controls for a dialog's questions. A lone question with one choice is answered by one press.

import { useDraft } from "./drafts.js";
import { Action } from "./guard.js";
import { TextBox, TextReply } from "./text-reply.js";
import { html, useId } from "./ui.js";

const OWN_WORDS = "In your own words";

export function Questions({ questions, offers, ...shared }) {
  const [first] = questions;
  if (questions.length > 1 || first.takesSeveral) {
    return html`<${Form} questions=${questions} offers=${offers} ...${shared} />`;
  }
  return html`<fieldset class="question">
    <${Legend} ...${first} />
    ${offers("option") && html`<div class="options">
      ${first.options.map(
        (option) => html`<${OptionButton} option=${option} onPress=${() => shared.send({ options: [option.label] })} />`,
      )}
    </div>`}
    ${offers("text") && html`<${TextReply} label=${OWN_WORDS} ...${shared} />`}
  </fieldset>`;
}

export function OptionButton({ option, onPress }) {
  return html`<${Action} class="option" onPress=${onPress}><${OptionText} ...${option} /><//>`;
}

function OptionText({ label, description }) {
  return html`<span><bdi>${label}</bdi> ${description && html`<small><bdi>${description}</bdi></small>`}</span>`;
}

function Legend({ header, text, takesSeveral }) {
  const about = [header, takesSeveral && "Choose any"].filter(Boolean).join(" · ");
  return html`<legend>
    ${about && html`<small><bdi>${about}</bdi></small>`} <bdi class="question-text">${text}</bdi>
  </legend>`;
}

function Form({ questions, offers, name, draftKey, send }) {
  const [draft, update] = useDraft(draftKey, name);
  const answers = questions.map((question, index) => {
    const { options = [], text = "" } = draft.answers?.[index] ?? {};
    return { options: question.options.map(({ label }) => label).filter((label) => options.includes(label)), text };
  });
  const replies = answers.map(({ options, text }) => ({ options, text: text.trim() }));
  const isComplete = replies.every(({ options, text }) => options.length || text);
  const submit = () => send(replies.length === 1 ? replies[0] : { questions: replies });
  return html`<div class="questions" data-form>
    ${questions.map((question, index) => html`<${Question} question=${question} offers=${offers} answer=${answers[index]}
      focusKey="${draftKey} ${index}" onAnswer=${(answer) => update({ answers: answers.with(index, answer) })} />`)}
    <${Action} class="primary send" isOff=${!isComplete} onPress=${submit}>Send<//>
  </div>`;
}

// With one choice, an option and one's own words rule each other out. The later of the two stands.
function Question({ question, offers, answer: { options, text }, focusKey, onAnswer }) {
  const { takesSeveral } = question;
  const group = useId();
  const choose = (label, isChosen) => {
    if (!takesSeveral) return onAnswer({ options: [label], text: "" });
    onAnswer({ options: isChosen ? [...options, label] : options.filter((each) => each !== label), text });
  };
  return html`<fieldset class="question">
    <${Legend} ...${question} />
    ${offers("option") && html`<div class="options">
      ${question.options.map((option) => html`<label class="option">
        <input type=${takesSeveral ? "checkbox" : "radio"} name=${group} checked=${options.includes(option.label)}
          onChange=${({ target }) => choose(option.label, target.checked)} />
        <${OptionText} ...${option} />
      </label>`)}
    </div>`}
    ${offers("text") && html`<${TextBox} label=${OWN_WORDS} focusKey=${focusKey} text=${text}
      onText=${(typed) => onAnswer({ options: takesSeveral ? options : [], text: typed })} />`}
  </fieldset>`;
}
