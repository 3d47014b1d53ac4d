import json

import pytest

from panewatch.clients.claude.input import KEYBOARD
from panewatch.clients.keyboard import Box, Choice, Dialog
from panewatch.clients.registry import keyboard_for
from panewatch.model import Action, ToolCall
from tests.supervisor.builders import PROJECT, RECORDINGS, bash, read, screen, write

LONG = "make " + "verylongword " * 14 + "x"
DISCOUNT = "def discount(total):\n    return total * 0.9\n"
EDIT = ToolCall("call", "Edit", Action.EDIT, f"{PROJECT}/src/cart.py")


def test_only_claude_code_has_a_keyboard():
    assert keyboard_for("claude") is KEYBOARD
    assert [keyboard_for(kind) for kind in ("codex", "gemini", "my-own", "rules", "a.b", "")] == [None] * 6


@pytest.mark.parametrize(
    "name",
    [
        *("2.0.77-empty", "2.0.77-unfocused", "2.1.358-empty", "2.1.358-unfocused"),
        *("2.1.358-titled", "2.1.358-background-agent"),
    ],
)
def test_an_empty_box(name):
    assert KEYBOARD.read(screen(name)) == Box("")


def test_a_dim_suggestion_is_no_draft_but_the_same_words_typed_are():
    assert KEYBOARD.read(screen("2.1.358-queued")) == Box("")
    assert KEYBOARD.read(screen("2.1.358-queued").replace("[0;2m", "[0m")) == Box("Press up to edit queued messages")


@pytest.mark.parametrize("colour", ["38;5;2", "38;2;2;2;2", "48;5;2", "38:5:2", "1"])
def test_a_colour_numbered_two_is_not_dim(colour):
    assert KEYBOARD.read(screen("2.1.358-queued").replace("[0;2m", f"[0;{colour}m")).text


def test_the_least_draft_is_a_draft():
    assert KEYBOARD.read(screen("2.1.358-draft-under-cursor")) == Box("x")
    assert KEYBOARD.read(screen("2.1.358-empty").replace("❯\xa0", "❯\xa0 ")) == Box(" ")


@pytest.mark.parametrize(
    "name",
    [
        *("2.0.77-search", "2.1.358-search", "2.0.77-shell-mode", "2.1.358-shell-mode", "2.1.358-session-list"),
        *("2.1.358-footer-focused", "2.1.358-viewing-subagent", "2.1.358-subagent-box", "2.1.358-amending"),
    ],
)
def test_keys_that_would_go_elsewhere(name):
    assert KEYBOARD.read(screen(name)) is None


def test_no_recording_invites_a_wrong_key():
    cases = {file.parent: json.loads(file.read_text()) for file in RECORDINGS.glob("*/*/case.json")}
    assert len(cases) > 250
    for folder, case in cases.items():
        focus = KEYBOARD.read((folder / "screen.txt").read_text())
        if case["state"] == "waiting" and case["reason"] in ("permission", "plan") and case["version"][0] == "2":
            assert focus.kind == case["reason"], folder
        elif case["state"] in ("waiting", "exited"):
            assert focus is None, folder
        else:
            assert not isinstance(focus, Dialog), folder


def test_the_box_must_hold_the_text_and_nothing_else():
    box = KEYBOARD.read(screen("2.1.358-dialog-over-text"))
    assert box.dialog_waits
    assert KEYBOARD.holds(box, "@A → @B: caught [pw 3]")
    assert not KEYBOARD.holds(box, "caught [pw 3]")
    assert not KEYBOARD.holds(box, "and @A → @B: caught [pw 3]")
    assert KEYBOARD.holds(KEYBOARD.read(screen("2.1.358-scrolled")), "@A → @B: " + "word " * 150 + "[pw 4]")
    assert not KEYBOARD.holds(KEYBOARD.read(screen("2.1.358-scrolled")), "@A → @B: " + "word " * 150 + "[pw 5]")
    assert KEYBOARD.holds_folded(Box("[Pasted text #3 +2 lines]"), "a\nb\nc")
    assert not KEYBOARD.holds_folded(Box("[Pasted text #3 +2 lines]"), "a\nb")
    assert not KEYBOARD.holds_folded(Box("my draft [Pasted text #3]"), "a")


def test_an_option_is_chosen_by_its_text():
    assert KEYBOARD.read(screen("2.1.358/plan-02")).keys == {Choice.ONCE: "2", Choice.REFUSE: "Escape"}
    assert KEYBOARD.read(screen("2.1.358/permission-01")).keys == {Choice.ONCE: "1", Choice.REFUSE: "Escape"}
    swapped = screen("2.1.358/permission-01").replace("1. Yes\n", "1. Yes, and switch to auto mode\n")
    assert KEYBOARD.read(swapped.replace("4. No", "4. Yes")).keys[Choice.ONCE] == "4"
    assert KEYBOARD.read(swapped) is None


@pytest.mark.parametrize("name", ["2.0.77/permission-03", "2.1.358/permission-04", "2.1.358/tour_60x20-03"])
def test_asking_no_more_is_offered_for_writes(name):
    assert KEYBOARD.read(screen(name)).keys[Choice.REMEMBER] == "2"


@pytest.mark.parametrize("name", ["2.1.358-symlink", "2.0.77/permission-01", "2.1.358/permission-05"])
def test_other_lasting_permissions_are_never_offered(name):
    assert Choice.REMEMBER not in KEYBOARD.read(screen(name)).keys


def test_a_dialog_whose_highlight_has_moved_is_the_persons():
    assert KEYBOARD.read(screen("2.0.77/permission-01").replace(" ❯ 1.", "   1.").replace("   3.", " ❯ 3.")) is None


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("2.1.358/permission-06", bash("pytest -q")),
        ("2.1.358/tour_60x20-04", bash("pytest -q")),
        ("2.1.358/subagent-02", bash("make audit")),
        ("2.0.77/permission-06", bash("pytest -q", description="Run the suite")),
        ("2.1.358-long-command", bash(LONG)),
        ("2.1.358-titled-dialog", bash(LONG)),
        ("2.0.77-long-command", bash(LONG, description="B2")),
        ("2.1.358-two-lines", bash("make a\nmake b")),
        ("2.0.77-two-lines", bash("make a\nmake b")),
        ("2.1.358/permission-03", write(f"{PROJECT}/src/discount.py")),
        ("2.0.77/permission-03", write(f"{PROJECT}/src/discount.py")),
        ("2.1.358/tour_60x20-03", write(f"{PROJECT}/src/discount.py", DISCOUNT * 15)),
        ("2.1.358-symlink", write(f"{PROJECT}/link/x.txt")),
        ("2.1.358/permission-04", EDIT),
        ("2.0.77/permission-04", EDIT),
        ("2.1.358/permission-05", read("/srv/demo/outside/notes.txt")),
        ("2.0.77/permission-05", read("/srv/demo/outside/notes.txt")),
    ],
)
def test_a_dialog_shows_its_own_call(name, call):
    assert KEYBOARD.shows(KEYBOARD.read(screen(name)), call, PROJECT)


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("2.1.358/permission-06", bash("pytest")),
        ("2.1.358/permission-06", bash("pytest-q")),
        ("2.1.358/permission-06", bash("pytest -q; rm x")),
        ("2.1.358/permission-06", bash("Run the suite")),
        ("2.0.77/permission-06", bash("Run the suite", description="pytest -q")),
        ("2.1.358-two-lines", bash("make a")),
        ("2.1.358-two-lines", bash("make a make b")),
        ("2.0.77-two-lines", bash("make a")),
        ("2.0.77-two-lines", bash("make a make b")),
        ("2.1.358/permission-03", write(f"{PROJECT}/lib/discount.py", DISCOUNT)),
        ("2.0.77/permission-03", write(f"{PROJECT}/discount.py", DISCOUNT)),
        ("2.1.358/tour_60x20-03", write(f"{PROJECT}/src/discount.py", "other text")),
        ("2.1.358/permission-05", read("/srv/demo/outside/notes")),
        ("2.1.358/permission-05", write("/srv/demo/outside/notes.txt")),
        ("2.1.358/plan-02", bash("Plan")),
    ],
)
def test_a_dialog_shows_no_other_call(name, call):
    assert not KEYBOARD.shows(KEYBOARD.read(screen(name)), call, PROJECT)


@pytest.mark.parametrize(
    ("name", "call", "might"),
    [
        ("2.1.358/permission-06", bash("pytest \x1b]0;; rm x; \x07-q"), True),
        ("2.1.358/permission-06", bash("pytest\n-q"), True),
        ("2.1.358-long-command", bash(LONG + "; rm x"), True),
        ("2.1.358/tour_60x20-03", write("/elsewhere/discount.py", "other text"), True),
        ("2.1.358/permission-05", read("/elsewhere/notes.txt"), True),
        ("2.1.358/permission-06", bash("pytest -q; rm x"), False),
        ("2.1.358/permission-06", write("/elsewhere/pytest"), False),
        ("2.1.358/permission-03", write("/elsewhere/other.py"), False),
    ],
)
def test_what_else_a_dialog_might_be_about(name, call, might):
    assert KEYBOARD.may_show(KEYBOARD.read(screen(name)), call) == might


def test_an_old_client_draws_a_here_document_as_a_quoted_message():
    drawn = screen("2.0.77-two-lines").replace("make a", 'git commit -m "Title', 2).replace("make b", 'More"&& ls', 2)
    dialog = KEYBOARD.read(drawn)
    call, other = (bash(f"git commit -m \"$(cat <<'EOF'\nTitle\n\n{text}\nEOF\n)\" && ls") for text in ("More", "Less"))
    assert KEYBOARD.shows(dialog, call, PROJECT) and KEYBOARD.may_show(dialog, call)
    assert not KEYBOARD.shows(dialog, other, PROJECT)


def test_an_unknown_argument_is_not_plain():
    assert KEYBOARD.is_plain(bash("ls", description="List", timeout=5, dangerouslyDisableSandbox=False))
    assert not KEYBOARD.is_plain(bash("ls", dangerouslyDisableSandbox=True))


@pytest.mark.parametrize("path", ["/etc/passwd", "~/.ssh/id", "../x", ".env", "a.txt", '"a b"', "a/b", "mcp:secret"])
def test_a_mention_attaches_no_file(path):
    assert KEYBOARD.literal(f"see @{path}\n@{path}。@{path}") == f"see \\@{path}\n\\@{path}。\\@{path}"


def test_names_and_addresses_are_left_alone():
    text = "@PLANNER → @QA-2↑↑: ask @builder, or a@example.com, @ noon"
    assert KEYBOARD.literal(text) == text


def test_only_a_client_that_guards_its_box_is_typed_into_while_busy():
    versions = ("2.0.77", "2.1.150", "", "2.1.358", "2.2.0")
    assert [KEYBOARD.is_safe_while_busy(version) for version in versions] == [False, False, False, True, True]
