import gc
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.recordings import KINDS
from tests.support.tmux import Tmux

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")

_OWN_SETTINGS = ("PANEWATCH_", "XDG_", "TMUX", *(f"{kind.upper()}_" for kind in KINDS))


def pytest_collection_finish():
    # The thousands of collected tests live for good, so no garbage collection need look at them again.
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def scratch_environment():
    """Nothing that a test starts can find the person's own tmux servers, clients or settings."""
    with tempfile.TemporaryDirectory(prefix="pw") as folder, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(_OWN_SETTINGS)]:
            patch.delenv(name)
        patch.setenv("HOME", folder)
        patch.setenv("TMUX_TMPDIR", folder)
        patch.setenv("SHELL", "/bin/sh")
        # Prometheus and promtool would spend a third of their time on collecting garbage.
        patch.setenv("GOGC", "400")
        yield


@pytest.fixture(scope="session", autouse=True)
def no_inherited_ignored_signals():
    """Under `nohup` or `&`, what a test starts would inherit an ignored signal. It does not inherit a handler."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def home(scratch_environment, monkeypatch):
    """A HOME for this test alone, with a path short enough to hold sockets."""
    folder = Path(tempfile.mkdtemp(prefix="pw")).resolve()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("TMUX_TMPDIR", str(folder))
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def tmux(home):
    server = Tmux(home / "tmux.sock")
    yield server
    server.close()
