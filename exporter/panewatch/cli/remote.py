"""How a command talks to a running exporter. It never goes through a proxy, and follows no redirect."""

import contextlib
import functools
import http.client
import json
import os
import shlex
import ssl
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import click

from panewatch.cli.options import Command, with_settings
from panewatch.config.addresses import DEFAULT_PORTS
from panewatch.config.load import load_settings
from panewatch.config.settings import Settings
from panewatch.demo.notice import following_demo
from panewatch.errors import UserError
from panewatch.server.web.loopback import is_loopback_url
from panewatch.server.web.tokens import ADMIN_FILE, read_token


class NoExporter(UserError):
    """Nothing listens at the address, or what does is another program."""


class NoReply(UserError):
    """The request may or may not have been carried out."""


class OtherVersion(UserError):
    """The exporter's answer is that of another release."""

    def __init__(self, url: str) -> None:
        super().__init__(f"The exporter at {url} is another version of panewatch. Restart it.")


class Refused(UserError):
    """The exporter said no. `body` is its whole answer."""

    def __init__(self, message: str, status: int, body: dict[str, Any]) -> None:
        super().__init__(message)
        self.status, self.body = status, body


class Remote:
    def __init__(self, settings: Settings, url: str | None = None) -> None:
        self.settings = settings
        self.is_named = bool(url)
        self.url = (url if url and "://" in url else f"http://{url}" if url else settings.url).rstrip("/")
        try:
            self._parts = urlsplit(self.url)
            self._port = self._parts.port
            usable = self._parts.scheme in ("http", "https") and self._parts.hostname
        except ValueError:
            usable = False
        if not usable:
            raise UserError(f"--url {url!r} is not an address. Give one such as {Settings().url}.")

    @property
    def is_local(self) -> bool:
        """Whether it would be on this machine: at a loopback address, or where the settings say to listen."""
        return not self.is_named or is_loopback_url(self.url)

    @property
    def port(self) -> int:
        return self._port or DEFAULT_PORTS[self._parts.scheme]

    def get(self, path: str, *, timeout: float = 10.0) -> Any:
        return self.request("GET", path, timeout=timeout)

    def post(self, path: str, body: Any, *, timeout: float = 30.0) -> Any:
        return self.request("POST", path, body, timeout=timeout)

    def request(self, method: str, path: str, body: Any = None, *, timeout: float = 10.0) -> Any:
        """The answer's JSON. Put names into `path` with `segment`."""
        data = None if body is None else json.dumps(body).encode()
        # The token leaves this process only when an exporter asks for it.
        status, answer = self._exchange(method, path, data, {}, timeout)
        if status == 401:
            file = Path(self.settings.state_dir) / ADMIN_FILE
            remedy = "Give --state-dir the state folder of that exporter."
            if not os.path.lexists(file):
                raise Refused(f"The exporter at {self.url} wants its token, but there is no {file}. {remedy}", 401, {})
            status, answer = self._exchange(
                method, path, data, {"Authorization": f"Bearer {read_token(file)}"}, timeout
            )
            if status == 401:
                raise Refused(f"The exporter at {self.url} does not take the token in {file}. {remedy}", 401, {})
        if status >= 300:
            details = answer if isinstance(answer, dict) else {}
            unexplained = f"The exporter at {self.url} answered {status}. See its log."
            message = str(details.get("error") or unexplained)
            if status == 404 and message.startswith("There is nothing at"):
                message = f"The exporter at {self.url} cannot do that. If it is an older release, restart it."
            raise Refused(message, status, details)
        return answer

    def _exchange(
        self, method: str, path: str, data: bytes | None, headers: dict[str, str], timeout: float
    ) -> tuple[int, Any]:
        kind = http.client.HTTPSConnection if self._parts.scheme == "https" else http.client.HTTPConnection
        elsewhere = "Start one with `panewatch up`, or give its address with --url."
        try:
            connection = kind(self._parts.hostname or "", self.port, timeout=timeout)
            connection.connect()
        except ssl.SSLCertVerificationError as error:
            remedy = "Use the name that it was made for. To trust your own authority, set SSL_CERT_FILE to its file."
            cause = error.verify_message.rstrip(".")
            raise UserError(f"The certificate of {self.url} cannot be trusted: {cause}. {remedy}") from None
        except ssl.SSLError:
            raise UserError(f"What answers at {self.url} does not speak TLS. Try http:// in --url.") from None
        except (OSError, UnicodeError, http.client.InvalidURL) as error:
            raise NoExporter(f"No exporter answers at {self.url}: {_cause(error)}. {elsewhere}") from None
        stranger = NoExporter(f"What answers at {self.url} is not a panewatch exporter. {elsewhere}")
        try:
            target = quote(self._parts.path, safe="/%") + path
            connection.request(method, target, data, {"Content-Type": "application/json", **headers})
            response = connection.getresponse()
            if not response.getheader("Panewatch-Version"):
                raise stranger
            text = response.read()
        except (OSError, http.client.IncompleteRead) as error:
            problem = f"The exporter at {self.url} gave no answer: {_cause(error)}."
            raise NoReply(f"{problem} See its log, and restart it if this lasts.") from None
        except http.client.HTTPException:
            raise stranger from None
        finally:
            connection.close()
        try:
            return response.status, json.loads(text)
        except ValueError:
            return response.status, None


def command_for(name: str, settings: Settings) -> str:
    """The command line that reaches an exporter with `settings`, which may differ from this shell's own."""
    usual = Settings()
    with contextlib.suppress(UserError):
        usual = load_settings({}, os.environ)
    url = ["--url", settings.url] * (settings.url != usual.url)
    is_folder_found = settings.state_dir == following_demo(usual, settings.address[1]).state_dir
    return shlex.join(["panewatch", name, *url, *([] if is_folder_found else ["--state-dir", settings.state_dir])])


def with_remote(*keys: str, warn: bool = True) -> Callable[[Command], Command]:
    """Adds --url, --state-dir, --config and the flags of `keys`, and passes `remote`, which holds the `settings`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(settings: Settings, url: str | None, **arguments: Any) -> None:
            remote, flags = Remote(settings, url), click.get_current_context().params
            if remote.is_local and not any(map(flags.get, ("state_dir", "tmux_socket", "claude_dir"))):
                remote.settings = following_demo(settings, remote.port)
            command(remote=remote, **arguments)

        about = f"The running exporter. Default: where `listen` says, else {Settings().url}."
        with_flags = with_settings(*dict.fromkeys(("state_dir", *keys)), warn=warn)(run)
        decorated: Command = click.option("--url", metavar="URL", envvar="PANEWATCH_URL", help=about)(with_flags)
        return decorated

    return decorate


def _cause(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error)).lower().rstrip(".")
