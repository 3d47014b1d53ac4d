"""`service install` and `uninstall`, under stand-ins for systemctl and launchctl that really run the unit."""

import contextlib
import os
import re
import shlex
import shutil
import stat
import sys
from pathlib import Path

import psutil
import pytest

from panewatch.stack.units.manager import Job
from panewatch.stack.units.systemd import Systemd
from tests.deploy.support import Up, is_running, program, run, write_script, write_stand_in
from tests.support.exporter import PANEWATCH, answers
from tests.support.waiting import free_port, until

RELEASED = Path(__file__).parents[1] / "released/b92f2da/units"
UNITS = {"systemctl": ".config/systemd/user/panewatch.service", "launchctl": "Library/LaunchAgents/panewatch.plist"}
AWKWARD = """a 100%h ${HOME} "b" 'c' [d] \\ <&> é"""
SECRET = "json://me:hunter2@127.0.0.1:1/"
NO_SERVERS = "--without=prometheus,alertmanager,grafana"


class Machine(Up):
    """A HOME, and a PATH whose only service manager is a stand-in."""

    def __init__(self, home, manager):
        super().__init__(home, "prometheus")
        self.manager, self.unit, self.notes = manager, home / UNITS[manager], home / "manager"
        self.notes.mkdir()
        write_stand_in(self.bin / manager, "manager", self.notes, manager)
        write_script(self.bin / "journalctl", f"cat {self.notes}/journal")
        self.env["PANEWATCH_DOWNLOAD_MIRROR"] = "http://127.0.0.1:1"

    def service(self, *args, command=PANEWATCH, cwd=None):
        return run(*command, "service", *args, check=False, env=self.env, cwd=cwd or self.folder)

    def install(self, *args, **options):
        flags = self.command(*args)
        return self.service("install", *flags[flags.index("up") + 1 :], **options)

    def running(self):
        with contextlib.suppress(FileNotFoundError, psutil.NoSuchProcess):
            found = psutil.Process(int((self.notes / "pid").read_text()))
            return found if is_running(found) else None

    def copy_released_unit(self):
        self.unit.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(RELEASED / self.unit.name, self.unit)

    def copies(self):
        return [file.read_text() for file in sorted(self.unit.parent.glob("*.edited-*"))]

    def __exit__(self, *error):
        self.stop()
        if running := self.running():
            running.terminate()
            until(lambda: not is_running(running))


@pytest.fixture(params=UNITS)
def machine(request, home):
    with Machine(home, request.param) as machine:
        yield machine


only_systemd = pytest.mark.parametrize("machine", ["systemctl"], indirect=True)


def test_from_a_released_unit_through_an_update_to_uninstalling(machine, home, tmux):
    (folder := home / AWKWARD).mkdir()
    # As pipx and uv install it.
    (link := folder / "panewatch").symlink_to(Path(sys.executable).with_name("panewatch"))
    (folder / "my.toml").write_text("stuck_after = 77\nclient_dirs.gemini = '$WORK/gemini'")
    carried = {"CODEX_HOME": str(folder), "XDG_CONFIG_HOME": str(folder), "LANG": "C.UTF-8", "TZ": "Asia/Tokyo"}
    carried |= {"https_proxy": "http://me:hunter2@127.0.0.1:1", "PANEWATCH_LOG_LEVEL": "warning", "WORK": str(home)}
    machine.env |= carried | {"CLAUDE_CONFIG_DIR": "claude", "PANEWATCH_RULES_DIR": "rules", "ANTHROPIC_API_KEY": "k"}
    machine.state = "state"
    machine.copy_released_unit()
    tmux.session("agent")

    flags = ["--without=alertmanager,grafana", "--config=my.toml", "--notify", SECRET]
    done = machine.install(*flags, command=[link], cwd=folder)
    assert done.returncode == 0 and f"is running: {machine.url('exporter')}" in done.stdout, done.stderr
    assert machine.copies() == [] and (machine.notes / "enabled").exists()
    first = machine.running()
    words = first.cmdline()
    assert words[1:4] == [str(link), "up", "--install"] and words[words.index("--config") + 1] == f"{folder}/my.toml"
    carried |= {"CLAUDE_CONFIG_DIR": f"{folder}/claude", "PANEWATCH_RULES_DIR": f"{folder}/rules"}
    carried |= {"PANEWATCH_NOTIFY": SECRET, "PATH": str(machine.bin), "TMUX_TMPDIR": str(home)}
    assert first.environ().items() >= carried.items() and "ANTHROPIC_API_KEY" not in first.environ()
    assert "hunter2" not in f"{words} {done.stdout}" and stat.S_IMODE(machine.unit.stat().st_mode) == 0o600
    until(lambda: answers(f"{machine.url('prometheus')}/-/ready"), "Prometheus", 90)
    started = first.children(recursive=True)

    done = machine.install(NO_SERVERS, "--no-install", "--config=my.toml", cwd=folder)
    assert done.returncode == 0 and "no longer has --notify." in done.stdout, done.stderr
    assert machine.running().cmdline()[:6] == [sys.executable, "-P", "-m", "panewatch", "up", "--no-install"]
    assert machine.copies() == []
    until(lambda: not any(map(is_running, [first, *started])), "the old service and its server to end")

    done = machine.service("uninstall")
    assert done.returncode == 0 and f"are kept in {folder}/state\n" in done.stdout, done.stderr
    assert not machine.running() and not machine.unit.exists() and not (machine.notes / "loaded").exists()
    assert (machine.notes / "enabled").exists() == (machine.manager == "launchctl")
    assert (folder / "state/agent-state.db").exists() and tmux("list-sessions", "-F", "#S") == "agent"
    assert "No service is installed" in machine.service("uninstall").stdout


def test_a_failed_start_is_reported_and_edited_units_are_kept(machine):
    machine.copy_released_unit()
    machine.unit.write_text(theirs := machine.unit.read_text().replace(" serve", " serve --stuck-after 9"))
    machine.state.mkdir()
    (machine.state / "token").write_text("two words")
    done = machine.install(NO_SERVERS)
    assert done.returncode == 1 and "stopped as it started" in done.stderr and "must hold one word" in done.stdout
    assert "is running" not in done.stdout and f"kept as {machine.unit}.edited-1" in done.stdout

    machine.unit.write_text(ours := machine.unit.read_text().replace("--install", "--containers"))
    assert machine.service("uninstall").returncode == 0
    assert machine.copies() == [theirs, ours]


@only_systemd
def test_an_up_that_already_runs_is_named_and_the_old_service_goes_on(machine, home):
    (home / "config.toml").write_text("[stack]\ninstall = false")
    write_script(machine.bin / "loginctl", "echo Linger=yes")
    done = machine.install(NO_SERVERS, "--config=config.toml")
    assert "lingering is on" in done.stdout and "--install" not in machine.running().cmdline()
    assert f"panewatch open --url {machine.url('exporter')} --state-dir {machine.state}" in done.stdout
    unit = machine.unit.read_text()

    with Up(home / "other").start(NO_SERVERS) as other:
        taken = other.address("Live page").removeprefix("http://")
        for flag, cause in ((f"--state-dir={other.state}", "Another panewatch"), (f"--listen={taken}", "in use")):
            done = machine.install(NO_SERVERS, flag)
            assert done.returncode == 1 and cause in done.stderr and machine.unit.read_text() == unit
            until(lambda: answers(f"{machine.url('exporter')}/-/ready"), "the old service")


@only_systemd
def test_it_says_what_a_service_will_miss(machine, home, tmux):
    tmux.session("here")
    machine.env |= {"TMUX": f"{tmux.socket},1,0", "PANEWATCH_LISTEN": f"127.0.0.1:{free_port()}"}
    (ssh := home / "offline/ssh").parent.mkdir()
    ssh.write_text("#!/bin/sh\nexit 255\n")
    ssh.chmod(0o755)
    machine.env |= {"SSH_AUTH_SOCK": f"{home}/agent", "PATH": f"{ssh.parent}:{machine.env['PATH']}"}
    said = machine.service("install", NO_SERVERS, "--host=build=ssh://far").stdout
    assert "set IdentityAgent" in said
    assert f"--tmux-socket {tmux.socket}\n" in said and "loginctl enable-linger" in said
    assert "Sign in with: panewatch open\n" in said and "journalctl --user -u panewatch" in said


@only_systemd
@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--stuck-afterr=5", "No such option"),
        ("--stuck-after=soon", "expected a number"),
        ("--demo", "cannot take --demo"),
        ("--without=loki", "--without is 'loki'"),
        ("--alertmanager-config=missing.yml", "missing.yml"),
        ("--tls-cert=missing.pem", "missing.pem"),
        ("--notify=nonsense", "cannot be used"),
        ("--claude-dir=a\x1bb", "control character"),
    ],
)
def test_a_bad_flag_changes_nothing(machine, flag, cause):
    done = machine.install(NO_SERVERS, flag)
    assert done.returncode in (1, 2) and cause in done.stderr and "Traceback" not in done.stderr
    assert not machine.unit.parent.exists() and not machine.state.exists() and not any(machine.notes.iterdir())


def test_with_no_manager_it_says_what_to_do_and_changes_nothing(machine):
    (machine.notes / "unreachable").touch()
    done = machine.install(NO_SERVERS)
    assert done.returncode == 1 and re.search(r"cannot be reached \(Failed to connect|no login session", done.stderr)
    assert not machine.unit.parent.exists()
    machine.copy_released_unit()
    assert machine.service("uninstall").returncode == 1 and machine.unit.exists()
    (machine.bin / machine.manager).unlink()
    assert "Neither systemctl nor launchctl" in machine.install(NO_SERVERS).stderr


@pytest.mark.parametrize("folder", ["plain", "a 100%h [b]", AWKWARD])
def test_systemd_itself_reads_back_each_word(folder, home):
    write_script(panewatch := home / folder / "panewatch", "")
    words = [str(panewatch), "up", AWKWARD, ";", "", "$HOME", "ends in \\"]
    (unit := home / "panewatch.service").write_text(Systemd().render(Job(words, {"A": f"{AWKWARD}\n\t\\"})))
    verify = [program("systemd-analyze"), "--user", "--man=no", "verify", unit]
    environ = {**os.environ, "XDG_RUNTIME_DIR": str(home), "LANG": "C.UTF-8"}
    assert "panewatch" not in run(*verify, env=environ).stderr
    # At this level it prints the unit as it has understood it, with the command line quoted for a shell.
    dump = run(*verify, env=environ | {"SYSTEMD_LOG_LEVEL": "debug"}).stdout
    assert f"Environment: A={AWKWARD}\n\t\\\n" in dump and "KillMode: process" in dump
    read = shlex.split(re.search("Command Line: (.*)", dump)[1].replace("\\$", "$"))
    # `$$` becomes `$` only as the command starts.
    assert read[-len(words) :] == [word.replace("$", "$$") for word in words]
