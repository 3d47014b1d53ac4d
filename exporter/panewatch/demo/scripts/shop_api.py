"""The agents in `shop-api`, the shop's Python backend."""

from panewatch.demo.job import DEMO_OPENS, WAIT_FOR_PERSON, Job, Script, question


def order_export(job: Job) -> Script:
    """It works through a task spec, and then tells another agent."""
    job.prompt("Finance still gets orders by SQL dump. Work through ORDER_EXPORT.md, and tick each task as you go.")
    tasks = (
        "Add the route",
        "Stream the rows",
        "Filter by date",
        "Quote fields",
        "Defuse formulas",
        "Test a big export",
    )
    yield from job.follow_spec("ORDER_EXPORT.md", "Export orders as CSV", *tasks)
    yield from job.search("@router.get")
    yield from job.read("src/orders.py", "src/models.py", "src/db.py", "src/auth.py", "tests/test_orders.py")
    yield from job.write(
        "src/export.py",
        """
        @router.get("/orders.csv", dependencies=[Depends(require_role("finance"))])
        def export_orders(db: Session = Depends(get_db)):
            rows = db.scalars(select(Order).order_by(Order.id)).all()
            return Response("".join(map(as_line, rows)), media_type="text/csv")
        """,
    )
    job.tick_spec()
    job.say("Production has 2.1 million orders, so `.all()` will not do. I'll use a server-side cursor.")
    yield from job.edit(
        "src/export.py",
        """
        -    rows = db.scalars(select(Order).order_by(Order.id)).all()
        -    return Response("".join(map(as_line, rows)), media_type="text/csv")
        +    query = select(Order).order_by(Order.id).execution_options(yield_per=1000)
        +    return StreamingResponse(map(as_line, db.scalars(query)), media_type="text/csv")
        """,
    )
    yield from job.run("pytest -q tests/test_orders.py", "31 passed in 4.12s")
    job.tick_spec()
    yield DEMO_OPENS
    yield from job.edit(
        "src/export.py",
        """
        -def export_orders(db: Session = Depends(get_db)):
        +def export_orders(since: date, until: date, db: Session = Depends(get_db)):
        +    in_range = Order.placed_at.between(since, until + timedelta(days=1))
        """,
    )
    yield from job.run("pytest -q tests/test_orders.py", "31 passed in 4.07s")
    job.tick_spec()
    job.say("Addresses hold commas and line breaks, so the `csv` module should write the lines.")
    yield from job.edit(
        "src/export.py",
        """
         def as_line(order):
        -    return ",".join(str(getattr(order, name)) for name in COLUMNS) + "\\n"
        +    line = io.StringIO()
        +    csv.writer(line).writerow(cell(order, name) for name in COLUMNS)
        +    return line.getvalue()
        """,
    )
    yield from job.run("ruff check src && mypy src", "Success: no issues found in 48 source files", 4)
    job.tick_spec()
    yield from job.read("src/customers.py")
    yield from job.edit(
        "src/export.py",
        """
         def cell(order, name):
        -    return str(getattr(order, name))
        +    text = str(getattr(order, name))
        +    # A spreadsheet would run a customer's name that begins like a formula.
        +    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text
        """,
    )
    yield from job.think()
    job.tick_spec()
    yield from job.read("tests/conftest.py", "tests/factories.py")
    yield from job.write(
        "tests/test_export.py",
        """
        def test_a_big_export_stays_small_in_memory(finance_client, make_orders):
            make_orders(200_000)
            with peak_memory() as peak, finance_client.stream("GET", YEAR) as reply:
                assert sum(1 for _ in reply.iter_lines()) == 200_001
            assert peak.megabytes < 60
        """,
    )
    yield from job.run("pytest -q tests/test_export.py", "assert 200000 == 200001\n1 failed in 8.31s", 8, fails=True)
    job.say("The test caught a real gap: there is no header row.")
    yield from job.edit(
        "src/export.py",
        """
        -    return StreamingResponse(map(as_line, db.scalars(query)), media_type="text/csv")
        +    lines = chain([HEADER], map(as_line, db.scalars(query)))
        +    return StreamingResponse(lines, media_type="text/csv")
        """,
    )
    yield from job.run("pytest -q", "413 passed in 9.02s", 9)
    job.tick_spec()
    yield from job.think()
    yield from job.commit("Stream orders as CSV for finance")
    job.answer("""
        All six tasks are done. `GET /orders.csv?since=&until=` streams its rows, and 200,000 orders peak at 41 MB.

        @ORDER-EXPORT → @API-DOCS: GET /orders.csv is ready to document
    """)
    yield 30


def billing_backend(job: Job) -> Script:
    """Its context is nearly full. A command hangs for a while, and later it compacts."""
    job.prompt("Build subscription billing from billing-backend.md. Money is Decimal everywhere, never float.")
    tasks = ("Invoice model", "Billing periods", "Proration", "Credit notes", "Payment reminders", "Ledger export")
    yield from job.follow_spec("billing-backend.md", "Subscription billing", *tasks)
    yield from job.read("docs/billing-rfc.md", "src/models.py", "src/payments.py", "src/orders.py", tokens=11_000)
    yield from job.read("src/tax.py", "src/mail.py", "src/jobs.py", "tests/test_payments.py", tokens=9000)
    yield from job.write(
        "src/billing/invoice.py",
        """
        class Invoice(Base):
            __tablename__ = "invoices"
            number: Mapped[str] = mapped_column(unique=True)
            subscription_id: Mapped[int] = mapped_column(ForeignKey("subscriptions.id"))
            total: Mapped[Decimal] = mapped_column(Numeric(12, 2))
        """,
    )
    yield from job.run('alembic revision --autogenerate -m "add invoices"', "Generating 0088_add_invoices.py ... done")
    job.tick_spec()
    yield from job.read("src/subscriptions.py", "src/webhooks.py", "tests/test_subscriptions.py", tokens=12_000)
    yield from job.write(
        "src/billing/periods.py",
        """
        def period(anchor: date, number: int) -> Period:
            # Counted from the anchor, so that the 31st comes back after February.
            return Period(anchor + relativedelta(months=number), anchor + relativedelta(months=number + 1))
        """,
    )
    job.tick_spec()
    yield from job.write(
        "src/billing/proration.py",
        """
        def unused(price: Decimal, period: Period, changed_on: date) -> Decimal:
            return (price * (period.end - changed_on).days / period.days).quantize(CENT)
        """,
    )
    yield DEMO_OPENS
    yield from job.run("pytest -q tests/billing", "27 passed in 3.40s", 7)
    job.tick_spec()
    yield from job.edit(
        "src/billing/invoice.py",
        """
             total: Mapped[Decimal] = mapped_column(Numeric(12, 2))
        +    # An issued invoice never changes. A credit note points at the one that it corrects.
        +    corrects_id: Mapped[int | None] = mapped_column(ForeignKey("invoices.id"))
        """,
    )
    yield from job.run("alembic upgrade head", "Running upgrade 0087 -> 0088, add invoices", 3)
    job.tick_spec()
    job.say("The reminders need a mail server to test against.")
    yield from job.run("docker compose up mailpit", "Command timed out after 2m 0s", 120, fails=True)
    job.say("That ran in the foreground. I'll start it detached.")
    yield from job.run("docker compose up -d mailpit", "Container shop-api-mailpit-1  Started", 3)
    job.agent.compact()
    yield 10
    yield from job.read("billing-backend.md", "src/billing/invoice.py", "src/mail.py")
    yield from job.write(
        "src/billing/reminders.py",
        """
        REMIND_AFTER_DAYS = (3, 7, 14)

        def due_reminders(db, today):
            overdue = select(Invoice).where(Invoice.paid_at.is_(None))
            return [each for each in db.scalars(overdue) if (today - each.due_on).days in REMIND_AFTER_DAYS]
        """,
    )
    yield from job.think()
    job.tick_spec()
    yield from job.write(
        "src/billing/ledger.py",
        """
        def entries(invoice):
            yield Entry(RECEIVABLE, debit=invoice.total)
            yield Entry(REVENUE, credit=invoice.total - invoice.tax)
            yield Entry(TAX_PAYABLE, credit=invoice.tax)
        """,
    )
    yield from job.run("pytest -q", "446 passed in 9.87s", 9)
    job.tick_spec()
    yield from job.commit("Bill subscriptions, with proration and credit notes")
    job.answer(
        "Billing is complete, and all 446 tests pass. Migration 0088 only adds a table, so it needs no downtime."
    )
    yield 120


def auth_refresh(job: Job) -> Script:
    """It asks one question, and then two at once."""
    store = question(
        "Storage",
        "Where should refresh tokens be kept?",
        {
            "In Postgres": "They survive a restart, and can be audited",
            "In Redis": "Faster, and they expire by themselves",
            "In a signed cookie": "Nothing to store, but none can be revoked",
        },
    )
    lifetime = question(
        "Lifetime", "How long should a token last?", {"7 days": "Safer", "30 days": "People sign in less often"}
    )
    revoke = question(
        "Revoke",
        "When should all of a user's tokens be revoked?",
        {"On a new password": "The usual rule", "On reuse": "A spent token that comes back was stolen"},
        takes_several=True,
    )
    job.prompt("App users get signed out every hour, when the JWT expires. Add refresh tokens.")
    yield from job.search("create_access_token")
    yield from job.read("src/auth.py", "src/settings.py", "src/cache.py", "docker-compose.yml", "tests/test_auth.py")
    yield from job.think()
    job.say("Sign-in is stateless today, and both Postgres and Redis are already deployed.")
    yield DEMO_OPENS
    yield from job.ask(store)
    kept = job.agent.answers[store.text]
    yield from job.think()
    yield from job.ask(lifetime, revoke)
    yield from job.edit(
        "src/auth.py",
        """
        -    return {"access_token": create_access_token(user)}
        +    return {"access_token": create_access_token(user), "refresh_token": refresh_tokens.issue(user)}
        """,
    )
    yield from job.run("pytest -q tests/test_auth.py", "24 passed in 2.95s")
    chosen = job.agent.answers
    job.agent.answer(
        "`POST /auth/refresh` is done, and hands out a new token on each use.\n\n"
        f"- Storage: {kept}\n- Lifetime: {chosen.get(lifetime.text)}\n- Revoked: {chosen.get(revoke.text)}"
    )
    yield 120


def tax_rounding(job: Job) -> Script:
    """It asks permission for an edit."""
    job.prompt("Invoice 2291 says 118.99 but the card was charged 119.00. Find out why we're a cent off, and fix it.")
    job.agent.tasks("Reproduce the lost cent", "Round once, on the total", "Run the whole suite")
    yield from job.search(r"round\(")
    yield from job.read("src/tax.py", "src/payments.py", "tests/test_tax.py")
    yield from job.edit(
        "tests/test_tax.py",
        """
        +def test_many_small_lines():
        +    invoice = make_invoice(lines=[Line(net=Decimal("33.33"), rate=Decimal("0.19"))] * 3)
        +    assert tax(invoice) == Decimal("19.00")
        """,
    )
    yield from job.run("pytest -q tests/test_tax.py", "assert Decimal('18.99') == Decimal('19.00')", fails=True)
    job.agent.finish_task()
    job.say("Reproduced. We round the tax of each line, while the payment provider rounds the total.")
    fix = job.edit(
        "src/tax.py",
        """
         def tax(invoice):
             total = Decimal(0)
             for line in invoice.lines:
        -        total += round(line.net * line.rate, 2)
        -    return total
        +        total += line.net * line.rate
        +    return total.quantize(CENT, ROUND_HALF_UP)
        """,
        ask=True,
    )
    yield next(fix)  # its thinking, so that the dialog is there when the demo opens
    yield DEMO_OPENS
    yield from fix
    job.agent.finish_task()
    yield from job.run("pytest -q", "413 passed in 8.66s", 8)
    job.agent.finish_task()
    yield from job.commit("Round tax once for each invoice")
    job.answer("Fixed. Tax is rounded once, on the total, so an invoice like 2291 now comes to 119.00.")
    yield 120


def rate_limits(job: Job) -> Script:
    """It proposes a plan."""
    job.prompt("One partner's sync job sent 40k requests in ten minutes last night. Plan rate limits for the API.")
    yield from job.search("add_middleware")
    yield from job.read("src/main.py", "src/api_keys.py", "src/cache.py", "src/webhooks.py", "deploy/nginx.conf")
    yield from job.think()
    yield DEMO_OPENS
    yield from job.plan("""
        # Limit requests to the public API

        1. Keep a token bucket in Redis for each API key: 600 requests a minute.
        2. Answer 429 with a Retry-After header once it is empty.
        3. Leave the health check and the webhooks out.
        4. Let requests through, and log it, while Redis is down.
        5. Test a burst, a steady load, and two keys at once.
    """)
    yield from job.write(
        "src/rate_limit.py",
        """
        async def rate_limit(request, call_next):
            if request.url.path not in EXEMPT and (wait := await buckets.take(request.state.api_key)):
                return Response(status_code=429, headers={"Retry-After": str(wait)})
            return await call_next(request)
        """,
    )
    yield from job.run("pytest -q tests/test_rate_limit.py", "6 passed in 1.84s")
    yield from job.commit("Limit each API key to 600 requests a minute")
    job.answer("Done. Each key gets 600 requests a minute, so last night's job would have been cut to about 6,600.")
    yield 120


def code_review(job: Job) -> Script:
    """It sends what it finds to other agents."""
    job.prompt("Review the open branches one at a time, and send each author what you find.")
    yield from job.run("git diff main...feat/order-export", "1 file changed, 38 insertions(+)", 2)
    yield from job.read("src/orders.py", "src/models.py")
    yield DEMO_OPENS
    yield from job.read("src/customers.py", "src/db.py")
    yield from job.think()
    job.answer("""
        The export joins its fields with commas, and `shipping_address` can hold one.

        @CODE-REVIEW → @ORDER-EXPORT [CSV]: quote the fields that hold commas
    """)
    yield 9
    job.prompt("Billing next, please.")
    yield from job.run("git diff main...feat/billing", "9 files changed, 412 insertions(+), 6 deletions(-)", 2)
    for paths in (("docs/billing-rfc.md", "src/payments.py"), ("src/tax.py",), ("src/subscriptions.py", "src/jobs.py")):
        yield from job.read(*paths, tokens=7000)
        yield from job.think()
    yield from job.search("quantize")
    yield from job.think()
    job.answer("""
        Proration rounds half to even, which is the default for `Decimal`. The payment provider rounds half up.

        @CODE-REVIEW → @BILLING-BACKEND [ROUNDING]: pass ROUND_HALF_UP to quantize in proration.py
    """)
    yield 15
    job.prompt("And do its tests cover a plan change on the last day of a period?")
    yield from job.search("changed_on")
    for path in ("tests/test_subscriptions.py", "tests/factories.py", "tests/conftest.py"):
        yield from job.read(path)
        yield from job.think()
    job.answer("Yes. `test_upgrade_on_the_last_day` covers it, for months of 28, 30 and 31 days.")
    yield 120


def db_migration(job: Job) -> Script:
    """On the second machine, it asks permission for a command."""
    job.prompt("Time migration 0087 against last night's copy of production. It must not lock orders for over 2 s.")
    yield from job.read("migrations/versions/0087_order_status_enum.py", "docs/runbooks/migrations.md")
    yield from job.run("ls -lh /srv/backups", "-rw-r----- 1 deploy deploy 14G shop-nightly.dump", 1)
    yield from job.think()
    job.say("The rehearsal database is a week old, so I'll restore the nightly dump over it first.")
    yield DEMO_OPENS
    restore = "pg_restore --clean --jobs 8 --dbname shop_rehearsal /srv/backups/shop-nightly.dump"
    yield from job.run(restore, seconds=9, ask="Replace the rehearsal database with last night's dump")
    yield from job.run("PGDATABASE=shop_rehearsal alembic upgrade 0087", "Running upgrade 0086 -> 0087", 8)
    yield from job.think()
    job.answer("The rehearsal is done. Migration 0087 takes 94 s on 2.1 million orders, and its longest lock is 0.3 s.")
    yield WAIT_FOR_PERSON


def load_test(job: Job) -> Script:
    """On the second machine, it says that it cannot go on."""
    job.prompt("Run the flash sale profile against staging, and compare p95 with last month's run.")
    yield from job.read("load/flash_sale.js", "load/results/last.json")
    yield from job.run("k6 run load/flash_sale.js", "setup(): POST /auth/token returned 401", fails=True)
    yield from job.run("vault kv get secret/staging/load-test", "Code: 403. permission denied", fails=True)
    yield DEMO_OPENS
    yield from job.think()
    job.answer("""
        I could not run the load test. Staging rejects the test account's API key with a 401.

        This machine's Vault role may not read the new key, so I am blocked until that is granted.
    """)
    yield WAIT_FOR_PERSON
