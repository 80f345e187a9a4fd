"""A browser that someone else runs. "Launching" it connects, and closing it only detaches."""

import base64
import logging
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit, urlunsplit

import orjson

from cloakctl.engines.catalog import Engine
from cloakctl.engines.remote import remote_engine, shown_endpoint
from keeper.base.spec import LaunchSpec
from keeper.engines.base import Launch
from registry.errors import LaunchFailed

if TYPE_CHECKING:
    from keeper.drivers.base import Driver

_CONNECT_SECONDS = 15
_PING_SECONDS = 5  # A link that drops silently is noticed within twice this, and more if it is busy.
_VERSION_BYTES = 1 << 16

_quiet = logging.getLogger("websockets.remote")
_quiet.disabled = True  # It would log the URL and the headers.


class RemoteSpec(LaunchSpec):
    @property
    def engine(self) -> Engine:
        return remote_engine()


class RemoteLaunch(Launch):
    async def connect(self) -> "Driver":
        import asyncio
        from http.client import HTTPException

        from websockets.asyncio.client import connect
        from websockets.exceptions import InvalidStatus, WebSocketException

        from keeper.drivers.cdp.login_hooks import CdpLoginHooks
        from keeper.drivers.cdp.remote import RemoteBrowser
        from keeper.drivers.cdp.websocket import link_over

        endpoint = str(self.spec.options.endpoint)
        url, headers = _split_credentials(endpoint, self.spec.options.endpoint_header or [])
        try:
            if url.lower().startswith("http"):
                url = await asyncio.to_thread(_discover, url, headers)
            self._socket = await connect(
                url,
                additional_headers=headers,
                max_size=None,
                compression=None,
                proxy=None,
                open_timeout=_CONNECT_SECONDS,
                ping_interval=_PING_SECONDS,
                logger=_quiet,
            )
        except (OSError, ValueError, KeyError, TypeError, HTTPException, WebSocketException) as error:
            # Not the error's own message, which may quote the URL.
            status = error.response.status_code if isinstance(error, InvalidStatus) else getattr(error, "status", None)
            cause = getattr(getattr(error, "reason", error), "strerror", None) or "it does not answer as CDP does"
            cause = f"it answered {status}" if status else cause
            raise LaunchFailed(
                f"Could not connect to {shown_endpoint(endpoint)}: {cause}.", self.launch_hint()
            ) from None
        browser = RemoteBrowser(link_over(self._socket), self.spec, self.close)
        self.login_hooks = CdpLoginHooks(browser)
        return await browser.start()

    @property
    def pid(self) -> None:
        return None

    async def exit_status(self, seconds: float) -> int | None:
        return None

    def stderr_tail(self) -> str:
        return ""

    def launch_hint(self) -> str:
        return "Check that the browser is up, and the --endpoint and --endpoint-header that `open` was given."

    def close(self) -> None:
        if hasattr(self, "_socket"):
            self._socket.transport.abort()


def _split_credentials(endpoint: str, header_lines: list[str]) -> tuple[str, dict[str, str]]:
    parts = urlsplit(endpoint)
    headers = {name.strip(): value.strip() for name, _, value in (line.partition(":") for line in header_lines if line)}
    if parts.username is not None:
        pair = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
        headers.setdefault("Authorization", f"Basic {base64.b64encode(pair.encode()).decode()}")
    return urlunsplit(parts._replace(netloc=parts.netloc.rpartition("@")[2], fragment="")), headers


def _discover(url: str, headers: dict[str, str]) -> str:
    """The browser's own idea of its address is wrong behind a proxy, and the headers must go to no other host."""
    from urllib.request import (
        HTTPDefaultErrorHandler,
        HTTPErrorProcessor,
        HTTPHandler,
        HTTPSHandler,
        OpenerDirector,
        Request,
    )

    opener = OpenerDirector()
    for handler in (HTTPHandler, HTTPSHandler, HTTPErrorProcessor, HTTPDefaultErrorHandler):  # No proxy, no redirect.
        opener.add_handler(handler())
    parts = urlsplit(url)
    base = parts.path.removesuffix("/").removesuffix("/json/version")
    request = Request(urlunsplit(parts._replace(path=f"{base}/json/version")), headers=headers)
    with opener.open(request, timeout=_CONNECT_SECONDS) as response:
        told = urlsplit(orjson.loads(response.read(_VERSION_BYTES))["webSocketDebuggerUrl"])
    path = told.path if told.netloc == parts.netloc else base + told.path
    return urlunsplit((parts.scheme.replace("http", "ws"), parts.netloc, path, told.query or parts.query, ""))


def start(spec: LaunchSpec) -> Launch:
    return RemoteLaunch(spec)
