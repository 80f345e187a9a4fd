"""The dashboard's routes. All but the live views begin with its token."""

import contextlib
import os
import secrets
import sys
import threading
import webbrowser
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import pydantic
from starlette.applications import Starlette
from starlette.requests import Request as HttpRequest
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from cloakctl.client.dispatch import dispatch
from cloakctl.contract.declare import Result
from cloakctl.contract.request import Caller, Request
from cloakctl.location import PACKAGES
from cloakctl.schedules.ticker import ticking
from cloakctl.server.address import Address
from cloakctl.server.calls import in_thread
from cloakctl.server.dashboard.access import is_same, refusal, response_headers, same_origin_only
from cloakctl.server.dashboard.live_views import LiveViews
from cloakctl.server.listen import error_response, json_response, run_server
from registry.errors import NotAllowed, TooLarge, Usage, explain
from registry.hints import ssh_tunnel
from registry.home import Home

PORT = 3743
OWNER = "dashboard"
_MAX_BODY_BYTES = 1 << 16
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_WRONG_LINK = "This link does not work. Use the one that `cloakctl dashboard` printed: it is new at each start."

Endpoint = Callable[[HttpRequest], Awaitable[Response]]


class _VerbCall(pydantic.BaseModel):
    verb: str
    args: Result = {}


class Dashboard:
    def __init__(self, home: Home, offered: Mapping[str, set[str]]) -> None:
        self.token = secrets.token_hex(24)
        self._launch_token: str | None = None
        self._home = home
        self._offered = offered
        # Read now, so that an upgrade under a running dashboard cannot mix two releases.
        paths = (Path(PACKAGES, "bridge", "live", "theme.css"), *Path(__file__).with_name("static").iterdir())
        self._files = {path.name: path.read_bytes() for path in paths if path.suffix in _TYPES}

    def app(self) -> ASGIApp:
        routes = [
            *LiveViews(self._home).routes(),
            Route("/launch/{token}", self._launch),
            Route("/{token}/call", self._guarded(self._call), methods=["POST"]),
            Route("/{token}/report/{name}/{run}", self._guarded(self._report)),
            Route("/{token}/{file:path}", self._guarded(self._file)),
            Route("/", lambda _: refusal(_WRONG_LINK, 401)),
        ]
        return same_origin_only(Starlette(routes=routes))

    def launch_path(self) -> str:
        """It works once. A browser is handed its URL on a command line, which other users can read."""
        self._launch_token = secrets.token_hex(24)
        return f"/launch/{self._launch_token}"

    async def _launch(self, request: HttpRequest) -> Response:
        if not (self._launch_token and is_same(self._launch_token, request.path_params["token"])):
            return refusal(_WRONG_LINK, 401)
        self._launch_token = None
        return RedirectResponse(f"/{self.token}/", headers=response_headers())

    def _guarded(self, endpoint: Endpoint) -> Endpoint:
        async def answer(request: HttpRequest) -> Response:
            if not is_same(self.token, request.path_params["token"]):
                return refusal(_WRONG_LINK, 401)
            try:
                response = await endpoint(request)
            except Exception as error:
                response = error_response(explain(error), 409)
            for name, value in response_headers().items():
                response.headers.setdefault(name, value)
            return response

        return answer

    async def _file(self, request: HttpRequest) -> Response:
        if (name := request.path_params["file"] or "index.html") not in self._files:
            return refusal("There is no such page.", 404)
        return Response(self._files[name], media_type=_TYPES[Path(name).suffix])

    async def _dispatch(self, verb: str, args: Result) -> Result:
        """It goes on if the page is closed, as a run that was started there should."""
        return await in_thread(lambda: dispatch(Request(verb, args, Caller(owner=OWNER)), self._home))

    async def _call(self, request: HttpRequest) -> Response:
        hint = "Reload the page. Scripts have the CLI, the SDK and `cloakctl serve`."
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _MAX_BODY_BYTES:
                raise TooLarge(f"A call to the dashboard may hold {_MAX_BODY_BYTES >> 10} KiB.", hint)
        try:
            asked = _VerbCall.model_validate_json(body)
        except pydantic.ValidationError:
            raise Usage("The body is not a JSON object with `verb` and `args`.", hint) from None
        if asked.verb not in self._offered or not asked.args.keys() <= self._offered[asked.verb]:
            raise NotAllowed("The dashboard does not make that call.", hint)
        return json_response(await self._dispatch(asked.verb, asked.args))

    async def _report(self, request: HttpRequest) -> Response:
        report = await self._dispatch("dashboard-report", {key: request.path_params[key] for key in ("name", "run")})
        return HTMLResponse(report["html"], headers=response_headers("style-src 'unsafe-inline'; sandbox"))


def _has_desktop() -> bool:
    """Without one, `webbrowser` would start a text browser in this terminal."""
    return sys.platform == "darwin" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))


def run(
    home: Home,
    offered: Mapping[str, set[str]],
    port: int | None,
    announce: Callable[[Result], None],
    *,
    open_browser: bool,
) -> None:
    dashboard = Dashboard(home, offered)
    with contextlib.ExitStack() as stack:

        def on_listening(listening: Result) -> None:
            url = listening["url"]
            announce({"url": url, "ssh": ssh_tunnel(urlsplit(url).port or 80)})
            stack.enter_context(ticking(home))
            if open_browser and _has_desktop():  # In a thread, since some commands return only when the browser ends.
                link = urljoin(url, dashboard.launch_path())
                threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()

        run_server(dashboard.app(), Address(port=port), PORT, on_listening, f"/{dashboard.token}/", ws=True)
