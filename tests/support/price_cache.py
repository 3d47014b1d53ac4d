"""Spares each test's exporter the half second of CPU that it takes to make the price list."""

import functools
import tempfile
from pathlib import Path

from panewatch.prices.cache import FILE_NAME, cached_list_prices


def give_price_cache(state_dir):
    """Leaves in the state folder the file that an earlier run of the exporter would have left there."""
    file = Path(state_dir) / FILE_NAME
    if not file.exists():
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.write_bytes(_made_once())


@functools.cache
def _made_once():
    with tempfile.TemporaryDirectory() as folder:
        cached_list_prices(Path(folder) / FILE_NAME)
        return (Path(folder) / FILE_NAME).read_bytes()
