"""One step of a recording, from just before a person's input until the page has answered it."""

import asyncio
import contextlib
from collections.abc import Callable

from cloakctl.contract.call import Call
from cloakctl.contract.declare import Result
from cloakctl.skills.recorder import StepCapture
from keeper.base.signals import Signal, background
from keeper.drivers.base import next_seq
from keeper.guests.person.targets import InputTarget
from keeper.page import loading
from keeper.page.tab import PageTab
from registry.errors import CloakError, Interrupted

_AMEND_SECONDS = 0.5  # A second click, or a file chooser, still changes what the step was.
_NAVIGATION_SECONDS = 3


class _Dropped(Interrupted):
    def __init__(self) -> None:
        super().__init__("That input was no step.", "Nothing needs doing.")


class PersonStep:
    def __init__(self, call: Call, tab: PageTab | None, target: InputTarget | None) -> None:
        self.target = target
        self.args = dict(call.args)  # They may be changed until the step is noted.
        self.result: Result = {}
        self._tab = tab
        self._changed = Signal()
        self._is_ready = self._is_sent = self._is_hurried = self._is_dropped = False

    async def begin(self, capture: StepCapture, on_noted: Callable[[Result], None]) -> None:
        """Returns once the target and the page have been described, when the input may go out."""

        async def record() -> None:
            with contextlib.suppress(_Dropped):
                on_noted(await capture.record(self._tab, self.args, self._run))

        self._recording = background(record())
        self._recording.add_done_callback(lambda _: self._changed.fire())
        try:
            await self._changed.until(lambda: self._is_ready or self.is_over)
        except asyncio.CancelledError:
            self._recording.cancel()
            raise
        if self.is_over:
            self._recording.result()

    @property
    def is_over(self) -> bool:
        return self._recording.done()

    async def _run(self, args: Result) -> Result:
        self.args, self._is_ready, since = args, True, next_seq()
        if self._tab:
            self._tab.take_events()  # What came before is not this step's doing.
            self._tab.begin_input()
        self._changed.fire()
        await self._changed.until(lambda: self._is_sent)
        if self._tab and not self._is_dropped:
            self.result |= await self._outcome(self._tab, since)
        if self._is_dropped:
            raise _Dropped
        return self.result

    async def _outcome(self, tab: PageTab, since: int) -> Result:
        """The person's next input cuts the wait short, unless a page is on its way."""
        page, main = tab.page, tab.page.main
        settling = background(loading.settle(page, tab.acted_in, since))
        settling.add_done_callback(lambda _: self._changed.fire())
        try:
            await self._changed.until(lambda: self._is_hurried, _AMEND_SECONDS)
            await self._changed.until(lambda: self._is_hurried or settling.done())
            if not self._is_dropped and (main.requested_at or main.loading_since):
                with contextlib.suppress(CloakError, TimeoutError):
                    await asyncio.wait_for(loading.wait_for_navigation(main, "domcontentloaded"), _NAVIGATION_SECONDS)
        finally:
            settling.cancel()
        status = {"status": main.status} if main.committed_at > since and main.status else {}
        return {"url": main.url, **status, **({"dialog": page.dialog} if page.dialog else {}), **tab.take_events()}

    def sent(self) -> None:
        self._is_sent = True
        self._changed.fire()

    async def finish(self, *, drop: bool = False) -> None:
        self._is_hurried, self._is_dropped = True, self._is_dropped or drop
        self.sent()
        await asyncio.wait([self._recording])
