"""Edits of the config file, under a real exporter and a real tmux."""

import pytest

from tests.supervisor.supervised import Supervised
from tests.support.doctor import has
from tests.support.exporter import fetch
from tests.support.waiting import until

GOOD, LOADED_AT = "panewatch_config_last_reload_successful", "panewatch_config_last_reload_success_timestamp_seconds"
ALLOW = '[supervision]\nname = "boss"\nallow = [{command = "pytest -q"}]\n'


def edit(exporter, text):
    """Saves a good file, and waits until it is in force."""
    before = exporter.scrape().value(LOADED_AT)
    (exporter.log.parent / "config.toml").write_text(text)
    return exporter.until(lambda scrape: scrape.value(LOADED_AT) > before)


def test_an_edit_changes_the_answer_and_a_bad_one_leaves_the_old_rules(simulation, supervise):
    first, second, third = simulation.start_many(["first", "second", "third"])
    exporter = supervise("")
    first.call("Bash", "pytest -q", ask=True)
    exporter.until_audited("first", "dialog", "ask")
    assert simulation.typed["first"] == ""
    loaded_at = edit(exporter, ALLOW).value(LOADED_AT)
    until(lambda: simulation.typed["first"] == "1", lambda: exporter.ask("audit"))
    assert exporter.ask("scan")["text"].startswith("@BOSS")

    (exporter.log.parent / "config.toml").write_text("[supervision]\nprivate_word = 1")
    assert exporter.until(lambda scrape: scrape.value(GOOD) == 0).value(LOADED_AT) == loaded_at
    second.call("Bash", "pytest -q", ask=True)
    until(lambda: simulation.typed["second"] == "1", lambda: exporter.ask("audit"))
    until(lambda: exporter.escalated("bad_config"))
    assert "private_word" in exporter.ask("scan")["text"] and "private_word" in exporter.log.read_text()
    assert has(exporter.run("doctor", "--tmux-socket", simulation.tmux.socket).stdout, "fail", "stands.*private_word")
    assert fetch(f"{exporter.url}/api/config")[0] == 401
    for path in ("/metrics", "/api/supervisor/escalations", "/api/health"):
        assert "private_word" not in fetch(exporter.url + path)[1]

    assert edit(exporter, ALLOW + 'deny = [{command = "pytest *"}]').value(GOOD) == 1
    third.call("Bash", "pytest -q", ask=True)
    until(lambda: simulation.typed["third"] == "\x1b", lambda: exporter.ask("audit"))
    assert not exporter.escalated("bad_config")
    rows = [(row["action"], row["why"]) for row in exporter.ask("audit?limit=1000") if row["kind"] == "config"]
    assert [action for action, _ in rows] == ["reloaded", "refused", "reloaded"]
    assert rows[2][1] == "supervision.deny"


@pytest.fixture
def acting(simulation, home):
    """An exporter whose mode is in its file."""
    exporter = Supervised(
        home / "exporter", simulation.tmux.socket, simulation.claude_dir, f'supervisor = "act"\n{ALLOW}'
    )
    at = exporter.command.index("--supervisor")
    del exporter.command[at : at + 2]
    with exporter:
        yield exporter
    assert "Traceback" not in exporter.log.read_text()


def test_the_file_can_stop_the_typing_but_not_start_it(simulation, acting):
    agent = simulation.start("agent")
    edit(acting, f'supervisor = "dry-run"\nnotify_after = 7\n{ALLOW}')
    assert acting.json("/api/notifications")["notifyAfter"] == 7
    agent.call("Bash", "pytest -q", ask=True)
    assert acting.until_audited("agent", "dialog", "allow")[0]["mode"] == "dry-run"
    assert acting.answer(acting.need_of("agent"), text="yes") == (409, "off")

    scrape = edit(acting, f'supervisor = "act"\nstuck_after = 9\nlisten = "127.0.0.1:1"\n{ALLOW}')
    assert scrape.value("panewatch_supervisor_mode", mode="dry-run") == 1
    assert scrape.value("panewatch_config_keys_awaiting_restart") == 2
    until(lambda: acting.escalated("restart_needed"))
    waiting = "only after a restart: stuck_after, supervisor."
    assert waiting in acting.log.read_text() and "but --listen outranks it" in acting.log.read_text()
    assert has(acting.run("doctor", "--tmux-socket", simulation.tmux.socket).stdout, "warn", waiting)
    edit(acting, f'supervisor = "act"\nstuck_after = 8\n{ALLOW}')
    assert "Changed: nothing" not in acting.log.read_text()

    assert edit(acting, f'supervisor = "off"\n{ALLOW}').value("panewatch_supervisor_mode", mode="off") == 1
    assert "The supervisor is off" in acting.run("approve", "agent").stderr
    assert (simulation.typed["agent"], acting.escalated("restart_needed")) == ("", [])
