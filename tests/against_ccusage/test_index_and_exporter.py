"""The index and a live exporter read the same conversations, and neither takes anything from the other."""

import json
import sys

import pytest

from panewatch.demo.transcript import Transcript
from panewatch.model import TOKEN_TYPES
from tests.faults.checks import FAST, after_runs, no_traceback, one_turn
from tests.support.claude_records import answer, as_lines, prompt, used
from tests.support.past_conversations import PastConversations
from tests.support.report import counts_in, report_command, run, total_of, until_indexed
from tests.support.simulation import Simulation

# A new series of usage would otherwise stay at 0 for longer than a test lasts, whatever had been added to it.
_WITH_USAGE_AT_ONCE = """
from panewatch.cli import main
from panewatch.monitor import fresh_usage
assert fresh_usage.AT_ZERO_SECONDS
fresh_usage.AT_ZERO_SECONDS = 0
main()
"""


@pytest.fixture
def simulation(tmux, home):
    with Simulation(tmux, home) as simulation:
        yield simulation


def work(agent):
    """One turn of its own that changes lines, and a subagent on another model that does so too."""
    agent.prompt("Round the total")
    agent.use("Write", "total.py", content="one\ntwo\nthree\n")
    agent.use("Edit", "total.py", old_string="two\nthree", new_string="2")
    own = {"sessionId": agent.transcript.session_id, "isSidechain": True}
    records = [prompt("Write its test"), *used("Write", file_path="test_total.py", content="a\nb\n"), answer("Done.")]
    subagent = agent.transcript.path.with_suffix("") / f"subagents/agent-{records[0]['uuid'][:8]}.jsonl"
    subagent.parent.mkdir(parents=True, exist_ok=True)
    subagent.write_text(as_lines(each | own for each in records))
    agent.answer()
    agent.counts.update(lines_added=3 + 1 + 2, lines_removed=2, input=2 * 10, output=2 * 20, cache_read=2 * 100)


def resume(agent):
    agent.quit()
    agent.restart()
    agent.ready()


def fork(original, agent):
    """As `--fork-session` does, it begins a new transcript with the records of the old one."""
    agent.transcript = Transcript(agent.machine, agent.cwd)
    records = map(json.loads, original.transcript.path.read_text().splitlines())
    agent.transcript.path.parent.mkdir(parents=True, exist_ok=True)
    agent.transcript.path.write_text(as_lines(each | {"sessionId": agent.transcript.session_id} for each in records))


def truth_of(*agents):
    names = (*TOKEN_TYPES, "turns", "lines_added", "lines_removed")
    return {name: sum(agent.counts[name] for agent in agents) for name in names}


def live_counts(scrape, **labels):
    counts = {kind: scrape.value("panewatch_agent_tokens_total", token_type=kind, **labels) for kind in TOKEN_TYPES}
    for change in ("added", "removed"):
        counts[f"lines_{change}"] = scrape.value("panewatch_agent_lines_total", change=change, **labels)
    return counts | {"turns": scrape.value("panewatch_agent_turns_total", **labels)}


@pytest.mark.parametrize("first", ["index", "exporter"])
def test_they_agree_through_subagents_a_resume_and_a_fork(simulation, first):
    agent, forked = simulation.start_many(["api", "fork"])
    exporter = simulation.exporter(*FAST)

    def report():
        done = run(report_command(simulation.claude_dir, exporter.state_dir, "--by", "conversation"))
        return total_of(done), {row["key"]: row for row in json.loads(done.stdout)["rows"]}

    def both_read(*agents):
        early = report() if first == "index" else None
        with exporter:
            scrape = exporter.until(lambda scrape: live_counts(scrape) == truth_of(*agents))
            total, rows = report()
            assert live_counts(after_runs(exporter)) == counts_in(total) == truth_of(*agents)
        assert early in (None, (total, rows))
        for each in agents:
            row = rows[each.transcript.session_id]
            assert counts_in(row) == live_counts(scrape, agent=each.name) == truth_of(each)
            live_cost = scrape.value("panewatch_agent_cost_dollars_total", agent=each.name)
            assert row["costDollars"] == pytest.approx(live_cost, rel=1e-9) and live_cost > 0

    work(agent)
    both_read(agent)
    resume(agent)
    work(agent)
    both_read(agent)
    fork(agent, forked)
    work(forked)
    work(agent)
    both_read(agent, forked)
    no_traceback(exporter)


def test_indexing_is_no_fresh_usage(simulation):
    agent = simulation.start("api")

    def usage(scrape):
        return {kind: scrape.value("panewatch_usage_tokens_total", token_type=kind) for kind in TOKEN_TYPES}

    def until_usage_is_the_agents():
        scrape = exporter.until(lambda scrape: usage(scrape) == {kind: agent.counts[kind] for kind in TOKEN_TYPES})
        cost = scrape.value("panewatch_agent_cost_dollars_total")
        assert scrape.value("panewatch_usage_cost_dollars_total") == pytest.approx(cost)

    with simulation.exporter(*FAST, command=[sys.executable, "-c", _WITH_USAGE_AT_ONCE]) as exporter:
        one_turn(agent)
        until_usage_is_the_agents()
        past = PastConversations(simulation.claude_dir).grow_to(1e6, scale=0.2)
        until_indexed(exporter)
        past.grow_to(2e6, scale=0.2)
        indexed = total_of(run(report_command(simulation.claude_dir, exporter.state_dir)))
        assert indexed["tokens"] == {kind: past.totals[kind] + agent.counts[kind] for kind in TOKEN_TYPES}
        after_runs(exporter)
        until_usage_is_the_agents()
        one_turn(agent)
        until_usage_is_the_agents()
    no_traceback(exporter)
