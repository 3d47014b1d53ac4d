"""The live page, signed in, in a real browser, while a tenth of a large fleet is busy."""

import json
import random
import statistics
import time

from playwright.sync_api import expect

from tests.bench.features import bearer, measured_exporter
from tests.bench.table import Figure
from tests.bench.world import Load, private_simulation, say, until_caught_up, whole_turn
from tests.support.exporter import fetch
from tests.web.browser import BROWSERS, launched

_FRAMES = """async ([seconds, pixels]) => {
    const frame = () => new Promise(requestAnimationFrame);
    const gaps = [];
    for (let last = await frame(), end = last + 1000 * seconds; last < end; ) {
        scrollBy(0, pixels);
        const now = await frame();
        gaps.push(now - last);
        last = now;
    }
    return gaps;
}"""
# From each change of the filter until the frame after the one that shows it.
_FILTERING = """async (texts) => {
    const [box, delays] = [document.querySelector("#filter"), []];
    const count = () => document.querySelector("#count")?.textContent;
    for (const text of texts) {
        const [began, before] = [performance.now(), count()];
        box.value = text;
        box.dispatchEvent(new Event("input", { bubbles: true }));
        while (count() === before) await new Promise(requestAnimationFrame);
        await new Promise(requestAnimationFrame);
        delays.push(performance.now() - began);
    }
    return delays;
}"""


def page(size, seconds, is_plain):
    with private_simulation() as simulation:
        say(f"The page at {size} agents: starting")
        agents = simulation.start_many([f"agent-{number}" for number in range(size)])
        for number, agent in enumerate(agents):
            if number % 10 == 1:
                agent.prompt()
                agent.call("Bash", f"make deploy PART={number}", ask=True)
            elif number % 10 == 2:
                whole_turn(agent, random.Random(agent.name), calls=3)
        with Load(agents[::10]) as load, measured_exporter(simulation, is_plain, "--supervisor", "manual") as exporter:
            load.start()
            until_caught_up(exporter, size)
            return {f"{size:,} agents in {name}": figures(name, exporter, seconds) for name in BROWSERS}


def figures(name, exporter, seconds):
    code = json.loads(fetch(f"{exporter.url}/api/sign-in-links", b"{}", bearer(exporter))[1])["code"]
    with launched(name) as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        began = time.monotonic()
        page.goto(f"{exporter.url}/#signin={code}")
        expect(page.locator(".asked-command").first).to_be_visible()
        found = [Figure("From the link to the first command", time.monotonic() - began, "{:.1f} s", 3)]
        found.append(Figure("Rows drawn", page.locator(".agent").count(), "{:,}"))
        for doing, pixels in (("at rest", 0), ("scrolling", 40)):
            gaps = page.evaluate(_FRAMES, [seconds / 3, pixels])
            slow = statistics.quantiles(gaps, n=20, method="inclusive")[-1]
            found.append(Figure(f"Between frames {doing}, median", statistics.median(gaps), "{:.0f} ms"))
            found.append(Figure(f"Between frames {doing}, 95th percentile", slow, "{:.0f} ms", 50))
        delays = page.evaluate(_FILTERING, ["agent-1", "agent-12", "agent-1", ""] * 5)
        found.append(Figure("A key in the filter, median", statistics.median(delays), "{:.0f} ms", 100))
        return [*found, Figure("A key in the filter, worst", max(delays), "{:.0f} ms")]
