"""Whether, and with what, a person can answer an agent from outside its pane."""

from collections.abc import Sequence

from panewatch.clients.registry import answerer_for
from panewatch.model import Agent, ReplyForm, State


def why_unanswerable(agent: Agent) -> str | None:
    """A sentence for the person, or None if an answer may be tried."""
    if agent.state is State.EXITED:
        return "It has exited."
    if answerer_for(agent.kind) is None:
        return f"{agent.kind} agents cannot be answered from here. Go to its pane."
    if agent.open_command:
        return "It runs in the background, where nothing can be typed. Open it in a terminal."
    if agent.pid is None:
        return "It runs behind ssh or in a container, where keys cannot be checked. Go to its pane."
    return None


def is_at_dialog(agent: Agent) -> bool:
    """Whether keys go to a dialog. A usage limit's menu is one, although its state is `error`."""
    return agent.state is State.WAITING or bool(agent.request and agent.request.options)


def reply_forms(agent: Agent) -> Sequence[ReplyForm]:
    if why_unanswerable(agent) or not (answerer := answerer_for(agent.kind)):
        return ()
    if is_at_dialog(agent):
        return answerer.reply_forms(agent)
    return ("text",) if (agent.underlying_state or agent.state) in (State.IDLE, State.COMPLETE, State.ERROR) else ()
