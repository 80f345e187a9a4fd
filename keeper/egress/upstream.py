"""The proxy that `--proxy` names. If it fails, the connection fails: nothing here can go direct."""

import asyncio
import base64
from dataclasses import dataclass

from cloakctl.contract.proxy_url import Proxy, authority
from keeper.egress import socks
from keeper.egress.http import MAX_HEAD_BYTES, HttpHead, exchange
from keeper.egress.streams import STREAM_ERRORS, Stream, cause_of
from registry.compat import keep_released_names
from registry.errors import Network
from registry.hints import Hint, command

_CONNECT_SECONDS = 10
_TUNNEL_SECONDS = 25
_LOGIN_NEEDED = 407
_TUNNEL_REFUSED = (403, 405, 501)  # As from Squid, which by default tunnels only to port 443.


class UpstreamProxy:
    def __init__(self, proxy: Proxy, profile: str) -> None:
        self._proxy = proxy
        self._reopen = command("close", profile=profile), command("open", profile=profile).with_flags(proxy="URL")
        credentials = proxy.login and base64.b64encode(b":".join(proxy.login)).decode()
        self._headers = (f"Proxy-Authorization: Basic {credentials}",) if credentials else ()

    async def connect(self, host: str, port: int) -> "Stream | HttpForwarder":
        """The proxy resolves the name, so no lookup leaves this machine."""
        stream = await self._open()
        ask = self._connect_socks if self._proxy.scheme == "socks5" else self._connect_http
        tunnel = False
        try:
            refusal = await asyncio.wait_for(ask(stream, host, port), _TUNNEL_SECONDS)
            tunnel = refusal is None
            return refusal or stream
        except TimeoutError:
            raise self._failed(f"did not answer within {_TUNNEL_SECONDS} s", "Check its scheme and port") from None
        except STREAM_ERRORS:
            fault = f"hung up, or is not a proxy that speaks {self._proxy.scheme}"
            raise self._failed(fault, "Check its scheme and port") from None
        finally:
            if not tunnel:
                stream[1].close()

    async def forward(self, request: HttpHead, client: Stream, destination: str) -> None:
        server = await self._open()
        try:
            sent = request.with_origin(f"http://{destination.removesuffix(':80')}").without_keep_alive(*self._headers)
            await exchange(sent, client, server, self._check_login)
        finally:
            server[1].close()

    async def _open(self) -> Stream:
        proxy = self._proxy
        try:
            opening = asyncio.open_connection(proxy.host, proxy.port, ssl=proxy.scheme == "https", limit=MAX_HEAD_BYTES)
            return await asyncio.wait_for(opening, _CONNECT_SECONDS)
        except OSError as error:
            raise self._failed(f"could not be reached: {cause_of(error)}", "Check that it is up") from None

    async def _connect_socks(self, stream: Stream, host: str, port: int) -> "HttpForwarder | None":
        if not await socks.authenticate(stream, self._proxy.login):
            raise self._login_refused()
        if status := await socks.connect(stream, host, port):
            raise self._no_connection(authority(host, port), socks.REASONS.get(status, f"status {status}"))
        return None

    async def _connect_http(self, stream: Stream, host: str, port: int) -> "HttpForwarder | None":
        destination = authority(host, port)
        stream[1].write(HttpHead("CONNECT", destination, "HTTP/1.1", (f"Host: {destination}", *self._headers)).encode())
        answer = await HttpHead.read(stream[0])
        self._check_login(answer)
        if answer.status == 401:  # Tinyproxy's answer to a wrong password. No site has spoken yet.
            raise self._login_refused()
        if answer.status // 100 == 2:
            return None
        error = self._no_connection(destination, f"status {answer.status}")
        if answer.status in _TUNNEL_REFUSED:
            return HttpForwarder(self, destination, error)
        raise error

    def _check_login(self, answer: HttpHead) -> None:
        if answer.status == _LOGIN_NEEDED:
            raise self._login_refused()

    def _login_refused(self) -> Network:
        fault = "refused the user name and password" if self._proxy.login else "wants a user name and password"
        return self._failed(fault, "Put them in the URL, with % written as %25")

    def _no_connection(self, destination: str, reason: str) -> Network:
        return self._failed(f"did not connect to {destination}: {reason}", "Check the URL and the proxy's rules")

    def _failed(self, fault: str, remedy: str) -> Network:
        return Network(
            f"The proxy {self._proxy} {fault}.", Hint(f"{remedy}. To change the proxy, run ", *self._reopen, ".")
        )


@dataclass(frozen=True)
class HttpForwarder:
    """An HTTP proxy that will not tunnel to a port may still pass on plain HTTP requests to it."""

    upstream: UpstreamProxy
    destination: str
    refusal: Network

    async def forward(self, client: Stream, request: HttpHead | None) -> None:
        if request is None:
            begun = await client[0].readexactly(1)
            if not begun.isalpha():  # TLS.
                raise self.refusal
            request = await HttpHead.read(client[0], begun)
        await self.upstream.forward(request, client, self.destination)


keep_released_names(__name__)
