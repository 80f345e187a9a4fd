"""The live view's socket: JPEG frames and the state go out, and the person's input comes in."""

import asyncio
import contextlib
import logging
import time
from collections import deque
from collections.abc import Coroutine
from typing import Any

import orjson
from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from bridge import live_commands
from bridge.interfaces import LiveViewSource, Message
from bridge.live_commands import BadCommand
from bridge.live_pages import ending, page
from registry.errors import DialogOpen, explain, is_bug

__all__ = ["page", "show"]

log = logging.getLogger(__name__)

_STATE_SECONDS = 0.1
_BEAT_SECONDS = 0.4
_STALE_SECONDS = 4  # Input that a stall held up for this long was aimed at a picture that may have changed.
_GONE_SECONDS = 15
_COMMAND_SECONDS = 15
_DRAIN_SECONDS = 2
_QUEUED_INPUTS = 2000
_FRAMES_IN_FLIGHT = 2


async def show(socket: ServerConnection, view: LiveViewSource, viewer_id: str = "") -> None:
    await _Viewer(socket, view, viewer_id).run()


class _Viewer:
    def __init__(self, socket: ServerConnection, view: LiveViewSource, viewer_id: str) -> None:
        self.id = viewer_id or str(socket.id)
        self._socket = socket
        self._view = view
        self._jpeg: bytes | None = None  # Only the newest waits, so a slow link skips frames and never lags.
        self._in_flight = 0
        self._wake = asyncio.Event()
        self._inputs: deque[Message] = deque()
        self._has_input = asyncio.Event()
        self._is_drained = asyncio.Event()
        self._is_drained.set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._replaced = asyncio.Event()

    async def run(self) -> None:
        leave = self._view.join(self)
        works = (self._beat(), self._push(), self._listen(), self._drain_inputs(), self._replaced.wait())
        ends = [asyncio.create_task(work) for work in works]
        try:
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        finally:
            leave()
            for task in (*ends, *self._tasks):
                task.cancel()

    def show(self, jpeg: bytes) -> None:
        self._jpeg = jpeg
        self._wake.set()

    def tell(self, message: Message) -> None:
        self._start(self._send(message))

    def disconnect(self) -> None:
        self._replaced.set()

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    async def _send(self, document: Message) -> None:
        with contextlib.suppress(ConnectionClosed):
            await self._socket.send(orjson.dumps(document), text=True)

    async def _push(self) -> None:
        last_sent = None
        with contextlib.suppress(ConnectionClosed):
            while not (reason := self._view.ended):
                self._wake.clear()
                if (state := self._view.state()) != last_sent:
                    await self._send({"state": (last_sent := state)})
                if self._jpeg and self._in_flight < _FRAMES_IN_FLIGHT:
                    jpeg, self._jpeg = self._jpeg, None
                    await self._socket.send(jpeg)
                    self._in_flight += 1
                    self._start(self._await_arrival())
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_STATE_SECONDS):
                        await self._wake.wait()
            await self._send({"ended": reason, "ending": ending(reason)})

    async def _await_arrival(self) -> None:
        """A pong comes after all that was sent before its ping. Without this, the kernel would queue old frames."""
        with contextlib.suppress(ConnectionClosed):
            await (await self._socket.ping())
            self._in_flight -= 1
            self._wake.set()

    async def _beat(self) -> None:
        """Each beat follows a pong, so it tells the view that both directions work."""
        with contextlib.suppress(ConnectionClosed, TimeoutError):
            while True:
                await self._send({"beat": time.monotonic()})
                await asyncio.sleep(_BEAT_SECONDS)
                async with asyncio.timeout(_GONE_SECONDS):
                    await (await self._socket.ping())

    async def _listen(self) -> None:
        with contextlib.suppress(ConnectionClosed):
            try:
                async for data in self._socket:
                    self._receive(orjson.loads(data))
            except (orjson.JSONDecodeError, BadCommand):
                await self._refuse()

    async def _refuse(self) -> None:
        await self._socket.close(CloseCode.UNSUPPORTED_DATA, "That is not a command.")

    def _receive(self, command: Any) -> None:
        if not isinstance(command, dict) or "do" not in command or len(self._inputs) >= _QUEUED_INPUTS:
            raise BadCommand
        beat = command.get("beat")
        is_stale = isinstance(beat, int | float) and time.monotonic() - beat > _STALE_SECONDS
        if is_stale and not live_commands.is_release(command):
            if not live_commands.is_move(command):
                self._fail(command, "The connection stalled, so your last input was not sent to the page.")
        elif command["do"] not in live_commands.INPUT:
            self._start(self._execute(command))
        elif self._inputs and (both := live_commands.merged(self._inputs[-1], command)):
            self._inputs[-1] = both
        else:
            self._inputs.append(command)
            self._has_input.set()
            self._is_drained.clear()

    async def _drain_inputs(self) -> None:
        while await self._has_input.wait():
            self._has_input.clear()
            while self._inputs:
                await self._execute(self._inputs.popleft())
            self._is_drained.set()

    def _fail(self, command: Message, why: str) -> None:
        self.tell({"error": why, "answers": command.get("call")})

    async def _execute(self, command: Message) -> None:
        """A command with a `call` number gets an answer."""
        if not (controls := self._view.controls):
            self._fail(command, "This link is only for watching.")
            return
        answer = None
        try:
            if not live_commands.is_move(command):
                controls.input_from(self)
            if command["do"] not in live_commands.INPUT:  # Done, say, comes after the keys that were typed before it.
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._is_drained.wait(), _DRAIN_SECONDS)
            async with asyncio.timeout(_COMMAND_SECONDS):
                answer = await live_commands.execute(controls, command)
        except DialogOpen:  # The state shows it.
            pass
        except BadCommand:
            await self._refuse()
        except TimeoutError:
            self._fail(command, "The page is not answering.")
            return
        except Exception as error:
            if is_bug(error):
                log.exception("a command of the live view failed")
            if command["do"] not in live_commands.UNREPORTED:
                self._fail(command, explain(error).message)
                return
        if "call" in command:
            self.tell({"answers": command["call"], "answer": answer})
