"""A site that keeps its login in a session cookie and a counter in localStorage: what browsers lose first."""

import contextlib
import html
import secrets
import threading
from collections.abc import Iterator
from http import HTTPStatus
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import parse_qsl

PASSWORD = "correct-horse"


class DemoSite(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.sessions: dict[str, str] = {}

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A browser that is killed drops its connections."""


class _Handler(BaseHTTPRequestHandler):
    server: DemoSite

    def do_GET(self) -> None:
        session = SimpleCookie(self.headers.get("Cookie", "")).get("session")
        name = session and self.server.sessions.get(session.value)
        page = Path(__file__).with_name("account.html" if name else "sign_in.html").read_text()
        self._answer(HTTPStatus.OK, {}, Template(page).substitute(name=html.escape(name or "")))

    def do_POST(self) -> None:
        form = dict(parse_qsl(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()))
        if form.get("password") != PASSWORD:
            self._answer(HTTPStatus.SEE_OTHER, {"Location": "/"})
            return
        session = secrets.token_hex(16)
        self.server.sessions[session] = form.get("name", "")
        self._answer(HTTPStatus.SEE_OTHER, {"Location": "/", "Set-Cookie": f"session={session}; HttpOnly; Path=/"})

    def _answer(self, status: HTTPStatus, headers: dict[str, str], page: str = "") -> None:
        self.send_response(status)
        for name, value in {"Content-Type": "text/html", "Cache-Control": "no-store", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(page.encode())

    def log_message(self, format: str, *args: Any) -> None:
        """The demo prints commands, not requests."""


@contextlib.contextmanager
def running() -> Iterator[DemoSite]:
    with DemoSite() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextlib.contextmanager
def serve() -> Iterator[str]:
    """Yields the site's URL."""
    with running() as site:
        yield site.url
