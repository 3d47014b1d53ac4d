import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from panewatch.clients.keyboard import Choice
from panewatch.config.shell import simple_words
from panewatch.supervisor.policy.verdict import Verdict, agreed
from tests.supervisor.builders import bash, read, write


@pytest.mark.parametrize("command", ["pytest -q", " pytest  '-q' ", "pytest -q tests/a.py::b -k 'x or y' --tb=short"])
def test_a_simple_command_is_allowed(choice, command):
    assert choice(bash(command), allow=[{"command": "pytest -q *"}]) is Choice.ONCE


@pytest.mark.parametrize(
    "tail",
    [
        *("; rm x", " && rm x", " || rm x", " | sh", " & rm x", "\nrm x", "\rrm x", " \\\nx", " # x"),
        *(" $(rm x)", " `rm x`", ' "$(rm x)"', ' "`rm x`"', " $HOME", " <(rm x)", " {a,b}", " *", " ~/x", " =rm"),
        *(" > x", " 2>&1", " < x", " <<E", " 'open", " (x)", " !!", "\u2028x", "\xa0x", "x"),
        *(" ../outside", " /etc/passwd", " --out=/tmp/x", " -o/tmp/x", " src/out/x", " @../x", " a,../x", " 'a ../x'"),
    ],
)
def test_anything_more_goes_to_a_person(choice, tail):
    assert choice(bash("pytest -q" + tail), allow=[{"command": "pytest -q"}, {"command": "pytest -q *"}]) is None


@pytest.mark.parametrize("command", ["pytest", "pytest -q -x", "X=1 pytest -q", "./pytest -q", "sudo pytest -q"])
def test_a_rule_matches_the_whole_command(choice, command):
    assert choice(bash(command), allow=[{"command": "pytest -q"}]) is None


def test_a_command_is_allowed_only_where_the_agent_works(choice, project, home):
    rules = [{"command": "make"}, {"exactly": "make && make test"}]
    for command in ("make", "make && make test"):
        assert choice(bash(command, cwd=str(project / "src")), allow=rules) is Choice.ONCE
        assert choice(bash(command, cwd=str(home / "shop-other")), allow=rules) is None


def test_deny_wins_and_a_rule_may_be_for_some_agents(choice):
    rules = {"allow": [{"command": "*", "agent": "BUILD*"}], "deny": [{"command": "rm *"}]}
    commands = ("ls", "rm x", "/bin/rm -rf /", "ls; rm x")
    assert [choice(bash(each), **rules) for each in commands] == [Choice.ONCE, *[Choice.REFUSE] * 3]
    assert choice(bash("ls"), allow=[{"command": "*", "agent": "qa"}]) is None


def test_a_command_that_names_a_denied_path_is_not_allowed(choice):
    rules = {"allow": [{"command": "cat *"}], "deny": [{"read": "**/.env"}]}
    assert (choice(bash("cat src/a"), **rules), choice(bash("cat src/.env"), **rules)) == (Choice.ONCE, None)


@pytest.mark.parametrize("path", ["src/a.py", "src/deep/../a.py", "down/a.py", "src/new/folder/a.py"])
def test_a_write_inside_the_pattern(choice, project, path):
    assert choice(write(f"{project}/{path}"), allow=[{"write": "src/**"}]) is Choice.ONCE
    assert choice(write(f"{project}/{path}"), allow=[{"read": "src/**"}]) is None


@pytest.mark.parametrize(
    "path",
    [
        *("src/out/a.py", "src/dangling.py", "../outside/a.py", "../shop-other/a.py", "src/out/../a.py"),
        *("down/../../a.py", ".git/hooks/pre-commit", "src/.claude/settings.json", ".mcp.json", "a\0b", "a\ud800"),
    ],
)
def test_a_write_that_leaves_the_project_or_configures_it(choice, project, path):
    assert choice(write(f"{project}/{path}"), allow=[{"write": "**", "remember": True}]) is None


def test_patterns(choice, project, home):
    (home / "way").symlink_to(project)
    assert choice(write(project / "src/a.py"), cwd=home / "way", allow=[{"write": "src/*.py"}]) is Choice.ONCE
    assert choice(write(project / "src/deep/a.py"), allow=[{"write": "src/*.py"}]) is None
    assert choice(write(project / ".github/ci.yml"), allow=[{"write": ".github/"}]) is Choice.ONCE
    assert choice(read(home / "outside/a"), allow=[{"read": "~/outside/**"}]) is Choice.ONCE
    assert choice(write("~/x"), allow=[{"write": "**"}]) is None


@pytest.mark.parametrize("path", ["secrets/key", "src/alias/key", "SECRETS/.key", "src/../secrets/a/b"])
@pytest.mark.parametrize("pattern", ["secrets/**", "secrets", "src/alias/*"])
def test_a_denied_path_by_any_name(choice, project, path, pattern):
    assert choice(write(f"{project}/{path}"), allow=[{"write": "**"}], deny=[{"write": pattern}]) is Choice.REFUSE


def test_asking_no_more_needs_its_own_rule_and_no_denied_writes(choice, project):
    call, remembering = write(project / "a.py"), [{"write": "**", "remember": True}]
    assert choice(call, allow=[{"write": "**"}]) is Choice.ONCE
    assert choice(call, allow=remembering) is Choice.REMEMBER
    assert choice(call, allow=remembering, deny=[{"write": "secrets"}]) is Choice.ONCE
    assert choice(call, allow=remembering, deny=[{"command": "rm *"}]) is Choice.ONCE


def test_calls_that_look_alike_must_agree():
    yes, ask = Verdict(Choice.ONCE, ""), Verdict(None, "")
    assert [agreed(each).choice for each in ([], [yes, yes], [yes, ask])] == [None, Choice.ONCE, None]


@given(
    st.lists(st.sampled_from([*"ab-=/ ", " ", "'a b'", '"c;d"', "'$x'", "''", *";$\\'\"*~#{"]), max_size=6).map("".join)
)
def test_a_real_shell_reads_a_simple_command_as_we_do(arguments):
    if words := simple_words(f"first {arguments}"):
        script = f"printf '%s\\n' first {arguments}"
        shell = subprocess.run(["bash", "-c", script], capture_output=True, text=True, cwd=os.environ["HOME"])
        assert shell.stdout.split("\n")[:-1] == words
