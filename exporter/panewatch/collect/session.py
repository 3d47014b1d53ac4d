"""Reads the small files in which a running client describes itself and its task list."""

from pathlib import Path

from panewatch.clients.client import Client
from panewatch.clients.file_log import Search
from panewatch.core.facts import ClientProcess, Session
from panewatch.model import Task
from panewatch.system.cache import RecentCache
from panewatch.system.files import Stamp, has_changed, names_in, read_head, stamp

_LARGEST_BYTES = 64 * 1024
_tasks: RecentCache[str, tuple[Stamp | None, Task | None]] = RecentCache()


class SessionFile:
    def __init__(self, client: Client, process: ClientProcess) -> None:
        self._client, self._process = client, process
        self.path = session_path(client, process.folder, process.pid)
        self.session: Session | None = None
        self._stamp: Stamp | None = None
        self._tasks_of = ""
        self._tasks: Search | None = None

    def has_changed(self) -> bool:
        return self.path is not None and has_changed(self.path, self._stamp)

    def refresh(self) -> bool:
        """True if it has changed."""
        now = stamp(self.path) if self.path else None
        if now == self._stamp:
            return False
        session = read_session(self._client, self.path) if now and self.path else None
        self._stamp = now if not now or now.is_settled else now._replace(size=-1)
        if now and not session:
            # A file that cannot be understood is most likely half written, so the last one stands.
            return False
        before = self.session
        self.session = None if session and is_left_by_another(session, self._process.process_start) else session
        return self.session != before

    def tasks(self, owner: str) -> list[Task]:
        """`owner` is its team's name, or else its session id."""
        if owner != self._tasks_of:
            self._tasks_of, self._tasks = owner, self._client.task_files(Path(self._process.folder), owner)
        return read_tasks(self._client, self._tasks) if self._tasks and owner else []


def session_path(client: Client, folder: str, pid: int | None) -> str | None:
    return f"{folder}/{client.sessions_folder}/{pid}.json" if client.sessions_folder and folder and pid else None


def read_session(client: Client, path: str) -> Session | None:
    return client.read_session(read_head(path, _LARGEST_BYTES))


def is_left_by_another(session: Session, process_start: str) -> bool:
    """A killed client leaves its file, and its pid is used again in time."""
    return session.process_start.isdigit() and process_start.isdigit() and session.process_start != process_start


def read_tasks(client: Client, search: Search) -> list[Task]:
    """Reads the client's task files, in the order of their numbers."""
    names = sorted(names_in(str(search.folder), search.pattern), key=lambda name: (len(name), name))
    return [task for name in names if (task := _task(client, f"{search.folder}/{name}"))]


def _task(client: Client, file: str) -> Task | None:
    now, known = stamp(file), _tasks.get(file)
    if not known or known[0] != now:
        known = _tasks[file] = (now, client.read_task(read_head(file, _LARGEST_BYTES)))
    return known[1]
