import os
import signal
import subprocess
import time

import pytest

from panewatch.system.portable import Psutil
from panewatch.system.processes import ProcessTable, this_system
from tests.support.waiting import until


@pytest.mark.parametrize("system", [this_system(), Psutil()], ids=["native", "psutil"])
def test_a_process_is_followed_from_its_start_to_its_end(system, home):
    table = ProcessTable(system)
    table.refresh()
    (home / "odd ) name").symlink_to("/bin/sleep")
    with (home / "log").open("w") as log:
        child = subprocess.Popen([home / "odd ) name", "60"], cwd=home, env={"FOLDER": "a=b"}, stdout=log)
    try:
        assert child.pid in table.refresh()
        process = table.get(child.pid)
        assert (process.name, process.parent) == ("odd ) name", os.getpid())
        assert abs(system.started_at(process) - time.time()) < 30
        # The kernel lets `Popen` return before it has laid out the arguments.
        assert until(lambda: system.argv(child.pid), "its arguments")[1:] == ["60"]
        assert (system.cwd(child.pid), system.variable(child.pid, "FOLDER")) == (str(home), "a=b")
        assert str(home / "log") in system.open_files(child.pid)
        assert child.pid in table.tree(os.getpid())
        child.send_signal(signal.SIGSTOP)
        until(lambda: table.reread(child.pid).stopped)
    finally:
        child.kill()
    until(lambda: not table.reread(child.pid), "a zombie to count as gone")
    child.wait()
    assert child.pid not in table.tree(os.getpid())
    assert (system.argv(child.pid), system.cwd(child.pid), system.open_files(child.pid)) == ([], "", [])
