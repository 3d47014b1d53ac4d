// Keeps the answer to a GET up to date while a component is on show.

import { exporter } from "./exporter.js";
import { useEffect, useState } from "./ui.js";

// Gives the last good answer, or null, and whether the last attempt failed. A change in `cause` asks again at once.
export function usePolled(path, everyMs, cause) {
  const [state, setState] = useState({ value: null, hasFailed: false });
  useEffect(() => {
    let isWanted = Boolean(path);
    (async () => {
      while (isWanted) {
        if (!document.hidden) {
          const value = await exporter.get(path);
          if (isWanted) setState((last) => ({ value: value ?? last.value, hasFailed: !value }));
        }
        await new Promise((resolve) => setTimeout(resolve, everyMs));
      }
    })();
    return () => (isWanted = false);
  }, [path, cause]);
  return path ? state : { value: null, hasFailed: false };
}
