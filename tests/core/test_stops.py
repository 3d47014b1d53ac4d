"""Who is due a nudge, after each way in which the reason against one could be lost."""

import pytest
from msgspec.structs import replace

from panewatch.core.conversation import Conversation
from panewatch.core.facts import Launch
from panewatch.core.observation import Project
from panewatch.model import Counters, Progress
from panewatch.storage.reading_codec import decode_reading, encode_reading
from panewatch.supervisor.auto_prompts import wanted_since
from panewatch.supervisor.message_format import tagged, wording
from tests.core.agent import PROCESS, SteppedAgent
from tests.support.claude_records import answer, api_error, boxed, call, from_teammate, prompt, result, used

DAY = 86400
NOTICE = prompt("<task-notification>\n<task-id>b1</task-id>\n</task-notification>")
EDIT = used("Edit", file_path="/p/cart.py")
PUSH = call("Bash", command="git push")
ENDINGS = {
    "interrupted": [answer("First, the cart", stop=None), prompt("[Request interrupted by user]")],
    "interrupted before the first byte": [],
    "refused": [
        PUSH,
        result(PUSH, "The user doesn't want to proceed with this tool use.", failed=True),
        prompt("[Request interrupted by user for tool use]"),
    ],
    "asked": [answer("Which one should I keep?")],
    "blocked": [answer("I cannot continue without the key.")],
    "complete": [answer("All tasks are complete.")],
}
SPEC = Project(spec=Progress("spec", 0.5, 1, 1, "/p/tasks.md", own=True))


def message_from(sender):
    return prompt(tagged(wording(sender, "api", "The schema has changed."), "0123abcd"))


def after(*records):
    """At its prompt, with that written since the person's."""
    agent = SteppedAgent().sees(counters=Counters(turns=1)).status("busy").writes(prompt())
    agent.step()
    agent.wait(10).writes(*records).status("idle").shows(boxed())
    agent.step()
    return agent.wait(10)


def is_due(agent, kind="nudge"):
    """At once, or once it has long been stuck."""
    return any(wanted_since(kind, agent.wait(seconds).step(), agent.now) is not None for seconds in (0, 1, DAY))


def restarted(agent):
    stored, _ = decode_reading(encode_reading(agent.seen.conversation, {}))
    return agent.restart(DAY).sees(conversation=stored)


def first_seen(agent):
    return SteppedAgent().wait(DAY).sees(**{name: getattr(agent.seen, name) for name in agent.seen.__struct_fields__})


def resumed(agent):
    return agent.sees(process=replace(PROCESS, pid=8, started_at=agent.now, launch=Launch(resumes=True)))


def dismissed(agent):
    need = agent.wait(DAY).step().need
    return agent.sees(dismissed=need and need.id)


def noted(*records):
    return lambda agent: agent.writes(*records, answer("Noted.")).wait(10)


SEQUELS = {
    "time": lambda agent: agent,
    "open tasks": lambda agent: agent.sees(project=SPEC),
    "a restart": restarted,
    "a new exporter": first_seen,
    "a dismissal": dismissed,
    "a resume": resumed,
    "a local command": lambda agent: (
        agent.writes(prompt("<command-name>/cost</command-name>")).sees(session=None).shows(boxed("● Total cost"))
    ),
    "a shell command": noted(prompt("<bash-input>ls</bash-input>")),
    "/clear": lambda agent: agent.sees(conversation=Conversation()),
    "/clear with no log yet": lambda agent: agent.sees(conversation=None, log=None),
    "a notice": noted(NOTICE),
    "two notices and a restart": lambda agent: restarted(noted(NOTICE)(noted(NOTICE)(agent))),
    "a teammate": noted(from_teammate("Tests pass.")),
    "another agent": noted(message_from("qa")),
    "a resume that is asked its name": lambda agent: noted(message_from("panewatch"))(resumed(agent)),
}


@pytest.mark.parametrize("sequel", SEQUELS)
@pytest.mark.parametrize("ending", ENDINGS)
def test_an_agent_that_was_stopped_or_has_stopped_is_never_nudged(ending, sequel):
    assert not is_due(SEQUELS[sequel](after(*ENDINGS[ending])))


@pytest.mark.parametrize("sequel", [name for name in SEQUELS if "/clear" not in name])
def test_one_that_only_came_to_rest_is(sequel):
    assert is_due(SEQUELS[sequel](after(answer("Next I will look at the orders."))))


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize(
    "word", [prompt("Go on"), message_from("admin"), prompt("<pasted_content>@ADMIN → @API: on [pw:0123abcd]")]
)
def test_a_word_from_the_person_lifts_any_stop(ending, word):
    assert is_due(noted(word)(noted(NOTICE)(after(*ENDINGS[ending]))))


@pytest.mark.parametrize("ending", ENDINGS)
def test_new_work_for_another_agent_lifts_any_stop_but_an_interrupt(ending):
    agent = after(*ENDINGS[ending]).writes(message_from("planner"), *EDIT, answer("Next I will look at the orders."))
    assert is_due(agent) == (ending in ("asked", "blocked", "complete"))


@pytest.mark.parametrize(("project", "due"), [(Project(), False), (SPEC, True)])
def test_edits_alone_stay_a_completion_only_while_no_task_is_open(project, due):
    agent = after(*EDIT, answer("The cart now rounds down.")).sees(project=project)
    assert is_due(noted(message_from("qa"))(agent)) == due
    agent.writes(NOTICE, answer("Which one should I keep?"))
    assert not is_due(noted(NOTICE)(agent))


def test_a_turn_that_a_crash_cut_off_is_nudged_once_it_is_resumed():
    assert is_due(resumed(after(PUSH)))


def test_two_messages_that_were_queued_together_are_no_interrupt():
    assert is_due(noted(message_from("qa"), message_from("planner"))(after(answer("Next I will look at the orders."))))


def test_no_nudge_is_due_before_its_spec_has_been_read():
    agent = first_seen(after(answer("Next I will look at the orders.")).sees(project=None))
    assert not is_due(agent) and is_due(agent.sees(project=Project()))


@pytest.mark.parametrize(("ending", "due"), [("interrupted", False), ("complete", True)])
def test_an_interrupted_agent_is_not_told_to_continue_after_a_limit(ending, due):
    agent = after(*ENDINGS[ending])
    agent.writes(NOTICE, api_error(f"Claude AI usage limit reached|{int(agent.now) + 60}"))
    assert is_due(agent, "continue") == due
