// The past conversations, the latest first, and the box that searches them.

import { go } from "../address.js";
import { html } from "../ui.js";
import { Unpriced } from "../unpriced.js";
import { counted } from "../words.js";
import { Conversations } from "./conversation.js";
import { Nothing } from "./index-state.js";
import { Answer, ask, useAnswer } from "./query.js";

const PAGE_SIZE = 20;
const TYPING_MS = 200;
const LONGEST_SEARCH = 200;

// One run of typing is one step for Back.
function type({ target }) {
  go({ history: "conversations", search: target.value }, { inPlace: history.state?.isTyped, note: { isTyped: true } });
}

export function Search({ address, index }) {
  const page = /^[1-9]\d{0,5}$/.test(address.page) ? Number(address.page) : 1;
  const wanted = { search: address.search, limit: PAGE_SIZE, offset: (page - 1) * PAGE_SIZE };
  const answer = useAnswer(() => ask("conversations", wanted), JSON.stringify(wanted), index.version, TYPING_MS);
  const turnTo = (number) => {
    go({ history: "conversations", search: address.search, page: number > 1 && number });
    scrollTo(0, 0);
    document.getElementById("found").focus({ preventScroll: true });
  };
  const draw = ({ conversations, total }) => {
    if (!total) return html`<${Nothing} index=${index}><${address.search.trim() ? NoMatch : None} /><//>`;
    const pages = Math.ceil(total / PAGE_SIZE);
    return html`
      ${conversations.length > 0 && html`<${Conversations} conversations=${conversations} />`}
      ${(pages > 1 || page > 1) && html`<nav class="pages" aria-label="Pages">
        ${page > 1 && html`<button type="button" onClick=${() => turnTo(Math.min(page - 1, pages))}>Newer</button>`}
        <small>${page > pages ? "There is no such page." : `Page ${page} of ${pages}`}</small>
        ${page < pages && html`<button type="button" onClick=${() => turnTo(page + 1)}>Older</button>`}
      </nav>`}
      <${Unpriced} models=${conversations.flatMap((each) => each.unpricedModels)} />
    `;
  };
  return html`<div class="stack" id="conversations">
    <div class="toolbar" role="search">
      <input id="search" type="search" placeholder="Search titles, answers, repositories and branches"
        aria-label="Search past conversations" aria-keyshortcuts="/" maxlength=${LONGEST_SEARCH}
        autocomplete="off" autocapitalize="off" spellcheck=${false} value=${address.search} onInput=${type} />
      <small id="found" role="status" tabindex="-1">${answer.value && counted(answer.value.total, "conversation")}</small>
    </div>
    <h2 class="unseen">Conversations</h2>
    <${Answer} answer=${answer}>${draw}<//>
  </div>`;
}

function NoMatch() {
  return html`<h2>No conversation has all these words</h2>
    <p>Titles and last answers are searched only for as long as the index keeps them. See <code>[history] text_days</code>.</p>`;
}

function None() {
  return html`<h2>No conversations yet</h2>
    <p>None was found in the clients' folders. One shows up here whether or not it ran in tmux.</p>`;
}
