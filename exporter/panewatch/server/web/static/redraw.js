// Lets any module ask for the page to be drawn again.

const GATHER_MS = 80;
let draw = () => {};
let timer = null;

export function drawWith(drawPage) {
  draw = drawPage;
}

export function redraw() {
  clearTimeout(timer);
  timer = null;
  draw();
}

// A timer and no animation frame, because a tab in the background gets no frames, and its title matters most then.
export function redrawSoon() {
  timer ??= setTimeout(redraw, GATHER_MS);
}
