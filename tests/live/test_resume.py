"""Real clients come back after their tmux server is killed, each in its own conversation."""

import json
import shutil
import signal
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from panewatch.system.panes import accepts
from tests.rig.codex import CodexRig
from tests.rig.driver import Rig
from tests.rig.gemini import GeminiRig
from tests.rig.mock_api import reply, text
from tests.supervisor.supervised import Supervised
from tests.support.waiting import until

TOOLS = Path(__file__).parents[2] / ".tools"


@pytest.fixture
def rigs(home):
    (home / "sockets").mkdir()
    with ExitStack() as stack:
        socket = home / "sockets/tmux"
        rigs = [
            stack.enter_context(each(TOOLS / each.kind / "node_modules/.bin" / each.kind, home / each.kind, socket))
            for each in (Rig, CodexRig, GeminiRig)
        ]
        stack.callback(rigs[0].tmux, "kill-server", check=False)
        yield rigs


def supervised(home, rigs, config="", **variables):
    """It has the clients' keys, as a person's shell would, and hands them on to a tmux server that it starts."""
    exporter = Supervised(home / "exporter", rigs[0].socket, None, config, "manual")
    exporter.env = {name: value for rig in rigs for name, value in rig.client_environment().items()} | variables
    return exporter


def launched(exporter, *command):
    done = exporter.run(*command, "--json")
    assert done.returncode == 0, done.stdout + done.stderr
    return {each["agent"]: each for each in map(json.loads, done.stdout.splitlines())}


def converse(exporter, name, agent, words):
    """Returns the request that the client sent for them."""
    agent.rig.api.push(reply(text(f"Which {words}?")))
    agent.say(words)

    def is_answered():
        with suppress(TimeoutError):
            agent.expect(f"Which {words}", timeout=3)
            return True
        # A client that is short of CPU reads the Enter with the text, and takes it for a line break.
        agent.keys("Enter")
        return False

    until(is_answered, agent.screen, 60)
    exporter.until(lambda scrape: scrape.states.get(name) == ("idle", "asked"), 60)
    exporter.until(lambda scrape: scrape.value("panewatch_agent_turns_total", agent=name))
    return json.dumps(agent.rig.api.last_request)


def test_a_fleet_of_three_comes_back_and_a_fourth_that_was_quit_does_not(rigs, home):
    claude, codex, gemini = rigs
    tmux, account = claude.tmux, home / "second account"
    shutil.copytree(claude.config, account)
    shutil.copy(claude.home / ".claude.json", account)
    fleet = {
        "planner": (claude, ["--model", "sonnet"], {"CLAUDE_CONFIG_DIR": str(account)}),
        "builder": (codex, ["-c", "model_reasoning_effort=high"], {"CODEX_HOME": str(codex.config)}),
        "tester": (gemini, [], {"GEMINI_CLI_HOME": str(gemini.home)}),
        "leaver": (claude, [], {"CLAUDE_CONFIG_DIR": str(claude.config)}),
    }
    shutil.copy(claude.home / ".claude.json", claude.config)
    with supervised(home, rigs) as exporter:
        agents = {}
        for name, (rig, flags, folder) in fleet.items():
            # With no HOME of their own, only the variable can lead them back to their conversations.
            agents[name] = agent = rig.start(*flags, env={**folder, "HOME": str(home)})
            tmux("rename-session", "-t", agent.pane, f"{name}s", ";", "rename-window", "-t", agent.pane, name)
            converse(exporter, name, agent, f"{name.upper()} TASK")
        agents.pop("leaver").leave()
        exporter.until_state("leaver", "exited", "quit")

        exporter.stop(signal.SIGKILL)
        tmux("kill-server")
        until(lambda: not accepts(claude.socket), "tmux's end")
        shutil.rmtree(home / "sockets")
        exporter.start()

        plan = launched(exporter, "resume", "--all", "--dry-run")
        assert [*plan] == [*agents] and not (home / "sockets").exists()
        back = launched(exporter, "resume", "--all")
        assert {name: each["outcome"] for name, each in back.items()} == dict.fromkeys(agents, "started"), back
        assert launched(exporter, "resume", "--all") == {}
        places = tmux("list-panes", "-a", "-F", "#S #W #{pane_current_path}").splitlines()
        assert sorted(places) == sorted(f"{name}s {name} {agent.rig.project}" for name, agent in agents.items())

        for name, agent in agents.items():
            agent.pane = back[name]["pane"]
            request = converse(exporter, name, agent, "NEXT STEP")
            assert "NEXT STEP" in request and [each for each in fleet if f"{each.upper()} TASK" in request] == [name]
        assert "sonnet" in claude.api.last_request["model"] and codex.api.last_request["reasoning"]["effort"] == "high"


def test_codex_and_gemini_are_started_and_resumed_by_name(rigs, home):
    _, codex, gemini = rigs
    table = '[[supervision.agents]]\nname = "{0.kind}"\nkind = "{0.kind}"\ndir = "{0.project}"\n'
    config = "".join(table.format(rig) + f'command = ["{rig.work}/bin/{rig.kind}"]\n' for rig in (codex, gemini))
    with supervised(home, rigs, config, CODEX_HOME=str(codex.config), GEMINI_CLI_HOME=str(gemini.home)) as exporter:
        codex.tmux("new-session", "-d", "-s", "other")
        for name, value in exporter.env.items():
            codex.tmux("set-environment", "-g", name, value)
        started = launched(exporter, "start")
        for rig in (codex, gemini):
            agent = rig.agent_class(rig, started[rig.kind]["pane"])
            converse(exporter, rig.kind, agent, "FIRST TASK")
            rig.tmux("kill-pane", "-t", agent.pane)
            exporter.until_state(rig.kind, "exited", "quit")
            assert "Leave out --ask" in exporter.run("resume", rig.kind, "--ask").stderr
            agent.pane = launched(exporter, "resume", rig.kind)[rig.kind]["pane"]
            assert "Which FIRST TASK" in agent.screen()
            request = converse(exporter, rig.kind, agent, "NEXT STEP")
            assert "FIRST TASK" in request and "NEXT STEP" in request
