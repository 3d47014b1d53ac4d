"""Finds the agent that a person means: by its name, its pane id, or an unambiguous part of its title or folder."""

import difflib
import re
import unicodedata
from collections.abc import Mapping, Sequence

from panewatch.cli.present import Present, PrivateText, private_texts
from panewatch.cli.remote import Remote
from panewatch.errors import UserError
from panewatch.model import State
from panewatch.server.view import AgentView

# A pane's or a need's id that has gone must not be taken for a part of some title.
_ID = re.compile(r"%\d+|(?:[\w.-]+\.)?[0-9a-f]{12}")
_MOST_LISTED = 30
_SHORTEST_PART_TO_TYPE = 3
_MISTYPED_SIMILARITY = 0.75


class NoSuchAgent(UserError):
    """No agent fits the words."""


def find_agent(remote: Remote, present: Present, wanted: str, *, to_type: bool = False) -> AgentView:
    """The one agent that `wanted` means. Pass `to_type` if keys will go to it, which admits fewer parts."""
    if agent := _exactly(present.agents, wanted):
        return agent
    return _by_part(present, private_texts(remote, present), wanted, to_type)


def find_target(remote: Remote, present: Present, target: str, *, to_type: bool = False) -> AgentView:
    """The agent whose open need has the id `target`, or else the one that `target` means."""
    if agent := next((each for each in present.agents if each.need and each.need.id == target), None):
        return agent
    try:
        return find_agent(remote, present, target, to_type=to_type)
    except NoSuchAgent:
        problem = f"{target!r} is neither an open need nor an agent"
        raise NoSuchAgent(f"{problem}. {present.warning or '`panewatch needs` lists the open ones.'}") from None


def find_own_agent(remote: Remote, present: Present, wanted: str, *, to_type: bool = False) -> AgentView:
    """As `find_agent`, for a command that does not reach other hosts."""
    if (agent := find_agent(remote, present, wanted, to_type=to_type)).host:
        raise UserError(f"{agent.name} is on another host. Run this command on {agent.host}.")
    return agent


def _exactly(agents: Sequence[AgentView], wanted: str) -> AgentView | None:
    fits = (
        [each for each in agents if each.name.casefold() == wanted.casefold()]
        or [each for each in agents if folded(each.name) == folded(wanted)]
        or [each for each in agents if wanted and not each.host and wanted in (each.alias, each.pane)]
    )
    # An agent that has exited keeps the pane that its successor now has.
    fits = [each for each in fits if each.state is not State.EXITED] or fits
    if len(fits) > 1:
        raise _ambiguous(wanted, fits)
    return fits[0] if fits else None


def _by_part(present: Present, texts: Mapping[str, PrivateText], wanted: str, to_type: bool) -> AgentView:
    agents, part = present.agents, folded(wanted).strip()

    def searched(agent: AgentView) -> list[str]:
        private = texts.get(agent.name, PrivateText())
        # The folders above an agent's own are shared by most, so they count only if a path was given.
        folder = f"{private.cwd}/" if "/" in part and private.cwd else agent.project
        return [folded(text) for text in (agent.name, private.title or "", folder)]

    is_part = bool(part) and not _ID.fullmatch(part)
    fits = [each for each in agents if is_part and any(part in text for text in searched(each))]
    if not fits:
        known = _listed([each.name for each in agents])
        advice = " ".join(filter(None, (known and f"Use one of: {known}.", present.warning)))
        raise NoSuchAgent(f"No agent is named {wanted!r}. {advice or 'None is running.'}")
    if to_type:
        fits += [each for each in agents if each not in fits and _may_be_mistyped(part, each.name)]
    if len(fits) > 1:
        raise _ambiguous(wanted, fits)
    (agent,) = fits
    begins_word = any(re.search(rf"(?<![a-z0-9]){re.escape(part)}", text) for text in searched(agent))
    if to_type and not (begins_word and len(part) >= _SHORTEST_PART_TO_TYPE):
        raise UserError(
            f"{wanted!r} is not a whole name, so nothing was typed. If you mean {agent.name}, give that name."
        )
    return agent


def _may_be_mistyped(part: str, name: str) -> bool:
    return difflib.SequenceMatcher(None, part, folded(name)).ratio() >= _MISTYPED_SIMILARITY


def _ambiguous(wanted: str, candidates: Sequence[AgentView]) -> UserError:
    return UserError(
        f"{wanted!r} could mean several agents. Use one of: {_listed([each.name for each in candidates])}."
    )


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(sorted(names)[:_MOST_LISTED]) + more


def folded(text: str) -> str:
    """macOS gives a folder's accents decomposed, and a keyboard gives them composed."""
    return unicodedata.normalize("NFC", text.casefold())
