"""Tells why an API call failed and when a usage limit lifts, from the message of any client."""

import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

_MAX_MESSAGE = 8000


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE | re.VERBOSE | re.ASCII)


# A dot stands for the space, hyphen or underscore between two words.
_BILLING = _pattern(r"""
    credit.balance | insufficient.(?:quota|credits?|funds|balance) | payment.(?:required|method|failed)
    | billing.(?:error|hard.limit|not.active|account|issue|is.(?:disabled|not)|to.be.enabled)
    | (?:out.of|no|requires).(?:more.|usage.|your.(?:included.)?ai.)?credits(?!.{0,40}resets)
    | credits.(?:are.)?(?:exhausted|depleted)
    | seat.type.does | usage.allocation.has.been.disabled | limit.is.set.to.\$0
    | spend(?:ing)?.(?:limit|cap)(?!.{0,40}resets) | past.due | (?:subscription|plan|trial).(?:has.)?(?:expired|ended)
    | quota.exceeded\..check.your.plan | budget.(?:has.been.)?exceeded""")
_OUT_OF_QUOTA = _pattern(r"exceeded.your.current.quota")
_CONTEXT = _pattern(r"""
    (?:prompt|input|conversation|request|message).(?:is.)?too.(?:long|large)(?!.{0,120}per.min)
    | context.(?:window|length|limit|size|low) | maximum.context | input.token.count
    | too.many.(?:input|total).tokens""")
_RATE_LIMIT = _pattern(r"""
    rate.?limit | too.many.(?:requests|tokens) | resource.(?:has.been.)?exhausted | throttl | quota
    | (?:usage|session|weekly|daily|monthly|hour|opus|sonnet|spending).(?:limit|cap) | limit.(?:will.)?resets?
    | (?:hit|reached).your.{0,30}limit | out.of.(?:extra.)?usage | limiting.requests | limit.reached.{1,5}resets
    | used.all.your.{0,40}requests""")
_AUTH = _pattern(r"""
    authenticat | unauthori[sz]ed | /login | (?:log|sign).?in.again | not.(?:logged|signed).in | oauth | credentials
    | api.?key | permission.(?:error|denied) | access.?denied | forbidden | invalid.grant | login.expired
    | token.(?:has.|is.|was.)?(?:expired|revoked|invalid) | (?:expired|invalid|bearer|refresh|security).?token\b
    | (?:organization|account).(?:has.been.|is.)?(?:disabled|suspended|deactivated) | not.have.access.to.claude""")
_STATUS = _pattern(r"""(?:\b(?:error|status|code|http|rejected)\b[\s:="(\[]{1,5}|^\W{0,5})([45]\d\d)\b(?![.,]\d)""")
_BY_STATUS = {401: "auth", 402: "billing", 403: "auth", 413: "context", 429: "rate_limit"}


def error_reason(text: str, status: int | None = None) -> str:
    """One of rate_limit, auth, billing, context and api."""
    text = _one_line(text)
    if status is None and (stated := _STATUS.search(text)):
        status = int(stated[1])
    # OpenAI sends this sentence when the money has run out; Google sends it, with other marks, for a passing limit.
    if _BILLING.search(text) or (_OUT_OF_QUOTA.search(text) and "openai" in text.lower()):
        return "billing"
    if status in _BY_STATUS and status != 403:
        return _BY_STATUS[status]
    if _CONTEXT.search(text):
        return "context"
    if status is not None and status >= 500:
        return "api"
    if _RATE_LIMIT.search(text):
        return "rate_limit"
    return "auth" if status == 403 or _AUTH.search(text) else "api"


_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_CUE = _pattern(r"""
    \b(?:resets?|(?:try|available).again|retry|regain.access|until|(?:continu|resum)(?:es?|ing)(?:.automatically)?)
    :?\ (?:(?:at|on|in|after)\ )?(?:about\ |~)?""")
_STAMP = _pattern(r"""(?:limit.reached\||resets?_?at"?:\ ?)(\d{10})(?:\d{3})?\b""")
_SPAN = _pattern(r"""
    (?:,?\ (?:and\ )?)? (\d{1,7}(?:\.\d{1,12})?|an?(?=\ )|less\ than\ a(?=\ ))\ ?
    (ms|d(?:ays?)?|h(?:(?:ou)?rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?|w(?:eeks?)?)(?![a-z])""")
_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_MOMENT = _pattern(rf"""
    (?:(?P<relative>today|tomorrow),?\ |(?P<weekday>{"|".join(_WEEKDAYS)})[a-z]{{0,6}}\.?,?\ )?
    (?:(?P<iso>\d{{4}}-\d\d-\d\d)(?:T|,?\ )
      |(?:(?P<month>{_MONTH})\ (?P<day>\d\d?)(?:st|nd|rd|th)?|(?P<day_first>\d\d?)\ (?P<month_last>{_MONTH}))
       (?:,?\ (?P<year>\d{{4}}))?,?\ )?
    (?:at\ )?
    (?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d{{1,9}})?)?)?(?![:.]?\d)
    (?:\ ?(?P<half>[ap])\.?m\b\.?|(?!\ ?[ap]\b|\ ?…))
    (?:\ on\ (?P<day_after>\d\d?)\ (?P<month_after>{_MONTH})|\ (?P<relative_after>today|tomorrow))?
    (?:\ ?\((?!in\ )(?P<zone>[^()]{{0,60}})(?P<closed>\))?
      |\ ?(?P<bare_zone>(?-i:(?:UTC|GMT)?[-+]\d\d?(?::?\d\d)?|[A-Z]{{1,4}}T|UTC|MSK|Z|[A-Z][a-z]+/[\w/+-]+))\b)?""")
_OFFSET = _pattern(r"(?:UTC|GMT)?([-+])(\d\d?)(?::?(\d\d))?")
# Only abbreviations with one meaning: CST, IST and BST have several.
_ZONE_ALIASES = {"PT": "America/Los_Angeles", "ET": "America/New_York"}
_ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "EST": -5, "EDT": -4}
_ZONE_HOURS |= {"CET": 1, "CEST": 2, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11}


def reset_time(text: str, said_at: float) -> float | None:
    """When the limit that `text` reports lifts, in Unix seconds; None unless the text settles it."""
    text = _one_line(text)
    if stamp := _STAMP.search(text):
        return float(stamp[1])
    for cue in _CUE.finditer(text):
        if (seconds := _duration(text, cue.end())) is not None:
            return said_at + seconds
        moment = _MOMENT.match(text, cue.end())
        if moment and (moment["half"] or moment["minute"]):
            try:
                return _timestamp(moment, said_at)
            except (ValueError, LookupError, OverflowError, OSError):  # no such zone, day or hour
                return None
    return None


def _one_line(text: str) -> str:
    return " ".join(text[:_MAX_MESSAGE].split())


def _duration(text: str, position: int) -> float | None:
    seconds = None
    while span := _SPAN.match(text, position):
        amount, unit = float(span[1]) if span[1][0].isdigit() else 1.0, span[2].lower()
        seconds = (seconds or 0) + amount * _UNIT_SECONDS[unit if unit == "ms" else unit[0]]
        position = span.end()
    return seconds


def _timestamp(moment: re.Match[str], said_at: float) -> float | None:
    if moment["zone"] is not None and not moment["closed"]:
        return None  # the edge of the screen cut the zone's name
    zone = _zone(moment["zone"] or moment["bare_zone"])
    hour = int(moment["hour"])
    if moment["half"]:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + (12 if moment["half"] in "pP" else 0)
    clock = time(hour, int(moment["minute"] or 0), int(moment["second"] or 0))
    days = list(_days(moment, datetime.fromtimestamp(said_at, zone).date()))
    # An hour that the clocks repeat gives two moments. In one that they skip, `fold` would give too early a moment.
    moments = [
        max(datetime.combine(day, clock.replace(fold=each), zone).timestamp() for each in (0, fold))
        for day in days
        for fold in (0, 1)
    ]
    # Clients drop the seconds, so "3pm" said at 15:00:20 is this minute's, not tomorrow's.
    upcoming = min((each for each in moments if each > said_at - 60), default=None)
    return moments[0] if upcoming is None and len(days) == 1 else upcoming


def _days(moment: re.Match[str], today: date) -> Iterator[date]:
    """The days that the text could mean."""
    if moment["iso"]:
        yield date.fromisoformat(moment["iso"])
    elif month_name := moment["month"] or moment["month_last"] or moment["month_after"]:
        month = _MONTHS.index(month_name[:3].lower()) + 1
        day = int(moment["day"] or moment["day_first"] or moment["day_after"])
        if moment["year"]:
            yield date(int(moment["year"]), month, day)
        else:
            # No limit lasts most of a year, so a date that has just gone by is not next year's.
            nearby = (today + timedelta(days) for days in range(-60, 300))
            yield from (each for each in nearby if (each.month, each.day) == (month, day))
    elif relative := moment["relative"] or moment["relative_after"]:
        yield today + timedelta(relative.lower() == "tomorrow")
    else:
        week = (today + timedelta(days) for days in range(8))
        weekday = (moment["weekday"] or "").lower()
        yield from (each for each in week if weekday in ("", _WEEKDAYS[each.weekday()]))


def _zone(written: str | None) -> tzinfo | None:
    """None is local time."""
    name = (written or "").replace(" ", "")  # a screen may have wrapped it
    if name.lower() in ("", "local", "localtime"):
        return None
    if offset := _OFFSET.fullmatch(name):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(size if offset[1] == "+" else -size)
    if name in _ZONE_HOURS:
        return timezone(timedelta(hours=_ZONE_HOURS[name]))
    return ZoneInfo(_ZONE_ALIASES.get(name, name))
