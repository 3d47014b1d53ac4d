// Light or dark: the system's choice, unless the person has switched it.

const KEY = "panewatch-theme";
const root = document.documentElement;

export function restoreTheme() {
  root.dataset.theme = withStorage((storage) => storage.getItem(KEY)) ?? "";
}

export function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  // Switching back to the system's choice means following the system again.
  root.dataset.theme = theme === system ? "" : theme;
  withStorage((storage) => storage.setItem(KEY, root.dataset.theme));
}

function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null; // A browser that blocks storage forgets the theme, and nothing more.
  }
}
