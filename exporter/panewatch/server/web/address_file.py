"""The file in the state folder that gives the exporter's address, for a machine that connects to it over ssh."""

import logging
from pathlib import Path

from panewatch.private_file import replace_private

log = logging.getLogger(__name__)
ADDRESS_FILE = "address"


def write_address(state_dir: str, url: str) -> None:
    """The file outlasts the exporter, so that a restart on the same port is found at once."""
    file = Path(state_dir, ADDRESS_FILE)
    try:
        replace_private(file, f"{url.removeprefix('http://')}\n".encode())
    except OSError as error:
        log.warning("Cannot write %s: %s. Another machine's --host may not find this exporter.", file, error.strerror)
