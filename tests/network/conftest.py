import contextlib
from pathlib import Path

import pytest

from tests.support.proxies import echo_websocket
from tests.support.site import Response, Site, redirect


class Elsewhere:
    """A second site and a WebSocket server, and every way for a page of `site` to reach them."""

    WAYS = ("fetch", "redirect", "script", "worker", "websocket")

    def __init__(self, site, other, socket_port, socket_callers):
        self.site, self.socket_callers, self.socket_port = other, socket_callers, socket_port
        self.peers = set()
        self.start = site.page("<p>start</p>")
        site.route("/bounce", lambda request: redirect(request.query["to"]))
        for path in (*self.WAYS, "frame", "popup"):
            other.route(f"/{path}", Response("0", type="text/javascript" if path == "script" else "text/html"))
        other._server.verify_request = lambda _, sender: self.peers.add(sender[0]) or True

    def reached_by(self, profile, host="127.0.0.1"):
        profile.navigate(self.start)
        where = {"base": f"http://{host}:{self.site.port}", "socket": f"ws://{host}:{self.socket_port}"}
        code = Path(__file__).with_name("reach.js").read_text()
        return tuple(profile.run(f"return (\n{code})(arg)", arg=where)["value"])


@pytest.fixture
def elsewhere(site):
    with contextlib.closing(Site()) as other, echo_websocket() as socket:
        yield Elsewhere(site, other, *socket)
