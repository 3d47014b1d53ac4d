import re
import subprocess
from pathlib import Path

import yaml

from panewatch.server.history.service import METRICS as HISTORY_METRICS
from panewatch.server.metrics.catalogue import AGENT_METRICS, EXPORTER_METRICS
from panewatch.server.web.page import METRICS as PAGE_METRICS
from panewatch.stack.metrics import METRICS as STACK_METRICS
from panewatch.supervisor.service import METRICS as SUPERVISOR_METRICS
from tests.alerts.parts import ALERTS, RULE_FILES
from tests.alerts.scenario import promtool_test

CASES = Path(__file__).with_name("rules.test.yml")
RULES = [rule for file in RULE_FILES for group in yaml.safe_load(file.read_text())["groups"] for rule in group["rules"]]
ALERT_RULES = {rule["alert"]: rule for rule in RULES if "alert" in rule}


def test_promtool_takes_the_rules():
    done = subprocess.run(["promtool", "check", "rules", "--lint-fatal", *RULE_FILES], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_rules_read_only_what_is_exported_or_recorded():
    read = {name for file in RULE_FILES for name in re.findall(r"[\w:]*panewatch_[\w:]+", file.read_text())}
    families = (*AGENT_METRICS, *EXPORTER_METRICS, *PAGE_METRICS, *STACK_METRICS, *SUPERVISOR_METRICS, *HISTORY_METRICS)
    exported = {family.name for family in families}
    recorded_by_up = {"instance:panewatch_removed:group"}
    assert read - exported == {rule["record"] for rule in RULES if "record" in rule} | recorded_by_up


def test_the_firing_and_quiet_cases():
    promtool_test(CASES)


def test_every_alert_has_a_firing_and_a_quiet_case():
    firing, quiet = set(), set()
    for case in yaml.safe_load(CASES.read_text())["tests"]:
        checks = case["alert_rule_test"]
        (firing if any(check["exp_alerts"] for check in checks) else quiet).add(checks[0]["alertname"])
    assert firing == set(ALERT_RULES)
    assert quiet == set(ALERT_RULES) - {"Watchdog"}


def test_every_alert_has_a_runbook_section_and_a_true_row_in_the_table():
    manual = (ALERTS.parent / "docs" / "alerts.md").read_text()
    assert set(re.findall(r"^### (\w+)$", manual, re.MULTILINE)) == set(ALERT_RULES)
    for name, rule in ALERT_RULES.items():
        assert rule["annotations"]["runbook"] == f"docs/alerts.md#{name.lower()}"
        assert f"| [`{name}`](#{name.lower()}) | {rule['labels']['severity']} | {rule.get('for', '-')} |" in manual
