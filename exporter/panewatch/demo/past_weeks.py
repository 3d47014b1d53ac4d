"""The made-up conversations of the weeks before the demo began, which give its History view something to show."""

import time
from collections.abc import Iterator
from itertools import count, cycle
from pathlib import Path
from random import Random
from typing import NamedTuple

from panewatch.demo.agents import AGENTS, AgentSpec
from panewatch.demo.checkout import MAIN, check_out
from panewatch.demo.past_conversation import PastConversation

_DAYS = 28
_HOUR, _DAY = 3600, 86400
# The digest begins with the last day, so that has one of each ending, whatever the weekday. No conversation takes
# two hours, so all have ended when the demo begins.
_ENDINGS_BY_HOURS_AGO = {21: "complete", 17: "limit", 12: "complete", 8: "error", 6: "asked", 2: "complete"}
_ENDINGS = ("complete",) * 14 + ("asked", "error", "interrupted", "limit")


class _Work(NamedTuple):
    title: str
    branch: str
    outcome: str


_WORK = {
    "shop-api": (
        _Work("Paginate the orders endpoint", "feat/pagination", "`GET /orders` takes a cursor, and gives 100 a page."),
        _Work("Fix double charges on retry", "fix/double-charge", "Each payment now carries an idempotency key."),
        _Work("Speed up the stock query", "perf/stock", "An index on `(sku, warehouse)` takes it from 900 to 12 ms."),
        _Work("Add gift cards", "feat/gift-cards", "Gift cards can be issued, redeemed in part, and refunded."),
        _Work("Drop the v1 session cookie", "chore/v1-cookie", "Nothing reads the old cookie, so its code is gone."),
        _Work("Validate shipping addresses", "feat/addresses", "A bad postcode gets a 422 that names the field."),
        _Work("Log slow database calls", "feat/slow-log", "Calls over 200 ms are logged with their route."),
    ),
    "storefront": (
        _Work("Keep the cart across tabs", "fix/cart-tabs", "Every tab follows the cart through storage events."),
        _Work("Lazy-load product images", "perf/images", "The first load of the catalogue is 1.4 MB smaller."),
        _Work("Add a wish list", "feat/wish-list", "Products can be saved, and moved to the cart later."),
        _Work("Fix focus in the payment form", "fix/pay-focus", "The focus goes to the first field with an error."),
        _Work("Show delivery dates", "feat/delivery", "Each shipping option shows its earliest and latest day."),
    ),
    "data-pipeline": (
        _Work("Resume a failed import", "feat/checkpoints", "An import saves its place after every batch."),
        _Work("Deduplicate supplier rows", "fix/duplicates", "Rows are matched by supplier and SKU before loading."),
        _Work("Stream the nightly export", "perf/export", "The export's memory stays under 80 MB."),
    ),
    "infra": (
        _Work("Add a read replica", "feat/replica", "Staging has a replica, and reports read from it."),
        _Work("Tighten the security groups", "chore/groups", "Only the load balancer can reach the API's port."),
    ),
    "docs-site": (
        _Work("Write the refunds guide", "docs/refunds", "The guide covers whole and partial refunds."),
        _Work("Mend the broken links", MAIN, "All 14 broken links lead to the pages that replaced them."),
    ),
    "mobile-app": (
        _Work("Cache the order list", "feat/order-cache", "The last 50 orders open without a connection."),
        _Work("Fix the crash on rotation", "fix/rotation", "The settings screen keeps its state when it turns."),
    ),
}


def write_past_weeks(claude_dir: Path, home: Path, now: float, seed: int) -> None:
    """The projects' folders are made in `home`."""
    random, pull_requests = Random(seed), count(301)
    work_in = {project: cycle(works) for project, works in _WORK.items()}
    for began_at, ending in _start_times(now, random):
        spec = random.choice(AGENTS)
        work = next(work_in[spec.project.name])
        cwd = check_out(home, spec.project.name, work.branch)
        conversation = PastConversation(claude_dir, cwd, spec.model, began_at, random)
        _work_on(conversation, spec, work, random)
        if ending == "complete":
            conversation.commit(work.branch, work.title)
            if work.branch != MAIN:
                conversation.open_pull_request(spec.project.name, next(pull_requests))
        _end(conversation, work, ending)
        conversation.save()


def _start_times(now: float, random: Random) -> Iterator[tuple[float, str]]:
    """When each conversation began, oldest first, and how it is to end. Weekends are quiet."""
    for days_ago in range(_DAYS, 0, -1):
        day_end = now - days_ago * _DAY
        is_weekend = time.localtime(day_end).tm_wday >= 5
        hours_before = sorted(
            random.uniform(0, 8) for _ in range(random.randint(0, 1) if is_weekend else random.randint(2, 4))
        )
        yield from ((day_end - hours * _HOUR, random.choice(_ENDINGS)) for hours in reversed(hours_before))
    yield from ((now - hours_ago * _HOUR, ending) for hours_ago, ending in _ENDINGS_BY_HOURS_AGO.items())


def _work_on(conversation: PastConversation, spec: AgentSpec, work: _Work, random: Random) -> None:
    conversation.prompt(f"{work.title}, and add tests.", work.title)
    conversation.read(random.choice(spec.project.files))
    if random.random() < 0.4:
        conversation.plan(f"# {work.title}\n\n1. Write a failing test\n2. Make it pass", random.uniform(40, 1500))
    if random.random() < 0.3:
        conversation.ask("Should this go behind a feature flag?", ("No", "Yes"), random.uniform(20, 2400))
    for _ in range(random.randint(2, 7)):
        conversation.edit(random.choice(spec.project.files), random.randint(3, 60), random.randint(0, 25))
    conversation.run(spec.project.test)


def _end(conversation: PastConversation, work: _Work, ending: str) -> None:
    if ending == "complete":
        conversation.answer(f"Done. {work.outcome}\n\nAll tests pass, and the change is committed.")
    elif ending == "asked":
        conversation.answer(f"{work.outcome}\n\nTwo old tests expect the former behaviour. Should I rewrite them?")
    elif ending == "error":
        conversation.fail("server_error", 529, "API Error: 529 Overloaded. This is usually temporary.")
    elif ending == "limit":
        conversation.fail("rate_limit", 429, "You've hit your limit · resets 6pm (UTC)")
    else:
        conversation.interrupt()
