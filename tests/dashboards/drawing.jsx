// Draws a dashboard's tables, and the title bar of every other panel, with Grafana's own components.
// Only the grid is ours: 24 columns, rows of 30 px, and gaps of 8 px.
import "@fontsource/inter/latin-400.css";
import "@fontsource/inter/latin-500.css";
import { cacheFieldDisplayNames, ThemeContext } from "@grafana/data";
import { GlobalStyles, PanelChrome } from "@grafana/ui";
import { TableNG } from "@grafana/ui/unstable";
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";
import { panelFrames, theme } from "./panel_data.cjs";

const [COLUMNS, ROW_HEIGHT, GAP] = [24, 30, 8];

function Panel({ panel, frame, dashboardWidth }) {
  const { x, y, w, h } = panel.gridPos;
  const [column, row] = [(dashboardWidth + GAP) / COLUMNS, ROW_HEIGHT + GAP];
  const { title, description, options } = panel;
  return (
    <div data-panel={title} style={{ position: "absolute", left: x * column, top: y * row }}>
      <PanelChrome {...{ title, description }} width={w * column - GAP} height={h * row - GAP} menu={<div />}>
        {(width, height) =>
          frame && (
            <TableNG
              {...{ data: frame, width, height }}
              cellHeight={options?.cellHeight ?? "sm"}
              noHeader={options?.showHeader === false}
              maxRowHeight={options?.maxRowHeight}
              enableVirtualization={false}
            />
          )
        }
      </PanelChrome>
    </div>
  );
}

/** Each of `requests` is a panel, and for a table the results of its queries. Returns what is seen. */
window.draw = async (requests, dashboardWidth) => {
  // The table measures its text once, so the font must be there first.
  await Promise.all(["400", "500"].map((weight) => document.fonts.load(`${weight} 14px Inter`)));
  const panels = [];
  for (const { panel, results } of requests) {
    const frames = results ? await panelFrames({ panel, results }) : [];
    cacheFieldDisplayNames(frames);
    panels.push(<Panel key={panel.id} {...{ panel, dashboardWidth }} frame={frames[0]} />);
  }
  const root = createRoot(document.body.appendChild(document.createElement("div")));
  flushSync(() =>
    root.render(
      <ThemeContext.Provider value={theme}>
        <GlobalStyles />
        {panels}
      </ThemeContext.Provider>,
    ),
  );
  // At once, while each icon still has its placeholder: none is served, and one that fails to load takes no room.
  return inspect();
};

// scrollWidth misses text that runs off to the left, as a number's does, so the text itself is measured.
function isCut(text) {
  const range = document.createRange();
  range.selectNodeContents(text);
  const drawn = range.getBoundingClientRect();
  const cell = text.parentElement.closest('[role="gridcell"], [role="columnheader"], h2');
  for (let box = text.parentElement; cell?.contains(box); box = box.parentElement) {
    if (box !== cell && getComputedStyle(box).overflowX === "visible") continue;
    const { left, right, top, bottom } = box.getBoundingClientRect();
    if (Math.max(left - drawn.left, drawn.right - right, top - drawn.top, drawn.bottom - bottom) > 1) return true;
  }
  return false;
}

/** What each panel shows, by its title. */
const inspect = () =>
  Object.fromEntries(
    [...document.querySelectorAll("[data-panel]")].map((panel) => {
      const texts = [];
      for (const walker = document.createTreeWalker(panel, NodeFilter.SHOW_TEXT); walker.nextNode(); ) {
        texts.push(walker.currentNode);
      }
      const grid = panel.querySelector('[role="grid"]');
      const seen = {
        rows: panel.querySelectorAll('[role="row"]:has([role="gridcell"])').length,
        cut: [...new Set(texts.filter(isCut).map((text) => text.data))],
        sideways: grid ? grid.scrollWidth - grid.clientWidth : 0,
      };
      return [panel.dataset.panel, seen];
    }),
  );
