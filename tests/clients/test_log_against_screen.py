"""Moments at which the log and the screen of Codex or Gemini disagree, taken through the core's step."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from panewatch.clients.registry import load_clients
from panewatch.core import entries
from panewatch.core.conversation import Conversation
from panewatch.core.facts import Launch, Screen
from panewatch.model import Action, NeedOpened, State, ToolCall
from tests.core.agent import PROCESS, START, SteppedAgent

RECORDINGS = Path(__file__).parents[1] / "recordings"
CLIENTS = load_clients()
BOXES = {
    "codex": "\n\n› Ask Codex to do anything\n\n  gpt-5.5 low · ~/atlas\n",
    "gemini": f"\n\n{'─' * 40}\n Shift+Tab to accept edits\n\n >   Type your message\n\n ~/atlas   no sandbox\n",
}
WELCOMES = {"codex": "\n  >_ OpenAI Codex (v0.177.3)\n     ~/atlas", "gemini": " ▝▜▄     Gemini CLI v0.72.0\n ▝▀"}
QUESTIONS = {"codex": "› Map it\n\n• Which projection?", "gemini": " > Map it\n\n✦ Which projection?"}
END_OF_A_FRAME = "│ Version 1 │\n╰───────────╯"
STREAMING = "› Map it\n\n• Which roads matter?"
PROMPT = entries.Prompt("p", "Map it", at=START)
QUESTION = entries.Answer("a", "Which projection?", True, at=START)
each_kind = pytest.mark.parametrize("kind", ["codex", "gemini"])


def agent_with(kind, *logged, **process):
    conversation = Conversation(model="large")
    for entry in logged:
        conversation.apply(entry, side=False)
    return SteppedAgent(process=replace(PROCESS, kind=kind, **process)).sees(conversation=conversation, log="log")


def shown(agent, output, box=None):
    """The state, reason and need, once that screen has stood for a second."""
    kind = agent.seen.process.kind
    agent.sees(screen=CLIENTS[kind].read_screen(output + (BOXES[kind] if box is None else box), "atlas")).step()
    record = agent.wait(1).step()
    return record.state, record.reason, record.need and record.need.kind


def test_an_open_turn_wins_over_a_still_screen_until_it_ends():
    agent = agent_with("codex", PROMPT).wait(90)
    assert shown(agent, STREAMING) == ("thinking", None, None)
    agent.seen.conversation.apply(entries.Interrupted(at=agent.now), side=False)
    assert shown(agent, STREAMING) == ("idle", "interrupted", None)


def test_a_turn_that_an_earlier_client_left_open_is_no_work():
    agent = agent_with("codex", PROMPT, started_at=START + 5, launch=Launch(resumes=True)).wait(6)
    assert shown(agent, "› Map it") == ("idle", None, None)


def test_a_turn_that_is_never_closed_comes_to_rest_and_is_never_stalled():
    """It is stepped only when it asks to be, as nothing changes."""
    agent = agent_with("codex", PROMPT)
    assert shown(agent, "› Map it")[0] == "thinking"
    states = []
    while agent.now < START + 320:
        states.append(agent.wait(max(agent.state.due - (agent.now - START), 0.5)).step().state)
    assert list(dict.fromkeys(states))[:2] == ["thinking", "idle"]
    assert agent.events == []


def test_an_interruption_in_unknown_words_is_no_refusal():
    agent = agent_with("codex", PROMPT, entries.Interrupted(at=START))
    assert shown(agent, "› Map it\n\n■ Halted.") == ("idle", "interrupted", None)


@each_kind
@pytest.mark.parametrize(
    "ending",
    [
        [QUESTION],
        [entries.Answer("a", "Task complete.", True, at=START)],
        [entries.ApiError("e", "rate_limit", "Limit reached", at=START)],
        [entries.Interrupted(at=START)],
        [entries.Tasks({"1": False}, at=START), entries.TurnEnded(at=START)],
        [entries.BackgroundStarted("child", is_agent=True, at=START), entries.TurnEnded(at=START)],
    ],
)
def test_nothing_of_a_cleared_conversation_stands(kind, ending):
    agent = agent_with(kind, PROMPT, *ending)
    shown(agent, "  The end of a long answer.")
    assert agent.step().title == "Map it"
    assert shown(agent, WELCOMES[kind]) == ("idle", None, None)
    assert (agent.step().title, agent.step().model) == ("", "large")
    assert shown(agent.restart(after=10), WELCOMES[kind]) == ("idle", None, None)
    assert shown(agent.wait(400), WELCOMES[kind]) == ("stuck", "idle", None)


@each_kind
def test_a_need_does_not_return_when_the_welcome_scrolls_away(kind):
    agent = agent_with(kind, PROMPT, QUESTION)
    assert shown(agent, QUESTIONS[kind]) == ("idle", "asked", "asked")
    for output in (f"{QUESTIONS[kind]}\n{WELCOMES[kind]}", END_OF_A_FRAME, ""):
        assert shown(agent, output) == ("idle", None, None)
    assert sum(isinstance(event, NeedOpened) for event in agent.events) == 1
    # The person takes the old conversation up again.
    assert shown(agent, f"{WELCOMES[kind]}\n{QUESTIONS[kind]}") == ("idle", "asked", "asked")


@each_kind
def test_a_dialog_that_follows_the_welcome_within_one_poll_has_its_conversation(kind):
    """Without its pending call, no answer would be taken."""
    call = ToolCall("c", "shell", Action.COMMAND, "make", {})
    files = sorted((RECORDINGS / kind).glob("[0-9]*/*/screen.txt"))
    screens = [CLIENTS[kind].read_screen(file.read_text(), "") for file in files]
    dialogs = [screen for screen in screens if screen.reason in ("permission", "question", "plan")]
    assert dialogs
    for dialog in dialogs:
        agent = agent_with(kind, PROMPT, entries.Called(call, "", at=START))
        shown(agent, WELCOMES[kind])
        record = agent.sees(screen=dialog).wait(1).step()
        assert (record.state, record.title, record.pending) == ("waiting", "Map it", (call,))


@each_kind
def test_a_dialog_of_the_clients_own_brings_no_cleared_conversation_back(kind):
    agent = agent_with(kind, PROMPT, QUESTION)
    shown(agent, WELCOMES[kind])
    assert agent.sees(screen=Screen(state=State.WAITING, reason="dialog")).wait(1).step().title == ""


@each_kind
@pytest.mark.parametrize("output", ["  the end of it. Which projection?", END_OF_A_FRAME, ""])
def test_a_conversation_that_has_scrolled_away_stands(kind, output):
    assert shown(agent_with(kind, PROMPT, QUESTION), output) == ("idle", "asked", "asked")


def test_a_list_of_files_to_mention_is_no_conversation():
    agent, rule = agent_with("codex", PROMPT, QUESTION), "─" * 40
    shown(agent, WELCOMES["codex"])
    mentions = f"{WELCOMES['codex']}\n\n› map.py  src/\n\n  enter/tab insert · esc close"
    assert shown(agent, mentions, f"\n{rule}\n› see @ma\n{rule}\n  gpt-5.5 low · ~/atlas") == ("idle", None, None)


def test_a_gemini_with_no_banner_is_cleared_if_its_pane_has_room():
    agent = agent_with("gemini", PROMPT, QUESTION)
    assert shown(agent, "      ? for shortcuts", BOXES["gemini"] + "\n" * 20) == ("idle", None, None)


@each_kind
def test_only_a_screen_before_the_first_prompt_is_taken_for_cleared(kind):
    screens = {file.parent: file.read_text() for file in (RECORDINGS / kind).glob("[0-9]*/*/screen.txt")}
    cleared = {
        each for each, text in screens.items() if CLIENTS[kind].read_screen(text, "").shows_conversation is False
    }
    fresh = {each for each in screens if each.name.startswith(("basic-01", "cleared"))}
    assert fresh <= cleared
    for folder in cleared - fresh:
        log = next(folder.glob("transcript.json*"), None)
        assert not log or not CLIENTS[kind].log.read_header(log, log.read_bytes()), folder
