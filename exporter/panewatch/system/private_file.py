"""Writes a file that only its owner may read."""

import os
import tempfile
from pathlib import Path


def replace_private(file: Path, content: bytes) -> None:
    """Replaces the file whole or not at all, so neither a reader nor a full disk finds half of one.

    Its mode is 0600. A link is replaced, and what it led to is left alone.
    """
    descriptor, draft = tempfile.mkstemp(prefix=".draft-", dir=file.parent)
    try:
        with open(descriptor, "wb") as opened:
            opened.write(content)
            opened.flush()
            os.fsync(descriptor)
        os.replace(draft, file)
    finally:
        Path(draft).unlink(missing_ok=True)
