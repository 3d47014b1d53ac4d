"""The tables `[history]` and `[usage]`."""

from typing import Annotated

from msgspec import Meta, Struct

DEFAULT_TEXT_DAYS = 90


class History(Struct, frozen=True, forbid_unknown_fields=True):
    background: bool = True  # whether the exporter keeps the index up to date; a command does so in any case
    # How long titles, answers and paths are kept after a conversation's last record. With 0 none is stored.
    # Left out, they are kept while the client keeps its log, and at least DEFAULT_TEXT_DAYS.
    text_days: Annotated[float, Meta(ge=0, le=36500)] | None = None


class UsageSettings(Struct, frozen=True, forbid_unknown_fields=True):
    daily_budget: Annotated[float, Meta(ge=0, le=1e9)] = 0  # in dollars at list prices; 0 for none
