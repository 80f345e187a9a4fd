"""A reverse proxy in front of an app, through which a test changes what the app shows and answers."""

import contextlib
import http.client
import select
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

_HOP_HEADERS = ("connection", "content-length", "transfer-encoding", "keep-alive", "content-security-policy")
HANG_UP = object()


class Front:
    def __init__(self, app):
        self.app = app
        self.reset()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.front = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def reset(self):
        self.markup = ""  # Added to the end of each page.
        self.write_seconds = 0
        self.answer = lambda method, path: None  # Or `(status, headers, body)`, or HANG_UP, in place of the app's.

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Killed browsers drop their connections."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        front = self.server.front
        address = urlsplit(front.app.origin)
        if "Upgrade" in self.headers:
            return self._tunnel(address)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = front.answer(self.command, urlsplit(self.path).path)
        if answer is HANG_UP or self.headers.get("Accept") == "text/event-stream":
            self.close_connection = True
            return None
        time.sleep(0 if self.command == "GET" else front.write_seconds)
        status, headers, data = answer or self._ask(address, body)
        if any(name.lower() == "content-type" and "text/html" in value for name, value in headers):
            data = data.replace(front.app.origin.encode(), front.origin.encode())
            data += front.markup.encode() if self.headers.get("Sec-Fetch-Dest") == "document" else b""
        self.send_response_only(status)
        for name, value in headers:
            if name.lower() not in _HOP_HEADERS:
                self.send_header(name, value.replace(front.app.origin, front.origin))
        self.send_header("Content-Length", len(data))
        self.end_headers()
        return self.wfile.write(data)

    def _ask(self, address, body):
        # A page that came compressed, or from the browser's cache, could not be changed.
        left_out = ("accept-encoding", *("if-none-match",) * (self.headers.get("Sec-Fetch-Dest") == "document"))
        headers = {name: value for name, value in self.headers.items() if name.lower() not in left_out}
        with contextlib.closing(http.client.HTTPConnection(address.hostname, address.port, timeout=60)) as connection:
            connection.request(self.command, self.path, body, headers)
            response = connection.getresponse()
            return response.status, response.getheaders(), response.read()

    def _tunnel(self, address):
        self.close_connection = True
        with socket.create_connection((address.hostname, address.port)) as app:
            head = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
            app.sendall(f"{self.requestline}\r\n{head}\r\n".encode("latin-1"))
            other = {app: self.connection, self.connection: app}
            while True:
                for end in select.select(list(other), [], [])[0]:
                    if not (data := end.recv(1 << 16)):
                        return
                    other[end].sendall(data)

    do_GET = do_POST = do_PUT = do_DELETE = do_PATCH = _serve

    def log_message(self, *_):
        pass
