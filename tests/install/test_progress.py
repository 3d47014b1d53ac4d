"""What the person sees during a download."""

import io
import shlex
import sys

from panewatch.stack.install.progress import Downloads
from tests.support.waiting import until

IN_A_TERMINAL = """
from panewatch.stack.install.progress import Downloads
with Downloads() as downloads:
    with downloads.bar("Prometheus") as first, downloads.bar("Grafana") as second:
        first(5_000_000, 20_000_000)
        second(1_000_000, None)
        downloads.say("[bold]said[/bold]")
        input()
    downloads.say("done")
    input()
"""


def test_a_log_gets_a_few_plain_lines(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    log = io.StringIO()
    with Downloads(log) as downloads, downloads.bar("Grafana") as progress:
        for done in range(1, 1001):
            progress(done * 1000, 1_000_000)
        downloads.say("[bold]" + "long " * 40)
    quarters = [f"Downloading Grafana: {percent}%" for percent in (25, 50, 75)]
    assert log.getvalue().splitlines() == ["Downloading Grafana (1.0 MB)", *quarters, "[bold]" + "long " * 40]


def test_a_terminal_gets_bars_that_leave_only_what_was_said(tmux, home):
    (home / "bars.py").write_text(IN_A_TERMINAL)
    tmux.session("bars", "stty -echo; " + shlex.join([sys.executable, str(home / "bars.py")]))

    def screen():
        return tmux("capture-pane", "-p", "-t", "bars")

    until(lambda: all(text in screen() for text in ("Prometheus    ━", "5.0/20.0 MB", "1.0/? MB", "said")), screen)
    tmux("send-keys", "-t", "bars", "Enter")
    until(lambda: "done" in screen(), screen)
    assert screen().split() == ["[bold]said[/bold]", "done"]
