"""Makes the entry for a failed request, for a client whose log gives the time of a limit's reset only in words."""

from panewatch.core.entries import ApiError
from panewatch.text.limits import reset_time


def api_error(error_id: str, reason: str, text: str, at: float) -> ApiError:
    return ApiError(error_id, reason, text, reset_time(text, at) if reason == "rate_limit" else None, at=at)
