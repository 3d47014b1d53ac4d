"""Keeps a client's folder that is only looked at, such as a backup, out of the person's own history."""

import os
import zlib
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from panewatch.config.settings import Settings
from panewatch.history.index import folders_to_read, opened_index

_FOLDER = "other-histories"


def apart_if_foreign(wanted: Settings, usual: Settings, environ: Mapping[str, str]) -> Settings:
    """Gives `wanted` an index of its own, if it names a folder that is not read under the `usual` settings."""
    with opened_index(usual) as database:
        wanted_paths, usual_paths = (
            {os.path.realpath(folder.path) for folder in folders_to_read(database, settings, environ)}
            for settings in (wanted, usual)
        )
    if not (foreign := sorted(wanted_paths - usual_paths)):
        return wanted
    name = f"{zlib.crc32(os.fsencode(os.pathsep.join(foreign))):08x}"
    return replace(wanted, state_dir=str(Path(wanted.state_dir, _FOLDER, name)))


def other_indexes(settings: Settings) -> list[Settings]:
    """The settings that open each of those."""
    return [replace(settings, state_dir=str(each)) for each in sorted(Path(settings.state_dir, _FOLDER).glob("*/"))]
