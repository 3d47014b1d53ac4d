"""Background sessions, with stand-ins for their processes and for the clients that show them."""

import json
import subprocess
import uuid

import pytest

from panewatch.model import State
from tests.support.claude_records import answer, as_lines, boxed, call, prompt, record

LIST = boxed("  Working", "❯ ✻ builder", draft="describe a task for a new session")


class Worker:
    """The process of a background session, which no pane holds."""

    def __init__(self, watch, session_id=None):
        self.watch, self.session_id = watch, session_id or str(uuid.uuid4())
        self.job, self.process = self.session_id[:8], subprocess.Popen(["sleep", "600"])
        self.file = watch.claude_dir / "sessions" / f"{self.process.pid}.json"

    def announce(self, status="idle", **fields):
        about = {"sessionId": self.session_id, "kind": "bg", "jobId": self.job, "cwd": "/srv/shop", "unwatched": True}
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.file.write_text(json.dumps(about | {"status": status} | fields))
        return self

    def write(self, *records):
        transcript = self.watch.claude_dir / "projects/-srv-shop" / f"{self.session_id}.jsonl"
        transcript.parent.mkdir(parents=True, exist_ok=True)
        with transcript.open("a") as file:
            file.write(as_lines(records))
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def worker(watch):
    workers = []
    yield lambda session_id=None: workers.append(Worker(watch, session_id)) or workers[-1]
    for each in workers:
        each.kill()


def output_tokens(agent):
    return sum(each["output"] for each in agent.counters.tokens.values()) if agent.counters else None


def test_with_no_tmux_at_all_it_is_an_agent_with_its_need_its_tokens_and_its_command(watch, worker):
    job = worker().write(prompt(), call("Bash", command="make deploy"))
    job.announce("waiting", waitingFor="permission prompt", name="builder", nameSource="peer")
    agent = watch.until("builder", lambda agent: agent.need and agent.counters)
    assert (agent.need.text, output_tokens(agent), agent.place.pane) == ("make deploy", 20, "")
    assert agent.jump_command == f"claude attach {job.job}"
    again = watch.start().until("builder", lambda agent: agent.counters)
    assert (again.id, again.need, output_tokens(again)) == (agent.id, agent.need, 20)


def test_a_spare_process_a_dead_one_and_an_unsafe_id_are_no_agents(watch, worker):
    spare, dead = worker().announce(spare=True), worker().announce(name="dead", nameSource="user")
    dead.kill()
    worker().announce(jobId="x; reboot")
    worker().announce(name="real", nameSource="user")
    watch.until_names("real")
    spare.announce()
    watch.until_names("real", "shop")


def test_a_crash_is_a_need_until_the_client_starts_it_again_and_a_stop_is_none(watch, worker):
    job = worker().write(prompt(), answer("Hello.")).announce()
    first = watch.until("shop", output_tokens)
    job.kill()
    assert watch.until_state("shop", State.EXITED, "crashed").need.kind == "crashed"
    job = worker(job.session_id).announce(startedAt=4e12)
    again = watch.until_state("shop", State.IDLE)
    assert (again.id, again.need, output_tokens(again)) == (first.id, None, 20)
    job.file.unlink()
    job.kill()
    assert watch.until_state("shop", State.EXITED, "quit").need is None


def test_a_pane_that_shows_it_is_its_place_and_no_agent_itself(watch, worker):
    job = worker().write(prompt()).announce("busy")
    viewer = watch.client("viewer", "agents")
    viewer.show(LIST)
    assert watch.until("shop", lambda agent: agent.place.pane == viewer.pane).state is State.THINKING
    job.announce("busy", unwatched=False)
    viewer.show(boxed("❯ Fix it", "✻ API error · retrying in 27s · attempt 1/10"))
    watch.until_state("shop", State.ERROR, "retrying")
    watch.until_names("shop")
    viewer.kill()
    watch.until("shop", lambda agent: (agent.place.pane, agent.state) == ("", State.THINKING))


@pytest.mark.parametrize("stays", [True, False], ids=["left arrow", "/bg"])
def test_an_agent_that_moves_there_keeps_its_name_and_counts_nothing_twice(watch, worker, stays):
    history, client, job = [prompt(), answer("Hello.")], watch.client("api").announce(), worker()
    client.write(*history)
    watch.until("api", output_tokens)
    client.write(record("continued-in", continuedInSessionId=job.session_id))
    if stays:
        client.announce(parkedJobId=job.job).show(LIST)
    else:
        client.session_file.unlink()
        client.kill()
    job.write(*history, prompt(), answer("Hello again.")).announce()
    moved = watch.until("api", lambda agent: agent.open_command and output_tokens(agent) == 40)
    assert (moved.counters.turns, moved.need) == (2, None)
    watch.until("api", lambda agent: agent.place.pane == client.pane * stays)
    watch.until_names("api")
    assert output_tokens(watch.start().until_names("api").find("api")) == 40


@pytest.mark.parametrize("arguments", ["remote-control", "gateway", "logs 1a2b", "--bg fix", "agents --json"])
def test_these_are_no_conversations_nor_is_what_they_start(watch, arguments):
    client = watch.client("other", *arguments.split())
    client.run(f"{client.folder}/claude --resume")
    client.wait_for_start()
    watch.client("api")
    watch.until_names("api")


def test_a_second_account_is_found_by_the_pane_that_starts_a_session_in_it(watch, worker, monkeypatch):
    watch.client("launcher", "--bg", wrap=f"CLAUDE_CONFIG_DIR={watch.claude_dir} {{}}")
    watch.start(claude_dir="").step()
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(watch.claude_dir))
    job = worker().announce()
    assert watch.until("shop").open_command == f"CLAUDE_CONFIG_DIR={watch.claude_dir} claude attach {job.job}"
