"""The certificate of --tls-cert and --tls-key."""

import logging
import ssl
from pathlib import Path
from typing import NoReturn

from panewatch.config.settings import Settings
from panewatch.errors import UserError
from panewatch.system.files import Stamp, stamp
from panewatch.textfile import UnreadableFile, read_bytes

log = logging.getLogger(__name__)


class Certificate:
    """A certificate with its key. They are read again when their files change, so a renewal needs no restart."""

    def __init__(self, settings: Settings) -> None:
        if not settings.tls_cert:
            raise UserError("--tls-key is set, but there is no certificate. Give --tls-cert too.")
        self._cert, self._key = settings.tls_cert, settings.tls_key or settings.tls_cert
        self._stamps = self._read_stamps()
        self._context = self._load()

    def context(self) -> ssl.SSLContext:
        if (stamps := self._read_stamps()) != self._stamps:
            self._stamps = stamps
            try:
                self._context = self._load()
            except UserError as error:
                log.warning("%s The earlier certificate stays in use.", error)
        return self._context

    def _read_stamps(self) -> tuple[Stamp | None, Stamp | None]:
        return stamp(self._cert), stamp(self._key)

    def _load(self) -> ssl.SSLContext:
        # OpenSSL's own errors name neither the file nor the fault.
        if b"CERTIFICATE-----" not in _read(self._cert, "--tls-cert"):
            raise UserError(f"{self._cert} holds no certificate in PEM form. Give --tls-cert a file that does.")
        if b"PRIVATE KEY-----" not in _read(self._key, "--tls-key"):
            raise UserError(f"{self._key} holds no private key in PEM form. Give --tls-key a file that does.")
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            context.load_cert_chain(self._cert, self._key, password=self._refuse_passphrase)
        except OSError as error:
            reason = getattr(error, "reason", None) or "a file is damaged"
            if reason in ("KEY_VALUES_MISMATCH", "KEY_TYPE_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
                raise UserError(f"{self._key} is not the key of {self._cert}. Give --tls-key its own key.") from None
            cause = reason.lower().replace("_", " ")
            raise UserError(f"Cannot use {self._cert} with {self._key}: {cause}. Get a new pair.") from None
        return context

    def _refuse_passphrase(self) -> NoReturn:
        raise UserError(f"{self._key} has a passphrase. Give --tls-key a copy without one, which `openssl pkey` makes.")


def _read(file: str, flag: str) -> bytes:
    try:
        return read_bytes(Path(file), 2**20)
    except UnreadableFile as error:
        raise UserError(f"Cannot read {file}: {error}. Correct {flag}.") from None
