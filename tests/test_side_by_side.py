"""What lets `make test` run many tests at once: its runner, and ports that no two tests share."""

import subprocess
import sys
from pathlib import Path

from tests.support.waiting import free_port

ROOT = Path(__file__).parents[1]


def side_by_side(folder, *commands):
    runner = [sys.executable, ROOT / "scripts/side_by_side.py", "--jobs", "2"]
    return subprocess.run([*runner, *commands], cwd=folder, capture_output=True, text=True, timeout=120)


def test_commands_overlap_and_their_outputs_do_not(tmp_path):
    meeting = "echo {0}1; touch {0}; until [ -e {1} ]; do sleep 0.05; done; echo {0}2 >&2"
    done = side_by_side(tmp_path, meeting.format("a", "b"), meeting.format("b", "a"))
    assert done.returncode == 0
    assert "\na1\na2\n" in done.stdout and "\nb1\nb2\n" in done.stdout


def test_a_command_that_fails_or_is_killed_fails_the_run_and_is_named_last(tmp_path):
    done = side_by_side(tmp_path, "exit 5", "kill -KILL $$", "touch ran")
    assert done.returncode == 1 and (tmp_path / "ran").exists()
    count, *failures = done.stdout.splitlines()[-3:]
    assert count == "1 of 3 commands passed."
    assert {line.rpartition("  ")[2] for line in failures} == {"exit 5", "kill -KILL $$"}


def test_another_process_is_not_given_a_port_that_this_one_has_yet_to_use():
    port = free_port()
    offered_it_first = f"waiting._PORTS = range({port}, {port} + 100); waiting._turns = iter(range(100))"
    code = f"from tests.support import waiting; {offered_it_first}; print(waiting.free_port())"
    assert int(subprocess.check_output([sys.executable, "-c", code], cwd=ROOT)) != port
