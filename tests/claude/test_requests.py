"""What a dialog asks. It must be what a yes would allow, and never some other pending call."""

import json
from pathlib import Path

import pytest

from panewatch.core.requests import LONGEST_PART, hunk
from panewatch.model import Option, Question
from tests.support.claude_records import RULE, call, prompt

RECORDINGS = Path(__file__).parents[1] / "recordings"
DASHES = "╌" * 80
WAITING = {"status": "waiting", "waitingFor": "permission prompt", "cwd": "/shop"}
CART = "/srv/demo/shop-api/src/cart.py"


def drawn(*rows, question="Do you want to proceed?", top=(RULE,)):
    return "\n".join([*top, *rows, f" {question}", " ❯ 1. Yes", "   2. No", "", " tab to amend · esc to cancel", ""])


def command(*rows, title=" Bash command"):
    return drawn(title, " Run it", DASHES, *(f" {row}" for row in rows), DASHES)


def edit(*rows, path="src/cart.py", notice=()):
    question = f"Do you want to make this edit to {Path(path).name}?"
    return drawn(" Edit file", f" {path}", *notice, DASHES, *rows, DASHES, question=question)


def bash(text, call_id=None, **more):
    return call("Bash", call_id, command=text, **more)


def replacing(old, new, call_id=None, path="/shop/src/cart.py", **more):
    return call("Edit", call_id, file_path=path, old_string=old, new_string=new, **more)


@pytest.fixture
def asked(judged):
    return lambda screen, *calls, **more: judged(screen, [prompt(), *calls], WAITING, **more)


@pytest.mark.parametrize("version", ["1.0.128", "2.0.77", "2.1.358"])
def test_each_versions_permissions(judge_folder, version):
    build, write, change, read = (judge_folder(RECORDINGS / f"claude/{version}/permission-0{n}") for n in (1, 3, 4, 5))
    assert (build.request.command, build.request.description) == ("make build", "Build the project")
    assert build.need.text == "make build"
    assert write.request.diff.split("\n")[::3] == ["--- /dev/null", "+def discount(total):"]
    assert change.request.path == CART
    assert [line[0] for line in change.request.diff.split("\n")[3:] if "price" in line] == ["-", "+"]
    assert (read.request.tool, read.request.path) == ("Read", "/srv/demo/outside/notes.txt")


@pytest.mark.parametrize(
    ("recording", "expected"),
    [
        ("claude/1.0.128/plan-02", {"plan": "# Plan\n\n1. Add a discount helper\n2. Write tests\n"}),
        ("claude/2.1.358/plan-02", {"plan": "# Plan\n\n1. Add a discount helper\n2. Write tests\n"}),
        ("claude/2.0.77/subagent-02", {"command": "make audit"}),
        ("claude/2.1.358/tour_60x20-03", {"path": "/srv/demo/shop-api/src/discount.py", "is_cut": False}),
        ("heavy-use/sub_dialogs-03", {"tool": "Write", "command": ""}),
        ("heavy-use/sub_dialogs-06", {"command": "http://127.0.0.1:42147/docs", "description": "Summarise"}),
        ("heavy-use/mcp-02", {"tool": "mcp__shop__restock"}),
        ("heavy-use/sandbox-01", {"warning": "It asks to run outside the sandbox."}),
        ("heavy-use/team_panes-04", {"call_id": "", "command": ""}),
        ("heavy-use/team_panes-05", {"call_id": "", "options": ()}),
        ("heavy-use/mcp-04", {"call_id": "", "tool": ""}),
    ],
)
def test_recorded_dialogs(judge_folder, recording, expected):
    request = judge_folder(RECORDINGS / recording).request
    assert {name: getattr(request, name) for name in expected} == expected


def test_every_recorded_dialog_about_a_logged_call_is_matched(judge_folder):
    cases = [each.parent for each in RECORDINGS.glob("claude/*/*/case.json") if '"waiting"' in each.read_text()]
    agents = [judge_folder(each) for each in cases]
    about_calls = [each for each in agents if each.pending and each.reason in ("permission", "plan", "question")]
    assert len(about_calls) > 25
    assert [each.name for each in about_calls if each.request.call_id != each.pending[-1].id] == []


@pytest.mark.parametrize("page", ["question-03", "question-04", "question-05"])
def test_all_questions_are_given_on_each_of_their_pages(judge_folder, page):
    first, second = judge_folder(RECORDINGS / "claude/2.1.358" / page).request.questions
    options = (Option("Postgres", "other", "Use Postgres"), Option("SQLite", "other", "Use SQLite"))
    assert first == Question("Which database should I use?", "Database", options)
    assert (second.header, second.takes_several) == ("Extras", True)


def test_of_parallel_calls_it_is_the_one_that_is_drawn(asked):
    calls = bash("make build", "a"), bash("make build && rm -r data", "b"), bash("make", "c")
    assert asked(command("make build"), *calls).request.call_id == "a"
    assert asked(command("make build && rm -r data"), *calls).request.call_id == "b"
    assert asked(command("make"), calls[0], subagent=[calls[2]]).request.call_id == "c"


@pytest.mark.parametrize(
    ("rows", "pending"),
    [
        (["make build && rm -r data"], "make build"),
        (["make build", "rm -r data"], "make build"),
        (["make build"], "make build && rm -r data"),
        (["rm -r / tmp/cache"], "rm -r /tmp/cache"),
        (["echo", "rm -r data"], "echo rm -r data"),
    ],
)
def test_another_pending_command_never_stands_in_for_one_that_is_not_logged(asked, rows, pending):
    agent = asked(command(*rows), bash(pending))
    assert (agent.request.command, agent.request.call_id) == ("", "")
    assert "\n".join(rows) in agent.need.text


def test_the_same_command_twice_is_shown_but_tied_to_neither_call(asked):
    request = asked(command("make"), bash("make"), bash("make")).request
    assert (request.command, request.call_id) == ("make", "")
    assert not asked(command("make"), bash("make"), bash("make", dangerouslyDisableSandbox=True)).request.command


def test_a_command_that_is_taller_than_the_pane(asked):
    lines = [f"touch file-{number}" for number in range(90)]
    screen, whole = drawn(*(f" │ {line}" for line in lines[-15:]), DASHES, top=()), "\n".join(lines)
    request = asked(screen, bash(whole), bash("make")).request
    assert (request.command, request.is_cut) == (whole, False)
    for pending in ([], [bash(whole), bash(f"rm -r data\n{whole}")]):
        request = asked(screen, *pending).request
        assert (request.command, request.is_cut) == ("", True)


def test_what_is_too_long_to_keep_says_so(asked):
    lines = [f"touch file-{number}" for number in range(9000)]
    agent = asked(drawn(*(f" │ {line}" for line in lines[-15:]), DASHES, top=()), bash("\n".join(lines)))
    assert (len(agent.request.command), agent.request.is_cut) == (LONGEST_PART, True)
    assert agent.need.text.startswith("touch file-0\n")
    assert agent.need.text.endswith("and more, which is not shown")


def test_two_edits_of_one_file_are_told_apart_by_their_lines(asked):
    calls = replacing("= 1", "= 2", "a"), replacing("tax", "duty", "b", replace_all=True)
    assert asked(edit("  4 -rate = 1", "  4 +rate = 2"), *calls).request.call_id == "a"
    request = asked(edit("  9 -add(tax)", "  9 +add(duty)"), *calls).request
    assert request.diff.split("\n")[2:] == ["@@ everywhere that it occurs @@", "-tax", "+duty"]
    assert asked(edit("  9 -add(tax)", "  9 +add(fee)"), *calls).request.diff == ""


def test_a_file_of_the_same_name_elsewhere_is_not_the_one(asked):
    assert asked(edit(" 4 -a", " 4 +b", path="lib/cart.py"), replacing("a", "b")).request.path == ""


def test_the_clients_own_notice_is_passed_on(asked, judge_folder):
    notice = "This will modify /etc/cart.py (outside working directory) via a symlink"
    assert asked(edit(" 4 -a", " 4 +b", notice=[f" {notice}"]), replacing("a", "b")).request.warning == notice
    assert "Deploys need a look" in judge_folder(RECORDINGS / "heavy-use/other_hooks-03").request.warning


def test_a_plan_that_is_not_the_logged_one_is_given_as_drawn(asked):
    screen = (RECORDINGS / "claude/2.1.358/plan-02/screen.txt").read_text()
    request = asked(screen, call("ExitPlanMode", plan="# Plan\n\n1. Delete everything")).request
    assert (request.plan, request.is_cut) == ("Plan\n1. Add a discount helper\n2. Write tests", False)
    assert asked((RECORDINGS / "heavy-use/plan_keys-03/screen.txt").read_text()).request.is_cut


@pytest.mark.parametrize("above", [["   Ready to code?", f"  {DASHES}"], []])
def test_a_plan_in_a_small_pane_or_scrolled_is_given_whole(asked, above):
    menu = (RECORDINGS / "claude/2.1.358/plan-02/screen.txt").read_text().rpartition("╌")[2]
    screen = "\n".join(["▔" * 80, *above, "   Add a discount helper      ↓"]) + menu
    plan = "Add a *discount* helper\n\nTest it"
    request = asked(screen, call("ExitPlanMode", plan=plan)).request
    assert (request.plan, request.is_cut) == (plan, False)


def test_another_tools_arguments(asked):
    screen = drawn(" Tool use", ' shop - delete_all(table: "orders") (MCP)')
    calls = [call(f"mcp__shop__{name}", table=table) for name, table in (("delete", "orders"), ("delete_all", "carts"))]
    assert asked(screen, *calls).request.command == ""
    name, _, arguments = asked(screen, *calls, call("mcp__shop__delete_all", table="orders")).request.command.partition(
        " "
    )
    assert (name, json.loads(arguments)) == ("mcp__shop__delete_all", {"table": "orders"})


def test_a_url_is_not_taken_for_a_longer_one(asked):
    screen = (RECORDINGS / "heavy-use/sub_dialogs-06/screen.txt").read_text()
    assert asked(screen, call("WebFetch", url="http://127.0.0.1:42147/do", prompt="")).request.command == ""


def test_a_dialog_that_is_out_of_sight_is_named_only_by_a_lone_call(asked):
    alone = asked("", bash("make build"))
    assert (alone.need.text, alone.request) == ("make build", None)
    assert asked("", bash("make build"), bash("make clean")).need.text == ""


@pytest.mark.parametrize(
    "tool", ["Bash", "Edit", "MultiEdit", "Write", "AskUserQuestion", "ExitPlanMode", "WebFetch", ""]
)
def test_arguments_of_the_wrong_type_spoil_nothing(asked, tool):
    odd = call(tool, command=7, file_path=[], edits=[1, {}], questions=[None, {"options": 3}], plan={}, url=None)
    for screen in (command("make"), edit(" 1 +a"), drawn(top=())):
        agent = asked(screen, odd)
        assert (agent.need.kind in ("permission", "question", "plan"), agent.request.call_id) == (True, "")


def test_a_hunk_keeps_what_is_unchanged_and_shows_a_lost_line_break():
    assert hunk("a\nb\nc", "a\nB\nc", "here").split("\n") == ["@@ here @@", " a", "-b", "+B", " c"]
    assert hunk("a\n", "a", "here").split("\n") == ["@@ here @@", " a", "-"]
