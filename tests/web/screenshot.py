"""Makes the pictures in docs/images from the demo fleet: `python -m tests.web.screenshot`. It takes five minutes.

The demo's answers hold emoji, so the machine needs a font for those.
"""

import json
import time
from pathlib import Path

from playwright.sync_api import expect

from panewatch.config.settings import Settings
from panewatch.demo.fleet import Fleet
from panewatch.server.web.tokens import admin_token
from tests.support.exporter import Exporter, fetch
from tests.web.browser import launched
from tests.web.pages import button, row

IMAGES = Path(__file__).parents[2] / "docs/images"
_SECONDS_TO_FILL_THE_STRIPS = 240
# The demo has a need of every kind. The others are dismissed, so that one picture holds each of the groups.
_KEPT = ("tax-rounding", "build/db-migration", "coupon-tests")


def main():
    with Fleet() as fleet, exporter_of(fleet) as exporter:
        time.sleep(_SECONDS_TO_FILL_THE_STRIPS)
        bearer = {"Authorization": f"Bearer {admin_token(exporter.state_dir)}"}
        with launched("chromium") as browser:

            def take(name, query, **options):
                page = browser.new_page(**options)
                page.goto(signed_in(exporter, bearer, query))
                for need in exporter.json("/api/needs", bearer):
                    if need["agent"] not in _KEPT:
                        fetch(f"{exporter.url}/api/needs/{need['id']}/dismiss", b"{}", bearer)
                page.locator(".strip[aria-label*=':']").first.wait_for(state="attached")
                page.evaluate("document.activeElement.blur()")
                page.wait_for_timeout(1500)  # The buttons of the cards that moved are dimmed for a moment.
                expect(button(row(page, _KEPT[0]), "Yes, once")).to_be_enabled()
                page.screenshot(path=IMAGES / name)

            take("live-page.png", "", viewport={"width": 1280, "height": 1300}, color_scheme="dark")
            need = exporter.json(f"/api/agents/{_KEPT[0]}")["need"]["id"]
            take("phone.png", f"?need={need}", viewport={"width": 390, "height": 760}, device_scale_factor=2)
            take_history(browser, signed_in(exporter, bearer, "?history"))


def exporter_of(fleet):
    fleet.add_second_host("manual")
    flags = [*fleet.flags, "--supervisor", "manual", "--host", *fleet.settings(Settings()).host]
    return Exporter(fleet.folder, None, None, *flags, env={"HOME": str(fleet.folder)})


def signed_in(exporter, bearer, query):
    code = json.loads(fetch(f"{exporter.url}/api/sign-in-links", b"{}", bearer)[1])["code"]
    return f"{exporter.url}/{query}#signin={code}"


def take_history(browser, url):
    page = browser.new_page(viewport={"width": 1100, "height": 900})
    page.goto(url)
    button(page, "Clear").wait_for()
    page.screenshot(path=IMAGES / "history.png")
    page.get_by_role("link", name="Cost").click()
    page.locator(".day-chart").wait_for()
    page.screenshot(path=IMAGES / "history-cost.png")


if __name__ == "__main__":
    main()
