"""The live page, and the sign-in that it needs on an address other than loopback."""

from importlib.resources import files

from aiohttp import web

from panewatch.server.runtime import Runtime
from panewatch.server.web.access import ACCESS, CHALLENGE, needs_no_token, token_wanted
from panewatch.server.web.socket import STREAM

_STATIC = files(__package__) / "static"
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
# Even a name that slipped through as markup could run nothing, and load nothing.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def install(app: web.Application, runtime: Runtime) -> None:
    app.add_routes([web.get("/", _page), web.post("/", _sign_in)])
    app.add_routes(web.get(f"/static/{file.name}", _asset) for file in _STATIC.iterdir() if _is_asset(file.name))


@needs_no_token  # It asks for the token itself, so that a browser gets a form.
async def _page(request: web.Request) -> web.StreamResponse:
    upgrades = request.headers.get("Upgrade", "").lower() == "websocket"
    if request.app[ACCESS].may_view(request):
        return await request.app[STREAM].handle(request) if upgrades else _file("index.html")
    return _sign_in_form() if "text/html" in request.headers.get("Accept", "") else token_wanted(request)


@needs_no_token
async def _sign_in(request: web.Request) -> web.Response:
    try:
        token = (await request.post()).get("token")
    except (ValueError, LookupError):
        token = None
    response = web.Response(status=303, headers={"Location": "./"})
    if isinstance(token, str) and request.app[ACCESS].sign_in(token.strip(), response):
        return response
    return _sign_in_form(was_wrong=True)


@needs_no_token  # The files are the package's own, and the sign-in form needs its styles.
async def _asset(request: web.Request) -> web.Response:
    return _file(request.path.rpartition("/")[2])


def _is_asset(name: str) -> bool:
    return name.endswith((".css", ".js", ".svg"))


def _sign_in_form(was_wrong: bool = False) -> web.Response:
    response = _file("sign-in.html")
    if was_wrong:
        response.text = (response.text or "").replace('role="alert" hidden', 'role="alert"')
    response.set_status(401)
    response.headers.update(CHALLENGE)
    return response


def _file(name: str) -> web.Response:
    return web.Response(
        text=(_STATIC / name).read_text("utf-8"),
        content_type=_TYPES[name.rpartition(".")[2]],
        headers={"Content-Security-Policy": _POLICY},
    )
