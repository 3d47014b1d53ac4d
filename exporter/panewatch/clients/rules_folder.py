"""Says which files in the user's rules folder are rules files, and why the others are not."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from panewatch.config.paths import is_backup

_RULES_FILE = re.compile(r"([a-z0-9_-]+)\.toml", re.IGNORECASE | re.ASCII)
_NOTES = re.compile(r"^(readme|licen[cs]e)\b|\.md$|^\.(?!.*\.toml$)", re.IGNORECASE)
_NAMING = "A rules file is named KIND.toml, with only letters, digits, `-` and `_` in KIND."


def rules_files(folder: Path, warn: Callable[[str], None]) -> list[tuple[str, Path]]:
    """Each rules file with its kind, in the order in which they apply."""
    try:
        names = sorted(name for name in os.listdir(folder) if not (is_backup(name) or _is_note(name)))
    except OSError as error:
        if os.path.lexists(folder):
            warn(f"Cannot list the rules folder {folder}: {(error.strerror or str(error)).lower()}. Check `rules_dir`.")
        return []
    files = []
    for name in names:
        file = folder / name
        if not (found := _RULES_FILE.fullmatch(name)):
            if not os.path.isdir(file):
                warn(f"{file} is not read. {_NAMING} Rename it, or move it away.")
            elif any(file.glob("*.toml")):
                warn(f"The files in {file} are not read. Rules files lie directly in {folder}.")
        elif file.suffix != ".toml" and (twin := _twin(name, names)):
            warn(f"{file} is not read, since there is also {twin}. Keep one of them.")
        else:
            files.append((found[1].lower(), file))
    return files


def _is_note(name: str) -> bool:
    return bool(_NOTES.search(name)) and not _RULES_FILE.fullmatch(name)


def _twin(name: str, names: list[str]) -> str | None:
    return next((other for other in names if other.lower() == name.lower() and other.endswith(".toml")), None)
