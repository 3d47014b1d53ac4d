"""Downloads a release archive and checks it against the makers' checksum."""

import hashlib
import http.client
import io
import ssl
import threading
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from typing import IO, Any
from urllib.parse import urlsplit

import certifi

from panewatch import __version__
from panewatch.stack.install.errors import InstallError, UnreachableError, check_cancelled
from panewatch.stack.install.releases import Release

Progress = Callable[[int, int | None], None]  # bytes so far, and the total if it is known

STALL_SECONDS = 20.0
LARGEST_ARCHIVE = 2 * 2**30
_LARGEST_CHECKSUMS = 2**20
_CHUNK = 2**18
_POLL_SECONDS = 0.1
_NETWORK_ERRORS = (OSError, http.client.HTTPException, ValueError)


def download_release(release: Release, file: IO[bytes], progress: Progress, cancel: threading.Event) -> None:
    """Writes the archive to `file`, and raises unless it is the one that the checksum describes."""
    listing = io.BytesIO()
    _Transfer(f"{release.folder_url}/{release.checksums}", listing, _LARGEST_CHECKSUMS).run(lambda *_: None, cancel)
    expected = release.checksum_in(listing.getvalue().decode(errors="replace"))
    if not expected:
        # A hotel's sign-in page or a firewall's refusal looks like this.
        raise UnreachableError(f"{_host(release.folder_url)} gave no checksum for {release.archive}")
    actual = _Transfer(f"{release.folder_url}/{release.archive}", file, LARGEST_ARCHIVE).run(progress, cancel)
    if actual != expected:
        raise InstallError(f"{release.archive} does not match its checksum, and was thrown away")
    file.seek(0)


class _Transfer:
    """One file on its way. It has a thread of its own, because a name look-up or a read cannot be interrupted."""

    def __init__(self, url: str, file: IO[bytes], limit: int) -> None:
        self._url, self._file, self._limit = url, file, limit
        self._host, self._name = _host(url), url.rpartition("/")[2]
        self._received = 0
        self._total: int | None = None
        self._checksum: Future[str] = Future()

    def run(self, progress: Progress, cancel: threading.Event) -> str:
        """Returns the SHA-256 of what was written. An abandoned thread ends when it finds its file closed."""
        check_cancelled(cancel)
        threading.Thread(target=self._copy, name="download", daemon=True).start()
        while True:
            finished = wait([self._checksum], _POLL_SECONDS).done
            check_cancelled(cancel)
            if self._received:
                progress(self._received, self._total)
            if finished:
                return self._checksum.result()

    def _copy(self) -> None:
        try:
            digest = hashlib.sha256()
            with self._open() as response:
                for chunk in self._chunks(response):
                    digest.update(chunk)
                    self._file.write(chunk)
            self._checksum.set_result(digest.hexdigest())
        except Exception as error:
            self._checksum.set_exception(error)

    def _open(self) -> Any:
        context = ssl.create_default_context()
        # The Python from python.org knows no certificate authority on macOS until a script is run.
        context.load_verify_locations(certifi.where())
        opener = urllib.request.build_opener(urllib.request.HTTPSHandler(context=context), _NoDowngrade)
        opener.addheaders = [("User-Agent", f"panewatch/{__version__}")]
        try:
            return opener.open(self._url, timeout=STALL_SECONDS)
        except urllib.error.HTTPError as error:
            error.close()
            raise UnreachableError(f"{self._host} answered {error.code} for {self._name}") from error
        except _NETWORK_ERRORS as error:
            raise UnreachableError(f"{self._host} is out of reach ({_reason(error)})") from error

    def _chunks(self, response: Any) -> Iterator[bytes]:
        length = response.headers.get("Content-Length", "")
        self._total = int(length) if length.isdecimal() else None
        try:
            while chunk := response.read1(_CHUNK):
                self._received += len(chunk)
                if max(self._received, self._total or 0) > self._limit:
                    raise InstallError(f"{self._name} from {self._host} is too large to be the makers' file")
                yield chunk
        except _NETWORK_ERRORS as error:
            raise InstallError(f"the download from {self._host} was cut short ({_reason(error)})") from error
        if self._received < (self._total or 0):
            raise InstallError(f"the download from {self._host} was cut short")


class _NoDowngrade(urllib.request.HTTPRedirectHandler):
    """Refuses a redirect out of HTTPS, which is all that vouches for the checksum."""

    def redirect_request(self, req: urllib.request.Request, *rest: Any, **named: Any) -> urllib.request.Request | None:
        redirected = super().redirect_request(req, *rest, **named)
        if redirected and req.type == "https" and redirected.type != "https":
            raise urllib.error.URLError("it redirects to an address without HTTPS")
        return redirected


def _host(url: str) -> str:
    return urlsplit(url).netloc or "the mirror"


def _reason(error: Exception) -> str:
    cause = error.reason if isinstance(error, urllib.error.URLError) else error
    if isinstance(cause, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted: {cause.verify_message}; SSL_CERT_FILE names other authorities"
    return getattr(cause, "strerror", None) or str(cause)
