"""The two secrets in the state folder, each made on first use."""

import contextlib
import hmac
import os
import re
import secrets
import tempfile
from pathlib import Path

from panewatch.errors import UserError
from panewatch.textfile import UnreadableFile, read_text

ADMIN_FILE = "token"
WEBHOOK_FILE = "webhook-token"
TOKEN_PATTERN = re.compile(r"[!-~]{1,1024}")


def admin_token(state_dir: str | Path) -> str:
    """Opens whatever changes something, or shows screen or message text."""
    return _kept(Path(state_dir) / ADMIN_FILE)


def webhook_token(state_dir: str | Path) -> str:
    """Opens Alertmanager's webhook, and nothing else."""
    return _kept(Path(state_dir) / WEBHOOK_FILE)


def metrics_key(token: str) -> str:
    """Opens /metrics, ours and each host's, and nothing else, so that `up` need not hand the token to Prometheus."""
    return keyed_hash(token, "metrics")


def keyed_hash(token: str, text: str) -> str:
    """A value that only a holder of the token can work out, and that gives away neither the token nor the text."""
    return hmac.new(token.encode(), text.encode(errors="replace"), "sha256").hexdigest()


def read_token(file: Path, remedy: str = "Delete it and restart the exporter, which makes a new one.") -> str:
    try:
        token = read_text(file, 2**20).strip()
    except UnreadableFile as error:
        raise UserError(f"Cannot read {file}: {error}. {remedy}") from None
    if not TOKEN_PATTERN.fullmatch(token):
        raise UserError(f"{file} must hold one word of up to 1024 ASCII characters. {remedy}")
    return token


def _kept(file: Path) -> str:
    if not os.path.lexists(file):
        _create(file)
    token = read_token(file)
    # A mounted secret is read-only, and its mode is its owner's choice.
    with contextlib.suppress(OSError):
        if file.stat().st_mode & 0o077:
            file.chmod(0o600)
    return token


def _create(file: Path) -> None:
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=file.parent, prefix=".token") as draft:
            draft.write(secrets.token_hex(32))
            draft.flush()
            os.fsync(draft.fileno())
            # A link appears whole and never replaces, so two processes that start together agree.
            with contextlib.suppress(FileExistsError):
                os.link(draft.name, file)
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
        raise UserError(f"Cannot write {file}: {cause}. Give --state-dir a folder that you can write to.") from None
