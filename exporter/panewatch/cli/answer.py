"""`panewatch answer`."""

import json
import sys
import time
from typing import Any

import click
import msgspec

from panewatch.cli.answer_words import Asked, begins_with_yes_or_no, reply_from
from panewatch.cli.completion import targets
from panewatch.cli.naming import find_target
from panewatch.cli.present import ask_exporter
from panewatch.cli.remote import NoReply, Refused, Remote, with_remote
from panewatch.config.addresses import segment
from panewatch.errors import UserError
from panewatch.model import Reply, State
from panewatch.printable import printable
from panewatch.server.view import AgentView

_UNCONFIRMED_STATUS = 3
_TIMEOUT_SECONDS = 180.0
# What a new dialog asks is complete only once its call has reached the log.
_YOUNG_SECONDS = 1.0
_CATCH_UP_SECONDS = 4.0
_LOOK_AGAIN_SECONDS = 0.15
_SHOWN_CHARACTERS = 200


@click.command()
@click.argument("target", shell_complete=targets)
@click.argument("words", nargs=-1, required=True, metavar="REPLY...")
@click.option(
    "--text", "is_text", is_flag=True, help="Take REPLY as free text, even if it reads as yes, no or a label."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@with_remote()
def answer(remote: Remote, target: str, words: tuple[str, ...], is_text: bool, as_json: bool) -> None:
    """Answer what an agent asks, or reply at its prompt. TARGET is a need's id or an agent.

    REPLY is yes, no, no and what to do instead, an option's label or several, or free text. Several questions take one
    REPLY each, with commas between the labels. A REPLY of - is read from standard input.

    It exits with 0 once the client's records show the answer, with 1 if nothing was typed, and with 3 if keys were
    or may have been sent but the answer is not confirmed.
    """
    if words == ("-",):
        words, is_text = (sys.stdin.buffer.read().decode(errors="replace"),), True
    words = tuple(word.encode(errors="surrogateescape").decode(errors="replace") for word in words)
    present = ask_exporter(remote)
    agent = find_target(remote, present, target, to_type=True)
    began_at = present.health.now
    # Another host's clock cannot tell a dialog that opened just before this command from one just after it.
    if not (agent.need or is_text or agent.host) and begins_with_yes_or_no(words):
        agent = _with_unreported_need(agent, remote, began_at)
    if agent.need:
        time.sleep(min(_YOUNG_SECONDS, max(0.0, agent.need.since + _YOUNG_SECONDS - began_at)))
    asked = _asked_by(agent, remote)
    reply = reply_from(words, asked, is_text)
    if agent.need:
        path, body = f"/api/needs/{segment(asked.id)}/answer", {**msgspec.to_builtins(reply), "mark": asked.mark}
    else:
        path, body = f"/api/agents/{segment(agent.name)}/reply", {"text": reply.text, "since": agent.since}
        body["lookedAt"] = began_at
    result = _sent(remote, path, body, asked.id or None)
    is_confirmed = result["outcome"] == "answered"
    if as_json:
        click.echo(json.dumps({**result, "agent": agent.name, "reply": msgspec.to_builtins(reply)}))
    else:
        about = f" ({asked.kind}: {_shortened(asked.text)})" if asked.is_dialog else ""
        verb = "Answered" if is_confirmed else "Tried to answer"
        click.echo(printable(f"{verb} {agent.name}{about} with {_in_words(reply)}."))
        if not is_confirmed:
            click.echo(printable(result["message"]), err=True)
    if not is_confirmed:
        sys.exit(_UNCONFIRMED_STATUS)


def _sent(remote: Remote, path: str, body: object, need_id: str | None) -> dict[str, Any]:
    try:
        return dict(remote.post(path, body, timeout=_TIMEOUT_SECONDS))
    except Refused as refusal:
        if refusal.body.get("code") != "unknown":
            raise
        message = str(refusal)
    except NoReply as silence:
        message = f"It is not known whether the answer was typed, so look at the agent first. {silence}"
    return {"id": need_id, "outcome": "unknown", "message": message}


def _with_unreported_need(agent: AgentView, remote: Remote, began_at: float) -> AgentView:
    """A dialog may have opened since the last poll. One that opens after `began_at` cannot be what was meant."""
    deadline = time.monotonic() + _CATCH_UP_SECONDS
    while time.monotonic() < deadline:
        is_fresh = remote.get("/api/health")["takenAt"] > began_at + _YOUNG_SECONDS
        latest = msgspec.convert(remote.get(f"/api/agents/{segment(agent.name)}"), AgentView)
        if latest.need and latest.need.since <= began_at:
            return latest
        if latest.need or is_fresh:
            break
        time.sleep(_LOOK_AGAIN_SECONDS)
    return agent


def _asked_by(agent: AgentView, remote: Remote) -> Asked:
    if not agent.need:
        if agent.state is State.WAITING:
            raise UserError(
                f"The dialog of {agent.name} is not an open need, so nothing was typed. If you dismissed it, "
                "go to its pane."
            )
        return Asked(agent=agent.name, reply_forms=("text",))
    # A new dialog's options are known only once its pane has been captured.
    deadline = time.monotonic() + _CATCH_UP_SECONDS * (agent.state is State.WAITING)
    while True:
        if not (found := next((each for each in remote.get("/api/needs") if each["id"] == agent.need.id), None)):
            raise UserError(f"The need of {agent.name} has just ended, so nothing was typed. See `panewatch needs`.")
        if (asked := msgspec.convert(found, Asked)).reply_forms:
            return asked
        if asked.cannot_answer or time.monotonic() >= deadline:
            why = asked.cannot_answer or "Go to its pane."
            raise UserError(f"{agent.name} cannot be answered from here, so nothing was typed. {why}")
        time.sleep(_LOOK_AGAIN_SECONDS)


def _in_words(reply: Reply) -> str:
    if reply.choice:
        return "yes, once" if reply.choice == "yes" else "no" + f", and {_quoted(reply.text)}" * bool(reply.text)
    said = (" and ".join(map(_quoted, each.options)) or f"the text {_quoted(each.text)}" for each in reply.answers)
    return "; ".join(said)


def _quoted(text: str) -> str:
    return f'"{_shortened(text)}"'


def _shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _SHOWN_CHARACTERS else f"{line[:_SHOWN_CHARACTERS]}…"
