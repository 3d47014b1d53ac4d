"""The error for a host that cannot be reached."""

from typing import Literal

from panewatch.errors import UserError

# `away`: nothing answers. `hung`: something takes the connection and says nothing. `refused`: a person must act.
Kind = Literal["away", "hung", "refused"]


class Unreachable(UserError):
    """Its text gives the cause and what to do, and is fit to show."""

    def __init__(self, kind: Kind, message: str) -> None:
        super().__init__(message)
        self.kind: Kind = kind
