"""Running a verb under a write policy, and finding out what its request led to once that is approved."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable

from cloakctl.contract.call import Call
from cloakctl.contract.declare import Result
from cloakctl.contract.untrusted import fence
from keeper.base.signals import background
from keeper.drivers.base import Page, next_seq
from keeper.page import effects, loading
from keeper.page.tab import PageTab
from keeper.policy import errors
from keeper.policy.causes import Cause, Causes
from keeper.policy.held import HeldRequest, HeldRequests
from keeper.tabs.manager import TabManager
from registry.errors import CloakError, Network, OutcomeUnknown, explain

_POLL_SECONDS = 0.02
_INPUT_SECONDS = 5.0  # What an action gets to finish its input, so that no key stays down and no text is cut short.
_READ_SECONDS = 1.0
_RUN_MARGIN_SECONDS = 3.0  # What a run keeps back to report.
_ANSWER_SECONDS = 60.0


class CallRunner:
    def __init__(self, tabs: TabManager, causes: Causes, held: HeldRequests) -> None:
        self._tabs = tabs
        self._causes = causes
        self._held = held

    async def run(self, cause: Cause, deadline: asyncio.Timeout, invoke: Callable[[], Awaitable[Result]]) -> Result:
        async def verb() -> Result:
            return await invoke()

        self._require_free_tab(cause)
        self._causes.begin(cause)
        task = asyncio.create_task(verb())
        try:
            if cause.call.step:
                return await self._finish_step(cause, task, deadline)
            return await self._finish(cause, task)
        finally:
            self._causes.end(cause)
            if cause.call.step:
                self._withdraw(cause)
            if cause.task is not task:
                await _stop(task)

    def _require_free_tab(self, cause: Cause) -> None:
        """Chromium answers nothing about a page that is navigating, so the call would only time out."""
        call = cause.call
        for page in self._causes.pages_of(cause):
            before = self._causes.latest_on(page)
            if call.step and before and before.call.caller.run == call.caller.run:  # A request that came late.
                cause.held, cause.refusal = before.held, before.refusal
                before.held, before.refusal = [], None
                if cause.refusal or cause.dropped:
                    raise self._failure(cause)
            held = next((h for h in self._held.waiting if h.request.is_navigation and h.request.page is page), None)
            if held and held not in cause.held and call.verb.queued and not call.verb.goes_to_url(call.args):
                raise errors.needs_approval(held.approval, did_nothing=True)

    def _failure(self, cause: Cause) -> CloakError:
        if cause.waiting and not (cause.call.step and (cause.refusal or cause.dropped)):
            return errors.needs_approval(*(held.approval for held in cause.waiting))
        if dropped := cause.dropped:
            return errors.not_approved(dropped.approval)
        assert cause.refusal
        return cause.refusal.copy()

    async def _until_blocked(self, cause: Cause, task: "asyncio.Task[Result]") -> None:
        task.add_done_callback(lambda _: self._held.changed.fire())
        await self._held.changed.until(lambda: task.done() or cause.is_blocked)
        call, until = cause.call, time.monotonic() + min(_INPUT_SECONDS, cause.call.remaining() / 2)
        while call.is_sending_input and not task.done() and time.monotonic() < until:
            if any(held.request.is_navigation for held in cause.waiting):
                break
            await asyncio.sleep(_POLL_SECONDS)

    async def _finish(self, cause: Cause, task: "asyncio.Task[Result]") -> Result:
        await self._until_blocked(cause, task)
        if not cause.is_blocked:
            return await task
        if cause.waiting and not cause.call.verb.acts and not task.done() and cause.task is not task:
            cause.task = task  # It sends no input, and stopping it would abort its request.
            background(self._stop_when_dropped(cause, task))
        raise self._failure(cause)

    async def _stop_when_dropped(self, cause: Cause, task: "asyncio.Task[Result]") -> None:
        await self._held.changed.until(lambda: task.done() or not (cause.waiting or cause.is_running))
        await _stop(task)

    async def _finish_step(self, cause: Cause, task: "asyncio.Task[Result]", deadline: asyncio.Timeout) -> Result:
        """A run cannot be taken up later, so its step waits for the decision, for as long as the run may last."""
        call, loop = cause.call, asyncio.get_running_loop()
        assert call.step
        run_ends = call.started + call.step.seconds_left - _RUN_MARGIN_SECONDS
        while True:
            await self._until_blocked(cause, task)
            if not cause.is_blocked:
                return await task
            if cause.refusal or cause.dropped:
                raise self._failure(cause)
            waiting, began, usual = cause.waiting, time.monotonic(), call.timeout
            call.timeout += max(0, run_ends - began)
            deadline.reschedule(loop.time() + call.remaining())
            await self._held.changed.until(lambda: cause.dropped or not cause.waiting, run_ends - began)
            call.timeout = usual + time.monotonic() - began
            deadline.reschedule(loop.time() + call.remaining())
            self._withdraw(cause)
            if not cause.is_blocked and task.done():  # It gave up waiting, and the next step must see the answer.
                await asyncio.gather(*(held.outcome for held in waiting if held.outcome))

    def _withdraw(self, cause: Cause) -> None:
        """Or it could be approved after its run had been reported as failed."""
        for held in cause.waiting:
            self._held.drop(held, "expired", "Its run ended first.")

    async def send(self, held: HeldRequest, cause: Cause | None, send: Callable[[], Awaitable[None]]) -> None:
        """Send an approved request, and follow it as the verb that caused it would have."""
        is_ready = asyncio.Event()
        held.outcome = background(self._outcome(held, cause, is_ready))
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(is_ready.wait(), _READ_SECONDS)
        await send()

    async def _outcome(self, held: HeldRequest, cause: Cause | None, is_ready: asyncio.Event) -> Result:
        answered: Result = {}

        async def answer() -> Result:
            is_ready.set()
            await self._held.changed.until(lambda: not held.is_waiting)
            if held.answer and (status := await asyncio.shield(held.answer)) != 0:
                if status is None:
                    raise Network("The request was let through, and got no answer.", "Check on the site what was done.")
                answered["status"] = status
            return answered

        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                result = await (self._follow(held, cause, answer) if cause else answer())
            return {**result, **answered} if "status" not in result else result
        except TimeoutError:
            message = f"The request went out, and was not answered within {_ANSWER_SECONDS:.0f} s."
            failure: CloakError = OutcomeUnknown(message, "Check on the site what was done.")
        except Exception as error:
            failure = explain(error)
        finally:
            is_ready.set()
            if held.answer and not held.answer.done():
                held.answer.cancel()
        return {**answered, "ok": False, **failure.document()}

    async def _follow(self, held: HeldRequest, cause: Cause, answer: Callable[[], Awaitable[Result]]) -> Result:
        call, pages = cause.call, self._causes.pages_of(cause)
        if cause.is_running or not pages:
            result = await answer()
            if pages and call.step:
                since = next_seq()
                pages[0].requests.adopt(held.request.method, held.request.url, next_seq())
                await loading.settle(pages[0], pages[0].main, since)
            return result
        call.started, cause.refusal = time.monotonic(), None
        cause.held = [each for each in cause.waiting if each is not held]
        self._causes.begin(cause)
        task = cause.task or asyncio.create_task(self._effects(held, call, pages[0], answer))
        try:
            if cause.task or cause.is_blocked:
                await answer()
            return await self._finish(cause, task)
        finally:
            self._causes.end(cause)
            if cause.task is not task:
                await _stop(task)

    async def _effects(
        self, held: HeldRequest, call: Call, page: Page, answer: Callable[[], Awaitable[Result]]
    ) -> Result:
        if held.request.is_navigation and held.request.page:
            page = held.request.page
        if not (entry := self._tabs.entry_of(page)):
            return await answer()

        async def arrive() -> None:
            call.is_sending_input = False
            await answer()
            page.requests.adopt(held.request.method, held.request.url, next_seq())
            await loading.wait_for_navigation(page.main)

        result: Result = {"tab": entry.id}
        result |= await effects.perform(PageTab(entry, page, call), arrive, compare=not page.main.loading_since)
        result = call.secrets.redact(result)
        fence(result, page.main.url)
        return result


async def _stop(task: "asyncio.Task[Result]") -> None:
    task.add_done_callback(lambda done: done.cancelled() or done.exception())  # Nobody is left to be told.
    if task.cancel():
        await asyncio.wait([task], timeout=_READ_SECONDS)
