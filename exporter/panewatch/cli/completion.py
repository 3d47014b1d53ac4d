"""What a shell offers when Tab is pressed where an agent or a need is named. Any failure only leaves the list empty."""

import contextlib
import signal
from collections.abc import Iterator

import click
from click.shell_completion import CompletionItem

from panewatch.cli.options import LOOKING
from panewatch.cli.present import Present, find_present
from panewatch.cli.remote import Remote, with_remote

# A shell takes no keys while it waits.
_LONGEST_SECONDS = 3.0


class _TooSlow(BaseException):
    """No `Exception`, so that the code which keeps one bad pane from spoiling a look lets it through."""


def agent_names(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    present = _present(context)
    return _fitting([agent.name for agent in present.agents] if present else [], typed)


def targets(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    """Agents' names, and then the ids of the open needs."""
    if not (present := _present(context)):
        return []
    # An id that a single look made up means nothing to the next command.
    needs = {} if present.is_single_look else {each.need.id: each.need.kind for each in present.agents if each.need}
    ids = [CompletionItem(need, help=kind) for need, kind in needs.items() if need.startswith(typed)]
    return [*_fitting([agent.name for agent in present.agents], typed), *ids]


def names_or_folders(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    names = [] if typed.startswith((".", "~", "/")) else agent_names(context, parameter, typed)
    is_path = not names and (typed.startswith((".", "~")) or "/" in typed)
    return [CompletionItem(typed, type="dir")] if is_path else names


def _fitting(names: list[str], typed: str) -> list[CompletionItem]:
    # A name that begins with a dash would be read as a flag.
    fitting = (name for name in names if name.casefold().startswith(typed.casefold()) and not name.startswith("-"))
    return [CompletionItem(name) for name in fitting]


def _present(context: click.Context) -> Present | None:
    """The agents that the command would see, with the flags that have been typed so far."""
    found = []

    @with_remote(*LOOKING)
    def look(remote: Remote) -> None:
        found.append(find_present(remote))

    with contextlib.suppress(Exception, _TooSlow), _time_limit(), context.scope(cleanup=False):
        look(**{key: context.params.get(key) for key in ("url", "config", "state_dir", *LOOKING)})
    return found[0] if found else None


@contextlib.contextmanager
def _time_limit() -> Iterator[None]:
    def give_up(number: int, frame: object) -> None:
        raise _TooSlow

    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, _LONGEST_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
