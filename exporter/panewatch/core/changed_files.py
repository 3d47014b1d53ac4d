"""Decides which of the files that an agent has changed it may still be working on."""

from msgspec import Struct

from panewatch.core.conversation import Turn
from panewatch.core.observation import Moment, Observation
from panewatch.core.timeline import NEVER

IN_PROGRESS_SECONDS = 3600.0


class FilesInProgress(Struct, frozen=True):
    by_real_path: dict[str, str] = {}  # each with the path by which the agent changed it
    due: float = NEVER  # the clock at which to look again, since one may by then be too old


_NONE = FilesInProgress()


def files_in_progress(seen: Observation, history_until: float, now: Moment) -> FilesInProgress:
    """A change is in progress for an hour, and for as long as its turn lasts, unless it has been committed since.

    What the log holds from before `history_until` was done by an earlier client, and a fork repeats it.
    """
    conversation = seen.conversation
    if not (conversation and conversation.changed_files and seen.is_alive):
        return _NONE
    recent_from = now.wall - IN_PROGRESS_SECONDS
    if conversation.work.began_at and (conversation.turn is Turn.OPEN or conversation.agents):
        recent_from = min(recent_from, conversation.work.began_at)
    start = max(recent_from, history_until, conversation.delivered_at)
    changes = {path: at for path, at in conversation.changed_files.items() if at > start}
    if not changes:
        return _NONE
    seconds_left = (at + IN_PROGRESS_SECONDS - now.wall for at in changes.values())
    # They age by the wall clock, which runs on through sleep.
    seconds = min(min((left for left in seconds_left if left > 0), default=NEVER), IN_PROGRESS_SECONDS / 6)
    return FilesInProgress({seen.real_paths.get(path, path): path for path in changes}, now.clock + seconds)
