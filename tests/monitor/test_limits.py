"""Usage limits and context windows, from the clients' files and screens to the snapshot, the API and `status`."""

import json
import os
import re
import signal
import time
import uuid

import pytest

from panewatch.clients.registry import load_clients
from panewatch.collect.accounts import Accounts
from panewatch.config.settings import Settings
from panewatch.status_notes import keep_note
from tests.support.claude_records import RULE, answer, api_error, as_lines, prompt
from tests.support.exporter import Exporter, panewatch
from tests.support.limits import RESETS_AT, codex_count, codex_window, global_config, iso, on_the_clock, status_input
from tests.support.waiting import free_port, until

HOUR = 3600


def limits(watch):
    return {(each.kind, each.account, each.window): each for each in watch.step().limits}


def until_limit(watch, condition=lambda limit: True, key=("claude", "default", "five_hour")):
    return until(lambda: (limit := limits(watch).get(key)) and condition(limit) and limit, lambda: limits(watch), 20)


def with_notice(percent, resets_at, output="● Done."):
    notice = f"You've used {percent}% of your 5-hour limit · resets {on_the_clock(resets_at)}"
    return "\n".join([output, "", notice.rjust(78), RULE, "❯ ", RULE, "  ? for shortcuts", ""])


def codex_with_log(watch, *counts):
    session = str(uuid.uuid4())
    client = watch.client("codex", "resume", session, program="codex")
    header = {"id": session, "cwd": str(client.cwd), "timestamp": iso(time.time() - 2 * HOUR)}
    log = watch.home / f".codex/sessions/2026/01/01/rollout-2026-01-01T00-00-00-{session}.jsonl"
    log.parent.mkdir(parents=True)
    log.write_text(as_lines([{"type": "session_meta", "timestamp": header["timestamp"], "payload": header}, *counts]))


def test_codexs_log_gives_metrics_json_and_status_and_they_outlast_a_kill(watch, home):
    now = int(time.time())
    weekly = codex_window(12, 10_080, resets_at=now + 50 * HOUR)
    rise = (
        codex_count(now - 60 * (70 - each), codex_window(each, resets_at=RESETS_AT), weekly) for each in range(40, 71)
    )
    over = codex_count(now - 2 * HOUR, codex_window(80, 60, resets_at=now - HOUR))
    old = codex_count(now - 2 * HOUR, codex_window(55, 1440, resets_at=now + HOUR))
    codex_with_log(watch, over, old, *rise)
    with Exporter(home / "exporter", watch.tmux.socket, watch.claude_dir) as exporter:
        scrape = exporter.until(lambda scrape: scrape.select("panewatch_usage_limit_ratio"))

        def by_window(name):
            series = scrape.select(f"panewatch_usage_limit_{name}", kind="codex", account="default")
            return {each.labels["window"]: each.value for each in series}

        assert by_window("ratio") == {"five_hour": 0.7, "seven_day": 0.12}
        assert by_window("reset_timestamp_seconds") == {"five_hour": RESETS_AT, "seven_day": now + 50 * HOUR}
        assert by_window("forecast_timestamp_seconds") == {"five_hour": pytest.approx(now + 1800, abs=1)}
        assert by_window("read_timestamp_seconds")["1440_minutes"] == now - 2 * HOUR
        served = exporter.json("/api/limits")
        assert [(each["fresh"], each["ratio"], each["lastRatio"]) for each in served] == [
            *((False, None, 0.8), (True, 0.7, 0.7), (False, None, 0.55), (True, 0.12, 0.12))
        ]
        shown = panewatch("status", "--url", exporter.url).stdout
        for line in (
            r"codex 60-minute limit +not known: it reset at .*, and was last read 2h \dm ago",
            r"codex 5-hour limit +70% used [\dms ]+ ago, full by .* at this rate, resets .*\d:\d\d",
            r"codex 1440-minute limit +stale: was 55% 2h \dm ago, resets .*",
        ):
            assert re.search(f"(?m)^{line}$", shown), shown
        assert isinstance(json.loads(panewatch("status", "--json", "--url", exporter.url).stdout), list)
        until((exporter.state_dir / "limits.json").exists)
        exporter.stop(signal.SIGKILL)
        watch.tmux("kill-server")
        assert exporter.start().json("/api/limits") == served


def test_a_notice_that_stays_on_the_screen_is_no_new_reading(watch):
    client, answered_at = watch.client("api").announce(), int(time.time()) - HOUR
    client.write(prompt(at=answered_at - 5), answer("Done.", at=answered_at))
    client.show(with_notice(93, RESETS_AT - HOUR))
    limit = until_limit(watch)
    assert (limit.ratio, limit.read_at, limit.source, limit.is_fresh(time.time())) == (
        0.93,
        answered_at,
        "screen",
        False,
    )
    assert 0 <= RESETS_AT - HOUR - limit.resets_at < 60
    watch.start()
    watch.until_state("api", "complete")
    assert until_limit(watch) == limit
    client.write(prompt(), answer("More."))
    client.show(with_notice(94, RESETS_AT - HOUR, "● More."))
    assert until_limit(watch, lambda limit: limit.is_fresh(time.time())).ratio == 0.94


def test_an_old_transcript_gives_no_fresh_reading(watch):
    client, hit_at = watch.client("api").announce(), int(time.time()) - 3 * HOUR
    quota = {"status": "rejected", "rateLimitType": "seven_day", "resetsAt": RESETS_AT}
    client.write(prompt(at=hit_at), api_error("You've hit your weekly limit", quotaLimits=quota, at=hit_at))
    limit = until_limit(watch, key=("claude", "default", "seven_day"))
    assert (limit.ratio, limit.read_at, limit.resets_at, limit.is_fresh(time.time())) == (1, hit_at, RESETS_AT, False)


def test_the_newest_source_stands_and_accounts_are_kept_apart(watch, home):
    (home / ".claude.json").write_text(global_config(time.time() - 600, 30, RESETS_AT))
    (work := home / ".claude-work").mkdir()
    (work / ".claude.json").write_text(global_config(time.time(), 77, RESETS_AT))
    watch.client("second", wrap=f"CLAUDE_CONFIG_DIR={work} {{}}; read done")
    watch.start(claude_dir="", state_dir=str(home / "state"))
    assert until_limit(watch, key=("claude", "claude-work", "five_hour")).ratio == 0.77
    assert (until_limit(watch).ratio, until_limit(watch).source) == (0.3, "cache")
    keep_note(str(home / "state"), status_input(folder=home / ".claude"))
    (home / "state/statusline/damaged.json").write_text("{")
    assert until_limit(watch, lambda limit: limit.source == "statusline").ratio == 0.415
    (home / ".claude.json").write_text(global_config(time.time(), 45, RESETS_AT))
    assert until_limit(watch, lambda limit: limit.source == "cache").ratio == 0.45
    assert limits(watch)["claude", "claude-work", "five_hour"].ratio == 0.77


def test_a_damaged_file_of_readings_is_named_and_replaced(watch, home, caplog):
    (home / "limits.json").write_text("[{")
    watch.claude_dir.mkdir()
    (watch.claude_dir / ".claude.json").write_text(global_config(time.time(), 30, RESETS_AT))
    until_limit(watch)
    assert "limits.json" in caplog.text
    assert json.loads((home / "limits.json").read_text())[0]["ratio"] == 0.3


def test_the_context_ratio_is_known_only_for_the_model_whose_window_was_given(watch, home):
    state, client = home / "state", watch.client("api").announce()
    client.write(prompt(), answer("Done."))
    client.show("\n".join(["● Done.", "", "5% until auto-compact".rjust(78), RULE, "❯ ", RULE, "  ? for shortcuts"]))
    watch.start(state_dir=str(state))
    assert watch.until("api", lambda agent: agent.context_tokens and agent.until_compaction).context_ratio is None
    looking = ("--tmux-socket", watch.tmux.socket, "--claude-dir", watch.claude_dir, "--state-dir", state)
    nobody = {"PANEWATCH_LISTEN": f"127.0.0.1:{free_port()}"}
    assert " 5% left " in panewatch("status", *looking, env=nobody).stdout
    assert '"command": "panewatch statusline"' in panewatch("doctor", *looking, env=nobody).stdout

    keep_note(str(state), status_input(client.session_id, folder=watch.claude_dir))
    assert watch.until("api", lambda agent: agent.context_ratio).context_ratio == 0.11
    shown = panewatch("status", *looking, env=nobody).stdout
    assert re.search(r"CONTEXT.*\napi .* 11% .*\n\nclaude 5-hour limit  41% used", shown), shown

    client.write(prompt(), answer("Done.", model="claude-sonnet-5-6", at=time.time() + 1))
    assert watch.until("api", lambda agent: agent.model == "claude-sonnet-5-6").context_ratio is None
    keep_note(str(state), status_input(client.session_id, folder=watch.claude_dir, model="claude-sonnet-5-6", size=500))
    assert watch.until("api", lambda agent: agent.context_ratio).context_ratio == 0.22


def test_an_accounts_name_is_stable_and_no_address(home):
    folders = [f"{home}/{name}" for name in (".claude", ".claude-work", "claude-work", ".default", ".dev@example.com")]
    folders += ["/srv/a/.claude", "/srv/b/.claude", "/srv/caf\udce9"]

    def names(**variables):
        accounts = Accounts(load_clients(""), Settings(), os.environ | variables)
        return [accounts.name("claude", folder) for folder in folders]

    assert names() == names(CLAUDE_CONFIG_DIR=folders[1])
    assert names()[:2] == ["default", "claude-work"]
    assert len(set(names())) == len(folders)
    assert all(re.fullmatch(r"[a-z\d-]+", name) and "example" not in name for name in names())
