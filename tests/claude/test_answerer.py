"""The keys that answer Claude Code, and the panes that each may be sent to, on captures of the real client."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from panewatch.clients.answering import Unanswerable
from panewatch.model import QuestionReply, Reply
from tests.claude.recorded_answers import CLAUDE, FOLDER, agent_at, plain, recorded

TESTS = Path(__file__).parents[1]
ANSWERER = CLAUDE.answerer
YES, NO = Reply("yes"), Reply("no")
PASTE = "paste"
KEYS = {
    "2.1.358-trust": "Down Enter",
    "2.1.358-plan-yes": "2",
    "2.1.358-plan-words": "Down Down paste Enter",
    "2.1.358-command-no": "4",
    "2.1.358-command-words": "Down Down Down Tab paste Enter",
    "2.1.358-tall-command-no": "4",
    "2.1.358-edit-yes": "1",
    "2.1.358-fetch-words": "Escape paste Enter",
    "2.1.358-question": "2",
    "2.1.358-questions-words": "3 paste Enter Down Space Down Down paste Down Enter 1",
    "2.1.358-small-questions": "Down Enter Space Down Down Space Down Down Enter 1",
    "2.1.358-small-question-words": "Down Down paste Enter",
    "2.1.358-small-wordy-question": "Down Down Enter",
    "2.1.358-narrow-wordy-questions": "1 Down Enter 1",
    "2.1.358-small-command-words": "Down Down Down Tab paste Enter",
    "2.0.77-plan-yes": "2",
    "2.0.77-command-words": "Escape paste paste paste Enter",
    "2.0.77-questions": "2 Space Down Down Space Down Down Enter 1",
    "2.0.77-multi-select": "Down Space Down Down Down Enter 1",
}


def capture(name):
    """Gives a capture with attributes, or the screen of a recording."""
    file = TESTS / (f"recordings/{name}/screen.txt" if "/" in name else f"supervisor/screens/{name}.ansi")
    return file.read_text()


def steps_of(record, reply=None):
    return ANSWERER.dialog_steps(record.captures[0], record.agent, reply or record.reply)


def keys_of(steps):
    return " ".join(step.key or PASTE for step in steps)


def keys_for(screen, reply):
    return keys_of(ANSWERER.dialog_steps(screen, agent_at(screen), reply))


def test_every_recorded_answer_is_checked():
    assert {file.stem for file in FOLDER.iterdir()} == set(KEYS)


@pytest.mark.parametrize("name", KEYS)
def test_each_key_is_due_only_once_the_one_before_it_has_been_drawn(name):
    record = recorded(name)
    steps = steps_of(record)
    assert keys_of(steps) == KEYS[name]
    due = [[at for at, each in enumerate(record.captures) if step.is_due(each)] for step in steps]
    assert due == [[at] for at in range(len(steps))]
    assert not any(step.may_repeat for step in steps[:-1])


@pytest.mark.parametrize("name", KEYS)
def test_no_key_of_a_dialog_is_due_in_another_dialog_or_in_the_input_box(name):
    record = recorded(name)
    others = [recorded(each) for each in KEYS]
    panes = [
        each.captures[0] for each in others if each.arguments != record.arguments and each.tool != "AskUserQuestion"
    ]
    panes += [file.read_text() for file in (TESTS / "supervisor/screens").iterdir() if "dialog" not in file.name]
    panes += [capture("claude/2.1.358/quotes-02"), ""]
    for step, own in zip(steps_of(record), record.captures, strict=True):
        assert ANSWERER.box(own) or not any(map(step.is_due, panes)), step.key


@pytest.mark.parametrize("name", [name for name, keys in KEYS.items() if " " in keys and name != "2.1.358-trust"])
def test_a_dialog_that_someone_has_begun_to_answer_is_refused(name):
    record = recorded(name)
    for begun in record.captures[1:]:
        with pytest.raises(Unanswerable):
            ANSWERER.dialog_steps(begun, record.agent, record.reply)


@pytest.mark.parametrize(
    ("name", "was", "now"),
    [
        ("2.1.358-command-no", "make build", "make build; rm x"),
        ("2.1.358-tall-command-no", "part59", "part60"),
        ("2.1.358-edit-yes", "users.py", "orders.py"),
        ("2.1.358-fetch-words", "/docs", "/other"),
        ("2.1.358-plan-yes", "discounts", "surcharges"),
        ("2.1.358-question", "SQLite", "Oracle"),
        ("2.1.358-question", "database should", "queue should"),
        ("2.1.358-trust", "shop-api", "downloads"),
    ],
)
def test_a_dialog_about_something_else_is_refused(name, was, now):
    record = recorded(name)
    other = plain(record.captures[0]).replace(was, now)
    assert steps_of(record)[0].is_due(plain(record.captures[0])) and not steps_of(record)[0].is_due(other)
    with pytest.raises(Unanswerable, match="another dialog"):
        ANSWERER.dialog_steps(other, record.agent, record.reply)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("2.1.358-dialog-over-text", "half typed"),
        ("2.1.358-empty", "does not show"),
        ("2.1.358-search", "hides the dialog"),
        ("claude/2.1.358/quotes-02", "does not show"),
        ("claude/2.1.358/killed-02", "does not show"),
        ("claude/2.1.358/slash-05", "hides the dialog"),
        ("heavy-use/scrolled-02", "scrolled away"),
        ("heavy-use/scrolled-03", "scrolled away"),
        ("heavy-use/scrolled-05", "scrolled away"),
        ("heavy-use/mcp-04", "another dialog|form"),
        ("heavy-use/plan_keys-02", "does not show"),
    ],
)
def test_a_pane_that_does_not_offer_the_dialog_is_refused_with_the_reason(name, reason):
    with pytest.raises(Unanswerable, match=reason):
        ANSWERER.dialog_steps(capture(name), recorded("2.1.358-command-no").agent, YES)


@pytest.mark.parametrize("has_caret", [True, False])
@pytest.mark.parametrize("name", ["2.1.358-amending", "heavy-use/queue_and_ctrl_b-04"])
def test_a_yes_that_is_being_amended_takes_no_key(name, has_caret):
    screen = capture(name) if has_caret else plain(capture(name))
    for reply in (NO, Reply(options=("No",))):
        with pytest.raises(Unanswerable, match="begun to answer"):
            keys_for(screen, reply)


@pytest.mark.parametrize(
    ("name", "empty", "filled"),
    [
        ("2.1.358-command-no", "4. No", "4. No, half a thought"),
        ("2.1.358-plan-yes", "Tell Claude what to change", "Use cents"),
    ],
)
def test_a_dialog_with_words_left_in_its_field_is_refused(name, empty, filled):
    screen = plain(recorded(name).captures[0]).replace(empty, filled)
    with pytest.raises(Unanswerable, match="begun to answer"):
        keys_for(screen, NO)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("claude/2.1.358/plan-02", "widens once refuse"),
        ("claude/1.0.128/plan-02", "widens once refuse"),
        ("claude/2.0.77/permission-01", "once widens refuse"),
        ("claude/2.1.358/permission-05", "once widens refuse"),
        ("claude/2.1.358/bypass-01", "refuse widens"),
        ("claude/2.0.77/trust-01", "widens refuse"),
        ("claude/2.1.358/question-04", "other other"),
        ("heavy-use/mcp-01", "widens widens other"),
        ("heavy-use/mcp-02", "once widens refuse"),
        ("heavy-use/limit_weekly-01", "other other other"),
        ("heavy-use/startup_dialogs-02", "refuse widens"),
        ("heavy-use/queue_and_ctrl_b-04", "widens widens widens refuse"),
        ("2.1.358-dialog-over-text", "once widens widens refuse"),
        *((name, "") for name in ("heavy-use/mcp-04", "claude/2.1.358/slash-05", "claude/2.1.358/resume-09")),
        ("claude/2.1.358/quotes-02", ""),
    ],
)
def test_what_each_option_would_do(name, options):
    assert [each.effect for each in CLAUDE.read_screen(capture(name), "").options] == options.split()


def test_a_wrapped_label_is_whole_and_a_description_is_apart():
    def options(name):
        return [(each.label, each.description) for each in CLAUDE.read_screen(capture(name), "").options]

    assert options("claude/2.1.358/tour_60x20-03") == options("claude/2.1.358/permission-03")
    assert options("claude/2.1.358/plan-02")[2] == ("Tell Claude what to change", "")
    assert options("claude/2.1.358/question-01") == [("Postgres", "Use Postgres"), ("SQLite", "Use SQLite")]
    assert options("heavy-use/worktree-08")[1] == ("Remove worktree", "All changes and commits will be lost.")


def test_keys_follow_what_is_drawn():
    screen = plain(recorded("2.1.358-plan-yes").captures[0])
    auto, manual = "Yes, and use auto mode", "Yes, manually approve edits"
    swapped = screen.replace(auto, "?").replace(manual, auto).replace("1. ?", f"1. {manual}")
    assert [keys_for(each, YES) for each in (screen, swapped)] == ["2", "1"]
    assert keys_for(screen, Reply(options=(auto,))) == "1"
    assert keys_for(screen, Reply(options=("Tell Claude what to change",))) == "Escape"
    with pytest.raises(Unanswerable, match="Name one of these"):
        keys_for(screen.replace(manual, "Yes, in some new way"), YES)


@pytest.mark.parametrize(
    ("name", "forms", "option", "keys"),
    [
        ("claude/2.1.358/bypass-01", "no option", "Yes, I accept", "Down Enter"),
        ("heavy-use/mcp-01", "option", "Use this MCP server", "Up Up Enter"),
        ("heavy-use/limit_weekly-01", "option", "Upgrade your plan", "Down Down Enter"),
        ("heavy-use/startup_dialogs-02", "no option", "No, disable external imports", "Enter"),
    ],
)
def test_other_menus_take_a_named_option_and_never_a_yes(name, forms, option, keys):
    screen = capture(name)
    steps = ANSWERER.dialog_steps(screen, agent_at(screen), Reply(options=(option,)))
    assert (keys_of(steps), steps[-1].picks) == (keys, option)
    assert list(ANSWERER.reply_forms(agent_at(screen))) == forms.split()
    with pytest.raises(Unanswerable):
        keys_for(screen, YES)


def test_a_command_that_nothing_shows_whole_can_only_be_refused():
    record = recorded("2.1.358-tall-command-no")
    assert "yes" in ANSWERER.reply_forms(record.agent)
    assert list(ANSWERER.reply_forms(agent_at(record.captures[0]))) == ["no"]
    foot = "\n".join(record.captures[0].split("\n")[-9:])
    assert "part59" not in plain(foot) and keys_for(foot, NO) == "4"
    with pytest.raises(Unanswerable, match="too small"):
        keys_for(foot, YES)


def test_a_countdown_and_a_growing_queue_leave_a_dialog_the_same():
    def drawn(place, left):
        screen = plain(recorded("2.1.358-command-no").captures[0]).replace("Bash command", f"Bash command   {place}")
        warning = f" Claude Code will automatically block this request in {left}, to avoid holding up a session\n"
        return "\n".join(row.rstrip() for row in screen.replace(" Do you want", f"{warning} Do you want").split("\n"))

    (step,) = ANSWERER.dialog_steps(drawn("", "1:58"), agent_at(drawn("", "1:59")), YES)
    assert step.is_due(drawn("1 of 2", "1:57")) and not step.is_due(drawn("2 of 2", "1:57"))
    assert [CLAUDE.read_screen(drawn(place, "1:57"), "").decisions for place in ("", "1 of 3", "3 of 3")] == [0, 0, 2]
    call = recorded("2.1.358-command-no").call
    assert agent_at(drawn("", "1:59"), [call]).request == agent_at(drawn("", "1:58"), [call]).request


@pytest.mark.parametrize(
    ("name", "reply", "reason"),
    [
        ("2.1.358-question", Reply(options=("Postgres", "SQLite")), "takes one answer"),
        ("2.1.358-question", Reply(options=("Oracle",)), "not one of the options"),
        ("2.1.358-question", YES, "asks a question"),
        ("2.1.358-questions-words", Reply(options=("SQLite",)), "2 questions"),
        ("2.1.358-small-question-words", Reply(text="word " * 200), "would not fit"),
        ("2.0.77-multi-select", Reply(questions=(QuestionReply(text="Mail"),)), "This version"),
        ("2.1.358-command-no", Reply("yes", text="and be quick"), "only with a no"),
    ],
)
def test_a_reply_that_does_not_fit_is_refused(name, reply, reason):
    with pytest.raises(Unanswerable, match=reason):
        steps_of(recorded(name), reply)


def test_words_too_long_for_the_field_follow_as_a_prompt():
    record = recorded("2.1.358-small-command-words")
    assert keys_of(steps_of(record, replace(record.reply, text="word " * 70))) == "Escape paste Enter"


def pasted(words):
    return [step.text for step in ANSWERER.prompt_steps(capture("2.1.358-empty"), words)[:-1]]


@pytest.mark.parametrize(
    ("words", "typed"),
    [
        ("\n /clear", "\\/clear "),
        ("\u200b\u200d/clear", "\\/clear "),
        ("!rm x", " !rm x "),
        ("# note", " # note "),
        ("&later", " &later "),
        ("?", " ? "),
        ("1", "1 "),
        (":q", ":q. "),
        ("@auditor stop", "\\@auditor stop "),
        ("see @src/cart.py, me@example.org", "see \\@src/cart.py, me@example.org "),
        ("ends in \\", "ends in \\ "),
        ("/srv/a.png\nis wrong", "\\/srv/a.png.\nis wrong "),
        ("👨\u200d👩\u200d👧", "👨\u200d👩\u200d👧 "),
    ],
)
def test_a_prompt_is_changed_only_where_the_client_would_act_on_it(words, typed):
    assert pasted(words) == [typed]


@given(st.lists(st.sampled_from(["word ", "\n", "\n\n", "😀" * 450, "x" * 390]), max_size=12))
def test_a_long_prompt_goes_in_pieces_that_the_client_does_not_fold(parts):
    words = f"Start {''.join(parts)} end"
    pieces = pasted(words)
    assert "".join(pieces) == words + " "
    assert all(len(each.encode("utf-16-le")) <= 1600 and each.count("\n") <= 2 for each in pieces)


@pytest.mark.parametrize("name", ["typed", "shell-mode", "search", "session-list", "subagent-box", "long-command"])
def test_a_prompt_needs_the_agents_own_empty_box(name):
    with pytest.raises(Unanswerable):
        ANSWERER.prompt_steps(capture(f"2.1.358-{name}"), "Hello")
    assert not any(
        step.is_due(capture(f"2.1.358-{name}")) for step in ANSWERER.prompt_steps(capture("2.1.358-empty"), "Hello")
    )


def test_a_prompt_of_invisible_characters_is_refused():
    with pytest.raises(Unanswerable, match="no words"):
        pasted("\u200b \u200d")


@pytest.mark.parametrize(("name", "is_answerable"), [("2.1.358-command-no", True), ("2.1.358-tall-command-no", False)])
def test_a_dialog_with_a_twin_is_answered_only_if_its_title_shows(name, is_answerable):
    record = recorded(name)
    (call,), text = record.agent.pending, plain(record.captures[0])
    twins = (call, replace(call, id="twin"))
    request = CLAUDE.read_request(text, CLAUDE.read_screen(text, ""), twins, record.agent.cwd)
    assert request.command == call.target
    assert bool(ANSWERER.reply_forms(replace(record.agent, request=request, pending=twins))) == is_answerable
