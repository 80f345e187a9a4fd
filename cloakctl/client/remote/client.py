"""Calls to a `cloakctl serve`, with the results and errors that they would have on this machine."""

import base64
import contextlib
import http.client
import os
import socket
from collections.abc import Callable, Iterator
from urllib.parse import urlsplit

import orjson

from cloakctl.client.cancel import on_cancel, was_cancelled
from cloakctl.client.remote.files import CallerFiles
from cloakctl.client.remote.protocol import CALL_ROUTE, TOKEN_VARIABLE
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Result
from cloakctl.contract.request import Request
from cloakctl.contract.secrets import scrub_url
from registry.errors import CloakError, Interrupted, Network, NotAllowed, Usage, from_document
from registry.home import Home

SILENCE_SECONDS = 20.0
_BROKEN = (OSError, http.client.HTTPException, orjson.JSONDecodeError)


class Server:
    def __init__(self, url: str, token: str | None = None) -> None:
        self._url = urlsplit("")
        with contextlib.suppress(ValueError):
            parts = urlsplit(url)
            self._port, self._url = parts.port, parts
        if self._url.scheme not in ("http", "https") or not self._url.hostname or "@" in self._url.netloc:
            raise Usage(f"{scrub_url(url)[:200]!r} is not a server's URL.", "Write it like http://127.0.0.1:3741.")
        self._token = (os.environ.get(TOKEN_VARIABLE, "") if token is None else token).strip()
        if not (self._token and self._token.isascii() and self._token.isprintable()):
            raise NotAllowed(
                "The bearer token is missing or malformed.", f"Set ${TOKEN_VARIABLE} to the server's token."
            )

    def dispatch(self, request: Request, emit: Callable[[Result], None] | None = None) -> Result:
        """It is sent once, and never again."""
        call = Call(request, Home(), was_cancelled=was_cancelled)
        try:
            return self._exchange(call, emit)
        except KeyboardInterrupt:
            if not (call.can_resume and call.began_acting):
                raise
            message = "Interrupted. The server keeps the results so far."
            raise Interrupted(message, "Run the same command with --resume.") from None

    def _exchange(self, call: Call, emit: Callable[[Result], None] | None) -> Result:
        call.request.encode()  # It names an argument that JSON cannot carry.
        files = CallerFiles(call)
        body = orjson.dumps(files.envelope(streams=emit is not None))
        with contextlib.closing(self._connect()) as connection:
            link = connection.sock
            with on_cancel(lambda: link.shutdown(socket.SHUT_RDWR)):
                call.began_acting = True
                lines = self._answer(call, connection, body)
                while True:
                    match files.as_saved(next(lines)):
                        case {"file": str(path)}:
                            files.save(path, _parts(lines))
                        case {"emit": dict(document)} if emit:
                            emit(document)
                        case {"failure": dict(document)}:
                            raise from_document(document)
                        case {"result": dict(result)}:
                            return result

    def _connect(self) -> http.client.HTTPConnection:
        kind = http.client.HTTPSConnection if self._url.scheme == "https" else http.client.HTTPConnection
        try:
            connection = kind(self._url.netloc, timeout=SILENCE_SECONDS)
            connection.connect()
        except (*_BROKEN, UnicodeError) as error:
            raise Network(
                f"Cannot reach {self._url.netloc}: {getattr(error, 'strerror', None) or error}.",
                "Check that `cloakctl serve` runs there. For a certificate of your own, set SSL_CERT_FILE.",
            ) from None
        return connection

    def _answer(self, call: Call, connection: http.client.HTTPConnection, body: bytes) -> Iterator[Result]:
        """Its lines. It raises rather than end."""
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        cause = "it hung up"
        try:
            with contextlib.suppress(ConnectionError):  # A refusal may come before the body is through.
                connection.request("POST", self._url.path.rstrip("/") + CALL_ROUTE, body, headers)
            with connection.getresponse() as response:
                if response.status != 200:
                    raise self._refusal(call, response)
                yield from map(orjson.loads, response)
        except _BROKEN as error:
            cause = str(error) or cause
        raise call.cut_off(f"The server did not finish its answer ({cause}).", "See the server's log.", Network)

    def _refusal(self, call: Call, response: http.client.HTTPResponse) -> CloakError:
        with contextlib.suppress(orjson.JSONDecodeError):
            match document := orjson.loads(response.read(1 << 16)):
                case {"error": str(), "code": str(), "hint": str()}:
                    return from_document(document)
        call.began_acting = response.status >= 500  # A proxy may have passed the call on before it gave up.
        hint = "Check that the URL is that of a `cloakctl serve`."
        return call.cut_off(f"{self._url.netloc} answered HTTP {response.status}.", hint, Network)


def _parts(lines: Iterator[Result]) -> Iterator[bytes]:
    for line in lines:
        if line.get("data") == "":
            return
        yield base64.b64decode(line.get("data", ""))
