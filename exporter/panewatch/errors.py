"""The one error that a person is meant to read."""


class UserError(Exception):
    """Something that the person can fix. The message is one line: the cause, then the remedy."""
