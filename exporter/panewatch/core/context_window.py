"""Decides whether a size that a client once gave for its context window still holds."""

import re

from msgspec import Struct

# What a setting adds to a model's name, and a response leaves out, or the reverse: a date, or a variant such as `[1m]`.
_SUFFIXES = re.compile(r"(?:-\d{8})?(?:\[\w{1,8}\])?$")


class ContextSize(Struct, frozen=True):
    tokens: int
    model: str  # for which it was given, if the client said
    given_at: float

    def holds_for(self, model: str, model_since: float) -> bool:
        """`model` has given every answer since that time."""
        return self.given_at >= model_since or _SUFFIXES.sub("", self.model) == _SUFFIXES.sub("", model)
