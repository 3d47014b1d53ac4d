"""The real client moves its transcript, takes a name, asks twice and loses its tmux server."""

import contextlib
import subprocess
from pathlib import Path

import pytest

from tests.rig.driver import Rig
from tests.rig.mock_api import reply, text, think, tool
from tests.rig.scenarios import ALLOW, bash, load, turn
from tests.support.exporter import Exporter
from tests.support.waiting import until

CLAUDE = Path(__file__).parents[2] / ".tools/claude/node_modules/.bin/claude"
OUTPUT_TOKENS_PER_REPLY = 45


@pytest.fixture
def rig(tmux, home):
    with Rig(CLAUDE, home / "rig", tmux.socket) as rig:
        yield rig


@pytest.fixture
def exporter(rig, tmux, home):
    with Exporter(home, tmux.socket, rig.config) as exporter:
        yield exporter
    assert "Traceback" not in exporter.log.read_text()


def ask(exporter, path):
    token = (exporter.state_dir / "token").read_text().strip()
    return exporter.json(path, {"Authorization": f"Bearer {token}"})


def until_counted(exporter, name, turns, replies):
    def counted(scrape):
        output = scrape.value("panewatch_agent_tokens_total", agent=name, token_type="output")
        return scrape.value("panewatch_agent_turns_total", agent=name), output

    return exporter.until(lambda scrape: counted(scrape) == (turns, replies * OUTPUT_TOKENS_PER_REPLY))


def approve_touch(agent, name):
    """The client drops a key that comes just after a dialog opens, so Enter is sent again until the command has run."""
    made = agent.rig.project / name
    for _ in range(10):
        agent.keys("Enter")
        with contextlib.suppress(AssertionError):
            return until(made.exists, timeout=3)
    raise AssertionError(agent.screen())


def test_a_conversation_is_followed_into_a_worktree_and_to_another_folder(rig, exporter):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init", "-b", "main"], ["add", "."], [*identity, "commit", "-m", "Start"]):
        subprocess.run(["git", *command], cwd=rig.project, env=rig.env, check=True, capture_output=True)
    rig.configure(settings=ALLOW)
    agent = rig.start()
    turn(agent, "Explain the cart", reply(text("It adds up prices.")))
    scrape = until_counted(exporter, "shop-api", turns=1, replies=1)
    assert scrape.value("panewatch_agent_info", repository="shop-api", branch="main") == 1
    places = {agent.transcript()}

    entering = [*load(rig, "EnterWorktree"), reply(tool("EnterWorktree", name="tax")), reply(text("Task complete."))]
    turn(agent, "Work in a worktree", *entering)
    until_counted(exporter, "shop-api", turns=2, replies=1 + len(entering))
    exporter.until_state("shop-api", "complete")
    exporter.until(lambda scrape: scrape.value("panewatch_agent_info", repository="shop-api", branch="worktree-tax"))
    places.add(agent.transcript())

    agent.say(f"/cd {rig.project / 'src'}")
    until(lambda: agent.transcript() not in {*places, None}, agent.screen)
    turn(agent, "Add prices", reply(text("Which currency should I use?")))
    until_counted(exporter, "shop-api", turns=3, replies=2 + len(entering))
    exporter.until_state("shop-api", "idle", "asked")
    assert len({*places, agent.transcript()}) == 3


def test_the_name_given_to_the_client_names_the_agent_and_its_figures_stay(rig, exporter):
    agent = rig.start("-n", "billing")
    turn(agent, "Explain the cart", reply(text("It adds up prices.")))
    until_counted(exporter, "billing", turns=1, replies=1)
    agent.say("/rename invoices")
    scrape = until_counted(exporter, "invoices", turns=1, replies=1)
    assert [*scrape.states] == ["invoices"]
    assert ask(exporter, "/api/agents/0")["title"] == "invoices"


def test_two_dialogs_in_a_row_are_two_needs(rig, exporter):
    agent = rig.start()
    turn(agent, "Tidy up", reply(bash("touch one"), bash("touch two")), reply(text("Which currency should I use?")))

    def need_about(words):
        def matching():
            return [each for each in ask(exporter, "/api/needs") if words in each["text"]]

        return until(matching, lambda: f"{words!r} in {ask(exporter, '/api/needs')}\n{agent.screen()}")[0]

    first = need_about("touch one")
    approve_touch(agent, "one")
    second = need_about("touch two")
    assert (first["kind"], second["kind"]) == ("permission", "permission")
    assert first["id"] != second["id"]
    assert first["since"] < second["since"]
    approve_touch(agent, "two")
    assert need_about("Which currency")["kind"] == "asked"


def test_a_tmux_server_that_dies_under_working_clients_is_one_need(rig, exporter):
    for gate in ("first", "second"):
        turn(rig.start(), "Think hard", reply(think(gate=gate), text("Done.")))
        rig.api.wait(gate)
    exporter.until(lambda scrape: [*scrape.states.values()] == [("thinking", None)] * 2)
    rig.tmux("kill-server")
    exporter.until(lambda scrape: [*scrape.states.values()] == [("exited", "crashed")] * 2)
    (need,) = ask(exporter, "/api/needs")
    assert (need["kind"], sorted(need["agents"])) == ("crashed", ["shop-api", "shop-api-2"])
