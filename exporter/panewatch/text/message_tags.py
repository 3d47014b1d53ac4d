"""The tag that ends each message which the supervisor types, and by which it is known in a transcript."""

import re

from panewatch.config.supervision import ADMIN

_TAG = re.compile(r"\[pw:([0-9a-f]{8})\]")


def tags_in(text: str) -> list[str]:
    return _TAG.findall(text)


def is_from_person(prompt: str) -> bool:
    """False for what the supervisor typed for another agent or for itself. A client may wrap a paste in markup."""
    return not _TAG.search(prompt) or prompt.startswith(f"@{ADMIN} → ", max(prompt.find("@"), 0))
