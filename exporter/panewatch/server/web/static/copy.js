// A button that copies a command or other text.

import { Icon, html, useState } from "./ui.js";

const SHEETS = "M6.5 5.5h6a1 1 0 0 1 1 1v6a1 1 0 0 1-1 1h-6a1 1 0 0 1-1-1v-6a1 1 0 0 1 1-1zM2.5 10V4A1.5 1.5 0 0 1 4 2.5h6";
const TICK = "M3 8.5l3.5 3.5L13 4.5";

export function CopyButton({ text, label, isLabelShown }) {
  const [isCopied, setCopied] = useState(false);
  const onClick = async () => {
    if (!(await copy(text))) return void prompt("Copy this:", text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  };
  return html`<button type="button" class="copy ${isLabelShown ? "" : "square"} ${isCopied ? "copied" : ""}"
    data-focus="copy" aria-label=${label} title=${label} onClick=${onClick}>
    <${Icon} path=${isCopied ? TICK : SHEETS} />${isLabelShown && label}
  </button>`;
}

async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // Plain HTTP beyond loopback has no clipboard API.
    const fill = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", fill);
    const isCopied = document.execCommand("copy");
    document.removeEventListener("copy", fill);
    return isCopied;
  }
}
