"""Writes a file that only its owner may read. `panewatch statusline` uses it, so it imports next to nothing."""

import os


def replace_private(file: str | os.PathLike[str], content: bytes, *, sync: bool = True) -> None:
    """Replaces the file whole or not at all, so neither a reader nor a full disk finds half of one.

    Its mode is 0600. A link is replaced, and what it led to is left alone. Without `sync` it does not wait for the
    disk, so a power cut may leave the file empty.
    """
    draft = os.path.join(os.path.dirname(file), f".draft-{os.urandom(8).hex()}")
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with open(descriptor, "wb") as opened:
            opened.write(content)
            if sync:
                opened.flush()
                os.fsync(descriptor)
        os.replace(draft, file)
    finally:
        if os.path.lexists(draft):
            os.unlink(draft)
