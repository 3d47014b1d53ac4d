// A box for an answer in the person's own words.

import { useDraft } from "./drafts.js";
import { Action } from "./guard.js";
import { html } from "./ui.js";

export function TextReply({ label, placeholder, name, draftKey, send }) {
  const [{ text = "" }, update] = useDraft(draftKey, name);
  return html`<div class="text-reply" data-form>
    <${TextBox} label=${label} placeholder=${placeholder} focusKey=${draftKey} text=${text}
      onText=${(typed) => update({ text: typed })} />
    <${Action} class="primary send" isOff=${!text.trim()} onPress=${() => send({ text: text.trim() })}>Send<//>
  </div>`;
}

// Enter makes a new line, as a phone's keyboard has no other way to. With Ctrl or ⌘ it presses the form's Send.
export function TextBox({ label, placeholder = label, focusKey, text, onText }) {
  const onKeyDown = (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || event.repeat || event.isComposing) return;
    event.preventDefault();
    event.target.closest("[data-form]").querySelector(".send").click();
  };
  return html`<textarea rows="1" aria-label=${label} placeholder=${placeholder} data-focus=${focusKey} dir="auto"
    value=${text} onInput=${({ target }) => onText(target.value)} onKeyDown=${onKeyDown} />`;
}
