"""Runs axe-core on each view of the page, in both browsers and both themes."""

from itertools import product

import pytest
from playwright.sync_api import expect

from panewatch.model import TOKEN_TYPES, Counters, Place, Progress, Request, State, Task
from tests.web import pages
from tests.web.axe import serious_findings
from tests.web.browser import BROWSERS, launched, strict_page
from tests.web.pages import OPTIONS, asking, asking_to_run, at_dialog, button, escalation, finished, question, row
from tests.web.served import agent

site = pages.site


def fleet(place):
    counters = Counters(commands=7, tokens={"big": dict.fromkeys(TOKEN_TYPES, 1200)}, dollars={"big": 1.5})
    known = {"title": "Rebuild the cart", "repository": "shop", "branch": "cart", "counters": counters}
    known |= {"progress": Progress("todo", 0.5, 1, 1), "tasks": (Task("Draw it", True), Task("Test it", False))}
    known |= {"changed_files": {"/shop/Cart.tsx": 1.0}, "shared_files": {"/shop/Cart.tsx": ("edit",)}}
    edit = Request(tool="Edit", path="cart.py", diff="@@ -1,2 +1,2 @@\n same\n-old\n+new", options=OPTIONS)
    return [
        asking_to_run("command", place=place, last_answer="See `this` and [that](https://example.org).", **known),
        at_dialog("edit", "permission", edit),
        at_dialog("plan", "plan", Request(plan="# Plan\n\n1. **Add** it\n\n```\ncode\n```", options=OPTIONS)),
        asking("one", question("Which?", "This", "That")),
        asking("several", question("Which?", "This", "That"), question("And?", "A", "B", takes_several=True)),
        pages.needing("asked", "idle", "asked", "asked", "Shall I go on?"),
        finished("finished"),
        agent("crashed", "exited", "crashed"),
        *(agent(f"is {state}", state, **known) for state in State if state is not State.WAITING),
    ]


@pytest.mark.parametrize(("name", "theme"), [*product(BROWSERS, ("light", "dark"))])
def test_no_view_has_a_serious_finding(name, theme, site, tmux):
    agents = fleet(Place(str(tmux.socket), "work", "main", tmux.session("work", "echo drawn; cat")))
    site.publish(*agents)
    site.escalations = [escalation(number, "undelivered", "edit") for number in range(3)]
    site.outcome = (409, {"error": "That need is no longer open.", "code": "gone"})
    findings = {}
    with launched(name, theme) as browser, strict_page(browser, color_scheme=theme) as page:

        def check(view):
            # axe passes over a control while it is off, as those of a card that has just moved are.
            expect(page.locator(".need .main[aria-disabled=true]")).to_have_count(0)
            findings[view] = serious_findings(page)

        site.open(page, signed_in=False)
        assert page.evaluate(f"matchMedia('(prefers-color-scheme: {theme})').matches")
        check("signed out")

        site.open(page, "?state=")
        expect(page.locator("#escalations")).to_be_visible()
        button(row(page, "command"), "Yes, once").click()
        expect(page.locator(".receipt")).to_be_visible()
        button(row(page, "edit"), "No, and say why").click()
        page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
        check("inbox")

        for opener in ("#show-account", "#show-keys"):
            page.locator(opener).click()
            expect(page.get_by_role("dialog")).to_be_visible()
            check(opener)
            page.keyboard.press("Escape")

        page.set_viewport_size({"width": 320, "height": 640})
        check("inbox on a phone")
        row(page, "command").locator(".name").click()
        expect(page.locator("#screen pre")).to_contain_text("drawn")
        check("an agent")

        site.publish(*agents, age=600)
        page.go_back()
        expect(page.locator("#link")).not_to_have_text("Live")
        findings["stale"] = serious_findings(page)
    assert findings == {view: [] for view in findings}
