import json
from random import Random

import pytest

from panewatch.demo.agents import AGENTS, HOST_AGENTS
from panewatch.demo.script_runner import ScriptRunner
from panewatch.supervisor.message_format import signed_notes
from tests.support.simulation import Simulation
from tests.support.waiting import until

SPECS = {spec.name: spec for spec in (*AGENTS, *HOST_AGENTS) if spec.script}


@pytest.fixture
def simulation(tmux, home):
    with Simulation(tmux, home) as simulation:
        yield simulation


def runner_of(agent):
    spec = SPECS[agent.name]
    return ScriptRunner(agent, spec.script, spec.branch, Random(1))


def test_every_script_runs_on_in_bounded_space(simulation):
    """Time is skipped, so that each step is due at once."""
    for agent in simulation.start_many(list(SPECS)):
        runner, conversations, now = runner_of(agent), set(), 0
        while len(conversations) < 4:
            assert now < 5_000_000, f"{agent.name} never clears its conversation"
            runner.step(now := now + 1000)
            conversations.add(agent.transcript.path)
        assert sum(path.exists() for path in conversations) <= 2
    assert len(list((simulation.claude_dir / "sessions").iterdir())) <= len(SPECS)
    assert len(list((simulation.claude_dir / "tasks").iterdir())) <= 3  # so many agents keep a list


@pytest.mark.parametrize("name", ["code-review", "order-export", "infra-rollout"])
def test_its_messages_are_in_a_form_that_the_supervisor_takes(simulation, name):
    agent = simulation.start(name)
    runner = runner_of(agent)
    for step in range(1000):
        runner.step(step * 1000)
        if said := [line for line in agent.transcript.path.read_text().splitlines() if "→" in line]:
            break
    answer = json.loads(said[0])["message"]["content"][0]["text"]
    assert name.casefold() in [note.sender.casefold() for _, note in signed_notes(answer)]


def test_a_typed_prompt_is_answered_and_then_the_script_goes_on(simulation, tmux):
    agent = simulation.start("design-system")
    runner = runner_of(agent)
    runner.step(0)
    tmux("send-keys", "-t", agent.pane.id, "Are you real?", "Enter")
    until(lambda: runner.step(1) or agent.counts["turns"] == 2, "the prompt")
    runner.step(5)
    assert "only a simulation" in agent.transcript.path.read_text()
    runner.step(20)
    assert agent.counts["turns"] == 3
    assert agent.screen.shells == 1
