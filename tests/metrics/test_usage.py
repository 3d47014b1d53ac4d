"""The usage counters under a real Prometheus, read with a plain `increase`."""

import signal
import sys

import pytest

from panewatch.demo.checkout import check_out
from panewatch.model import TOKEN_TYPES
from tests.metrics.test_scrape import assert_promtool_is_content
from tests.support.prometheus import Prometheus
from tests.support.simulation import Simulation, true_counts

# This Prometheus scrapes every second, so a new series need not stay at 0 for over a minute.
SOONER = (
    "import runpy, panewatch.monitor.fresh_usage as usage; usage.AT_ZERO_SECONDS = 4.0;"
    "runpy.run_module('panewatch', run_name='__main__')"
)


def test_increase_is_the_fresh_work_through_a_rename_a_kill_and_a_resume(tmux, home):
    def turn(agent):
        agent.prompt()
        agent.use("Bash", "ls")
        agent.answer()

    with Simulation(tmux, home) as simulation:
        api = simulation.start("api", check_out(home, "shop", "main"))
        turn(api)
        history = true_counts(api)
        exporter = simulation.exporter(command=[sys.executable, "-c", SOONER])
        with exporter, Prometheus(home / "prometheus", [exporter.url]) as server:
            cost_before = exporter.until(lambda scrape: scrape.value("panewatch_agent_cost_dollars_total"))
            server.until("panewatch_agent_tokens_total")
            turn(api)
            turn(web := simulation.start("web", check_out(home, "blog", "main")))
            server.until('count(panewatch_usage_cost_dollars_total{repository=~"shop|blog"} > 0) == 2')
            tmux("rename-session", "-t", "api", "renamed")
            exporter.stop(signal.SIGKILL)
            turn(api)
            exporter.start()
            web.quit()
            web.restart()
            turn(web)
            fresh = {kind: true_counts(api, web)[kind] - history[kind] for kind in TOKEN_TYPES}
            (seen,) = server.until(f"sum(panewatch_usage_tokens_total) == {sum(fresh.values())}")
            last = exporter.scrape()

            def increase(selector):
                # The range ends at a scrape, so that Prometheus has nothing to extrapolate.
                (scraped,) = server.query("max(timestamp(panewatch_usage_tokens_total))", seen["value"][0])
                return float(server.query(f"sum(increase({selector}[1h]))", scraped["value"][1])[0]["value"][1])

            tokens = {kind: increase(f'panewatch_usage_tokens_total{{token_type="{kind}"}}') for kind in TOKEN_TYPES}
            assert tokens == pytest.approx(fresh, rel=0.001) and fresh["output"] > history["output"] > 0
            cost, before = (each.value("panewatch_agent_cost_dollars_total") for each in (last, cost_before))
            assert increase("panewatch_usage_cost_dollars_total") == pytest.approx(cost - before, rel=0.001)
            assert_promtool_is_content(last.text)
