import json

import pytest

from tests.support.claude_records import answer, boxed, call, dialog, prompt, used
from tests.support.exporter import panewatch

TICK = used("Edit", file_path="TASKS.md", old_string="- [ ] two", new_string="- [x] two")
MOMENTS = {
    "complete": ("idle", boxed("● There."), [*TICK, answer("There.")]),
    "idle": ("idle", boxed("● Which?"), [answer("Which?")]),
    "waiting": ("waiting", dialog(), [call("Bash", command="make build")]),
    "testing": ("busy", boxed(), [call("Bash", command="pytest")]),
}


@pytest.mark.parametrize("state", MOMENTS)
def test_a_recording_is_judged_as_the_live_agent_is(watch, home, state):
    status, screen, records = MOMENTS[state]
    client = watch.client("api").announce(status, waitingFor="permission prompt")
    (client.cwd / "TASKS.md").write_text("- [x] one\n- [x] two\n")
    client.write(prompt(), *records)
    client.show(screen)
    watch.until("api", lambda agent: agent.state == state)
    flags = ["--url", "127.0.0.1:1", "--tmux-socket", watch.tmux.socket, "--claude-dir", watch.claude_dir]
    assert panewatch("record", "api", home / "case", *flags).returncode == 0
    live, recorded = map(json.loads, panewatch("explain", "--json", "api", home / "case", *flags).stdout.splitlines())
    for each in (live, recorded):
        each |= {"name": None, "need": each["need"] and each["need"]["kind"]}
    assert recorded == live
    assert live["state"] == state
