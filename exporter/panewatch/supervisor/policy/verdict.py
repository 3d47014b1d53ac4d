"""The verdict of the rules on a pending call: allow it, refuse it, or leave it to a person."""

import contextlib
import os.path
import re
from collections.abc import Sequence
from typing import NamedTuple

from panewatch.clients.keyboard import Choice
from panewatch.config.patterns import may_name, names
from panewatch.config.shell import simple_words
from panewatch.config.supervision import Rule, Supervision
from panewatch.model import Action, ToolCall
from panewatch.supervisor.policy.allow import LineCheck
from panewatch.supervisor.policy.deny import denial, with_wrapped
from panewatch.supervisor.policy.files import FileCheck
from panewatch.supervisor.policy.paths import Location, Match, resolve
from panewatch.supervisor.policy.plain_line import read_plain
from panewatch.supervisor.policy.rules import NO_RULE, Access, NotCovered, Rules, shortened
from panewatch.supervisor.policy.syntax import WRITING, Command, every_command, is_too_long

DECISIONS = {Choice.ONCE: "allow", Choice.REMEMBER: "allow", Choice.REFUSE: "deny", None: "ask"}
_NO_PATH = re.compile("[\0\ud800-\udfff]")
_ACCESS: dict[Action, Access] = {Action.WRITE: "write", Action.EDIT: "write", Action.READ: "read"}


class Verdict(NamedTuple):
    choice: Choice | None  # None leaves it to a person
    why: str
    part: str = ""  # of a line, where it is not the whole line that decided
    rules: tuple[Rule, ...] = ()  # those that answered it

    @property
    def decision(self) -> str:
        return DECISIONS[self.choice]

    def __str__(self) -> str:
        return f"{self.why}: {self.part}" if self.part else self.why


def judge(
    call: ToolCall,
    project: str,
    agent_names: Sequence[str],
    config: Supervision,
    config_file: str = "",
    plain_name: str = "",
) -> Verdict:
    """No rule allows a change to `config_file`. Only a deny rule takes `plain_name`, which teams may share."""
    if not (call.target and os.path.isabs(project)) or _NO_PATH.search(call.target + call.cwd):
        return Verdict(None, "its paths cannot be resolved")
    allow = [rule for rule in config.allow if names(rule.agent, *agent_names)]
    deny = [rule for rule in config.deny if may_name(rule.agent, *agent_names, *filter(None, [plain_name]))]
    rules, at = Rules(allow, deny, config.variables, config_file), Location(resolve(project), call.cwd or project)
    if call.action is not Action.COMMAND:
        return _judge_file(call, rules, at)
    verdict = _judge_line(call.target, rules, at, config.compound)
    return verdict._replace(part="" if verdict.part.strip() == call.target.strip() else shortened(verdict.part))


def agreed(verdicts: Sequence[Verdict]) -> Verdict:
    """The verdict on a dialog, from those on each pending call that it may be about."""
    if not verdicts:
        return Verdict(None, "the dialog shows no pending call that a rule can name")
    if len({verdict.choice for verdict in verdicts}) > 1:
        return Verdict(None, "the dialog may be about either of two calls")
    return verdicts[0]


def unless_special(verdict: Verdict, is_plain: bool) -> Verdict:
    """A call may ask for more than its command or path says, such as to leave the client's sandbox."""
    return (
        verdict
        if is_plain or verdict.decision != "allow"
        else Verdict(None, "the call has an argument that no rule covers")
    )


def _judge_file(call: ToolCall, rules: Rules, at: Location) -> Verdict:
    if (access := _ACCESS.get(call.action)) is None:
        return Verdict(None, NO_RULE)
    match, rule = rules.denying(access, call.target, at)
    if match and rule:
        return _denied(match, rule, "")
    if not (allowing := rules.allowing(access, call.target, at)):
        return Verdict(None, NO_RULE)
    # A client that asks no more would never show the writes, or file commands, that a deny rule is there to stop.
    holds_config = bool(rules.config_file) and at.is_inside(rules.config_file)
    if any(rule.remember for rule in allowing) and all(rule.read for rule in rules.deny) and not holds_config:
        return Verdict(Choice.REMEMBER, 'allow write = "**", remember', rules=(allowing[0],))
    return Verdict(Choice.ONCE, f"allow {allowing[0]}", rules=(allowing[0],))


def _judge_line(line: str, rules: Rules, at: Location, compound: bool) -> Verdict:
    commands = _commands_in(line) if rules.deny else []
    if verdict := _denial_of(line, commands, rules, at):
        return verdict
    if not at.is_inside("."):
        return Verdict(None, "the agent stands outside its project")
    try:
        used = tuple(dict.fromkeys(_allowing(line, commands, rules, at, compound)))
    except NotCovered as refusal:
        return Verdict(None, refusal.why, refusal.part)
    return Verdict(Choice.ONCE, "allow " + ", ".join(map(str, used)), rules=used)


def _commands_in(line: str) -> list[Command]:
    """For the deny rules. An allow rule must never see a command otherwise than they do."""
    if not is_too_long(line) and (words := simple_words(line)):
        return with_wrapped([Command(line, tuple(words))])
    with contextlib.suppress(NotCovered):
        return with_wrapped(step for step in read_plain(line) if isinstance(step, Command))
    return with_wrapped(every_command(line))


def _denial_of(line: str, commands: Sequence[Command], rules: Rules, at: Location) -> Verdict | None:
    found = [(*denial(rule, line, commands), rule) for rule in rules.deny if rule.command or rule.exactly]
    has_moved = any(each.words[:1] in (("cd",), ("pushd",)) for each in commands)
    for each in (redirection for command in commands for redirection in command.redirections):
        # After a `cd`, only the check of the whole line knows where a path leads.
        if each.operator in (*WRITING, "<") and not (has_moved and not os.path.isabs(each.target)):
            match, rule = rules.denying("read" if each.operator == "<" else "write", each.target, at)
            found += [(match, each.text, rule)] if rule and not each.target.startswith("/dev/") else []
    best, part, by_rule = max(found, key=lambda each: each[0], default=(Match.NO, "", None))
    return _denied(best, by_rule, part) if best and by_rule else None


def _denied(match: Match, rule: Rule, part: str) -> Verdict:
    if match is Match.SURELY:
        return Verdict(Choice.REFUSE, f"deny {rule}", part, (rule,))
    return Verdict(None, f"it may match deny {rule}", part)


def _allowing(line: str, commands: Sequence[Command], rules: Rules, at: Location, compound: bool) -> list[Rule]:
    if whole := next((rule for rule in rules.allow if rule.exactly == line), None):
        files = FileCheck(rules, compound=compound)
        for command in commands:
            files.denied_paths(command, at)
        return [whole]
    words = None if is_too_long(line) else simple_words(line)
    is_plain = compound or not words
    check = LineCheck(rules, at.project, compound=is_plain)
    # Without `compound` a line is still gone through, to say what else would keep it from matching.
    check.steps(read_plain(line) if is_plain else [Command(line, tuple(words or ()))], at.cwd)
    if not check.used:
        raise NotCovered(line, NO_RULE)
    if is_plain and not compound:
        raise NotCovered(line, "it is no simple command, and `compound` is off")
    return check.used
