"""`panewatch try-rules`."""

import json
import os
import sys
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import click

from panewatch.cli.options import command_config, with_settings
from panewatch.clients.registry import load_clients
from panewatch.collect.client_folder import client_folder
from panewatch.config.settings import Settings
from panewatch.errors import UserError
from panewatch.model import Action, ToolCall
from panewatch.printable import printable
from panewatch.supervisor.policy.rules import NO_RULE, shortened
from panewatch.supervisor.policy.trial import KINDS, Trial, Tried
from panewatch.supervisor.policy.verdict import Verdict, judge

_OUTCOMES = {"allow": "approved", "deny": "refused", "ask": "left to you"}
_SHOWN = 10


@click.command("try-rules")
@click.argument("subjects", nargs=-1, metavar="[LINE]...")
@click.option("--write", "action", flag_value="write", help="Each argument is a path to write, not a shell line.")
@click.option("--read", "action", flag_value="read", help="Each argument is a path to read.")
@click.option(
    "--transcripts",
    "action",
    flag_value="transcripts",
    help="Try the calls in your past transcripts, or in the files and folders that the arguments name.",
)
@click.option(
    "--days",
    type=click.FloatRange(0, 1e5, min_open=True),
    metavar="DAYS",
    help="Only transcripts changed in the last DAYS.",
)
@click.option("--list", "as_list", is_flag=True, help="Print each call of the transcripts, and no summary.")
@click.option("--agent", default="", metavar="NAME", help="The agent's name, for rules that have `agent`.")
@click.option("--dir", "project", default=".", metavar="DIR", help="The agent's project. Default: this folder.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@with_settings("claude_dir")
def try_rules(
    settings: Settings,
    subjects: tuple[str, ...],
    action: str | None,
    days: float | None,
    as_list: bool,
    agent: str,
    project: str,
    as_json: bool,
) -> None:
    """Test your auto-approval rules on a command. It runs nothing, and needs no exporter.

    Put each shell LINE in quotes. A LINE of - is read from standard input.
    """
    config = settings.supervision
    if not subjects and action != "transcripts":
        raise click.UsageError("Give a shell line in quotes, or --transcripts.")
    if action != "transcripts" and (as_list or days):
        raise click.UsageError("--list and --days go with --transcripts.")
    if not (config.allow or config.deny):
        click.echo("The config has no allow or deny rule, so everything is left to you.", err=True)
    elif not agent and any(rule.agent != "*" for rule in (*config.allow, *config.deny)):
        click.echo("Rules that are for certain agents are left out. Name an agent with --agent.", err=True)
    config_file = str(command_config()[0].file)

    def decide(call: ToolCall, folder: str) -> Verdict:
        return judge(call, folder, [agent], config, config_file)

    if action != "transcripts":
        if not os.path.isdir(project):
            raise UserError(f"--dir is {project}, which is not a folder. Name the agent's project.")
        kind = {None: Action.COMMAND, "write": Action.WRITE, "read": Action.READ}[action]
        targets = (
            sys.stdin.buffer.read().decode(errors="replace").removesuffix("\n") if each == "-" else each
            for each in subjects
        )
        calls = (ToolCall("", "", kind, target) for target in targets)
        _print_each((Tried(call, decide(call, os.path.abspath(project)), False) for call in calls), as_json)
        return

    clients = list(load_clients(settings.rules_dir).values())
    paths = subjects or [client_folder(each.kind, each.log, settings, os.environ) for each in clients if each.keyboard]
    trial = Trial(clients, decide)
    tried = trial.run(paths, time.time() - days * 86400 if days else 0.0)
    if as_list:
        _print_each(tried, as_json)
    elif (summary := _summary(tried))["calls"]:
        summary["transcripts"] = trial.transcripts
        click.echo(json.dumps(summary) if as_json else "\n".join(map(printable, _described(summary))))
    for problem in trial.problems:
        click.echo(printable(f"panewatch: {problem}"), err=True)
    if not trial.transcripts:
        raise UserError(f"No transcript with a tool call was found in {', '.join(paths)}. Name a file or a folder.")
    if trial.problems:
        sys.exit(1)


def _print_each(tried: Iterable[Tried], as_json: bool) -> None:
    for call, verdict, _ in tried:
        if as_json:
            record = {"kind": KINDS[call.action], "subject": call.target, "decision": verdict.decision}
            click.echo(json.dumps({**record, "why": verdict.why, "part": verdict.part}))
        else:
            click.echo(printable(f"{_OUTCOMES[verdict.decision]}: {shortened(call.target)}  ({verdict})"))


def _summary(tried: Iterable[Tried]) -> dict[str, Any]:
    calls: dict[str, dict[str, int]] = {}
    tallies: dict[str, Counter[str]] = {key: Counter() for key in ("rules", "reasons", "unmatched", "rejected")}
    for call, verdict, was_rejected in tried:
        calls.setdefault(KINDS[call.action], dict.fromkeys(_OUTCOMES, 0))[verdict.decision] += 1
        tallies["rules"].update(f"{verdict.decision} {rule}" for rule in verdict.rules)
        if call.action is not Action.COMMAND:
            continue
        if verdict.decision == "allow" and was_rejected:
            tallies["rejected"][shortened(call.target)] += 1
        elif verdict.decision == "ask":
            tallies["reasons"][verdict.why] += 1
            if verdict.why == NO_RULE:
                tallies["unmatched"][_beginning((verdict.part or call.target).split())] += 1
    return {"calls": calls, **{key: dict(tally.most_common()) for key, tally in tallies.items()}}


def _beginning(words: Sequence[str]) -> str:
    """The program, and what looks like its subcommand."""
    return shortened(" ".join([*words[:1], *(word for word in words[1:2] if word.isalpha())]))


def _described(summary: dict[str, Any]) -> list[str]:
    lines = [f"Transcripts: {summary['transcripts']}. Every call counts, whether or not the client asked about it."]
    for kind, counts in sorted(summary["calls"].items()):
        total = sum(counts.values())
        shares = ", ".join(f"{counts[key]} {word} ({counts[key] / total:.1%})" for key, word in _OUTCOMES.items())
        lines.append(f"{kind.title()}s: {total}. {shares}.")
    for key, title in (
        ("rules", "Rules that would have answered"),
        ("rejected", "Commands that would be approved, but were rejected or interrupted at the time"),
        ("reasons", "Why commands would be left to you"),
        ("unmatched", "Commands that have no rule"),
    ):
        rows = [f"{count:>7}  {what}" for what, count in summary[key].items()]
        more = [f"{'':>7}  and {len(rows) - _SHOWN} more"] * (len(rows) > _SHOWN)
        lines += ["", f"{title}:", *rows[:_SHOWN], *more] if rows else []
    return [*lines, "", "--list prints each call."]
