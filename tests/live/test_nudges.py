"""Whom the supervisor would nudge, after what a person and a real client can do to a conversation."""

import os
from pathlib import Path

import pytest

from tests.rig.driver import Rig
from tests.rig.mock_api import reply, text, tool
from tests.supervisor.supervised import Supervised
from tests.support.waiting import until

TOOLS = Path(__file__).parents[2] / ".tools"
CONFIG = '[supervision]\nnudge = {prompt = "go on", after = 0.1, limit = 100}'
SERVER = reply(tool("Bash", command="make serve", run_in_background=True))


class Watched:
    """One client, under a supervisor that only records what it would do."""

    def __init__(self, rig, folder):
        rig.configure(settings={"permissions": {"defaultMode": "default", "allow": ["Bash(make:*)"]}})
        self.rig, self.agent = rig, rig.start()
        rig.tmux("set-option", "-p", "-t", self.agent.pane, "@panewatch-name", "builder")
        self.exporter = Supervised(folder, rig.socket, rig.config, CONFIG, "dry-run", "--stuck-after", "2")

    def turn(self, prompt, *replies):
        self.rig.api.push(*replies)
        self.agent.say(prompt)

    def interrupt(self, *state):
        self.exporter.until_state("builder", *state)
        self.agent.keys("Escape")
        self.exporter.until(lambda scrape: scrape.states["builder"] != (*state, None)[:2])

    def background_task_ends(self, answer):
        self.rig.api.push(reply(text(answer)))
        self.rig.wait_command()
        self.rig.finish_command()
        self.agent.expect(answer)

    def nudges(self, last_answer=None):
        """All so far, once it has stood still for long enough to be called stuck."""
        if last_answer:
            until(lambda: self.exporter.call("/api/agents/builder/detail")[1].get("lastAnswer") == last_answer)
        self.exporter.until_state("builder", "stuck", "idle")
        self.exporter.ask("clear", {"ids": []})  # It makes a round.
        return len(self.exporter.audited("builder", "chore"))


@pytest.fixture(params=["claude", "claude-old"])
def watched(request, home):
    client = TOOLS / request.param / "node_modules/.bin/claude"
    with Rig(client, home / "rig", home / "rig.sock", path=os.environ["PATH"]) as rig:
        watched = Watched(rig, home / "exporter")
        with watched.exporter:
            yield watched
        rig.tmux("kill-server", check=False)


def test_only_an_agent_that_came_to_rest_by_itself_is_nudged(watched):
    agent, api, exporter, nudges = watched.agent, watched.rig.api, watched.exporter, {}
    watched.turn("Serve and explain", SERVER, reply(text("First, the cart.\n\nThen", gate="explaining")))
    api.wait("explaining")
    watched.interrupt("thinking")
    watched.background_task_ends("The port is free")
    nudges["an interrupt, then a notice"] = watched.nudges("The port is free")
    exporter.crash_and_restart()
    nudges["and a restart"] = watched.nudges()

    watched.turn("Serve again", SERVER, reply(text("Which port should I use?")))
    agent.expect("Which port")
    watched.background_task_ends("The port is free again")
    nudges["a question, then a notice"] = watched.nudges("The port is free again")

    watched.turn("Publish", reply(tool("Bash", command="cargo publish")))
    agent.expect("Do you want to")
    watched.interrupt("waiting", "permission")
    nudges["a refusal"] = watched.nudges()
    if watched.rig.release >= (2, 1, 358):  # It then sets the model going.
        watched.turn("!echo hello", reply(text("That is a greeting")))
        nudges["and a shell command"] = watched.nudges("That is a greeting")

    watched.turn("Think it over", reply(text("Never sent."), before="silent"))
    api.wait("silent")
    watched.interrupt("thinking")
    agent.keys("C-u")
    agent.leave()
    exporter.until_state("builder", "exited", "quit")
    agent.say("clear")
    agent.launch("--continue")
    nudges["an interrupt before the first byte, then a resume"] = watched.nudges()
    agent.say("/clear")
    if watched.rig.release >= (2, 1, 358):  # 2.0.77 shows its new conversation only with the next prompt.
        until(lambda: exporter.call("/api/agents/builder/evidence")[1]["context_tokens"] is None)
    nudges["and /clear"] = watched.nudges()
    assert nudges == dict.fromkeys(nudges, 0)

    watched.turn("Look at the cart", reply(text("Next I will look at the orders.")))
    exporter.until_audited("builder", "chore", "nudge")
