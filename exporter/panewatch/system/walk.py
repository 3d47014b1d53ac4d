"""Lists every file under a folder."""

import os
import stat
from collections.abc import Callable, Iterator


def files_under(
    root: str, suffixes: tuple[str, ...], on_error: Callable[[str, OSError], None]
) -> Iterator[tuple[str, os.stat_result]]:
    """The regular files whose names end so. It follows links, and enters no folder twice. `root` need not exist."""
    folders, entered = [root], set()
    while folders:
        folder = folders.pop()
        try:
            found = os.stat(folder)
            if (found.st_dev, found.st_ino) in entered:
                continue
            entered.add((found.st_dev, found.st_ino))
            with os.scandir(folder) as listing:
                children = sorted(listing, key=lambda each: each.name)
        except FileNotFoundError:
            continue
        except OSError as error:
            on_error(folder, error)
            continue
        for child in children:
            is_wanted = child.name.endswith(suffixes)
            try:
                if child.is_dir():
                    folders.append(child.path)
                elif is_wanted and stat.S_ISREG((found := child.stat()).st_mode):
                    yield child.path, found
            except OSError as error:
                # A file that has just been deleted is no fault, unlike a link that leads nowhere.
                if is_wanted and os.path.lexists(child.path):
                    on_error(child.path, error)
