// Knows which elements are on or near the screen, so that clocks and strips are kept up only for those.

import { exporter } from "./exporter.js";
import { useLayoutEffect, useState } from "./ui.js";

const LARGE_FLEET = 100;
const listeners = new Map();
const inSight = new Set();
const observer = new IntersectionObserver(noteSight, { rootMargin: "300px" });

function noteSight(entries) {
  for (const { target, isIntersecting } of entries) {
    if (!listeners.has(target) || isIntersecting === inSight.has(target)) continue;
    if (isIntersecting) inSight.add(target);
    else inSight.delete(target);
    listeners.get(target)();
  }
}

// A smaller fleet counts as all in sight, so that a print has every row.
export function isFleetLarge() {
  return exporter.agents.size > LARGE_FLEET;
}

export function tick() {
  for (const element of isFleetLarge() ? inSight : listeners.keys()) listeners.get(element)();
}

// Says whether the element is in sight, and draws the component again at each tick while it is.
export function useTicksInSight(ref) {
  const [, setTicks] = useState(0);
  useLayoutEffect(() => {
    const element = ref.current;
    listeners.set(element, () => setTicks((ticks) => ticks + 1));
    observer.observe(element);
    return () => {
      observer.unobserve(element);
      listeners.delete(element);
      inSight.delete(element);
    };
  }, []);
  return !isFleetLarge() || inSight.has(ref.current);
}
