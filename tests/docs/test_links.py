"""Every link in the Markdown files leads somewhere, and the index leads to every page."""

import re
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
INDEX = ROOT / "docs/README.md"
# The Markdown under tests/ is input for the product, and some of it is broken on purpose.
FOLDERS = ("docs", "alerts", "dashboards", "deploy", "exporter", "scripts")
PAGES = sorted([*ROOT.glob("*.md"), *(page for folder in FOLDERS for page in (ROOT / folder).rglob("*.md"))])


@cache
def parse(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def links(page):
    """The relative addresses of the page's links and pictures, including those written in HTML."""
    found = []
    for token in [each for block in parse(page) for each in (block, *(block.children or ()))]:
        if token.type in ("html_block", "html_inline"):
            found += re.findall(r'\b(?:href|src)="([^"]*)"', token.content)
        found += [token.attrs[name] for name in ("href", "src") if name in token.attrs]
    return [link for link in found if not urlsplit(link).scheme]


def anchors(page):
    """The ids that GitHub gives the page's headings."""
    tokens = parse(page)
    headings = [tokens[at + 1].children for at, token in enumerate(tokens) if token.type == "heading_open"]
    titles = ["".join(part.content for part in heading) for heading in headings]
    slugs = Counter(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)
    return {f"{slug}-{number}" if number else slug for slug, count in slugs.items() for number in range(count)}


def target(page, link):
    path = unquote(urlsplit(link).path)
    return (page.parent / path).resolve() if path else page


def is_broken(page, link):
    file, anchor = target(page, link), unquote(urlsplit(link).fragment)
    return not file.exists() or bool(anchor and file.suffix == ".md" and anchor not in anchors(file))


def test_a_broken_link_is_told_from_a_good_one(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `up` command: 1.2\n## Twice\n## Twice\n```\n# Code\n[in code](no.md)\n```\n"
        "[a](#the-up-command-12) [b](page.md#twice-1) [c](https://example.com/no.md) [d](#code) ![e](no.png)\n\n"
        '| x |\n|---|\n| [f](page.md#twice-2) |\n\n<img src="nor.png">\n'
    )
    assert [link for link in links(page) if is_broken(page, link)] == ["#code", "no.png", "page.md#twice-2", "nor.png"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_relative_link_and_anchor_resolves(page):
    assert [link for link in links(page) if is_broken(page, link)] == []


def test_the_index_lists_every_page():
    listed = {INDEX, ROOT / "README.md", *(target(INDEX, link) for link in links(INDEX))}
    manual = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]
    assert [str(page.relative_to(ROOT)) for page in manual if page not in listed] == []


def test_every_page_that_the_source_names_exists():
    """Error messages, comments and the alerts' runbook links name pages as `docs/PAGE.md#ANCHOR`."""
    suffixes = (".py", ".toml", ".yml", ".yaml", ".js", ".sh")
    sources = [file for folder in FOLDERS for file in (ROOT / folder).rglob("*") if file.suffix in suffixes]
    # The demo's agents write documents of their own.
    named = {
        (str(file.relative_to(ROOT)), link)
        for file in sources
        if not file.is_relative_to(ROOT / "exporter/panewatch/demo")
        for link in re.findall(r"(?<![\w/.-])docs/[a-z/-]+\.md(?:#[\w-]+)?", file.read_text())
    }
    assert ("alerts/rules/panewatch.yml", "docs/alerts.md#agentwaiting") in named
    assert sorted((file, link) for file, link in named if is_broken(ROOT / "README.md", link)) == []
