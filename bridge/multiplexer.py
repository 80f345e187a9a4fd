"""The I/O around the router: it carries out the router's outputs, in order."""

import asyncio
import contextlib
import functools
import os
import shutil
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

import orjson

from bridge.guest import (
    DeliverDownload,
    Disconnect,
    Guest,
    GuestSession,
    KeepBrowserOpen,
    RouterOutput,
    ToBrowser,
    ToGuest,
    Visibility,
    WaitingForGuest,
)
from bridge.interfaces import GuestChannel, GuestConnection, Message
from bridge.routing import Router
from registry.compat import keep_released_names

_SET_UP_SECONDS = 5  # What a guest gets to prepare a new target before it runs anyway.


class BrowserLink(Protocol):
    """The keeper's connection to the browser, and what the keeper knows of its targets."""

    downloads: Path
    allow_files: bool

    def next_id(self) -> int: ...

    def write(self, data: bytes) -> None: ...

    async def open_session(self, page: str | None) -> str:
        """On that page, or else on the browser."""

    def knows_targets(self, targets: list[Message]) -> bool:
        """Whether `visibility` can be trusted for these yet."""

    async def load_targets(self, targets: list[Message]) -> None:
        """Return once `knows_targets` is true of these."""

    def visibility(self, only_page: str | None, target: Message) -> Visibility: ...

    def exists(self, target: Message) -> bool: ...

    def keep_browser_open(self, closing: str) -> None: ...


class Multiplexer:
    def __init__(self, link: BrowserLink) -> None:
        self.router = Router(link.next_id, link.allow_files)
        self._link = link
        self._channels: dict[Guest, GuestChannel] = {}
        self._waiting: deque[Message] = deque()
        self._tasks: set[asyncio.Task[None]] = set()

    async def accept(self, channel: GuestChannel, page: str | None, only_page: str | None) -> GuestConnection:
        target = {"targetId": page, "type": "page"} if page else {}
        root = GuestSession(await self._link.open_session(page), None, target, page)
        guest = Guest(root, functools.partial(self._link.visibility, only_page), is_observer=bool(only_page))
        self._channels[guest] = channel
        self.router.join(guest)
        return _RoutedConnection(self, guest)

    def receive(self, message: Message) -> None:
        """A message for a guest's session, or one of the keeper's download events."""
        if not self._waiting and self._link.knows_targets(_targets_in(message)):
            self.run(self.router.from_browser(message))
        elif self._channels:
            self._waiting.append(message)
            if len(self._waiting) == 1:
                self._track(asyncio.create_task(self._catch_up()))

    async def _catch_up(self) -> None:
        while self._waiting:
            await self._link.load_targets(_targets_in(self._waiting[0]))
            self.run(self.router.from_browser(self._waiting.popleft()))

    def refresh_visibility(self) -> None:
        self.run(self.router.refresh_visibility(self._link.exists))

    def remove_guest(self, guest: Guest) -> None:
        self.run(self.router.leave(guest))
        self._channels.pop(guest, None)

    def disconnect_all(self, reason: str) -> None:
        self.run([Disconnect(guest, reason) for guest in self._channels])

    def run(self, outputs: Iterable[RouterOutput]) -> None:
        for output in list(outputs):
            if isinstance(output, ToBrowser):
                self._link.write(orjson.dumps(output.message))
            elif isinstance(output, KeepBrowserOpen):
                self._link.keep_browser_open(output.page)
            elif channel := self._channels.get(output.guest):
                self._for_guest(channel, output)

    def _for_guest(
        self, channel: GuestChannel, output: ToGuest | DeliverDownload | WaitingForGuest | Disconnect
    ) -> None:
        if isinstance(output, ToGuest):
            channel.send(orjson.dumps(output.message))
        elif isinstance(output, Disconnect):
            channel.disconnect(output.reason)
            self.remove_guest(output.guest)
        elif isinstance(output, WaitingForGuest):
            channel.check_alive()
            if session := output.session:
                resume = functools.partial(self.run, self.router.resume(output.guest, session))
                asyncio.get_running_loop().call_later(_SET_UP_SECONDS, resume)
        else:
            copy = functools.partial(
                asyncio.to_thread, _link_or_copy, self._link.downloads / output.download, output.path
            )
            if output.message:
                channel.send(orjson.dumps(output.message), copy)
            else:
                self._track(asyncio.create_task(copy()))

    def _track(self, task: asyncio.Task[None]) -> None:
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


class _RoutedConnection:
    def __init__(self, multiplexer: Multiplexer, guest: Guest) -> None:
        self._multiplexer = multiplexer
        self._guest = guest

    def receive(self, data: bytes) -> None:
        self._multiplexer.run(self._multiplexer.router.from_guest(self._guest, data))

    def leave(self) -> None:
        self._multiplexer.remove_guest(self._guest)


def _targets_in(message: Message) -> list[Message]:
    body = message.get("params") or message.get("result") or {}
    return [body["targetInfo"]] if "targetInfo" in body else list(body.get("targetInfos", ()))


def _link_or_copy(source: Path, wanted: str) -> None:
    """The source is missing if the download was in a guest's own context, and has gone straight to its folder."""
    with contextlib.suppress(OSError, ValueError):
        if source.exists():
            Path(wanted).parent.mkdir(parents=True, exist_ok=True)
            Path(wanted).unlink(missing_ok=True)
            try:
                os.link(source, wanted)
            except OSError:  # It is on another file system.
                shutil.copy(source, wanted)


keep_released_names(__name__)
