"""Keeps the price list in the state folder, so that neither a command nor a restart spends half a second on it."""

import contextlib
import os
import zlib
from importlib.util import find_spec
from pathlib import Path

import msgspec

from panewatch.config.settings import Settings
from panewatch.prices.rates import Schedule
from panewatch.prices.table import PriceTable, load_list_prices
from panewatch.private_file import replace_private

FILE_NAME = "prices.cache"


def cached_price_table(settings: Settings, folder: Path | None = None) -> PriceTable:
    """Returns a table whose cache is in `folder`, by default the state folder."""
    return PriceTable(settings.prices, lambda: cached_list_prices((folder or Path(settings.state_dir)) / FILE_NAME))


def cached_list_prices(file: Path) -> dict[str, Schedule]:
    """Returns the list prices. A cache that is missing, damaged or made from other prices is written anew."""
    version = _version()
    with contextlib.suppress(OSError, msgspec.DecodeError):
        header, _, body = file.read_bytes().partition(b"\n")
        if header == _header(version, body):
            return msgspec.json.decode(body, type=dict[str, Schedule])
    listed = load_list_prices()
    body = msgspec.json.encode(listed)
    # Without a cache the next command is only slower. The checksum catches a write that was cut short.
    with contextlib.suppress(OSError):
        replace_private(file, _header(version, body) + b"\n" + body, sync=False)
    return listed


def _header(version: int, body: bytes) -> bytes:
    return b"%08x %08x" % (version, zlib.crc32(body))


def _version() -> int:
    """Returns a checksum of the sources of genai-prices and of this package, which are all that the list comes from.

    That is quicker than asking `importlib.metadata` for the library's version, and also follows our own changes.
    """
    library = find_spec("genai_prices")
    folders = [*(library.submodule_search_locations or () if library else ()), os.path.dirname(__file__)]
    checksum = 0
    for source in (source for folder in folders for source in sorted(Path(folder).glob("*.py"))):
        checksum = zlib.crc32(source.read_bytes(), checksum)
    return checksum
