"""What `panewatch up` does about signing in, TLS and a public address."""

import json
import re
import shlex
import ssl

from tests.deploy.support import Up, deliver_an_alert, is_running, run
from tests.support.exporter import PANEWATCH, fetch, panewatch
from tests.support.waiting import until
from tests.web.signing_in import certificate


def session(up, **proof):
    return json.loads(fetch(f"{up.url('exporter')}/api/session", json.dumps(proof).encode())[1])


def test_with_tls_and_a_public_url_its_link_scrape_and_webhook_work_and_no_secret_shows(home):
    cert, key = certificate(home / "tls", "box.example")
    up = Up(home, "prometheus", "alertmanager")
    up.env["PANEWATCH_NOTIFY"] = "json://me:hunter2@127.0.0.1:1/"
    with up.start("--tls-cert", "tls/cert.pem", "--tls-key", key, "--public-url", "https://box.example"):
        place, _, code = up.line("Sign in").split()[2].partition("/#signin=")
        assert place == up.url("exporter") and session(up, code=code)["signedIn"]
        assert ssl.get_server_certificate(("127.0.0.1", up.ports["exporter"])) == cert.read_text()
        deliver_an_alert(up.address("Alertmanager"), up.url("exporter"))

        # A proxy that leaves no trace shows itself, after which /metrics is closed even here.
        assert fetch(f"{up.url('exporter')}/metrics", headers={"Referer": "https://box.example/"})[0] == 401
        up.address("Prometheus")
        before = up.healthy_targets()[0]["lastScrape"]
        until(lambda: up.healthy_targets()[0]["lastScrape"] != before, "another scrape")

        names = ("prometheus", "alertmanager")
        servers = [each for each in up.descendants() if is_running(each) and each.name().startswith(names)]
        shown = up.log.read_text() + str([(each.cmdline(), each.environ()) for each in servers])
        shown += "".join(file.read_text() for file in up.state.glob("stack/*/config/**/*") if file.is_file())
        assert len(servers) == 2 and (up.state / "token").read_text() not in shown and "hunter2" not in shown


def test_a_services_log_gets_no_link(home):
    up = Up(home)
    up.env["JOURNAL_STREAM"] = "8:12345"
    with up.start():
        hint = re.search("`panewatch (open.*)`", up.line("Sign in"))[1]
        assert "#signin=" in panewatch(*shlex.split(hint), env={"BROWSER": "false"}).stdout
        assert "signin=" not in up.log.read_text()


def test_the_demos_hint_is_true_and_it_takes_answers_but_notifies_nobody(home):
    up = Up(home)
    with up.start("--demo", "--notify", "json://127.0.0.1:1/"):
        assert "--notify" in up.line("A demo ignores")
        up.line("Sign in")
        hint = session(up)
        token = run("sh", "-c", f"cat {hint['tokenFile']}", env=up.env).stdout
        assert session(up, token=token)["signedIn"]
        link = run("sh", "-c", hint["command"].replace("panewatch", shlex.join(PANEWATCH), 1), env=up.env).stdout
        assert session(up, code=link.strip().partition("#signin=")[2])["signedIn"]
        assert json.loads(fetch(f"{up.url('exporter')}/api/supervisor/escalations")[1])["mode"] == "manual"
