"""Which transcript is an agent's. Where that is not certain, none is."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from panewatch.clients.client import Client
from panewatch.core.facts import Header
from panewatch.monitor.discovery import Sighting
from panewatch.monitor.searching import header_of, matches
from panewatch.system.files import stamp

# A process's start is known only roughly.
_SLACK_SECONDS = 2.0
_LAUNCH_SECONDS = 20.0


class Claimant(NamedTuple):
    """An agent with no session file to name its transcript."""

    sighting: Sighting
    bound: str | None
    is_seeking: bool  # it has no transcript, or it works while its transcript stands closed


class _File(NamedTuple):
    modified: float
    path: str
    header: Header


def by_session_id(client: Client, folder: str, cwd: str, session_id: str, everywhere: bool) -> str | None:
    """Looking `everywhere` costs far more than looking in the likeliest place."""
    searches = client.transcripts(Path(folder), cwd, session_id)
    found = (path for search in (searches if everywhere else searches[:1]) for path in matches(search))
    return next(found, None)


def by_open_file(client: Client, sighting: Sighting, open_files: Iterable[str]) -> str | None:
    root = f"{Path(sighting.folder).resolve()}/"
    files = _conversations(client, (path for path in open_files if path.startswith(root) and ".json" in path), 0)
    return max(files).path if files else None


def by_elimination(client: Client, me: Claimant, rivals: Sequence[Claimant], taken: Collection[str]) -> str | None:
    """`rivals` share its directory. `taken` holds the paths and session ids that are known to be someone else's."""
    sighting = me.sighting
    paths = (
        path for search in client.transcripts(Path(sighting.folder), sighting.cwd, None) for path in matches(search)
    )
    files = [
        file
        for file in _conversations(client, paths, sighting.started_at - _SLACK_SECONDS)
        if file.path not in taken and file.header.session_id not in taken and client.began_in(file.header, sighting.cwd)
    ]
    if own := next((file for file in files if file.path == me.bound), None):
        # A file that was written beside its own is someone else's. One that began afterwards follows a `/clear`.
        files = [file for file in files if file.header.started_at >= own.modified - _SLACK_SECONDS and file is not own]
        files = [file for file in files if file.modified > own.modified]
    if rivals:
        seekers = [each for each in (me, *rivals) if each.is_seeking]
        files = [file for file in files if _possible_owners(client, file, seekers) == [me]]
    return max(files).path if files else None


def _possible_owners(client: Client, file: _File, seekers: Sequence[Claimant]) -> list[Claimant]:
    def waited(claimant: Claimant) -> float:
        return file.header.started_at - claimant.sighting.started_at

    def resumed_it(claimant: Claimant) -> bool:
        return claimant.sighting.launch.resumes and file.modified >= claimant.sighting.started_at

    owners = [each for each in seekers if waited(each) >= -_SLACK_SECONDS / 4 or resumed_it(each)]
    just_launched = [each for each in owners if waited(each) < _LAUNCH_SECONDS]
    return just_launched if client.dates_transcript_at_launch and just_launched else owners


def _conversations(client: Client, paths: Iterable[str], modified_since: float) -> list[_File]:
    stamped = ((found.modified_ns / 1e9, path) for path in paths if (found := stamp(path)) and found.is_file)
    headed = ((at, path, header_of(client, path)) for at, path in stamped if at >= modified_since)
    return [_File(at, path, header) for at, path, header in headed if header and not header.parent_id]
