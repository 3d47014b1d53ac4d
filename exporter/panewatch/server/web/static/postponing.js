// Keeps typing in the filter quick in a large fleet. New rows that are out of sight wait for a pause in the typing.

import { isFleetLarge } from "./sight.js";
import { useLayoutEffect, useState } from "./ui.js";

const PAUSE_MS = 300;
const postponed = new Set();
let isPostponing = false;
let timer = null;

// The rows that `draw` adds to the page may be postponed.
export function postponingRows(draw) {
  isPostponing = isFleetLarge();
  try {
    draw();
  } finally {
    isPostponing = false;
  }
  clearTimeout(timer);
  timer = setTimeout(() => postponed.forEach((drawWhole) => drawWhole()), PAUSE_MS);
}

// Says whether the row is to show only its name for now. One that is on the screen is whole before it is painted.
export function usePostponed(ref, isInSight) {
  const [isPostponed, setPostponed] = useState(isPostponing);
  useLayoutEffect(() => {
    if (!isPostponed) return;
    const drawWhole = () => setPostponed(false);
    const { top, bottom } = ref.current.getBoundingClientRect();
    if (isInSight || (bottom > 0 && top < innerHeight)) return drawWhole();
    postponed.add(drawWhole);
    return () => postponed.delete(drawWhole);
  }, [isPostponed, isInSight]);
  return isPostponed;
}
