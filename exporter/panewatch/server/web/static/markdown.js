// Markdown as elements. Only marked's lexer is used: markup stays text, nothing is loaded, and nothing is hidden.

import { h, html, memo } from "./ui.js";
import { lexer } from "./vendor/marked.js";
import { printable } from "./words.js";

const WRAPPERS = { paragraph: "p", blockquote: "blockquote", list_item: "li", strong: "strong", em: "em", del: "del" };

export const Markdown = memo(({ text }) => {
  try {
    return html`<div class="prose">${elementsOf(lexer(text, { gfm: true, breaks: true }))}</div>`;
  } catch {
    return html`<pre class="code">${text}</pre>`; // It is nested too deeply.
  }
});

function elementsOf(tokens) {
  return tokens.map(elementOf);
}

function elementOf(token) {
  const { type, tokens, text, raw } = token;
  if (type in WRAPPERS) return h(WRAPPERS[type], null, elementsOf(tokens));
  switch (type) {
    case "text":
    case "escape":
      return tokens ? elementsOf(tokens) : printable(text);
    case "heading": // An agent's headings are no part of the page's outline.
      return html`<p class="heading">${elementsOf(tokens)}</p>`;
    case "list":
      return h(token.ordered ? "ol" : "ul", token.ordered ? { start: token.start } : null, elementsOf(token.items));
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "code":
      return html`<pre class="code">${text}</pre>`;
    case "codespan":
      return html`<code>${text}</code>`;
    case "table":
      return tableOf(token);
    case "br":
    case "hr":
      return h(type);
    case "space":
      return null;
    case "def":
      return html`<p>${raw}</p>`;
    default: // Links, images and HTML are shown as they were written.
      return token.block ? html`<pre class="code">${raw}</pre>` : raw;
  }
}

function tableOf({ header, rows }) {
  const row = (cells, tag) => h("tr", null, cells.map(({ tokens }) => h(tag, null, elementsOf(tokens))));
  return html`<table><thead>${row(header, "th")}</thead><tbody>${rows.map((cells) => row(cells, "td"))}</tbody></table>`;
}
