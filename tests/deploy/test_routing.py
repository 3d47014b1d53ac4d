"""A person's own Alertmanager config, as `up` fits it."""

import glob
import shutil
from pathlib import Path

import pytest
import yaml

from panewatch.config.settings import Settings, StackSettings
from panewatch.errors import UserError
from panewatch.stack.provision.routing import Routing
from tests.deploy.support import REPOSITORY, run

MINE = """\
# Théirs: http://127.0.0.1:3848/api/alerts
templates: ['templates/*.tmpl']
time_intervals:
  - name: evening
    time_intervals: [{times: [{start_time: 17:00, end_time: 24:00}]}]
route: {receiver: both}
receivers:
  - name: both
    slack_configs:
      - api_url_file: &slack secrets/slack  # beside this file
        channel: '#agents'
      - api_url_file: *slack
        channel: '#more'
    pagerduty_configs:
      - routing_key_file: >-
          ~/pagerduty
        details: {spec_file: '{{ .CommonLabels.agent }}'}
    webhook_configs:
      - url: "http://localhost:3848/api/alerts"
        http_config: {authorization: {credentials_file: webhook-token}}
"""


def routing(file):
    return Routing(Settings(stack=StackSettings(alertmanager_config=str(file))))


def fit(file, folder):
    text, copies = routing(file).fitted("127.0.0.1:4000", str(folder))
    for name, data in {**copies, "alertmanager.yml": text.encode()}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    run("amtool", "check-config", folder / "alertmanager.yml")
    return text


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_what_it_names_comes_along_and_the_rest_is_untouched(home, encoding, newline):
    files = {"mine/secrets/slack": "slack", "pagerduty": "key", "mine/templates/a.tmpl": '{{ define "a" }}{{ end }}'}
    for name, content in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(content)
    (home / "mine/alertmanager.yml").write_text(MINE, encoding, newline=newline)

    text = fit(home / "mine/alertmanager.yml", home / "fitted")

    config = yaml.safe_load(text)
    [receiver] = config["receivers"]
    assert [Path(each["api_url_file"]).read_text() for each in receiver["slack_configs"]] == ["slack", "slack"]
    assert Path(receiver["pagerduty_configs"][0]["routing_key_file"]).read_text() == "key"
    assert [Path(file).read_text() for file in glob.glob(config["templates"][0])] == [files["mine/templates/a.tmpl"]]
    [webhook] = receiver["webhook_configs"]
    assert webhook["url"] == "http://127.0.0.1:4000/api/alerts"
    assert webhook["http_config"]["authorization"]["credentials_file"] == f"{home}/fitted/webhook-token"
    pairs = enumerate(zip(MINE.splitlines(), text.splitlines(), strict=True), 1)
    assert [number for number, (before, after) in pairs if before != after] == [2, 10, 15, 16, 19, 20]


def test_templates_are_found_whatever_the_folders_are_called(home, monkeypatch):
    odd = home / "a [b] *? \\c"
    odd.mkdir()
    monkeypatch.setenv("HOME", str(odd))
    for name in ("beside", "home"):
        (odd / f"{name}.tmpl").write_text(f'{{{{ define "{name}" }}}}from {name}{{{{ end }}}}')
    (odd / "mine.yml").write_text("templates: [b*.tmpl, ~/h*.tmpl]\nroute: {receiver: a}\nreceivers: [{name: a}]\n")

    patterns = yaml.safe_load(fit(odd / "mine.yml", odd / "fitted"))["templates"]

    flags = [f"--template.glob={each}" for each in patterns]
    text = '--template.text={{ template "beside" }}, {{ template "home" }}'
    assert "from beside, from home" in run("amtool", "template", "render", *flags, text).stdout


@pytest.mark.parametrize(("name", "secret"), [("slack", "slack-url"), ("pagerduty", "pagerduty-key")])
def test_each_example_passes_once_its_secret_is_beside_it(home, name, secret):
    mine = shutil.copy(REPOSITORY / f"alerts/examples/{name}.yml", home)
    with pytest.raises(UserError, match=secret):
        routing(mine)
    (home / secret).write_text("made-up")
    assert f"_file: {secret}" not in fit(mine, home / "fitted")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "is no Alertmanager config"),
        ("route:\n\treceiver: a\n", "not valid YAML: line 2"),
        ("route: \x01", "not valid YAML"),
        ("route: " + "[" * 5000, "not valid YAML"),
        ("global: {slack_api_url_file: absent}", "absent: no such file or directory. Create it"),
    ],
    ids=["empty", "tab", "control", "deep", "secret"],
)
def test_a_bad_config_is_refused_in_one_line(home, text, complaint):
    (home / "mine.yml").write_text(text)
    with pytest.raises(UserError, match=complaint) as refusal:
        routing(home / "mine.yml")
    assert "\n" not in str(refusal.value)
