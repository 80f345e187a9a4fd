"""The live view: one page, and a socket that carries JPEG frames out and the user's input in."""

import asyncio
import base64
import contextlib
import functools
import hashlib
import math
from collections.abc import Awaitable
from pathlib import Path

import orjson
from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed

from bridge.interfaces import LiveViewSource, Message
from registry.errors import CloakError, DialogOpen

_STATE_SECONDS = 0.1
_COMMAND_SECONDS = 10
_QUEUED_INPUTS = 2000
_PASTE_CHARS = 100_000
_INPUT = ("pointer", "wheel", "key", "paste")


@functools.cache
def page() -> tuple[bytes, dict[str, str]]:
    """The page and its headers. Nothing but its own script and style may run, and nothing may frame it."""
    folder = Path(__file__).with_name("live")
    style, script = ((folder / name).read_text() for name in ("view.css", "view.js"))
    markup = (folder / "view.html").read_text().replace("/*style*/", style).replace("/*script*/", script)
    style_hash, script_hash = (base64.b64encode(hashlib.sha256(t.encode()).digest()).decode() for t in (style, script))
    policy = (
        f"default-src 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'; img-src data:;"
        " connect-src 'self'; form-action 'none'; frame-ancestors 'none'"
    )
    headers = {"Content-Type": "text/html; charset=utf-8", "Referrer-Policy": "no-referrer"}
    return markup.encode(), {**headers, "Content-Security-Policy": policy}


async def show(socket: ServerConnection, view: LiveViewSource) -> None:
    await _Viewer(socket, view).run()


class _Viewer:
    def __init__(self, socket: ServerConnection, view: LiveViewSource) -> None:
        self._socket = socket
        self._view = view
        self._jpeg: bytes | None = None  # Only the newest waits, so a slow link skips frames and never lags.
        self._wake = asyncio.Event()
        self._inputs: asyncio.Queue[Message] = asyncio.Queue(_QUEUED_INPUTS)
        self._tasks: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        stop_watching = self._view.watch(self._on_frame)
        ends = [asyncio.create_task(work) for work in (self._push(), self._listen(), self._drain_inputs())]
        try:
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        finally:
            stop_watching()
            for task in (*ends, *self._tasks):
                task.cancel()

    def _on_frame(self, jpeg: bytes) -> None:
        self._jpeg = jpeg
        self._wake.set()

    async def _send(self, document: Message) -> None:
        with contextlib.suppress(ConnectionClosed):
            await self._socket.send(orjson.dumps(document), text=True)

    async def _push(self) -> None:
        last_sent = None
        with contextlib.suppress(ConnectionClosed):
            while not self._view.ended:
                self._wake.clear()
                if (state := self._view.state()) != last_sent:
                    await self._send({"state": (last_sent := state)})
                jpeg, self._jpeg = self._jpeg, None
                if jpeg:
                    await self._socket.send(jpeg)
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._wake.wait(), _STATE_SECONDS)
            await self._send({"ended": self._view.ended})

    async def _listen(self) -> None:
        """Input keeps its order. The rest must not wait behind a page that is stuck."""
        with contextlib.suppress(ConnectionClosed, ValueError, KeyError, TypeError, asyncio.QueueFull):
            async for data in self._socket:
                command = orjson.loads(data)
                if command["do"] in _INPUT:
                    self._inputs.put_nowait(command)
                else:
                    self._tasks.add(task := asyncio.create_task(self._execute(command)))
                    task.add_done_callback(self._tasks.discard)

    async def _drain_inputs(self) -> None:
        while True:
            command = await self._inputs.get()
            superseded = command["do"] == "pointer" and command.get("button") is None and self._inputs.qsize() > 2
            if not superseded:
                await self._execute(command)

    async def _execute(self, command: Message) -> None:
        try:
            await asyncio.wait_for(self._begin(command), _COMMAND_SECONDS)
        except DialogOpen:  # The state shows it.
            pass
        except CloakError as error:
            if command["do"] not in _INPUT:
                await self._send({"error": error.message})
        except TimeoutError:
            await self._send({"error": "The page is not answering."})
        except (ValueError, KeyError, TypeError, OverflowError):
            await self._socket.close(1003, "That is not a command.")

    def _begin(self, command: Message) -> Awaitable[None]:
        view = self._view

        def number(name: str) -> float:
            if not math.isfinite(value := float(command[name])):
                raise ValueError(name)
            return value

        match command["do"]:
            case "pointer":
                button = None if command.get("button") is None else int(command["button"])
                count = int(command.get("count", 1))
                return view.pointer(number("x"), number("y"), button, bool(command.get("down")), count)
            case "wheel":
                return view.wheel(number("x"), number("y"), number("dx"), number("dy"))
            case "key":
                return view.key(str(command["key"]), bool(command["down"]))
            case "paste":
                return view.paste(str(command["text"])[:_PASTE_CHARS])
            case "go":
                return view.go(str(command["url"]) if "url" in command else int(command["step"]))
            case "tab":
                return view.tab(str(command["action"]), str(command.get("id")))
            case "answer":
                return view.answer(bool(command["accept"]), str(command.get("text", "")))
            case "done":
                return asyncio.shield(view.finish("done"))
        raise ValueError(command["do"])
