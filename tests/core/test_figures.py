import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from panewatch.clients.registry import load_clients
from panewatch.config.settings import Price
from panewatch.core import entries
from panewatch.core.conversation import Conversation
from panewatch.core.counting import EventCounter
from panewatch.core.figures import PROMPT_SIZES, Figures, Terms, counters_of
from panewatch.prices import PriceTable
from panewatch.prices.table import load_list_prices
from panewatch.storage import codec
from panewatch.storage.counted import CountedEvents
from tests.support.claude_records import answer, call, prompt, result

CLIENTS = load_clients()
LISTED = PriceTable({})
NOON = 1_800_014_400


def counted(all_entries):
    figures, conversation = Figures(), Conversation()
    counter = EventCounter(figures, CountedEvents(lambda query, values: []))
    for entry in all_entries:
        counter.count(entry, entry.side, conversation.apply(entry, entry.side))
    return figures, conversation


def read(records, kind="claude"):
    memo = {}
    return counted(
        entry for each in records for entry in CLIENTS[kind].log.read_record(json.dumps(each).encode(), memo)
    )


def test_a_price_that_is_added_later_applies_to_all():
    figures, _ = counted(entries.Usage(str(number), "house", output=1_000_000, at=NOON) for number in range(10))
    unpriced = counters_of(figures, LISTED)
    assert (unpriced.dollars, unpriced.is_cost_partial) == ({}, True)
    priced = counters_of(figures, PriceTable({"house": Price(input=1, output=10)}))
    assert (priced.dollars, priced.is_cost_partial) == ({"house": 100}, False)


def test_tokens_keep_their_time_and_tier():
    fast = answer("Hi.", at=NOON + 1000)
    fast["message"]["usage"] |= {"speed": "fast", "inference_geo": "us", "service_tier": "standard"}
    figures, _ = read([answer("Hi.", at=NOON + 10), answer("Hi.", at=NOON + 20), fast])
    assert figures.tokens == {
        Terms("claude-opus-5-6", NOON): [20, 40, 200, 0, 0],
        Terms("claude-opus-5-6", NOON + 900, tier="fast", region="us"): [10, 20, 100, 0, 0],
    }


def test_every_size_at_which_a_listed_price_steps_is_kept_apart():
    dated = [each for schedule in load_list_prices().values() for history in schedule.values() for each in history]
    assert {rates.above for each in dated for rates in each.steps} <= set(PROMPT_SIZES)


def test_totals_by_the_day_cost_the_same_across_a_change_of_price():
    midnight = 1_796_083_200  # on 1 December 2026, gpt-5.6-sol's output went from $20 to $30
    figures, _ = counted(
        entries.Usage(str(at), "gpt-5.6-sol", output=10**6, searches=100, at=midnight + at) for at in (-5000, -1, 0)
    )
    total = Figures()
    total.add(figures, by_day=True)
    assert len(total.tokens) == 2
    assert counters_of(total, LISTED).dollars == counters_of(figures, LISTED).dollars == {"gpt-5.6-sol": 73}


def test_a_tier_is_priced_for_any_client():
    usage = [entries.Usage(tier, "gpt-5.4", output=10**6, tier=tier, at=NOON) for tier in ("", "priority", "flex")]
    assert counters_of(counted(usage)[0], LISTED).dollars == {"gpt-5.4": 15 + 30 + 7.5}


def test_searches_are_stored_and_a_record_without_them_opens():
    figures, _ = counted([entries.Usage("a", "claude-opus-5", 1, searches=2, at=NOON)])
    assert codec.decode_figures(codec.encode_figures(figures)) == figures
    assert figures.searches == {Terms("claude-opus-5", NOON): 2}
    older = codec.decode_figures('{"usage": [["m", 900, 0, "", "", 1, 2, 3, 4, 0]]}')
    assert older == Figures(tokens={Terms("m", 900): [1, 2, 3, 4, 0]})


SIZES = st.sampled_from([0, 1, 50_000, 99_999, 100_000, 100_001, 136_000, 200_000, 272_001])


@given(
    st.lists(st.tuples(st.sampled_from(["claude-sonnet-4-5", "gemini-2.5-pro", "gpt-5.4"]), SIZES, SIZES), max_size=8)
)
def test_the_cost_of_the_sums_is_the_sum_of_the_costs(requests):
    usage = [
        entries.Usage(str(key), model, fresh, 7, cached, at=NOON) for key, (model, fresh, cached) in enumerate(requests)
    ]
    one_by_one = sum(
        LISTED.cost(model, input=fresh, output=7, cache_read=cached, at=NOON) for model, fresh, cached in requests
    )
    assert sum(counters_of(counted(usage)[0], LISTED).dollars.values()) == pytest.approx(one_by_one)


def test_a_counter_of_an_unknown_name_is_kept_and_not_shown():
    assert counters_of(Figures({"turns": 2, "of_a_later_release": 5}), LISTED).turns == 2


@pytest.mark.parametrize("results_first", [False, True])
@pytest.mark.parametrize("number", [100, 1000])
def test_any_number_of_parallel_calls_is_counted(number, results_first):
    calls = [call("Read", file_path=f"{each}.py") for each in range(number)]
    results = [result(each) for each in calls]
    figures, conversation = read([prompt(), *results, *calls] if results_first else [prompt(), *calls, *results])
    assert (figures.counts["files_read"], conversation.pending()) == (number, [])


def test_a_hundred_parallel_subagents_and_tasks_are_counted():
    agents = [call("Agent") for _ in range(100)]
    tasks = [call("TaskCreate") for _ in range(100)]
    started = [result(each, toolUseResult={"isAsync": True, "agentId": f"a{key}"}) for key, each in enumerate(agents)]
    created = [result(each, toolUseResult={"task": {"id": key}}) for key, each in enumerate(tasks)]
    _, conversation = read([prompt(), *agents, *tasks, *started, *created])
    assert (len(conversation.agents), len(conversation.tasks)) == (100, 100)


def test_a_hundred_parallel_calls_of_codex_and_of_gemini_are_counted():
    def item(**payload):
        return {"type": "response_item", "timestamp": "2026-01-01T00:00:00Z", "payload": payload}

    calls = [
        item(type="function_call", name="shell_command", call_id=str(n), arguments='{"command":"make"}')
        for n in range(100)
    ]
    outputs = [item(type="function_call_output", call_id=str(n), output="Exit code: 0") for n in range(100)]
    assert read([*calls, *outputs], "codex")[0].counts["commands"] == 100
    tools = [{"id": str(n), "name": "run_shell_command", "args": {}, "status": "success"} for n in range(100)]
    message = {"id": "m", "type": "gemini", "model": "gemini-2.5-pro", "toolCalls": tools}
    figures, conversation = read([message, message], "gemini")
    assert (figures.counts["commands"], conversation.actions) == (100, 100)


def test_calls_that_were_never_answered_do_not_pile_up():
    turns = [
        each | {"timestamp": prompt(at=NOON + 600 * turn)["timestamp"]}
        for turn in range(50)
        for each in (prompt(), call("Read"), answer("Hi."))
    ]
    assert len(read(turns)[1].calls) == 1


def test_a_title_is_the_persons_else_the_clients_else_the_first_prompt():
    records = [prompt("Mend the cart\nIt rounds wrongly."), prompt("Go on")]
    assert read(records)[1].title == "Mend the cart"
    assert read([prompt("long " * 30)])[1].title == ("long " * 20)[:99] + "…"
    conversation = read(
        [*records, {"type": "ai-title", "aiTitle": "Fix totals"}, {"type": "custom-title", "customTitle": "cart"}]
    )[1]
    assert (conversation.title, conversation.given_name) == ("Fix totals", "cart")
