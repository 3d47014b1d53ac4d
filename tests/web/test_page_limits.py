"""Usage limits, the daily budget and full contexts on the page."""

import time

from playwright.sync_api import expect

from panewatch.usage_limit import FIVE_HOURS, SEVEN_DAYS, UsageLimit
from tests.web import pages
from tests.web.axe import serious_findings
from tests.web.layout import OVERFLOWING
from tests.web.pages import PHONE, asking_to_run, row
from tests.web.past import cost_of
from tests.web.served import agent

browser, page, site = pages.chromium, pages.page, pages.site


def limit(minutes, ratio, age, account="default", **fields):
    now = time.time()
    fields = {"resets_at": now + 7200, "read_at": now - age, **fields}
    return UsageLimit(kind="claude", account=account, minutes=minutes, ratio=ratio, source="statusline", **fields)


def test_limits_come_live_after_the_needs_and_a_stale_reading_is_not_shown_as_present(page, site):
    agents = (asking_to_run("asks"), agent("busy"))
    site.publish(*agents)
    site.open(page)
    expect(row(page, "busy")).to_be_visible()
    expect(page.locator("#limits")).to_have_count(0)

    limits = (
        limit(FIVE_HOURS, 0.62, 600, forecast_at=time.time() + 3600),
        limit(SEVEN_DAYS, 0.997, 600),
        limit(FIVE_HOURS, 0.9, 7200, "<b>work</b>" * 8, forecast_at=time.time() + 60),
        limit(SEVEN_DAYS, 1, 600, "spare", resets_at=time.time() - 60),
    )
    site.publish(*agents, limits=limits)
    meters = page.locator(".meter")
    expect(meters.locator("b")).to_have_text(["62% used", "99% used", "not known now", "not known now"])
    expect(meters.nth(0)).to_contain_text("claude, 5-hour")
    expect(meters.nth(0).locator("small")).to_contain_text("Read 10m ago")
    expect(meters.nth(2)).to_contain_text("Was 90%, 2h 0m ago")
    expect(meters.nth(3)).to_contain_text("It has reset since")
    expect(meters.locator(".warning")).to_contain_text(["At this rate it runs out"])
    expect(meters.locator(".warning")).to_have_count(1)
    expect(meters.locator(".fill")).to_have_count(2)
    assert row(page, "asks").bounding_box()["y"] < page.locator("#limits").bounding_box()["y"]
    page.set_viewport_size(PHONE)
    assert page.evaluate(OVERFLOWING) == serious_findings(page) == []

    site.served.stop()
    expect(page.locator("#link")).to_have_text("Offline")
    expect(meters.locator("b")).to_have_text(["not known now"] * 4)


def test_a_row_shows_how_full_its_context_is_only_if_that_is_known(page, site):
    sized = (agent(name, context_tokens=used, context_window=100) for name, used in (("full", 91), ("roomy", 20)))
    site.publish(*sized, agent("told", until_compaction=0.05), agent("unknown", context_tokens=500))
    site.open(page)
    expect(page.locator(".context")).to_have_text(["context 91%", "context 20%", "context 5% left"])
    expect(page.locator(".context[data-nearly-full=true]")).to_have_text(["context 91%", "context 5% left"])


def test_todays_cost_stands_against_the_budget(page, past):
    # In this zone it is about noon, so the test cannot cross the exporter's midnight.
    past.exporter.env["TZ"] = f"XXX{time.gmtime().tm_hour - 12}"
    past.config_file.write_text("[usage]\ndaily_budget = 0.01\n" + past.config_file.read_text())
    spent = past.finished("Spent")
    past.exporter.start()
    past.update_index()
    past.open(page, "", signed_in=False)
    expect(page.locator(".meter b")).to_have_text(f"~${cost_of(spent):.2f} of $0.01")
    expect(page.locator(".meter .warning")).to_have_text("It is over the daily budget.")
