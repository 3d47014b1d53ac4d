import subprocess
import sys
import time
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from panewatch.text.limits import error_reason, reset_time

REASONS = {
    "rate_limit": [
        'API Error: 429 {"type":"error","error":{"type":"rate_limit_error","message":"Too much"}}',
        "API Error: Request rejected (429) · You have reached your usage limit",
        "API Error: Rate limit reached",
        "API Error: Server is temporarily limiting requests (not your usage limit)",
        "You've hit your limit · resets 3pm",
        "You’ve hit your Opus limit · resets Mon 9am\n/upgrade or /login to use an API key",
        "You've hit your monthly spend limit · resets Jan 1, 12am",
        "You're out of extra usage · resets 5am (America/New_York)",
        "You're out of usage credits · resets 5am",
        "5-hour limit reached ∙ resets 3pm",
        "Limit reached · resets 3pm",
        "Spending cap reached resets 1pm",
        "Claude AI usage limit reached|1766660400",
        "You've hit your usage limit. Visit settings to purchase more credits or try again at 6:30 PM.",
        "You've hit your usage limit. Purchase more credits.",
        "exceeded retry limit, last status: 429 Too Many Requests",
        "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 41000. Rate limit reached.",
        "You have exhausted your capacity on this model. Your quota will reset after 39m47s.",
        "You exceeded your current quota, please check your plan and billing details. RESOURCE_EXHAUSTED",
        "ThrottlingException: Too many tokens, please wait before trying again.",
    ],
    "auth": [
        "Invalid API key · Fix external API key",
        "Not logged in · Please run /login",
        "OAuth token revoked · Please run /login",
        'API Error: 401 {"type":"error","error":{"type":"authentication_error","message":"invalid x-api-key"}}',
        "API Error: 403 Request not allowed",
        "API Error: 400 This organization has been disabled.",
        "unexpected status 401 Unauthorized",
        "Your access token could not be refreshed. Please log out and sign in again.",
        "The security token included in the request is expired",
        "API key not valid. Please pass a valid API key.",
    ],
    "billing": [
        "Credit balance is too low",
        "API Error: 400 Your credit balance is too low to access the Anthropic API.",
        "API Error: 402 no",
        'status 429 {"code":"insufficient_quota"}',
        "You exceeded your current quota. See https://platform.openai.com/docs/guides/error-codes",
        "Quota exceeded. Check your plan and billing details.",
        "Your workspace is out of credits.",
        "You're out of usage credits.",
        "Your seat type doesn't include extra usage",
    ],
    "context": [
        "Prompt is too long · the request is ~1210000 tokens (limit 1000000)",
        "API Error: 400 input length and `max_tokens` exceed context limit: 198429 + 21333 > 200000",
        "Context low · Run /compact to compact & continue",
        "Context limit reached · /compact or /clear to continue",
        "API Error: 413 request_too_large",
        "Codex ran out of room in the model's context window.",
        "This model's maximum context length is 128000 tokens.",
        "The input token count (1200401) exceeds the maximum number of tokens allowed (1048576).",
    ],
    "api": [
        "",
        "API Error: 529 Overloaded. This is a server-side issue, usually temporary — try again in a moment.",
        "API Error: 500 Internal server error. Check your inference gateway (127.0.0.1:429).",
        "API Error: 503 the authentication service is down",
        "API Error: 400 messages.401: unexpected field",
        "API Error: 400 Unexpected token < in JSON",
        "API Error: 400 `temperature` may only be set to 1. Request id req_429401",
        "API Error: Connection error.",
        "Request timed out",
        "API Error: Claude's response exceeded the 32000 output token maximum.",
        "Selected model is at capacity.",
    ],
}


@pytest.mark.parametrize(("reason", "text"), [(reason, text) for reason in REASONS for text in REASONS[reason]])
def test_reasons(reason, text):
    assert error_reason(text) == reason


@pytest.mark.parametrize(
    ("text", "status", "reason"),
    [
        ("No", 429, "rate_limit"),
        ("No", 401, "auth"),
        ("No", 403, "auth"),
        ("Daily quota exceeded", 403, "rate_limit"),
        ("No", 404, "api"),
        ("Prompt is too long", 400, "context"),
        ("insufficient_quota", 429, "billing"),
        ("You've run out of your included AI credits for the month.", None, "billing"),
        ("You've used all your Copilot Free chat requests for the month.", None, "rate_limit"),
    ],
)
def test_a_status_beside_the_text(text, status, reason):
    assert error_reason(text, status) == reason


@pytest.fixture(autouse=True)
def in_new_york():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "America/New_York")
        time.tzset()
        yield
    time.tzset()


def at(moment):
    return datetime.fromisoformat(moment).timestamp()


FRIDAY = at("2026-10-23T10:00:20-04:00")


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("You've hit your limit · resets 3pm", "2026-10-23T15:00-04:00"),
        ("5-hour limit reached ∙ resets 9am", "2026-10-24T09:00-04:00"),
        ("resets 10am", "2026-10-23T10:00-04:00"),
        ("resets 12pm", "2026-10-23T12:00-04:00"),
        ("resets 12:05\u202fAM", "2026-10-24T00:05-04:00"),
        ("You've hit your session limit · resets 8:40pm (Australia/Melbourne)", "2026-10-24T20:40+11:00"),
        ("resets\n     8:40pm (Australia/Melb\n     ourne)", "2026-10-24T20:40+11:00"),
        ("Your limit will reset at 3pm (Europe/Berlin).", "2026-10-24T15:00+02:00"),
        ("resets 3pm (Etc/GMT+5)", "2026-10-23T15:00-05:00"),
        ("resets 3pm (UTC+5:30)", "2026-10-24T15:00+05:30"),
        ("resets 18:10 UTC", "2026-10-23T18:10Z"),
        ("resets 3 p.m. PDT", "2026-10-23T15:00-07:00"),
        ("resets 3pm (in 5 hours)", "2026-10-23T15:00-04:00"),
        ("resets Oct 27, 9am", "2026-10-27T09:00-04:00"),
        ("resets Nov 2 at 9:30am", "2026-11-02T09:30-05:00"),
        ("resets Oct 27, 9am (Europe/Berlin)", "2026-10-27T09:00+01:00"),
        ("resets Jan 2, 9am", "2027-01-02T09:00-05:00"),
        ("resets Jan 2, 2027 at 9am (UTC)", "2027-01-02T09:00Z"),
        ("resets Oct 22, 9am", "2026-10-22T09:00-04:00"),
        ("resets Mon 9am", "2026-10-26T09:00-04:00"),
        ("resets Friday at 9am", "2026-10-30T09:00-04:00"),
        ("resets tomorrow at 3pm", "2026-10-24T15:00-04:00"),
        ("resets at 3pm tomorrow", "2026-10-24T15:00-04:00"),
        ("resets 14:30 on 26 Oct", "2026-10-26T14:30-04:00"),
        ("Claude AI usage limit reached|1792800000", "2026-10-24T00:00Z"),
        ('{"type":"usage_limit_reached","resets_at":1792800000}', "2026-10-24T00:00Z"),
        ("Upgrade or try again at Dec 26th, 2026 3:15 PM.", "2026-12-26T15:15-05:00"),
        ("Try again at 11:33 PM.", "2026-10-23T23:33-04:00"),
        ("You will regain access on 2026-11-01 at 00:00 UTC.", "2026-11-01T00:00Z"),
        ("reset at 2026-11-01T08:00:05+02:00", "2026-11-01T06:00:05Z"),
        ("try again in 2 hours 5 minutes", "2026-10-23T12:05:20-04:00"),
        ("try again in 1 day, 1 hour and 3 minutes", "2026-10-24T11:03:20-04:00"),
        ("try again in an hour", "2026-10-23T11:00:20-04:00"),
        ("Your quota will reset after 3h19m30s.", "2026-10-23T13:19:50-04:00"),
        ("Please retry in 1.5s.", "2026-10-23T10:00:21.5-04:00"),
    ],
)
def test_reset_times(text, moment):
    assert reset_time(text, FRIDAY) == at(moment)


@pytest.mark.parametrize(
    ("text", "said", "moment"),
    [
        ("resets 1:30am", "2026-11-01T01:10-04:00", "2026-11-01T01:30-04:00"),
        ("resets 1:30am", "2026-11-01T01:40-04:00", "2026-11-01T01:30-05:00"),
        ("resets 9am", "2026-03-07T22:00-05:00", "2026-03-08T09:00-04:00"),
        ("resets Feb 29, 9am", "2028-02-27T00:00Z", "2028-02-29T09:00-05:00"),
    ],
)
def test_changes_of_the_clock(text, said, moment):
    assert reset_time(text, at(said)) == at(moment)


@pytest.mark.parametrize(
    "text",
    [
        *("You've hit your limit", "try again in a moment", "try again later", "resets 3", "resets in 5 months"),
        *("resets 3pm (Mars/Olympus)", "resets 3pm (America)", "resets 3pm (../../etc/passwd)", "resets 3pm CST"),
        *("resets 3pm (Europe/Ber", "resets 3pm (Europe/Ber…", "resets 3pm (UTC+99)", "resets 3pm Mars/Olympus"),
        *("resets 13pm", "resets 25:00", "resets 3:75pm", "resets Feb 30, 9am", "resets Oct 27", "resets 8:40p"),
        *("Connection reset by peer at 3pm", "Retrying in 5 seconds… (attempt 2/10)"),
    ],
)
def test_no_time_is_invented(text):
    assert reset_time(text, FRIDAY) is None


PIECES = ["resets ", "at ", "in ", "3", "12", ":", "00", "pm", " (", ")", "UTC", "/", "Oct ", ", ", "0000", "Mon ", "h"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2)).map("".join), st.floats())
def test_any_text_has_an_answer(text, said_at):
    assert error_reason(text) in REASONS
    assert isinstance(reset_time(f"resets {text}", said_at), float | None)


@pytest.mark.parametrize("unit", ["resets ", "1", " ", "(", "error ", "hit your "])
def test_hostile_text_takes_linear_time(unit):
    assert reset_time(unit * 500_000, FRIDAY) is None
    assert error_reason(unit * 500_000) == "api"


@pytest.mark.parametrize(("zone", "hours"), [("Asia/Calcutta", 5.5), ("Europe/Kiev", 2), ("US/Pacific", -8)])
def test_old_names_of_zones_need_none_of_the_systems_files(zone, hours):
    noon = datetime.fromisoformat("2027-01-15T12:00Z").timestamp()
    code = f"from panewatch.text.limits import reset_time; print(reset_time('resets 11pm ({zone})', {noon}))"
    said = subprocess.check_output([sys.executable, "-c", code], env={"PYTHONTZPATH": ""}, text=True)
    assert said == f"{noon + (11 - hours) * 3600}\n"
