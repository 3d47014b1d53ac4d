"""The agents in `docs-site`, the documentation for the shop's partners."""

from panewatch.demo.job import DEMO_OPENS, WAIT_FOR_PERSON, Job, Script


def api_docs(job: Job) -> Script:
    """It has finished, and its work waits to be reviewed."""
    job.prompt("Partners keep asking how our webhooks work. Document them from the code in shop-api.")
    yield from job.read("mkdocs.yml", "docs/refunds.md", "vendor/shop-api/openapi.json", tokens=7000)
    yield from job.write(
        "docs/webhooks.md",
        """
        # Webhooks

        We POST each event to your endpoint as JSON. Answer with any 2xx status within 10 seconds.

        ## Check the signature

        `Shop-Signature` is the HMAC-SHA256 of the raw body, keyed with your signing secret.
        """,
    )
    yield from job.write(
        "docs/events.md",
        """
        # Events

        | Event | Sent when |
        |---|---|
        | `order.paid` | The payment is captured |
        | `order.shipped` | The carrier has the parcel |
        | `refund.created` | All or part of an order is refunded |
        """,
    )
    yield from job.write(
        "docs/retries.md",
        """
        # Retries

        A failed delivery is tried again after 1 minute, 10 minutes, 1 hour and 12 hours.
        After that, replay it with `POST /deliveries/{id}/replay`.
        """,
    )
    yield DEMO_OPENS
    yield from job.run("mkdocs build --strict", "Documentation built in 1.42 seconds", 2)
    job.answer("""
        The webhook reference is done, and the site builds with no broken links.

        - `webhooks.md` covers the request, and how to check its signature.
        - `events.md` lists the three events, and when each is sent.
        - `retries.md` gives the schedule, and how to replay a delivery.
    """)
    yield WAIT_FOR_PERSON


def issue_triage(job: Job) -> Script:
    """Its API fails. After another try it finishes, and quits."""
    job.prompt("Label the new issues. Use only the labels that we already have.")
    yield from job.run("gh label list", "bug\nquestion\nwebhooks\nrefunds", 2)
    yield from job.run("gh issue list --search no:label", "212  Signature never matches\n214  Typo in refunds guide", 3)
    yield DEMO_OPENS
    for attempt in (9, 10):
        job.agent.retry(attempt, 3)
        yield 3
    job.agent.error("api")
    yield 45
    job.prompt("Try again")
    yield from job.run("gh issue edit 212 --add-label question,webhooks && gh issue edit 214 --add-label bug", "", 3)
    job.answer("I labelled both: #212 is a question about webhooks, and #214 is a bug in the refunds guide.")
    yield 3
    job.agent.quit()
    yield 30
