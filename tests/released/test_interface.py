"""What a release offered stays on offer."""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def test_nothing_that_was_released_is_lost():
    listed = subprocess.run(
        [sys.executable, HERE / "interface.py"], cwd=HERE.parents[1], capture_output=True, text=True
    )
    assert listed.returncode == 0, listed.stderr
    released = {line for file in HERE.glob("interface/*.txt") for line in file.read_text().splitlines()}
    kinds = {"command", "flag", "variable", "config", "metric", "label", "route", "key", "alert"}
    assert kinds <= {line.split()[0] for line in released}
    assert sorted(released - set(listed.stdout.splitlines())) == []
