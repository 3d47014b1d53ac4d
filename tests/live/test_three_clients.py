"""Claude Code, Codex and Gemini CLI in one tmux server, as /metrics shows them."""

from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from tests.rig import scenarios
from tests.rig.codex import CodexRig
from tests.rig.driver import Rig
from tests.rig.gemini import GeminiRig
from tests.rig.mock_api import reply, text, think
from tests.support.exporter import Exporter
from tests.support.waiting import until

TOOLS = Path(__file__).parents[2] / ".tools"
# What each scripted API charges for one response, in panewatch's terms.
PER_RESPONSE = {
    "claude": {"input": 120, "output": 45, "cache_read": 9000, "cache_write": 300},
    "codex": {"input": 400, "output": 45, "cache_read": 9000},
    "gemini": {"input": 400, "output": 45, "cache_read": 9000},
}


def start(rig, name, **variables):
    agent = rig.start(env=variables)
    rig.tmux("set-option", "-p", "-t", agent.pane, "@panewatch-name", name)
    return agent


def counted(scrape, name):
    found = Counter()
    for each in scrape.select("panewatch_agent_tokens_total", agent=name):
        found[each.labels["token_type"]] += each.value
    totals = {each: scrape.value(f"panewatch_agent_{each}_total", agent=name) for each in ("turns", "commands")}
    return {**+found, **totals}


def expected(kind, responses, commands):
    return {**{name: responses * each for name, each in PER_RESPONSE[kind].items()}, "turns": 1, "commands": commands}


def test_three_clients_side_by_side(home):
    socket = home / "tmux.sock"
    with ExitStack() as stack:
        claude, codex, gemini = rigs = [
            stack.enter_context(each(TOOLS / each.kind / "node_modules/.bin" / each.kind, home / each.kind, socket))
            for each in (Rig, CodexRig, GeminiRig)
        ]
        codex.ask_first()
        gemini.ask_first()
        folders = {"CODEX_HOME": str(codex.config), "GEMINI_CLI_HOME": str(gemini.home)}
        exporter = stack.enter_context(Exporter(home / "exporter", socket, claude.config, env=folders))
        agents = {rig.kind: start(rig, rig.kind) for rig in rigs}

        def all_are(*state):
            return exporter.until(lambda scrape: all(scrape.states.get(kind) == state for kind in agents), 90)

        scrape = all_are("idle", None)
        assert [scrape.value("panewatch_agent_info", agent=kind, kind=kind) for kind in agents] == [1, 1, 1]

        for rig in rigs:
            call = scenarios.bash("pytest -q") if rig is claude else rig.risky_call("pytest -q")
            scenarios.turn(agents[rig.kind], "Test it", reply(think(gate="g"), call), reply(text("Task complete.")))
            rig.api.wait("g")
        all_are("thinking", None)
        for rig in rigs:
            rig.api.release("g")
        all_are("waiting", "permission")
        for agent in agents.values():
            agent.keys("Enter")
            agent.rig.wait_command()
        all_are("testing", None)
        for rig in rigs:
            rig.finish_command()
        all_are("complete", None)

        # A second Codex in the same directory is served by the first one's daemon, and must get its own log.
        second = start(codex, "second")
        exporter.until_state("second", "idle")
        scenarios.turn(second, "Add prices", reply(text("Which currency should I use?")))
        exporter.until_state("second", "idle", "asked")
        totals = {**{kind: expected(kind, 2, 1) for kind in agents}, "second": expected("codex", 1, 0)}

        def all_counted():
            scrape = exporter.scrape()
            return {name: counted(scrape, name) for name in totals}

        until(lambda: all_counted() == totals, lambda: f"{totals}; saw {all_counted()}")

        for kind, agent in agents.items():
            agent.leave("/exit" if kind == "claude" else "/quit")
        scrape = all_are("exited", "quit")
        assert scrape.states["second"] == ("idle", "asked")
        assert all_counted() == totals
