"""Outside Playwright clients: each is relayed from the bridge's port to a socket file that Playwright serves."""

import asyncio
import contextlib

import orjson

from bridge import rules
from bridge.interfaces import GuestChannel, GuestConnection, Message
from keeper.base.signals import background
from keeper.base.spec import LaunchSpec
from keeper.drivers.features import GuestServer
from keeper.drivers.playwright.session import PlaywrightConnection
from registry.compat import keep_released_names
from registry.errors import TabBusy, Unsupported

_MAX_MESSAGE_BYTES = 256 << 20


class PlaywrightGuestServer(GuestServer):
    protocol = "playwright"

    def __init__(self, connection: PlaywrightConnection, spec: LaunchSpec) -> None:
        self._connection = connection
        self._spec = spec
        self._binding = asyncio.Lock()
        self._socket_path: str | None = None
        self._channels: set[GuestChannel] = set()

    async def accept(self, channel: GuestChannel, page: str | None, only_page: str | None) -> GuestConnection:
        context = self._connection.context
        if page:
            raise self._no_cdp()
        if self.tabs.any_owned():
            raise TabBusy("A caller owns a tab, and Playwright cannot hide it.", "Wait until its owner lets go of it.")
        assert context.browser
        async with self._binding:
            if not self._socket_path:
                self._socket_path = (await self._connection.run(context.browser.bind("cloakctl")))["endpoint"]
        reader, writer = await asyncio.open_unix_connection(self._socket_path, limit=_MAX_MESSAGE_BYTES)
        self._channels.add(channel)
        background(_relay(reader, channel)).add_done_callback(lambda _: self._channels.discard(channel))
        ours = {context._impl_obj._guid, context.browser._impl_obj._guid}
        return _RelayedConnection(channel, writer, ours, self._spec.options.allow_files)

    def refresh_visibility(self) -> None:
        for channel in self._channels if self.tabs.any_owned() else ():
            channel.disconnect("A tab now belongs to another caller.")

    async def version(self) -> Message:
        raise self._no_cdp()

    def _no_cdp(self) -> Unsupported:
        return Unsupported(
            f"The {self._spec.engine.name} engine has no CDP.",
            "Use Playwright's `firefox.connect(wsEndpoint)`, or a profile opened with `--engine chromium`.",
        )


async def _relay(reader: asyncio.StreamReader, channel: GuestChannel) -> None:
    with contextlib.suppress(OSError, asyncio.IncompleteReadError, asyncio.LimitOverrunError):
        while True:
            channel.send((await reader.readuntil(b"\0"))[:-1])
    channel.disconnect("The browser has ended; connect again.")


class _RelayedConnection:
    def __init__(self, channel: GuestChannel, writer: asyncio.StreamWriter, ours: set[str], allow_files: bool) -> None:
        self._channel = channel
        self._writer = writer
        self._ours = ours  # The ids of the profile's browser and context.
        self._allow_files = allow_files

    def receive(self, data: bytes) -> None:
        try:
            command = orjson.loads(data)
            number, method, params = command["id"], command["method"], dict(command.get("params") or {})
            closes_ours = method in ("close", "killForTests") and command["guid"] in self._ours
        except (ValueError, KeyError, TypeError):
            self._channel.disconnect("The client does not speak Playwright's protocol: use `firefox.connect`.")
            return
        if closes_ours:
            self._channel.send(orjson.dumps({"id": number}))
            self._channel.disconnect("The client closed its browser; the profile's stays up.")
        elif method == "goto" and (denial := rules.denial_reason("Page.navigate", params, self._allow_files)):
            error = {"name": "Error", "message": denial, "stack": ""}
            self._channel.send(orjson.dumps({"id": number, "error": {"error": error}}))
        else:
            params.pop("proxy", None)  # A context with its own would go around the network policy.
            self._writer.write(orjson.dumps({**command, "params": params}) + b"\0")

    def leave(self) -> None:
        self._writer.close()


keep_released_names(__name__)
