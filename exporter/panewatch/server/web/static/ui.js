// Preact, as the page uses it. Whatever is put into an `html` template becomes text, and never markup.

import htm from "./vendor/htm.js";
import { Component, h } from "./vendor/preact.js";

export { createContext, h, options, render } from "./vendor/preact.js";
export { useContext, useEffect, useId, useLayoutEffect, useMemo, useRef, useState } from "./vendor/hooks.js";

export const html = htm.bind(h);

// The same component, but drawn again only when one of its properties is another object.
export function memo(component) {
  return class extends Component {
    shouldComponentUpdate(next) {
      return Object.keys({ ...next, ...this.props }).some((key) => next[key] !== this.props[key]);
    }

    render(props) {
      return h(component, props);
    }
  };
}

export function Icon({ path }) {
  return html`<svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d=${path} /></svg>`;
}
