import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from random import Random

import psutil

from panewatch.config.load import load_settings
from panewatch.demo.agents import AGENTS
from panewatch.demo.fleet import Fleet
from panewatch.demo.past_conversation import PastConversation
from panewatch.history.index import open_index, update_index
from panewatch.history.queries.digest import digest
from panewatch.model import TOKEN_TYPES, State
from panewatch.prices import PriceTable
from tests.support.exporter import Exporter
from tests.support.tmux import Tmux
from tests.support.waiting import until

# The agents that do one task again and again: each one's kind, and its state while its command runs.
LOOPING = {
    "sitemap": ("copilot", "testing"),
    "coupon-tests": ("opencode", "testing"),
    "backup-alarm": ("pi", "working"),
}


def processes_of(socket):
    server = psutil.Process(Tmux(socket).pid)
    return [server, *server.children(recursive=True)]


def exporters_under(pid):
    return [each for each in psutil.Process(pid).children(recursive=True) if each.cmdline()[:1] == [sys.executable]]


def running(processes):
    def runs(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if runs(process)]


def test_a_real_exporter_sees_every_state_and_every_kind_of_figure(home, caplog):
    seen, states = set(), {name: set() for name in LOOPING}

    def has_shown_all(scrape):
        seen.update(scrape.states.values())
        for name in LOOPING.keys() & scrape.states.keys():
            states[name].add(scrape.states[name][0])
        return (
            {state for state, _ in seen} == set(State)
            and {("stuck", "unfinished"), ("stuck", "looping")} <= seen
            and all({busy, "complete"} <= states[name] for name, (_, busy) in LOOPING.items())
        )

    with Fleet() as fleet, Exporter(home / "exporter", None, None, *fleet.flags) as exporter:
        scrape = exporter.until(has_shown_all, timeout=180)
    # That one crashes early, which an exporter that is slow to start may miss.
    assert {*scrape.states, "import-profiler"} == {spec.name for spec in AGENTS}
    assert {("waiting", "permission"), ("waiting", "question"), ("error", "rate_limit")} <= seen
    sources = {each.labels["source"] for each in scrape.select("panewatch_agent_progress_ratio")}
    assert sources == {"spec", "todo", "estimate"}
    assert all(scrape.value("panewatch_agent_cost_dollars_total", model=spec.model) > 0 for spec in AGENTS)
    for model in {agent.model for agent in fleet.agents.values()}:
        assert all(scrape.value("panewatch_agent_tokens_total", model=model, token_type=kind) for kind in TOKEN_TYPES)
    assert scrape.value("panewatch_agent_tool_errors_total") > 0
    assert scrape.value("panewatch_agent_api_errors_total") > 0
    assert scrape.value("panewatch_agent_background_tasks", agent="design-system") == 1
    assert 0 < scrape.value("panewatch_agent_limit_reset_timestamp_seconds") - time.time() <= 7200
    # The agent that is at its limit has a subscription of its own, whose meter agrees.
    (limited,) = [name for name, state in scrape.states.items() if state == ("error", "rate_limit")]
    assert [each.labels["kind"] for each in scrape.select("panewatch_agent_info", agent=limited)] == ["codex"]
    full = [each.labels["kind"] for each in scrape.select("panewatch_usage_limit_ratio") if each.value == 1]
    assert full == ["codex"]
    for name, (kind, _) in LOOPING.items():
        assert [each.labels["kind"] for each in scrape.select("panewatch_agent_info", agent=name)] == [kind]
        assert states[name].isdisjoint({"waiting", "stuck", "error", "exited"}), name
        assert all(scrape.value("panewatch_agent_tokens_total", agent=name, token_type=each) for each in TOKEN_TYPES)
        for counter in ("cost_dollars", "files_read", "files_written"):
            assert scrape.value(f"panewatch_agent_{counter}_total", agent=name) > 0, (name, counter)
    assert scrape.value("panewatch_transcript_malformed_lines_total") == 0
    assert not caplog.records


def test_its_settings_lead_only_into_its_own_folder(home):
    with Fleet() as fleet:
        settings = fleet.settings(load_settings({}, {"HOME": str(home), "PANEWATCH_TMUX_SOCKET": str(home / "own")}))
        paths = [*settings.tmux_socket, settings.claude_dir, settings.state_dir, *settings.client_dirs.values()]
        assert all(Path(path).is_relative_to(fleet.folder) for path in paths)
        assert {"claude", "codex", "gemini"} <= settings.client_dirs.keys()
        processes = processes_of(fleet.socket)
        assert len(processes) == 1 + 2 * len(AGENTS)
    until(lambda: not running(processes), "its processes to end")
    assert not fleet.folder.exists()
    assert not list(home.iterdir())


def test_its_history_holds_its_own_past_weeks_and_nothing_of_the_persons(home):
    own = {"CLAUDE_CONFIG_DIR": home / "own", "CODEX_HOME": home / ".codex", "GEMINI_CLI_HOME": home}
    for folder in (home / ".claude", home / "own"):
        conversation = PastConversation(folder, home / "private", "claude-opus-4-7", time.time() - 600, Random(0))
        conversation.prompt("Do it", "The person's own")
        conversation.answer("Done.")
        conversation.save()
    environ = {"HOME": str(home), **{name: str(folder) for name, folder in own.items()}}
    before = sorted(home.rglob("*"))
    with Fleet() as fleet:
        settings = fleet.settings(load_settings({}, environ))
        with closing(open_index(settings)) as database:
            update = update_index(database, settings, environ)
            past = digest(database, PriceTable({}), environ, time.time(), 1, most_conversations=None)
    assert not update.problems
    assert len(update.folders) >= 3 and all(Path(each).is_relative_to(fleet.folder) for each in update.folders)
    assert sorted(home.rglob("*")) == before
    assert {each.name for each in past.repositories} == {spec.repository for spec in AGENTS}
    conversations = [each for repository in past.repositories for each in repository.conversations]
    assert min(each.started_at for each in conversations) < time.time() - 21 * 86400
    assert {"complete", "asked", "error", "limit"} <= {each.ending for each in conversations}
    assert len({each.title for each in conversations}) == len(conversations)
    total = past.total
    assert all((total.cost_dollars, total.lines_added, total.commits, total.pull_requests, total.waited_seconds))
    assert not total.unpriced_models


def test_nothing_is_left_even_after_kill_9():
    script = """
from panewatch.demo.fleet import Fleet
with Fleet() as fleet:
    fleet.add_second_host("manual")
    input(fleet.socket + "\\n")
"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=-1, stdout=-1, text=True) as owner:
        socket = Path(owner.stdout.readline().strip())
        far = until(lambda: exporters_under(owner.pid), "the second machine's exporter")[0].cmdline()
        far_socket = Path(far[far.index("--tmux-socket") + 1])
        processes = [*processes_of(socket), *processes_of(far_socket), *psutil.Process(owner.pid).children(True)]
        owner.send_signal(signal.SIGKILL)
        until(lambda: not running(processes) and not socket.parent.exists(), "the fleet to be swept up")
        until(lambda: not far_socket.parent.exists(), "the second machine to be swept up")


def test_a_person_can_answer_a_dialog_and_close_a_pane():
    with Fleet() as fleet:
        tmux, agent, reviewer = Tmux(fleet.socket), fleet.agents["infra-rollout"], fleet.agents["code-review"]
        tmux("kill-pane", "-t", fleet.agents["order-export"].pane.id)
        until(lambda: agent.waiting_for, "the dialog")
        commands = agent.counts["commands"]
        tmux("send-keys", "-t", agent.pane.id, "1")
        until(lambda: not agent.waiting_for and agent.counts["commands"] > commands, "the command to run")
        until(lambda: reviewer.counts["files_read"] > 2, "another agent to go on")
