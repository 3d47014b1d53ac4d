"""Calls the HTTP APIs of the servers. It never goes through a proxy."""

import http.client
import json
from typing import Any
from urllib.parse import urlencode, urlsplit

_TIMEOUT_SECONDS = 5.0
_MOST_BYTES = 2**26


class NoAnswer(Exception):
    """A server did not answer as it should. The text is the URL that was called."""


def answers(url: str) -> bool:
    try:
        _call("GET", url, "", None)
    except NoAnswer:
        return False
    return True


def get_json(url: str, **query: str) -> Any:
    try:
        return json.loads(_call("GET", url, urlencode(query), None))
    except ValueError:
        raise NoAnswer(url) from None


def post_json(url: str, body: object) -> None:
    _call("POST", url, "", json.dumps(body).encode())


def _call(method: str, url: str, query: str, body: bytes | None) -> bytes:
    address = urlsplit(url)
    connection = http.client.HTTPConnection(address.netloc, timeout=_TIMEOUT_SECONDS)
    try:
        target = f"{address.path}?{query}" if query else address.path
        connection.request(method, target, body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        if response.status == 200:
            return response.read(_MOST_BYTES)
    except (OSError, http.client.HTTPException):
        pass
    finally:
        connection.close()
    raise NoAnswer(url)
