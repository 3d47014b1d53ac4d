"""The scripts of the demo's agents that fill the inbox. Each comes to its need at once, and waits for a person."""

import itertools

from panewatch.demo.job import Job, Script
from panewatch.model import Option, Question

_COMMANDS = (
    ("make db-reset ENV=staging", "Drop and recreate the staging database"),
    ("terraform apply staging.plan", "Apply the reviewed plan to staging"),
    ("git push origin HEAD", "Publish the release branch"),
)
_TAX_BEFORE = """def tax(invoice):
    total = Decimal(0)
    for line in invoice.lines:
        total += round(line.net * line.rate, 2)
    return total"""
_TAX_AFTER = """def tax(invoice):
    total = Decimal(0)
    for line in invoice.lines:
        total += line.net * line.rate
    return total.quantize(CENT, ROUND_HALF_UP)"""
_PLAN = """# Limit requests to the public API

1. Keep a token bucket in Redis for each API key: 600 requests a minute.
2. Answer 429 with a Retry-After header once it is empty.
3. Leave the health check and the webhooks out.
4. Let requests through, and log it, while Redis is down.
5. Test a burst, a steady load, and two keys at once.
"""
_WEBHOOKS = """✅ Task complete. The webhook reference is written and its links check out.

- `webhooks.md` covers signing, with an example in three languages.
- `events.md` lists all 14 events and their payloads.
- `retries.md` gives the schedule, and how to replay a delivery."""


def _question(header: str, text: str, descriptions: dict[str, str], *, takes_several: bool = False) -> Question:
    options = tuple(Option(label, description=about) for label, about in descriptions.items())
    return Question(text, header, options, takes_several)


_STORE = _question(
    "Storage",
    "Where should refresh tokens be kept?",
    {
        "In Postgres": "They survive a restart, and can be audited",
        "In Redis": "Faster, and they expire by themselves",
        "In a signed cookie": "Nothing to store, but none can be revoked",
    },
)
_LIFETIME = _question(
    "Lifetime", "How long should a token last?", {"7 days": "Safer", "30 days": "People sign in less often"}
)
_REVOKE = _question(
    "Revoke",
    "When should all of a user's tokens be revoked?",
    {"On a new password": "The usual rule", "On reuse": "A spent token that comes back was stolen"},
    takes_several=True,
)
_EVENTS = _question(
    "Events",
    "Which events should send a push notification?",
    {
        "Order shipped": "With the tracking link",
        "Payment failed": "So that the card can be changed in time",
        "Back in stock": "For items on the wish list",
        "Price drop": "At most one a day",
    },
    takes_several=True,
)


def _finish(job: Job, answer: str) -> Script:
    yield from job.think()
    yield from job.work()
    job.agent.answer(answer)
    yield from job.rest(30, 60)


def needs_permission(job: Job) -> Script:
    for command, description in itertools.cycle(_COMMANDS):
        job.agent.prompt("Roll the new schema out to staging")
        yield from job.think(1, 3)
        job.agent.call("Bash", command, ask=True, description=description)
        yield from job.dialog()
        yield 4
        job.agent.result()
        yield from job.work()
        job.agent.answer("Staging has the change.\n\n@INFRA-ROLLOUT → @ADMIN [DEPLOY]↑: staging is ready for a look")
        yield from job.rest()


def proposes_an_edit(job: Job) -> Script:
    while True:
        job.agent.prompt("Invoices are sometimes a cent off. Find out why, and fix it")
        job.agent.tasks("Reproduce the lost cent", "Round once, on the total", "Test an invoice of many lines")
        job.agent.finish_task()
        yield from job.use("Read", "src/tax.py", 2)
        job.agent.call("Edit", "src/tax.py", ask=True, old_string=_TAX_BEFORE, new_string=_TAX_AFTER)
        yield from job.dialog()
        job.agent.result()
        job.agent.finish_task()
        yield from job.test()
        job.agent.finish_task()
        yield from _finish(job, "Task complete. Tax is now rounded once, on the invoice's total.")


def asks_a_question(job: Job) -> Script:
    while True:
        job.agent.prompt("Add refresh tokens")
        yield from job.read()
        job.agent.questions(_STORE)
        yield from job.dialog()
        yield from job.think(3, 5)
        job.agent.questions(_LIFETIME, _REVOKE)
        yield from job.dialog()
        yield from _finish(job, "Task complete. Refresh tokens rotate on each use.")


def offers_several(job: Job) -> Script:
    while True:
        job.agent.prompt("Send push notifications")
        yield from job.think(1, 3)
        job.agent.questions(_EVENTS)
        yield from job.dialog()
        yield from _finish(job, "Task complete. Those events now send a notification.")


def plans(job: Job) -> Script:
    while True:
        job.agent.prompt("Plan rate limits for the public API")
        yield from job.think(2, 4)
        job.agent.plan(_PLAN)
        yield from job.dialog()
        yield from _finish(job, "Task complete. Each API key has its limit.")


def ends_by_asking(job: Job) -> Script:
    while True:
        job.agent.prompt("Show prices in the buyer's currency")
        yield from job.change()
        job.agent.answer(
            "The cart now converts prices at the day's rate. Saved carts still hold their old totals.\n\n"
            "Should I convert those too, or leave them until they are next opened?"
        )
        yield from job.await_reply()


def finishes(job: Job) -> Script:
    job.agent.prompt("Document the webhooks")
    for file in [*job.project.files] * 3:
        job.agent.use("Write", file)
    while True:
        yield from job.change()
        job.agent.answer(_WEBHOOKS)
        yield from job.await_reply()
        job.agent.prompt("Bring the reference up to date")
        yield from job.work()
