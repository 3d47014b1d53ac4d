"""What each client's log, screen and cached figures say of usage limits and of the context window."""

import json
from pathlib import Path

import pytest

from panewatch.clients.claude import transcript as claude_transcript
from panewatch.clients.codex import transcript as codex_transcript
from panewatch.clients.registry import load_clients
from panewatch.core.conversation import Conversation
from panewatch.core.entries import LimitsRead
from panewatch.core.facts import ShownLimit, ShownUsage
from panewatch.usage_limit import LimitReading
from tests.support.claude_records import RULE, answer, api_error, boxed, prompt, record, used
from tests.support.limits import codex_count, codex_window, global_config, iso

RECORDINGS = Path(__file__).parents[1] / "recordings/heavy-use"
AT = 1_700_000_000.0
CLAUDE = load_clients("")["claude"]
NOTICE = "You've used 93% of your 5-hour limit · resets 1:26pm (UTC)"
BAR = "  ████████████████████▊                              "
PANEL = [
    *("▔" * 80, "  Settings  Status   Config   Usage   Stats", ""),
    *("  Current session", f"{BAR}41% used", "  Resets 11:09pm (UTC)", ""),
    *("  Current week (all models)", f"{BAR}12% used", "  Resets Jan 3, 2027, 8:35pm (UTC)", ""),
    *("  Current week (Opus)", f"{BAR}99% used", "  Resets Jan 3, 2027, 8:35pm (UTC)", ""),
    "  ←/→ to switch · esc to close",
]


def entries_of(reader, records):
    memo = {}
    return [entry for each in records for entry in reader.read_record(json.dumps(each).encode(), memo)]


def readings_of(reader, *records):
    return [each for entry in entries_of(reader, records) if isinstance(entry, LimitsRead) for each in entry.readings]


def recorded(name):
    return [json.loads(line) for line in (RECORDINGS / name / "transcript.jsonl").read_text().splitlines()]


def shown_usage(screen):
    return CLAUDE.read_screen(screen, "").shown_usage


def with_notice(notice, *output):
    return "\n".join([*output, "", notice.rjust(78), RULE, "❯ ", RULE, "  ? for shortcuts"])


@pytest.mark.parametrize(
    ("window", "expected"),
    [
        (codex_window(12.5, resets_at=AT + 60), (300, 0.125, AT + 60)),
        (codex_window(7, 10_080, resets_at=iso(AT + 60)), (10_080, 0.07, AT + 60)),
        (codex_window(0, 299, resets_in_seconds=90), (300, 0, AT + 90)),
        (codex_window(104, 10_079), (10_080, 1, None)),
        (codex_window(5, 60, resets_at="soon", resets_in_seconds=1e14), (60, 0.05, None)),
        *((codex_window(bad), None) for bad in (None, "5", -1, True, 1e300, [5])),
        *((codex_window(5, bad), None) for bad in (None, 0, "300", 10**9)),
    ],
)
@pytest.mark.parametrize("place", ["primary", "secondary"])
def test_a_codex_window_is_known_by_its_length(place, window, expected):
    found = readings_of(codex_transcript, codex_count(AT, **{place: window}))
    assert found == ([LimitReading(*expected, AT, "log")] if expected else [])


@pytest.mark.parametrize(("limit_id", "count"), [("codex", 1), (None, 1), ("codex_other", 0)])
def test_another_allowance_of_codex_is_not_the_subscription(limit_id, count):
    assert len(readings_of(codex_transcript, codex_count(AT, codex_window(5), limit_id=limit_id))) == count


def test_what_a_codex_fork_has_copied_or_inherited_is_no_reading():
    def header(session):
        return {"timestamp": iso(AT), "type": "session_meta", "payload": {"id": session}}

    def totals(total):
        return {"total_token_usage": {"total_tokens": total}, "last_token_usage": {"total_tokens": 10}}

    old, own = codex_count(AT, codex_window(90), info=totals(50)), codex_count(AT + 9, codex_window(5), info=totals(60))
    for start in ([header("fork"), header("parent")], [header("fork")]):
        assert [each.ratio for each in readings_of(codex_transcript, *start, old, own)] == [0.05]


def test_a_limit_that_claude_hit_is_full():
    (five_hour,), (weekly,) = (
        readings_of(claude_transcript, *recorded(name)) for name in ("limit_session-03", "limit_weekly-01")
    )
    assert (five_hour.minutes, five_hour.ratio, five_hour.resets_at, five_hour.source) == (300, 1, 1798198039, "hit")
    assert (weekly.minutes, weekly.ratio, weekly.resets_at) == (10_080, 1, 1798497984)


@pytest.mark.parametrize(
    "quota",
    [{"status": "rejected", "rateLimitType": "seven_day_opus"}, {"status": "allowed", "rateLimitType": "five_hour"}, 7],
)
def test_no_other_error_of_claude_is_a_reading(quota):
    assert readings_of(claude_transcript, api_error("You've hit your limit", quotaLimits=quota)) == []


def test_claudes_cached_figures_bear_the_time_of_their_fetching():
    data = global_config(AT, 37.5, AT + 900).encode()
    assert CLAUDE.read_limit_cache(data) == [LimitReading(300, 0.375, AT + 900, AT, "cache")]
    # JavaScript cuts a past prompt in the middle of an emoji.
    assert CLAUDE.read_limit_cache(b'{"history": "\\ud83d cut", ' + data[1:]) == CLAUDE.read_limit_cache(data)
    for bad in (data[:-9], b"", b"[]", b"{}", data.replace(b"fetchedAtMs", b"other"), b'{"cachedUsageUtilization":3}'):
        assert CLAUDE.read_limit_cache(bad) == []


def test_a_second_account_does_not_take_the_first_ones_cache():
    assert "/home/dev/.claude.json" in CLAUDE.limit_cache_files("/home/dev/.claude")
    assert CLAUDE.limit_cache_files("/home/dev/.claude-work") == ("/home/dev/.claude-work/.claude.json",)


def test_the_recorded_screens_and_no_others_show_usage():
    screens = RECORDINGS.parent.rglob("screen.txt")
    found = {
        file.parent.name: shown
        for file in screens
        if "%" in (text := file.read_text()) and (shown := shown_usage(text))
    }
    reset = "resets 1:26pm (UTC) · /upgrade to keep using Claude Code"
    assert found == {
        "limit_session-02": ShownUsage(limits=(ShownLimit(300, 0.93, reset),)),
        "context_low-01": ShownUsage(until_compaction=0.05),
        "auto_compact-05": ShownUsage(context_window=200_000),
    }


@pytest.mark.parametrize(
    ("notice", "limits"),
    [
        ("You’ve used 76% of your weekly limit · resets Jan 3, 8pm", [(10_080, 0.76, "resets Jan 3, 8pm")]),
        ("You've used 91% of your session limit", [(300, 0.91, "")]),
        ("You've used 91% of your Opus limit · resets 3pm", []),
    ],
)
def test_the_notice_names_its_window(notice, limits):
    assert (shown_usage(with_notice(notice, "● Done.")) or ShownUsage()).limits == tuple(
        ShownLimit(*each) for each in limits
    )


def test_the_usage_panel_gives_both_windows():
    both = (ShownLimit(300, 0.41, "Resets 11:09pm (UTC)"), ShownLimit(10_080, 0.12, "Resets Jan 3, 2027, 8:35pm (UTC)"))
    assert shown_usage("\n".join(PANEL)) == ShownUsage(limits=both, are_fetched=True)
    from_headers = [*PANEL[:-1], "  Other limits and usage credits aren't shown for this sign-in.", PANEL[-1]]
    assert shown_usage("\n".join(from_headers)) == ShownUsage(limits=both)
    # One that has no figure does not borrow the next one's.
    assert shown_usage("\n".join([*PANEL[:4], *PANEL[7:]])).limits == both[1:]


@pytest.mark.parametrize(
    "screen",
    [
        boxed(f"● {NOTICE}"),
        boxed("● It says:", f"  {NOTICE}"),
        boxed("● Bash(tmux capture-pane -p)", "  ⎿  …", NOTICE.rjust(78)),
        boxed("● Bash(tmux capture-pane -p)", "  ⎿  …", "5% until auto-compact".rjust(78)),
        boxed("● Done.", draft=NOTICE),
        boxed("● Done.", footer=NOTICE.rjust(76)),
        "\n".join(["● It says:", f"  {NOTICE}", RULE, "❯ ", RULE, "  ? for shortcuts"]),
        with_notice(NOTICE, "● Done.") + "\ndev@devbox:~$ ",
        boxed("● Bash(cat panel.txt)", *(f"     {row}" for row in PANEL)),
        "\n".join([PANEL[0], "  /btw what does /usage show?", *PANEL[2:]]),
        boxed("● /context", "  ⎿  Context usage", "     9.4k/200k tokens (5%)"),
        boxed("! cat notes", "  ⎿  Context usage", "     9.4k/200k tokens (5%)"),
    ],
)
def test_words_that_are_only_printed_or_quoted_are_no_gauge(screen):
    assert shown_usage(screen) is None


def window_after(*records):
    conversation = Conversation()
    for entry in entries_of(claude_transcript, records):
        conversation.apply(entry, entry.side)
    size = conversation.shown_context_size
    return size.tokens if size and size.holds_for(conversation.model, conversation.model_since) else None


def context_output(figures="9.4k/200k", model="claude-opus-5-6"):
    return f"<local-command-stdout> \x1b[1mContext Usage\x1b[22m\n⛁ ⛶  {model} · {figures} tokens (5%)\n"


def test_the_size_that_context_printed_holds_until_the_model_changes():
    shown = recorded("auto_compact-05")
    assert window_after(*shown) == window_after(*shown, answer("More.", at=2e9)) == 200_000
    assert window_after(*shown, answer("More.", model="claude-sonnet-5-6", at=2e9)) is None
    assert window_after(*shown, prompt("<command-name>/model</command-name>")) is None


def test_a_size_that_was_printed_for_the_next_model_holds_once_that_answers():
    printed = prompt(context_output("12k/1M", "claude-sonnet-4-5[1m]"), at=AT + 1)
    assert (
        window_after(answer("A.", at=AT), printed, answer("B.", model="claude-sonnet-4-5-20250929", at=AT + 2)) == 1e6
    )


def test_nothing_but_the_commands_own_output_gives_a_size():
    other = record("system", subtype="local_command", content="<local-command-stdout>9.4k/200k tokens (5%)")
    assert window_after(answer(context_output()), *used("Bash", context_output(), command="cat x"), other) is None
