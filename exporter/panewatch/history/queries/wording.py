"""Puts the figures and times of the history into words."""

from datetime import datetime, tzinfo

from panewatch.history.queries.conversations import Conversation, Work
from panewatch.history.queries.periods import END_OF_TIME
from panewatch.history.queries.totals import Totals
from panewatch.text.amounts import compact, duration

NO_DATE = "(no date)"
NO_REPOSITORY = "(no repository)"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def moment(at: float, zone: tzinfo) -> str:
    return f"{datetime.fromtimestamp(at, zone):%Y-%m-%d %H:%M}" if 0 <= at <= END_OF_TIME else NO_DATE


def cost(totals: Totals) -> str:
    """A `+` says that there is more, of models with no price."""
    if totals.cost_dollars is None:
        return "no price"
    dollars = "<$0.01" if 0 < totals.cost_dollars < 0.005 else f"${totals.cost_dollars:,.2f}"
    return dollars + "+" * bool(totals.unpriced_models)


def unpriced_note(totals: Totals) -> str:
    models = ", ".join(totals.unpriced_models)
    return f"The cost leaves out {compact(totals.unpriced_tokens)} tokens with no known price, of {models}."


def changes(work: Work) -> list[str]:
    """Returns a phrase for each kind of change that was made."""
    lines = f"(+{work.lines_added:,} -{work.lines_removed:,} lines)"
    phrases = {
        f"{counted(work.files_changed, 'file')} {lines}": work.files_changed or work.lines_added or work.lines_removed,
        counted(work.commits, "commit"): work.commits,
        counted(work.pull_requests, "pull request"): work.pull_requests,
    }
    return [phrase for phrase, is_so in phrases.items() if is_so]


def figures(work: Work) -> list[str]:
    """Returns a phrase for each of the cost, the changes and the waits, where there were any."""
    waited = [f"waited {duration(work.waited_seconds)}"] if work.waits else []
    return [*([cost(work)] if work.models else []), *changes(work), *waited]


def name_of(conversation: Conversation) -> str:
    return conversation.title or f"{conversation.client} {conversation.session_id[:8]}"
