"""A Playwright trace. Playwright joins through the bridge, in a process of its own that sees only the traced tab."""

import asyncio
import contextlib
import functools
import os
import shutil
import socket
import sys
import tempfile
from pathlib import Path
from typing import Any

import orjson

from cloakctl.contract.browser.recorders import Destination
from cloakctl.contract.call import Call
from cloakctl.location import PACKAGES
from keeper.base.guard import GuardedProcess
from keeper.page.tab import PageTab
from keeper.recording.base import Recording, RecordingContext
from keeper.recording.trace_redaction import redact_message
from registry.errors import CloakError
from registry.files import atomic_file

_STEP_SECONDS = 3
MAX_STEPS = 5000


class TraceRecording(Recording):
    def __init__(self, context: RecordingContext, tab: PageTab) -> None:
        super().__init__(context, tab)
        self._page = tab.page
        self._lock = asyncio.Lock()
        self._steps = self._sent = 0
        self._saved = False

    async def begin(self) -> None:
        folder = self.cleanup.enter_context(tempfile.TemporaryDirectory(dir=self.folder))
        self._file = Path(folder, "trace.zip")
        redact = functools.partial(redact_message, self.context.secrets)
        endpoint = self.cleanup.enter_context(self.context.observer_endpoint(self._page.target_id, redact))
        ours, theirs = socket.socketpair()
        with theirs:
            argv = [sys.executable, "-P", "-m", "keeper.recording.tracer"]
            env = {**os.environ, "PYTHONPATH": PACKAGES, "TMPDIR": folder}
            self._process = GuardedProcess(argv, stdin=theirs.fileno(), stdout=theirs.fileno(), env=env)
        self.cleanup.callback(self._process.kill)
        self._process.listen()
        self._reader, self._writer = await asyncio.open_connection(sock=ours)
        self.cleanup.callback(self._writer.close)
        await self._send(connect=endpoint)

    async def _send(self, **command: object) -> None:
        """The tracer answers each command with a line. An answer that came too late is skipped by its number."""
        async with self._lock:
            self._sent += 1
            self._writer.write(orjson.dumps(command, option=orjson.OPT_APPEND_NEWLINE))
            with contextlib.suppress(OSError):
                while line := await self._reader.readline():
                    if int(line) == self._sent:
                        return
        cause = self._process.stderr_tail().rpartition("\n")[2]
        self.lost = True
        raise CloakError(f"The tracer has ended, and the trace is lost. {cause}".strip(), "Start it again.")

    async def after_call(self, call: Call) -> None:
        self._steps += 1
        if self._steps <= MAX_STEPS and not self._saved:
            with contextlib.suppress(CloakError, TimeoutError):
                await asyncio.wait_for(self._send(step=call.command_line(), look=not self._page.dialog), _STEP_SECONDS)

    async def save(self, to: Destination) -> dict[str, Any]:
        if not self._saved:
            await self._send(save=str(self._file))
            self._saved = True
        with self._file.open("rb") as source, atomic_file(to.path, overwrite=to.overwrite) as file:
            await asyncio.to_thread(shutil.copyfileobj, source, file)
        return {"entries": min(self._steps, MAX_STEPS), "truncated": self._steps > MAX_STEPS}
