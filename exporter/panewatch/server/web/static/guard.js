// Keeps a tap or a key from hitting a button that has only just come to be under it.
//
// The buttons in a `Guarded` block take no press until the block has stood in one place for a moment. They are marked
// with aria-disabled meanwhile, because `disabled` would throw the focus out.

import { createContext, html, useContext, useLayoutEffect, useMemo, useRef, useState } from "./ui.js";

// Longer than it takes to notice a change and hold back a finger, and shorter than it takes to read a request.
const SETTLE_MS = 800;
const CHECK_MS = 200;
const SLACK_PIXELS = 6;
const blocks = new Set();
const Context = createContext(null);
// What grows or shrinks moves the blocks below it. They are dimmed before that is painted, and not at the next check.
const resizes = new ResizeObserver(checkPlaces);
let pointerDownAt = null;

class Block {
  #place = null;
  #settlesAt = Infinity;
  #timer = null;

  constructor(ref, onSettled) {
    Object.assign(this, { ref, onSettled });
  }

  unsettle() {
    this.#settlesAt = performance.now() + SETTLE_MS;
    this.onSettled(false);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.onSettled(true), SETTLE_MS + 1);
  }

  // The person's own scrolling does not count. A page that shrinks at its end scrolls by itself, and that does.
  checkPlace() {
    const { top, left } = this.ref.current.getBoundingClientRect();
    const last = this.#place;
    const place = { top, left, inPage: top + scrollY, pageHeight: document.documentElement.scrollHeight };
    this.#place = place;
    const differs = (key) => Math.abs(place[key] - last[key]) > SLACK_PIXELS;
    if (!last) return;
    const wasPulled = differs("pageHeight") && scrollY + innerHeight >= place.pageHeight - SLACK_PIXELS;
    if (differs("left") || (differs("top") && (differs("inPage") || wasPulled))) this.unsettle();
  }

  // A tap counts from when the finger came down. A key or a screen reader clicks with no finger.
  takes(click) {
    this.checkPlace();
    return ((click.detail && pointerDownAt) || performance.now()) >= this.#settlesAt;
  }
}

export function checkPlaces() {
  for (const block of blocks) block.checkPlace();
}

export function unsettleAll() {
  for (const block of blocks) block.unsettle();
}

// Give it a `key` that changes with what its buttons would do, so that new buttons are new elements.
export function Guarded({ isOff, children, ...attributes }) {
  const ref = useRef();
  const [isSettled, setSettled] = useState(false);
  const [isBusy, setBusy] = useState(false);
  const block = useMemo(() => new Block(ref, setSettled), []);
  useLayoutEffect(() => {
    blocks.add(block);
    block.unsettle();
    block.checkPlace();
    const element = ref.current;
    resizes.observe(element);
    return () => {
      resizes.unobserve(element);
      blocks.delete(block);
    };
  }, [isOff]);
  const press = async (click, act) => {
    if (isOff || block.isBusy || !block.takes(click)) return;
    setBusy((block.isBusy = true));
    await act();
    block.unsettle(); // What it did may have rearranged the block.
    setBusy((block.isBusy = false));
  };
  return html`<div ref=${ref} aria-busy=${isBusy} ...${attributes}>
    <${Context.Provider} value=${{ isReady: isSettled && !isBusy && !isOff, press }}>${children}<//>
    ${isBusy && html`<small class="sending">Sending…</small>`}
  </div>`;
}

// A button that changes something. It must be inside a `Guarded`.
export function Action({ isOff, onPress, children, ...attributes }) {
  const { isReady, press } = useContext(Context);
  return html`<button type="button" aria-disabled=${!isReady || isOff || undefined} ...${attributes}
    onKeyDown=${(event) => event.repeat && event.key === "Enter" && event.preventDefault()}
    onClick=${(click) => isOff || press(click, onPress)}>${children}</button>`;
}

export function startGuard() {
  addEventListener("pointerdown", () => (pointerDownAt = performance.now()), true);
  for (const type of ["click", "pointercancel"]) addEventListener(type, () => (pointerDownAt = null));
  resizes.observe(document.getElementById("app"));
  setInterval(() => document.hidden || checkPlaces(), CHECK_MS);
}
