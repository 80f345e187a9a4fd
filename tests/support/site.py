"""A loopback site that tests fill with pages. `127.0.0.1` and `localhost` make it two sites."""

import contextlib
import itertools
import threading
from dataclasses import dataclass, field, replace
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: object
    body: bytes

    @property
    def cookies(self):
        return {name: morsel.value for name, morsel in SimpleCookie(self.headers.get("Cookie", "")).items()}


@dataclass
class Response:
    body: object = b""  # Text, bytes, or an iterator of bytes to stream.
    status: int = 200
    headers: list = field(default_factory=list)
    type: str = "text/html; charset=utf-8"
    cache: str = "no-store"


def redirect(to, *headers):
    return Response(status=302, headers=[("Location", to), *headers])


def body_after(wait, answer):
    """The headers go at once, so the browser shows a document with no element until `wait` returns."""
    response = answer if isinstance(answer, Response) else Response(answer)

    def chunks():
        wait()
        yield response.body.encode() if isinstance(response.body, str) else response.body

    return replace(response, body=chunks())


class Site:
    def __init__(self, tls=None):
        self.routes = {}
        self.requests = []
        self.release = threading.Event()  # Handlers that hang wait for this.
        self._numbers = itertools.count(1)
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.site = self
        self.port = self._server.server_port
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True, do_handshake_on_connect=False)
        scheme = "https" if tls else "http"
        self.origin = f"{scheme}://127.0.0.1:{self.port}"
        self.other_origin = f"{scheme}://localhost:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        self.route("/whoami", lambda request: f"<p>user={request.cookies.get('sid', 'nobody')}</p>")
        self.route("/login", _login)
        self.route("/logout", Response("<p>bye</p>", headers=[("Set-Cookie", "sid=; Max-Age=0; Path=/")]))

    def route(self, path, answer):
        """`answer` is HTML, a Response, or a function from a Request to either. Returns the URL."""
        self.routes[path] = answer
        return self.origin + path

    def page(self, body, title="Test", other_site=False):
        path = f"/page/{next(self._numbers)}"
        self.route(path, f"<!doctype html><meta charset=utf-8><title>{title}</title>{body}")
        return (self.other_origin if other_site else self.origin) + path

    def hits(self, path):
        return [request for request in self.requests if request.path == path]

    def close(self):
        self.release.set()
        self._server.shutdown()
        self._server.server_close()


def _login(request):
    lifetime = "" if "session" in request.query else "; Max-Age=86400"
    cookie = f"sid={request.query.get('user', 'ada')}; HttpOnly; Path=/{lifetime}"
    return Response("<p>welcome</p>", headers=[("Set-Cookie", cookie)])


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Killed browsers drop their connections."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _answer(self):
        parts = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, parts.path, dict(parse_qsl(parts.query, True)), self.headers, body)
        site = self.server.site
        if request.path != "/favicon.ico":
            site.requests.append(request)
        answer = site.routes.get(request.path, Response("<p>no such page</p>", 404))
        answer = answer(request) if callable(answer) else answer
        response = answer if isinstance(answer, Response) else Response(answer)
        data = response.body.encode() if isinstance(response.body, str) else response.body
        self.send_response(response.status)
        length = ("Content-Length", len(data)) if isinstance(data, bytes) else ("Connection", "close")
        for name, value in [
            ("Content-Type", response.type),
            ("Cache-Control", response.cache),
            length,
            *response.headers,
        ]:
            self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(OSError):
            for chunk in [data] if isinstance(data, bytes) else data:
                self.wfile.write(chunk)

    do_GET = do_POST = do_PUT = do_DELETE = do_PATCH = _answer

    def log_message(self, *_):
        pass
