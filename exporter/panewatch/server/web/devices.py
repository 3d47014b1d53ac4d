"""The browsers that are signed in, kept in the state folder. docs/reference/storage.md describes the file."""

import contextlib
import logging
import os
import secrets
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
from msgspec import Struct

from panewatch.errors import UserError
from panewatch.private_file import replace_private
from panewatch.server.web.tokens import keyed_hash
from panewatch.textfile import UnreadableFile, read_bytes

log = logging.getLogger(__name__)
DEVICES_FILE = "devices.json"
MAX_DEVICES = 100
_VERSION = 1
_SEEN_PRECISION_SECONDS = 600  # so that a page that is left open does not write at every request


class Device(Struct, rename="camel"):
    id: str
    name: str
    key_hash: str
    signed_in_at: float
    last_seen_at: float


class _Stored(Struct, rename="camel"):
    version: int
    token_check: str  # tells whether these devices signed in under the present token
    devices: list[Device]


class Devices:
    """The list of devices. It is changed only on the event loop."""

    def __init__(self, state_dir: str, token: str) -> None:
        self._file, self._token = Path(state_dir) / DEVICES_FILE, token
        self._token_check = keyed_hash(token, "devices")
        self.all: tuple[Device, ...] = self._load()
        self.sign_out_listeners: list[Callable[[set[str]], None]] = []

    def with_key(self, key: str) -> Device | None:
        """The device that holds `key`, which is noted as seen."""
        if not key:
            return None
        key_hash = self._hash(key)
        device = next((each for each in self.all if each.key_hash == key_hash), None)
        if device and abs(time.time() - device.last_seen_at) > _SEEN_PRECISION_SECONDS:
            device.last_seen_at = time.time()
            with contextlib.suppress(OSError):
                self._save()
        return device

    def with_id(self, device_id: str) -> Device | None:
        return next((each for each in self.all if each.id == device_id), None)

    def add(self, name: str) -> tuple[Device, str]:
        """A new device and its key. If the list is full, the device that has gone unseen for longest leaves it."""
        if len(self.all) >= MAX_DEVICES:
            self._remove({min(self.all, key=lambda each: each.last_seen_at).id})
        key, now = secrets.token_urlsafe(32), time.time()
        device = Device(secrets.token_hex(4), name, self._hash(key), now, now)
        self.all = (*self.all, device)
        log.info("Signed in device %s (%s)", device.id, device.name)
        try:
            self._save()
        except OSError as error:
            log.warning("Cannot write %s: %s. The device must sign in again after a restart.", self._file, error)
        return device, key

    def sign_out(self, ids: set[str]) -> None:
        self._remove(ids)
        try:
            self._save()
        except OSError as error:
            raise UserError(
                f"Signed out only until the exporter restarts, since it cannot write {DEVICES_FILE}: "
                f"{error.strerror}. Delete that file from its state folder, which signs out every device."
            ) from None

    def _remove(self, ids: set[str]) -> None:
        self.all = tuple(each for each in self.all if each.id not in ids)
        for device_id in sorted(ids):
            log.info("Signed out device %s", device_id)
        for listener in self.sign_out_listeners:
            listener(ids)

    def _hash(self, key: str) -> str:
        return keyed_hash(self._token, f"key {key}")

    def _load(self) -> tuple[Device, ...]:
        if not os.path.lexists(self._file):
            return ()
        try:
            stored = msgspec.json.decode(read_bytes(self._file, 2**20), type=_Stored)
            if stored.version != _VERSION:
                raise ValueError(f"it has version {stored.version}, which this release does not know")
        except (UnreadableFile, ValueError, RecursionError) as error:
            log.warning("Cannot read %s: %s. Sign each device in again with `panewatch open`.", self._file, error)
            with contextlib.suppress(OSError):
                self._file.replace(f"{self._file}.unreadable")
            return ()
        if stored.token_check == self._token_check:
            return tuple(stored.devices)
        # Or else putting the old token back would bring them back.
        with contextlib.suppress(OSError):
            self._file.unlink()
        return ()

    def _save(self) -> None:
        replace_private(self._file, msgspec.json.encode(_Stored(_VERSION, self._token_check, list(self.all))))
