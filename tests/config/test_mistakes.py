"""Paths, file names and keys as people write them: each works, or its cause is named."""

import os
import pwd

import pytest

from panewatch.clients.registry import load_clients
from panewatch.clients.set_up import client_warnings
from panewatch.config.load import ConfigSource
from panewatch.errors import UserError
from tests.support.doctor import has
from tests.support.exporter import Exporter, panewatch
from tests.support.waiting import free_port, until

OVERRIDE = 'process = ["my-codex"]'
BUILT_IN = load_clients()["codex"].rules.process


@pytest.fixture
def folder(home):
    (home / ".config/panewatch/rules").mkdir(parents=True)
    return home / ".config/panewatch"


@pytest.fixture
def load(home, folder):
    def load(text=None, flags=None, **variables):
        if text is not None:
            (folder / "config.toml").write_text(text)
        return ConfigSource(flags or {}, {"HOME": str(home), **variables}).load()

    return load


PATH_SETTINGS = {
    "claude_dir = '{}'": lambda settings: settings.claude_dir,
    "state_dir = '{}'": lambda settings: settings.state_dir,
    "rules_dir = '{}'": lambda settings: settings.rules_dir,
    "tls_cert = '{}'": lambda settings: settings.tls_cert,
    "tls_key = '{}'": lambda settings: settings.tls_key,
    "tmux_socket = '{}'": lambda settings: settings.tmux_socket[0],
    "client_dirs.Codex = '{}'": lambda settings: settings.client_dirs["codex"],
    "specs.api = '{}'": lambda settings: settings.specs["api"],
    "stack.alertmanager_config = '{}'": lambda settings: settings.stack.alertmanager_config,
}


@pytest.mark.parametrize("line", PATH_SETTINGS)
def test_every_path_setting_is_expanded(load, home, line):
    (home / "x").mkdir()
    for written in ("~/x", "$HOME/x", "${HOME}/x", f"{home}/$NAME"):
        loaded = load(line.format(written), NAME="x")
        assert (PATH_SETTINGS[line](loaded.settings), loaded.warnings) == (f"{home}/x", ())
    assert loaded.variables == {"NAME"}
    me = pwd.getpwuid(os.getuid())
    assert PATH_SETTINGS[line](load(line.format(f"~{me.pw_name}/x")).settings) == os.path.join(me.pw_dir, "x")


@pytest.mark.parametrize("line", PATH_SETTINGS)
def test_an_unset_variable_is_named_and_stops_only_the_state_folder(load, line):
    cause = f"`{line.split()[0]}` is '$NOPE/x', but the variable NOPE is not set"
    if line.startswith("state_dir"):
        with pytest.raises(UserError) as raised:
            load(line.format("$NOPE/x"))
        assert cause in str(raised.value)
        assert load(flags={"state_dir": "/s"}).settings.state_dir == "/s"
    else:
        assert cause in load(line.format("$NOPE/x")).warnings[0]


def test_a_flag_or_variable_that_no_shell_has_expanded(load, home):
    settings = load(flags={"claude_dir": "$HOME/c", "tls_key": "/a/$HOME"}, PANEWATCH_STATE_DIR="${HOME}/s").settings
    assert (settings.claude_dir, settings.state_dir, settings.tls_key) == (f"{home}/c", f"{home}/s", "/a/$HOME")
    (home / "other.toml").write_text("stuck_after = 7")
    assert load(PANEWATCH_CONFIG="$HOME/other.toml").settings.stuck_after == 7


def test_history_in_a_folder_that_is_really_called_home_is_not_left_behind(load, home, folder):
    for name in ("$HOME/state", "$NOPE/state"):
        (folder / name).mkdir(parents=True)
    loaded = load("state_dir = '$HOME/state'")
    assert loaded.settings.state_dir == f"{folder}/$HOME/state"
    assert f"Move it to {home}/state" in loaded.warnings[0]
    loaded = load("state_dir = '$NOPE/state'")
    assert (loaded.settings.state_dir, loaded.warnings) == (f"{folder}/$NOPE/state", ())


@pytest.mark.parametrize("name", ["config.TOML", "Config.toml", "config.toml.txt", "config.yaml", "../panewatch.toml"])
def test_a_misnamed_config_file_is_named_but_not_read(load, folder, name):
    (folder / name).write_text('supervisor = "act"')
    (folder / "config.toml~").touch()
    loaded = load()
    assert loaded.settings.supervisor == "off"
    assert loaded.warnings == (f"{(folder / name).resolve()} is not read. Settings belong in {folder}/config.toml.",)


def rules(folder, files):
    """Codex's process names, and the warnings."""
    for name, text in files.items():
        (folder / "rules" / name).parent.mkdir(exist_ok=True)
        (folder / "rules" / name).write_text(text)
    warnings = []
    return load_clients(folder / "rules", warnings.append)["codex"].rules.process, warnings


@pytest.mark.parametrize("name", ["codex.toml", "Codex.toml", "Codex.TOML"])
def test_the_case_of_a_rules_file_does_not_matter(folder, name):
    assert rules(folder, {name: OVERRIDE}) == (("my-codex",), [])


@pytest.mark.parametrize(
    "name",
    ["codex copy.toml", "codex (1).toml", "codex.old.toml", "codex.toml.txt", "codex.yaml", "codex", ".codex.toml"],
)
def test_a_misnamed_rules_file_is_named_and_spoils_nothing(folder, name):
    process, (warning,) = rules(folder, {name: "not TOML", "codex.toml": OVERRIDE})
    assert process == ("my-codex",)
    assert f"{name} is not read. A rules file is named KIND.toml" in warning


def test_backups_and_notes_are_passed_over_in_silence(folder):
    names = "codex.toml~ .codex.toml.swp #codex.toml# .#codex.toml ._codex.toml codex.toml.bak codex.toml.save.1"
    names += " codex.toml.orig codex.toml.disabled README.md .DS_Store .gitignore ..2026_01_01/codex.toml"
    assert rules(folder, dict.fromkeys(names.split(), "not TOML")) == (BUILT_IN, [])


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"Codex.TOML": OVERRIDE + "\n[patterns]\nnone = 'a'"}, "there is no pattern `none`"),
        ({"Codex.TOML": OVERRIDE, "codex.toml": ""}, "since there is also codex.toml"),
        ({"codex/rules.toml": OVERRIDE}, "Rules files lie directly in"),
        ({"codex-copy.toml": 'process = ["codex"]'}, "the process `codex` is taken for codex"),
    ],
)
def test_rules_that_have_no_effect_are_named(folder, files, words):
    process, (warning,) = rules(folder, files)
    assert (process, words in warning) == (BUILT_IN, True), warning


def test_a_misspelt_kind_is_offered_the_right_one(folder, load):
    settings = load("[client_dirs]\ncodx = '/a'\nzzz = '/b'\ngemini = ''").settings
    assert client_warnings(settings) == [
        "`client_dirs.codx` has no effect, since no client is of that kind. Did you mean `codex`?",
        f"`client_dirs.zzz` has no effect, since no client is of that kind. Use one of: {', '.join(load_clients())}.",
    ]
    assert "gemini" not in settings.client_dirs
    with pytest.raises(UserError, match="Did you mean `codex`"):
        rules(folder, {"codx.toml": ""})


def test_a_rules_folder_that_is_not_one(load, home):
    assert load("rules_dir = '~/none'").warnings == (f"`rules_dir` is {home}/none, but there is no such folder.",)
    (home / "file").touch()
    assert "not a directory" in client_warnings(load("rules_dir = '~/file'").settings)[0]


def test_the_exporter_starts_and_it_and_the_commands_name_each_cause(home, folder, tmux):
    (folder / "config.toml").write_text("claude_dir = '$HOME/.cluade'\n[client_dirs]\ncodx = '~'")
    (folder / "rules/codex copy.toml").write_text(OVERRIDE)
    causes = ("codex copy.toml is not read", "Did you mean `codex`")
    with Exporter(home / "exporter", tmux.socket, None) as exporter:
        until(lambda: f"`claude_dir` is {home}/.cluade, but there is no such folder" in exporter.log.read_text())
    flags = ("--tmux-socket", tmux.socket, "--url", f"http://127.0.0.1:{free_port()}")
    status, doctor = panewatch("status", *flags), panewatch("doctor", *flags)
    assert (status.returncode, doctor.stderr) == (0, "")
    for cause in causes:
        assert cause in exporter.log.read_text() and cause in status.stderr and has(doctor.stdout, "warn", cause)
