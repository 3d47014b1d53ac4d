"""The ways in which a file is saved. The files and the helper are real, and the time is the test's."""

import os
import signal

import pytest

from panewatch.config.changes import changes
from panewatch.config.load import ConfigSource
from panewatch.config.settings import Settings
from panewatch.errors import UserError
from panewatch.server.reload.watcher import DOUBT_SECONDS, ConfigWatcher
from panewatch.system import file_helper
from panewatch.system.file_helper import FileHelper
from tests.support.waiting import until

ALLOW = '[[supervision.allow]]\ncommand = "git *"\n'
DENY = '[[supervision.deny]]\ncommand = "git push *"\n'


class Watched:
    def __init__(self, home, helper, flags):
        self.source, self.now = ConfigSource(flags, {"HOME": str(home)}), 0
        self.watcher = ConfigWatcher(self.source, self.source.load(), helper)

    def news(self, seconds=3):
        """The settings that it loads and the errors that it raises, in a poll each second."""
        found = []
        for _ in range(int(seconds)):
            self.now += 1
            try:
                found += [loaded.settings] if (loaded := self.watcher.poll(self.now)) else []
            except UserError as error:
                found.append(str(error))
        return found

    def names(self, seconds=3):
        return [each.supervision.name for each in self.news(seconds)]


@pytest.fixture
def file(home):
    (home / ".config/panewatch").mkdir(parents=True)
    return home / ".config/panewatch/config.toml"


@pytest.fixture
def helper(monkeypatch):
    # However busy the machine, an answer comes within the poll that asked for it.
    monkeypatch.setattr(file_helper, "_WAIT_SECONDS", 30.0)
    yield (helper := FileHelper())
    helper.close()


@pytest.fixture
def watch(home, helper):
    return lambda **flags: Watched(home, helper, flags)


def named(name):
    return f'[supervision]\nname = "{name}"\n'


def test_each_way_to_save_is_one_reload(file, watch):
    watched = watch()
    assert watched.news(20) == []
    file.write_text(named("appears"))
    assert watched.names() == ["appears"]
    file.write_text(named("inplace"))
    assert watched.names() == ["inplace"]

    file.rename(file.with_name("config.toml~"))
    assert watched.news(1) == []
    file.touch()
    assert watched.news(1) == []
    file.write_text(named("vim"), encoding="utf-16")
    assert watched.names() == ["vim"]

    before = file.stat()
    file.with_name("new").write_text(named("via"), encoding="utf-16")
    os.utime(file.with_name("new"), ns=(before.st_atime_ns, before.st_mtime_ns))
    file.with_name("new").rename(file)
    assert watched.names() == ["via"]
    file.touch()
    assert watched.news(20) == []


def test_a_config_map_swaps_the_link_to_a_folder(file, watch):
    def project(name):
        (file.parent / f"..{name}").mkdir()
        (file.parent / f"..{name}/config.toml").write_text(named(name))
        (file.parent / "..data_tmp").symlink_to(f"..{name}")
        (file.parent / "..data_tmp").rename(file.parent / "..data")

    project("one")
    file.symlink_to("..data/config.toml")
    watched = watch()
    project("two")
    assert watched.names() == ["two"]


def test_a_writer_that_stalls_before_the_deny_rules_is_waited_for(file, watch):
    file.write_text("")
    watched = watch()
    with file.open("w") as writing:
        writing.write(ALLOW)
        writing.flush()
        assert watched.news(60) == [f"Cannot read {file}: process {os.getpid()} still has it open for writing."]
        writing.write(DENY)
    (settings,) = watched.news()
    assert len(settings.supervision.deny) == 1


@pytest.mark.parametrize("first_part", ["", ALLOW, "# another\n" + ALLOW])
def test_a_file_that_lacks_its_end_must_stand_longer(file, watch, first_part):
    file.write_text(ALLOW + DENY)
    watched = watch()
    file.write_text(first_part)
    assert watched.news(DOUBT_SECONDS) == []
    (settings,) = watched.news(1)
    assert settings.supervision.deny == ()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.write_text("[supervision"), "is not valid TOML"),
        (lambda file: file.write_text("[supervision]\nalow = []"), "unknown key `supervision.alow`"),
        (lambda file: file.write_text("#" * 2**21), "it is over 1 MB"),
        (lambda file: None, "is gone"),
        (lambda file: file.symlink_to("nowhere"), "is gone"),
        (os.mkfifo, "not a regular file"),
    ],
)
def test_a_bad_edit_is_reported_once_and_undoing_it_is_a_reload(file, watch, spoil, cause):
    file.write_text(named("good"))
    watched = watch()
    file.unlink()
    spoil(file)
    (error,) = watched.news(20)
    assert cause in error and str(file) in error
    file.unlink(missing_ok=True)
    file.write_text(named("good"))
    assert watched.names() == ["good"]


def test_a_read_that_hangs_is_reported_until_it_answers(file, watch, helper, monkeypatch):
    file.write_text(named("good"))
    watched = watch()
    assert watched.news(1) == []
    monkeypatch.setattr(file_helper, "_WAIT_SECONDS", 0.01)
    monkeypatch.setattr(file_helper, "HANG_SECONDS", 0.1)
    helper._process.send_signal(signal.SIGSTOP)
    assert until(watched.news) == [f"Cannot read {file}: its file system does not answer."]
    helper._process.send_signal(signal.SIGCONT)
    assert until(watched.names) == ["good"]


def test_a_flag_still_outranks_the_file(file, watch):
    watched = watch(notify_after="5")
    file.write_text("notify_after = 9\nlog_level = 'debug'")
    (settings,) = watched.news()
    assert (settings.notify_after, settings.log_level) == (5, "debug")


def test_each_changed_key_is_either_applied_or_named(home):
    text = """
    stuck_after = 1
    notify_after = 1
    notify = "json://user:secret@localhost"
    notifications = {terminal = true, quiet_hours = "22-7"}
    stack.grafana_port = 1
    supervision = {continue = {}, max_length = 5}
    """
    source = ConfigSource({}, {"HOME": str(home)})
    settings, applied, need_restart = changes(source.parse("").settings, source.parse(text).settings)
    assert applied == ("notify_after", "notifications.quiet_hours", "supervision.max_length", "supervision.continue")
    assert need_restart == ("stuck_after", "notify", "stack.grafana_port", "notifications.terminal")
    assert (settings.stuck_after, settings.notify, settings.supervision.max_length) == (300, (), 5)


@pytest.mark.parametrize(
    ("running", "wanted", "taken"),
    [
        ("off", "dry-run", False),
        ("dry-run", "manual", False),
        ("manual", "act", False),
        ("act", "manual", True),
        ("manual", "dry-run", True),
        ("act", "off", True),
    ],
)
def test_the_mode_only_ever_gets_weaker(running, wanted, taken):
    settings, applied, need_restart = changes(Settings(supervisor=running), Settings(supervisor=wanted))
    expected = (wanted, ("supervisor",), ()) if taken else (running, (), ("supervisor",))
    assert (settings.supervisor, applied, need_restart) == expected
