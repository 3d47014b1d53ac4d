"""Makes and writes the files of a server's config folder."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from panewatch.private_file import replace_private
from panewatch.stack.assets import bundled

Files = Mapping[str, str | bytes]  # contents, by the path within a folder


def bundled_copies(source: str, pattern: str, target: str) -> Files:
    return {f"{target}/{file.name}": file.read_bytes() for file in bundled(source).glob(pattern)}


def as_yaml(value: dict[str, Any]) -> str:
    return yaml.safe_dump(value, sort_keys=False)


def write_files(folder: Path, files: Files) -> None:
    for name, content in files.items():
        for parent in reversed(Path(name).parents):
            (folder / parent).mkdir(mode=0o700, exist_ok=True)
        replace_private(folder / name, content if isinstance(content, bytes) else os.fsencode(content))
