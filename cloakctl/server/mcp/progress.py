"""Progress notifications. A harness that asks for them restarts its timeout at each one."""

import asyncio
import contextlib
import itertools

from mcp.server.session import ServerSession

from cloakctl.contract.declare import Result

BEAT_SECONDS = 5


class Progress:
    """While it is entered, it reports the seconds that have passed and the last thing that the verb said."""

    def __init__(self, session: ServerSession) -> None:
        self._session = session
        self._message: str | None = None

    def note(self, line: Result) -> None:
        self._message = line.get("progress", self._message)

    async def __aenter__(self) -> None:
        self._beating = asyncio.create_task(self._beat())

    async def __aexit__(self, *_error: object) -> None:
        self._beating.cancel()

    async def _beat(self) -> None:
        with contextlib.suppress(Exception):  # The client has gone, and the call learns that by being cancelled.
            for seconds in itertools.count(BEAT_SECONDS, BEAT_SECONDS):
                await asyncio.sleep(BEAT_SECONDS)
                await self._session.report_progress(seconds, message=self._message)
