"""Shows how downloads are getting on: bars in a terminal, and plain lines elsewhere."""

import contextlib
import threading
from collections.abc import Iterator
from typing import IO, Self

from rich.console import Console
from rich.filesize import decimal
from rich.progress import BarColumn, DownloadColumn, TextColumn, TransferSpeedColumn
from rich.progress import Progress as Bars

from panewatch.stack.install.download import Progress


class Downloads:
    """Any thread may use it. Other output goes through `say`, or it would be drawn over."""

    def __init__(self, file: IO[str] | None = None) -> None:
        """`file` is the standard output unless it is given."""
        self._console = Console(file=file)
        self._lock = threading.RLock()
        self._bars: Bars | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            if self._bars:
                self._bars.stop()
                self._bars = None

    def say(self, line: str) -> None:
        with self._lock:
            if self._bars:
                self._console.out(line, highlight=False)
            else:
                print(line, file=self._console.file, flush=True)

    def bar(self, title: str) -> contextlib.AbstractContextManager[Progress]:
        """`title` is the server's name."""
        if self._console.file.isatty() and self._console.is_interactive:
            return self._drawn(title)
        return contextlib.nullcontext(self._written(title))

    @contextlib.contextmanager
    def _drawn(self, title: str) -> Iterator[Progress]:
        # The display runs only while there is a bar, as it hides the cursor and redraws on a timer.
        with self._lock:
            if not self._bars:
                name = TextColumn("{task.description:<13}", markup=False)
                columns = (name, BarColumn(), DownloadColumn(), TransferSpeedColumn())
                self._bars = Bars(*columns, console=self._console, transient=True, refresh_per_second=5)
                self._bars.start()
            bars = self._bars
            task = bars.add_task(title, total=None)
        try:
            yield lambda done, total: bars.update(task, completed=done, total=total)
        finally:
            with self._lock:
                bars.remove_task(task)
                if not bars.tasks:
                    self.__exit__()

    def _written(self, title: str) -> Progress:
        """One line when the download begins, and one for each further quarter."""
        last_quarter = -1

        def report(done: int, total: int | None) -> None:
            nonlocal last_quarter
            quarter = 4 * done // total if total else 0
            if last_quarter < 0:
                self.say(f"Downloading {title}" + (f" ({decimal(total)})" if total else ""))
            elif last_quarter < quarter < 4:
                self.say(f"Downloading {title}: {25 * quarter}%")
            last_quarter = max(last_quarter, quarter)

        return report
