"""Tables and panel titles, drawn in Chromium by the components of @grafana/ui."""

import json
import os
import subprocess
from pathlib import Path

from tests.dashboards.grafana import MODULES
from tests.web.browser import strict_page

_PAGE = (
    '<!doctype html><meta charset="utf-8"><link rel="stylesheet" href="drawing.css"><script src="drawing.js"></script>'
)


def bundle(folder):
    """Builds drawing.jsx, and returns the page that loads it."""
    assert MODULES.is_dir(), "@grafana/ui is not installed: run `make tools`"
    command = [MODULES / ".bin/esbuild", Path(__file__).with_suffix(".jsx"), f"--outdir={folder}", "--bundle"]
    command += ["--jsx=automatic", "--minify", "--log-level=error", "--define:global=window"]
    command += ["--loader:.ttf=empty", "--loader:.woff=empty", "--loader:.woff2=dataurl"]
    done = subprocess.run(command, env={**os.environ, "NODE_PATH": str(MODULES)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (folder / "index.html").write_text(_PAGE)
    return folder / "index.html"


def faults(browser, bundled, page, panels, widths):
    """Each cut text and sideways scroll, at each width of the dashboard. A table with no rows is a fault too."""
    tables = {panel["title"]: [*map(page.run, panel["targets"])] for panel in panels if panel["type"] == "table"}
    requests = [{"panel": panel, "results": tables.get(panel["title"])} for panel in panels]
    found = []
    for width in widths:
        with strict_page(browser, viewport={"width": width, "height": 4000}) as tab:
            tab.goto(bundled.as_uri())
            # As one text, which Playwright passes on many times faster than it does a large object.
            seen = tab.evaluate("(text) => draw(...JSON.parse(text))", json.dumps([requests, width]))
        for title in (panel["title"] for panel in panels):
            problems = [f"cuts {text!r}" for text in seen[title]["cut"]]
            if seen[title]["sideways"]:
                problems.append(f"scrolls sideways by {seen[title]['sideways']} px")
            if title in tables and not seen[title]["rows"]:
                problems.append("has no rows to check")
            found += [f"At {width} px, {title} {problem}" for problem in problems]
    return found
