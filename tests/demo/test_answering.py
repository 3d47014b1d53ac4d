"""The demo's inbox, answered by the same path that answers a real client."""

import json

from panewatch.demo.agents import AGENTS
from panewatch.demo.fleet import Fleet
from panewatch.demo.script_runner import REPLY
from tests.faults.checks import no_traceback
from tests.support.exporter import Exporter, panewatch
from tests.support.waiting import until

# An agent, its need, the reply, and what its transcript must then hold.
ANSWERS = (
    ("infra-rollout", "permission", ["yes"], '"type":"call-started"'),
    ("tax-rounding", "permission", ["no", "use", "whole cents"], '"userFeedback":"use whole cents"'),
    ("auth-refresh", "question", ["In Redis"], 'kept?":"In Redis"'),
    ("push-alerts", "question", ["Order shipped", "Price drop"], 'notification?":"Order shipped, Price drop"'),
    ("rate-limits", "plan", ["no", "Make it 300"], '"userFeedback":"Make it 300"'),
    ("cart-currency", "asked", ["Leave them"], '"content":"Leave them'),
)


def test_each_kind_of_need_is_there_at_once_and_can_be_answered(home):
    with Fleet() as fleet, Exporter(home / "exporter", None, None, *fleet.flags, "--supervisor", "manual") as exporter:

        def run(*words):
            done = panewatch(*words, "--url", exporter.url, "--state-dir", exporter.state_dir)
            assert done.returncode == 0, (words, done.stdout, done.stderr)
            return done.stdout

        def kinds():
            return {each["name"]: each["need"]["kind"] for each in exporter.json("/api/agents") if each["need"]}

        expected = {name: kind for name, kind, _, _ in ANSWERS} | {"api-docs": "review"}
        until(lambda: expected.items() <= kinds().items(), kinds, 120)
        rollout = json.loads(run("show", "schema", "--json"))
        assert (rollout["repository"], rollout["branch"]) == ("infra", "release/staging")
        assert rollout["needDetail"]["request"]["command"] == "make db-reset ENV=staging"
        edit = run("show", "tax-rounding")
        assert "+        total += line.net * line.rate\n" in edit and "[x] Reproduce the lost cent\n" in edit
        sharing = {each["name"] for each in exporter.json("/api/agents") if each["sharesFilesWith"]}
        assert sharing == {"checkout-ui", "design-system"}

        for name, _, reply, recorded in ANSWERS:
            transcript = fleet.agents[name].transcript.path
            before = transcript.read_text()
            run("answer", name, *reply)
            assert recorded in transcript.read_text().removeprefix(before), name
        run("answer", "invoice-backfill", "Try again")
        (rollout,) = fleet.folder.glob("codex/sessions/*/*/*/*.jsonl")
        assert rollout.read_text().partition("Try again")[2].count("usage_limit_exceeded") == 1
        until(lambda: kinds().get("auth-refresh") == "question", "its next two questions", 120)
        transcript = fleet.agents["auth-refresh"].transcript.path
        run("answer", "auth-refresh", "A fortnight", "On a new password,On reuse")
        assert 'last?":"A fortnight"' in transcript.read_text()
        assert 'revoked?":"On a new password, On reuse"' in transcript.read_text()
        for spec in (each for each in AGENTS if each.task):
            until(lambda name=spec.name: kinds().get(name) == "review", f"{spec.name} to finish", 120)
            assert json.loads(run("show", spec.name, "--json"))["title"] == spec.title
            assert run("answer", spec.name, "Are you real?").startswith(f"Answered {spec.name}")
            until(lambda name=spec.name: REPLY in run("show", name), f"{spec.name} to reply", 60)
    no_traceback(exporter)
