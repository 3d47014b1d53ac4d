"""The live page, and the sign-in that it needs on an address other than loopback."""

import html
from string import Template

from aiohttp import web

from panewatch.server.metrics.family import Family, FamilyCollector
from panewatch.server.runtime import Runtime
from panewatch.server.web import assets, sign_in
from panewatch.server.web.access import ACCESS, CHALLENGE, needs_no_token, token_wanted
from panewatch.server.web.socket import STREAM

_ADDRESS = Family[str](
    "panewatch_page_info", "Always 1. The address of the page, for links to it.", lambda url: {(url,): 1}, ("url",)
)
METRICS = (_ADDRESS, *sign_in.METRICS)
# Even a name that slipped through as markup could run nothing, and load nothing.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def install(app: web.Application, runtime: Runtime) -> None:
    sign_in.install(app, runtime)
    runtime.registry.register(FamilyCollector([_ADDRESS], lambda: runtime.settings.page_url))
    app.add_routes([web.get("/", _page), web.post("/", _take_form)])
    app.add_routes(assets.routes())


@needs_no_token  # It asks for the token itself, so that a browser gets a form.
async def _page(request: web.Request) -> web.StreamResponse:
    upgrades = request.headers.get("Upgrade", "").lower() == "websocket"
    if request.app[ACCESS].may_view(request):
        return await request.app[STREAM].handle(request) if upgrades else _document("index.html")
    return _sign_in_form(request) if "text/html" in request.headers.get("Accept", "") else token_wanted(request)


@needs_no_token
async def _take_form(request: web.Request) -> web.Response:
    try:
        token = (await request.post()).get("token")
    except (ValueError, LookupError):
        token = None
    if isinstance(token, str) and request.app[ACCESS].is_token(token.strip()):
        return request.app[sign_in.SIGN_IN].redirect_signed_in(request)
    return _sign_in_form(request, "That is not this exporter's token.")


def _sign_in_form(request: web.Request, problem: str = "") -> web.Response:
    response, hint = _document("sign-in.html"), request.app[sign_in.SIGN_IN].hint(request)
    texts = {"command": hint.command, "token_file": hint.token_file, "problem": problem}
    response.text = Template(response.text or "").substitute({key: html.escape(text) for key, text in texts.items()})
    response.set_status(401)
    response.headers.update(CHALLENGE)
    return response


def _document(name: str) -> web.Response:
    text = (assets.STATIC / name).read_text("utf-8")
    return web.Response(text=text, content_type="text/html", headers={"Content-Security-Policy": _POLICY})
