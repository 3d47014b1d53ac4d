import http.server
import socket
import threading

import pytest
from aiohttp import web

from panewatch.cli.remote import NoExporter, Refused, Remote
from panewatch.config.addresses import segment
from panewatch.config.settings import Settings
from panewatch.errors import UserError
from tests.support.waiting import free_port
from tests.web.served import HOSTILE_NAMES, agent


async def echo(request):
    return web.json_response({"sent": await request.json()})


def test_it_finds_the_exporter_by_its_settings_and_ignores_proxies(serve, monkeypatch):
    for variable in ("http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.setenv(variable, f"http://127.0.0.1:{free_port()}")
    served = serve(web.post("/echo", echo))
    served.publish(*map(agent, HOSTILE_NAMES))
    remote = Remote(served.settings)
    assert remote.post("/echo", ["é"]) == {"sent": ["é"]}
    assert tuple(remote.get(f"/api/agents/{segment(name)}/evidence")["name"] for name in HOSTILE_NAMES) == HOSTILE_NAMES


def test_a_route_that_the_exporter_lacks_suggests_a_restart(served):
    with pytest.raises(Refused, match="older release, restart it"):
        Remote(served.settings).get("/api/of-a-later-release")


def test_a_refusal_keeps_the_exporters_words(served):
    served.publish(agent("a"))
    with pytest.raises(Refused, match="No agent is named 'b'") as refused:
        Remote(served.settings, f"localhost:{served.port}/").get("/api/agents/b")
    assert (refused.value.status, refused.value.body["known"]) == (404, ["a"])


def test_the_wrong_state_folder_is_named_and_left_alone(served, home):
    remote = Remote(Settings(state_dir=str(home)), served.url)
    with pytest.raises(Refused, match=r"there is no .*token\. Give --state-dir"):
        remote.get("/api/agents/a/evidence")
    assert not (home / "token").exists()
    (home / "token").write_text("another")
    with pytest.raises(Refused, match="does not take the token"):
        remote.get("/api/agents/a/evidence")


def test_nothing_there():
    with pytest.raises(NoExporter, match="panewatch up"):
        Remote(Settings(), f"127.0.0.1:{free_port()}").get("/api/agents")


def test_another_program_is_no_exporter_and_never_gets_the_token(home):
    (home / "token").write_text("secret")
    seen = []

    class Other(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.headers["Authorization"])
            self.send_error(401)

    with http.server.HTTPServer(("127.0.0.1", 0), Other) as other:
        threading.Thread(target=other.handle_request, daemon=True).start()
        with pytest.raises(NoExporter, match="not a panewatch exporter"):
            Remote(Settings(state_dir=str(home)), f"127.0.0.1:{other.server_port}").get("/api/agents")
    assert seen == [None]


def test_silence_is_not_mistaken_for_absence():
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(UserError, match="gave no answer") as error:
        Remote(Settings(), f"127.0.0.1:{silent.getsockname()[1]}").get("/api/agents", timeout=0.2)
    assert not isinstance(error.value, NoExporter)


@pytest.mark.parametrize("url", ["ftp://localhost", "http://", "localhost:port", "http://[", "localhost:99999"])
def test_a_bad_url(url):
    with pytest.raises(UserError, match="--url"):
        Remote(Settings(), url)
