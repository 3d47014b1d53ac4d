"""What Codex and Gemini ask, and the keys that answer them, on screens that the real clients drew."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from panewatch.clients.answering import Unanswerable
from panewatch.clients.attributes import plain, without_dim
from panewatch.clients.codex.scripts import commands_of, patches_of
from panewatch.clients.registry import keyboard_for, load_clients
from panewatch.model import NOWHERE, Action, Agent, Reply, State, ToolCall
from tests.clients.test_codex_and_gemini import RECORDINGS, cases, each_kind, screens
from tests.rig.record_keys import LOOKALIKE_COMMAND, SHOWN_HOME, TALL_COMMAND

CLIENTS = load_clients()
CAPTURES = json.loads(Path(__file__).with_name("captures.json").read_text())
YES, NO = Reply("yes"), Reply("no")
PATCH = "*** Begin Patch\n*** Update File: src/users.py\n@@\n-USERS = {}\n+USERS = []\n*** End Patch"


def script(source):
    return ToolCall(source, "exec", Action.OTHER, arguments={"input": source}, cwd=f"{SHOWN_HOME}/codex/shop-api")


def command_call(kind, command):
    if kind == "codex":
        return script(f"await tools.exec_command({{cmd: {json.dumps(command)}}})")
    return ToolCall(command, "run_shell_command", Action.COMMAND, command, {"command": command})


def patch_call(patch):
    return script(f"await tools.apply_patch({json.dumps(patch)});")


def waiting(kind, capture, *pending):
    client, text = CLIENTS[kind], plain(capture)
    request = client.read_request(text, client.read_screen(text, ""), pending, "")
    agent = Agent(id="a", name="a", kind=kind, place=NOWHERE, state=State.WAITING, since=0.0)
    return replace(agent, request=request, pending=pending)


def steps(kind, name, reply):
    capture = CAPTURES[kind][name]
    return CLIENTS[kind].answerer.dialog_steps(capture, waiting(kind, capture), reply)


def due_on(kind, step):
    return {name for name, capture in CAPTURES[kind].items() if step.is_due(capture)}


def recorded(name):
    return (RECORDINGS / name / "screen.txt").read_text()


@each_kind
def test_no_rule_can_type_into_it(kind):
    assert keyboard_for(kind) is None


@each_kind
def test_only_recorded_permissions_can_be_answered_and_only_their_first_option_is_a_plain_yes(kind):
    for folder, case in cases(kind).items():
        agent, is_permission = waiting(kind, screens(kind)[folder]), case.get("reason") == "permission"
        changes_mode = case["note"] == "leave to enter plan mode"
        assert bool(CLIENTS[kind].answerer.reply_forms(agent)) == (is_permission and not changes_mode), folder
        once = [index for index, option in enumerate(agent.request.options) if option.effect == "once"]
        assert once == ([0] if is_permission and not changes_mode else []), folder
        if case["state"] in ("waiting", "exited"):
            assert CLIENTS[kind].answerer.box(screens(kind)[folder]) is None, folder


@pytest.mark.parametrize(
    ("name", "options"),
    [
        (
            "codex/0.177.3/cramped_44x20-03",
            {
                "Yes, proceed": "once",
                "Yes, and don't ask again for commands that start with"
                " `pytest -q tests/test_cart.py tests/test_orders.py`": "widens",
                "No, and tell Codex what to do differently": "refuse",
            },
        ),
        ("codex/0.177.3/cramped_30x12-03", {"Yes, proceed": "once"}),
        (
            "codex/0.120.0/mcp-01",
            {"Allow": "once", "Allow for this session": "widens", "Always allow": "widens", "Cancel": "refuse"},
        ),
        (
            "gemini/0.72.0/cramped_30x12-05",
            {
                "Allow once": "once",
                "Allow for this session": "widens",
                "Modify with external editor": "other",
                "No, suggest changes": "refuse",
            },
        ),
    ],
)
def test_labels_are_whole_in_a_small_pane(name, options):
    screen = CLIENTS[name.partition("/")[0]].read_screen(recorded(name), "")
    assert {option.label: option.effect for option in screen.options} == options


@pytest.mark.parametrize(("kind", "label"), [("codex", "Yes, proceed"), ("gemini", "Allow once")])
def test_an_unknown_option_is_never_taken_for_a_plain_yes(kind, label):
    capture = CAPTURES[kind]["command"].replace(label, "Yes, go on".ljust(len(label)))
    agent, answerer = waiting(kind, capture), CLIENTS[kind].answerer
    assert agent.request.options[0].effect == "widens"
    assert "yes" not in answerer.reply_forms(agent)
    with pytest.raises(Unanswerable, match="by its label"):
        answerer.dialog_steps(capture, agent, YES)


@pytest.mark.parametrize(
    ("kind", "name", "reply", "key"),
    [
        ("codex", "command", YES, "y"),
        ("codex", "command, cursor moved", YES, "y"),
        ("codex", "command", NO, "Escape"),
        ("codex", "rebound", YES, "g"),
        ("codex", "rebound", NO, "3"),
        ("codex", "narrow mcp", YES, "1"),
        ("codex", "narrow mcp", Reply(options=("Always allow",)), "3"),
        ("gemini", "command, cursor moved", YES, "1"),
        ("gemini", "command", NO, "3"),
        ("gemini", "edit", NO, "4"),
        ("gemini", "narrow mcp", Reply(options=("Allow all server tools for this session",)), "3"),
    ],
)
def test_the_key_is_the_one_that_is_drawn(kind, name, reply, key):
    assert [(step.key, step.may_repeat) for step in steps(kind, name, reply)] == [(key, False)]


def test_a_number_that_is_another_options_shortcut_is_not_pressed():
    capture = CAPTURES["codex"]["rebound"].replace("(g)", "(^g)")
    with pytest.raises(Unanswerable, match="does not show a key"):
        CLIENTS["codex"].answerer.dialog_steps(capture, waiting("codex", capture), YES)


@each_kind
@pytest.mark.parametrize("name", ["tall", "lookalike", "edit", "second twin", "narrow mcp"])
def test_a_key_is_due_on_no_other_screen(kind, name):
    assert due_on(kind, steps(kind, name, YES)[0]) == {name}


@pytest.mark.parametrize(
    ("kind", "row"), [("codex", "✔ You approved codex to run make deploy this time"), ("gemini", "│ ✓  Shell make │")]
)
def test_a_dialog_is_told_from_its_twin_by_what_has_been_decided_above(kind, row):
    first = CAPTURES[kind]["command"]
    second = f"{row}\n{first}"
    assert [CLIENTS[kind].read_screen(plain(each), "").decisions for each in (first, second)] == [0, 1]
    assert not steps(kind, "command", YES)[0].is_due(second)


@each_kind
def test_words_wait_for_the_refusal_and_enter_for_the_words(kind):
    _, paste, enter = steps(kind, "command", Reply("no", text="Use euros"))
    assert (paste.text, due_on(kind, paste)) == ("Use euros ", {"refused"})
    assert (enter.key, due_on(kind, enter)) == ("Enter", {"short"})
    enter = steps(kind, "command", Reply("no", text="Two\nlines"))[-1]
    assert due_on(kind, enter) == {"folded"}
    assert enter.is_due(CAPTURES[kind]["folded"].replace("chars]", "chars] #2" if kind == "codex" else "chars #2]"))


@pytest.mark.parametrize(
    ("kind", "name", "reply", "cause"),
    [
        ("codex", "narrow mcp", Reply("no", text="Later"), "takes no words"),
        ("gemini", "second twin", Reply("no", text="Later"), "takes no words"),
        ("gemini", "edit", Reply(options=("Modify with external editor",)), "at the terminal"),
        ("codex", "command", Reply(text="Later"), "takes yes, no"),
        ("gemini", "command", Reply(options=("Allow",)), "by its label"),
        ("codex", "empty", YES, "no dialog"),
        ("gemini", "empty", YES, "no dialog"),
    ],
)
def test_an_answer_that_does_not_fit_is_refused(kind, name, reply, cause):
    with pytest.raises(Unanswerable, match=cause):
        steps(kind, name, reply)


@each_kind
def test_a_subagents_dialog_takes_no_words(kind):
    agent = waiting(kind, recorded(f"{kind}/{'0.177.3' if kind == 'codex' else '0.72.0'}/subagent-02"))
    assert CLIENTS[kind].answerer.reply_forms(agent) == ["yes", "no", "option"]


@each_kind
def test_another_command_is_not_answered(kind):
    shown = CAPTURES[kind]["command"]
    with pytest.raises(Unanswerable, match="no longer the one"):
        CLIENTS[kind].answerer.dialog_steps(shown.replace("deploy", "dep/oy"), waiting(kind, shown), YES)


@each_kind
def test_a_command_that_quotes_options_is_shown_as_it_is(kind):
    request = waiting(kind, CAPTURES[kind]["lookalike"]).request
    assert request.command == LOOKALIKE_COMMAND
    assert "No, stop" not in [option.label for option in request.options]


@each_kind
def test_a_command_that_is_cut_is_completed_only_from_the_one_call_that_fits(kind):
    def asked(*commands):
        request = waiting(kind, CAPTURES[kind]["tall"], *(command_call(kind, each) for each in commands)).request
        return request.is_cut, request.command == TALL_COMMAND

    assert asked(TALL_COMMAND, "make deploy") == (False, True)
    assert asked() == asked("make deploy") == asked(TALL_COMMAND, f"{TALL_COMMAND}; rm -r src") == (True, False)


@pytest.mark.parametrize("name", ["codex/0.177.3/cramped_30x12-03", "gemini/0.72.0/cramped_30x12-03"])
def test_what_cannot_be_seen_can_only_be_refused(name):
    kind = name.partition("/")[0]
    agent = waiting(kind, recorded(name), command_call(kind, "ls"), command_call(kind, "rm -r src"))
    assert (agent.request.command, agent.request.is_cut) == ("", True)
    assert {"no"} <= set(CLIENTS[kind].answerer.reply_forms(agent)) <= {"no", "no_with_words"}
    assert CLIENTS[kind].answerer.dialog_steps(recorded(name), agent, NO)[0].key in ("Escape", "3")


def test_a_codex_dialog_with_a_second_title_is_not_answered():
    capture = CAPTURES["codex"]["command"].replace("Environment: ", "Would you like to make the following edits? ")
    assert CLIENTS["codex"].answerer.reply_forms(waiting("codex", capture)) == ()


def test_a_codex_diff_is_that_of_the_patch_whose_files_are_named():
    other = patch_call(PATCH.replace("users", "cart"))
    request = waiting("codex", CAPTURES["codex"]["edit"], other, patch_call(PATCH)).request
    assert request.diff == "--- src/users.py\n+++ src/users.py\n@@\n-USERS = {}\n+USERS = []"
    unknown = waiting("codex", CAPTURES["codex"]["edit"], other).request
    assert (unknown.diff, unknown.is_cut, unknown.path) == ("", True, f"{SHOWN_HOME}/codex/shop-api/src/users.py")


def test_a_codex_patch_of_several_files_names_each():
    parts = "*** Update File: a\n*** Move to: b\n@@\n-x\n+y\n*** Delete File: c\n*** Add File: d\n+z"
    call = patch_call(f"*** Begin Patch\n{parts}\n*** End Patch")
    request = waiting("codex", recorded("codex/0.177.3/cramped_30x12-05"), call).request
    assert request.path.split("\n") == ["a", "b", "c", "d"]
    assert [line for line in request.diff.split("\n") if not line.startswith("@@")] == [
        *("--- a", "+++ b", "-x", "+y"),
        *("--- c", "+++ /dev/null"),
        *("--- /dev/null", "+++ d", "+z"),
    ]


@pytest.mark.parametrize(
    ("source", "commands"),
    [
        ("""tools.exec_command({cmd: 'echo "it\\'s"', tty: true})""", ['echo "it\'s"']),
        ("tools.exec_command({cmd: `a\nb \\${c}`}); tools.exec_command({'cmd': \"\\u00e9\"})", ["a\nb ${c}", "é"]),
        ('tools.exec_command({cmd: "ls " + folder})', []),
        ("tools.exec_command({cmd: `ls ${folder}`})", []),
        ('tools.exec_command({cmd: "ls"}); tools.exec_command(other)', []),
    ],
)
def test_only_commands_that_a_script_spells_out_are_known(source, commands):
    assert commands_of(script(source)) == commands


def test_only_patches_that_a_script_spells_out_are_known():
    assert patches_of(script(f"const patch = `{PATCH}`;\nawait tools.apply_patch(patch)")) == [PATCH]
    assert patches_of(script(f"await tools.apply_patch(`{PATCH}`.replace('users', name))")) == []


def test_a_new_gemini_file_that_holds_a_list_is_no_deletion():
    capture = plain(CAPTURES["gemini"]["edit"]).replace("1 + USERS", "2 - USERS")
    arguments = {"content": "- USERS = {}\n- USERS = []\n"}
    request = waiting("gemini", capture, ToolCall("1", "write_file", Action.WRITE, "src/users.py", arguments)).request
    assert request.diff.endswith("\n+- USERS = {}\n+- USERS = []")


@each_kind
def test_a_reply_needs_an_empty_box_in_its_ordinary_mode(kind):
    answerer, causes = CLIENTS[kind].answerer, {}
    for name, capture in CAPTURES[kind].items():
        try:
            assert due_on(kind, answerer.prompt_steps(capture, "Go on")[0]) == {"empty", "refused"}
        except Unanswerable as refused:
            causes[name] = str(refused)
    assert CAPTURES[kind].keys() - causes.keys() == {"empty", "refused"}
    assert {name for name, cause in causes.items() if "draft" in cause} == {"short", "folded"}


@each_kind
def test_the_box_of_a_client_that_was_killed_takes_no_reply(kind):
    assert CLIENTS[kind].answerer.box(CAPTURES[kind]["empty"].rstrip() + "\nKilled\ndev@devbox:shop$ \n") is None


@pytest.mark.parametrize(
    ("text", "for_codex", "for_gemini"),
    [
        ("  /model", "\\/model", "\\/model"),
        ("!!", "\\!!", "\\!!"),
        ("$5 is fine, as is a/b!", "$5 is fine, as is a/b!", "$5 is fine, as is a/b!"),
        ("mail a@b.example @ 5", "mail a@b.example @ 5", "mail a\\@b.example @ 5"),
        ("logo.PNG", "`logo.PNG`", "`logo.PNG`"),
        ("../a ~/b", "`../a ~/b`", "`../a ~/b`"),
        ("./run it", "./run it", "./run it"),
    ],
)
def test_only_what_a_client_would_act_on_is_escaped(text, for_codex, for_gemini):
    for kind, pasted in (("codex", for_codex), ("gemini", for_gemini)):
        assert CLIENTS[kind].answerer.prompt_steps(CAPTURES[kind]["empty"], text)[0].text == f"{pasted} "


def test_a_colour_is_not_taken_for_dimness():
    assert without_dim("\x1b[38;5;2ma\x1b[38;2;2;0;2mb\x1b[1;2mc\n\x1b[38;5;0md\x1b[22me") == "ab \n e"


@each_kind
@settings(max_examples=150)
@given(data=st.data())
def test_a_half_drawn_screen_raises_nothing_else(kind, data):
    lines = data.draw(st.sampled_from([*CAPTURES[kind].values()])).split("\n")
    for index in data.draw(st.lists(st.integers(0, len(lines) - 1), max_size=6)):
        lines[index] = lines[index][: data.draw(st.integers(0, 40))]
    capture, answerer = "\n".join(lines[data.draw(st.integers(0, len(lines))) :]), CLIENTS[kind].answerer
    agent = waiting(kind, capture)
    assert not (answerer.box(capture) and agent.request.options)
    with pytest.raises(Unanswerable):
        answerer.dialog_steps(capture, replace(agent, request=replace(agent.request, command="another")), YES)
