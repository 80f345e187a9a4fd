"""The thin shell around the router: it carries out the steps, in order."""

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

from bridge.guest import Awaiting, Drop, Guest, HandOver, KeepOpen, Session, Standing, Step, ToBrowser, ToGuest
from bridge.parties import Line, Message, Visit
from bridge.routing import Router

_SET_UP_SECONDS = 5  # What a guest gets to prepare a new target before it runs anyway.


class Link(Protocol):
    """The keeper's connection to the browser, and what the keeper knows of its targets."""

    downloads: Path
    allow_files: bool

    def next_id(self) -> int: ...

    def write(self, data: bytes) -> None: ...

    async def open_session(self, page: str | None) -> str:
        """On that page, or else on the browser."""

    def knows(self, targets: list[Message]) -> bool:
        """Whether `standing` can be trusted for these yet."""

    async def study(self, targets: list[Message]) -> None:
        """Return once it can."""

    def standing(self, confined_to: str | None, target: Message) -> Standing: ...

    def exists(self, target: Message) -> bool: ...

    def keep_open(self, closing: str) -> None: ...


class Multiplexer:
    def __init__(self, link: Link) -> None:
        self.router = Router(link.next_id, link.allow_files)
        self._link = link
        self._lines: dict[Guest, Line] = {}
        self._waiting: deque[Message] = deque()
        self._tasks: set[asyncio.Task[None]] = set()

    async def admit(self, line: Line, page: str | None, confined_to: str | None) -> Visit:
        target = {"targetId": page, "type": "page"} if page else {}
        root = Session(await self._link.open_session(page), None, target, page)
        guest = Guest(root, functools.partial(self._link.standing, confined_to), watches_only=bool(confined_to))
        self._lines[guest] = line
        self.router.join(guest)
        return _Visit(self, guest)

    def receive(self, message: Message) -> None:
        """A message for a guest's session, or one of the keeper's download events."""
        if not self._waiting and self._link.knows(_targets_in(message)):
            self.run(self.router.from_browser(message))
        elif self._lines:
            self._waiting.append(message)
            if len(self._waiting) == 1:
                self._keep(asyncio.create_task(self._catch_up()))

    async def _catch_up(self) -> None:
        while self._waiting:
            await self._link.study(_targets_in(self._waiting[0]))
            self.run(self.router.from_browser(self._waiting.popleft()))

    def review(self) -> None:
        self.run(self.router.review(self._link.exists))

    def part(self, guest: Guest) -> None:
        self.run(self.router.leave(guest))
        self._lines.pop(guest, None)

    def drop_all(self, reason: str) -> None:
        self.run([Drop(guest, reason) for guest in self._lines])

    def run(self, steps: Iterable[Step]) -> None:
        for step in list(steps):
            if isinstance(step, ToBrowser):
                self._link.write(orjson.dumps(step.message))
            elif isinstance(step, KeepOpen):
                self._link.keep_open(step.page)
            elif line := self._lines.get(step.guest):
                self._for_guest(line, step)

    def _for_guest(self, line: Line, step: ToGuest | HandOver | Awaiting | Drop) -> None:
        if isinstance(step, ToGuest):
            line.send(orjson.dumps(step.message))
        elif isinstance(step, Drop):
            line.drop(step.reason)
            self.part(step.guest)
        elif isinstance(step, Awaiting):
            line.require_life()
            if session := step.session:
                resume = functools.partial(self.run, self.router.resume(step.guest, session))
                asyncio.get_running_loop().call_later(_SET_UP_SECONDS, resume)
        else:
            copy = functools.partial(asyncio.to_thread, _link_out, self._link.downloads / step.download, step.path)
            if step.message:
                line.send(orjson.dumps(step.message), copy)
            else:
                self._keep(asyncio.create_task(copy()))

    def _keep(self, task: asyncio.Task[None]) -> None:
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


class _Visit:
    def __init__(self, multiplexer: Multiplexer, guest: Guest) -> None:
        self._multiplexer = multiplexer
        self._guest = guest

    def receive(self, data: bytes) -> None:
        self._multiplexer.run(self._multiplexer.router.from_guest(self._guest, data))

    def leave(self) -> None:
        self._multiplexer.part(self._guest)


def _targets_in(message: Message) -> list[Message]:
    body = message.get("params") or message.get("result") or {}
    return [body["targetInfo"]] if "targetInfo" in body else list(body.get("targetInfos", ()))


def _link_out(source: Path, wanted: str) -> None:
    """The source is missing if the download was in a guest's own context, and has gone straight to its folder."""
    with contextlib.suppress(OSError, ValueError):
        if source.exists():
            Path(wanted).parent.mkdir(parents=True, exist_ok=True)
            Path(wanted).unlink(missing_ok=True)
            try:
                os.link(source, wanted)
            except OSError:  # It is on another file system.
                shutil.copy(source, wanted)
