"""Runs axe-core, the accessibility checker, on a page."""

from pathlib import Path

_SOURCE = Path(__file__).parents[2] / ".tools/axe/node_modules/axe-core/axe.min.js"
_END_TRANSITIONS = """() => {
    const sheet = new CSSStyleSheet();
    sheet.replaceSync("* { transition: none !important }");
    document.adoptedStyleSheets = [sheet];
}"""


def serious_findings(page):
    """Each as a line that names the rule and the element."""
    # A script tag would be stopped by the page's content policy.
    page.evaluate(f"() => {{ {_SOURCE.read_text()}\n}}")
    # A control that is fading in would be judged by the colour that it has on the way.
    page.evaluate(_END_TRANSITIONS)
    violations = page.evaluate("async () => JSON.parse(JSON.stringify((await axe.run()).violations))")
    return [
        f"{each['id']}: {node['html'][:150]}: {node.get('failureSummary')}"
        for each in violations
        for node in each["nodes"]
        if node["impact"] in ("serious", "critical")
    ]
