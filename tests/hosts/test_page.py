"""Other hosts on the page, in a real browser."""

from playwright.sync_api import expect

from panewatch.model import Counters
from tests.hosts import fleet
from tests.web import pages
from tests.web.axe import serious_findings
from tests.web.layout import OVERFLOWING
from tests.web.pages import PHONE, asking_to_run, button, names_in, row
from tests.web.served import agent

browser, page, machine = pages.chromium, pages.page, fleet.machine


def test_the_page_is_not_calm_while_a_host_is_away(page, machine):
    far = machine(asking_to_run("api"), agent("docs")).start()
    near = machine(agent("own", "idle", counters=Counters(dollars={"model": 0.002}))).follow(build=far).start()
    page.set_viewport_size(PHONE)
    code = near.post("/api/sign-in-links").json["code"]
    page.goto(f"{near.url}/?need=build.api-need#signin={code}")
    card = row(page, "build/api")
    expect(card).to_have_attribute("aria-current", "true")
    expect(card.locator(".asked-command")).to_have_text("make db-reset ENV=staging")
    expect(page.locator("#hosts")).to_have_text("Connected to build (2 agents).")
    expect(button(card, "Dismiss")).to_be_visible()
    expect(row(page, "own").locator(".cost")).to_have_text("<$0.01")

    far.stop()
    expect(page.locator("[data-host=build]")).to_contain_text("build is away")
    expect(card.locator(".now")).to_contain_text("out of date")
    expect(card.locator(".cannot-answer")).to_contain_text("build is away")
    expect(card.locator(".answer").get_by_role("button")).to_have_count(0)
    expect(names_in(page, "unseen")).to_have_text(["build/docs"])
    expect(page).to_have_title("(1, 1 host unknown) panewatch")
    assert not page.evaluate(OVERFLOWING) and not serious_findings(page)

    # After a restart here, nothing is known of the need in the link, or of any other.
    near.stop()
    near.start()
    expect(page.locator("#headline")).to_have_text("No word from build")
    expect(page.locator("#need-gone")).to_have_count(0)

    far.publish(agent("docs"))
    far.start()
    expect(page.locator("#headline")).to_have_text("Nothing needs you")
    expect(page.locator("#need-gone")).to_be_visible()
    expect(page.locator("[data-host]")).to_have_count(0)
    expect(names_in(page, "busy")).to_have_text(["build/docs"])
    row(page, "build/docs").locator(".name").click()
    expect(page.locator("#place")).to_contain_text("on build")
    expect(page.locator("#place .command")).to_contain_text("ssh -t")
