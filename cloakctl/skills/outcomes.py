"""Watching what a step leads to, in the keeper, and stopping a run when that is not what it expects."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import replace

from cloakctl.contract.browser.instruments import Exchange
from cloakctl.contract.browser.page import PageAlerts, Tab
from cloakctl.contract.call import AUTO_WAIT_SECONDS, Call
from cloakctl.contract.declare import Effect, Result, Verb
from cloakctl.contract.request import RunStep
from cloakctl.contract.traits import InputKind, Loads
from cloakctl.skills import writes
from cloakctl.skills.active_runs import ActiveRun
from cloakctl.skills.expectations import StepOutcome, Write, checked, checked_pages, differences
from cloakctl.skills.operations import operation_of
from cloakctl.skills.patterns import path_matches, path_pattern, route, text_pattern
from registry.errors import DialogOpen, NotFound, NotVisible, OutcomeUnknown, Timeout, UnexpectedOutcome

_POLL_SECONDS = 0.1
_REPORT_SECONDS = 0.5
_PASSING_SECONDS = 1.0  # What a "Searching…" gets to go away.
_ANSWER_SECONDS = 0.3  # What a script gets to show its server's answer.
UNTRUSTED = {"trust": "untrusted"}


def has_outcome(verb: Verb) -> bool:
    return verb.acts or verb.effect is Effect.RUNS_CODE or verb.answers_dialog or bool(verb.loads)


def submits(verb: Verb, args: Result) -> bool:
    """Whether it is of a kind that can send a form."""
    return InputKind.SUBMIT in verb.input_of(args)


class StepWatcher:
    """One step, from just before its input."""

    def __init__(self, call: Call, tab: Tab, *, colours: bool, mark: int | None = None) -> None:
        self.traffic = writes.traffic_of(tab)
        self.began = self.traffic.seen if self.traffic else 0
        self.result: Result = {}
        self._call = call
        self._tab = tab
        self._colours = colours
        self._mark = self.began if mark is None else mark
        self._url = tab.url
        self._before = PageAlerts()
        self._alerts: dict[str, Result] = {}
        self._lines: dict[str, None] = {}
        self._answers: dict[int, str] = {}

    async def begin(self) -> None:
        self._before = await self._read_alerts()

    async def _read_alerts(self) -> PageAlerts:
        """What a page shows as it is loaded is no answer to anything."""
        return PageAlerts() if self._call.verb.loads else await self._tab.alerts(self._colours)

    def exchanges(self) -> list[Exchange]:
        return writes.writes_after(self.traffic, self._mark) if self.traffic else []

    async def look(self, *, remember: bool, read: bool) -> StepOutcome:
        """With `remember`, an alert that an earlier look saw still counts. With `read`, it has the page's text."""
        tab, result = self._tab, self.result
        sent = [await self._write(exchange) for exchange in self.exchanges()]
        is_loading = False
        with contextlib.suppress(NotFound):  # The frame that the call named may have gone.
            is_loading = not tab.dialog and not tab.reached("domcontentloaded")
        after = await self._read_alerts()
        self._alerts = (self._alerts if remember else {}) | self._new_alerts(after)
        if read and not tab.dialog:
            with contextlib.suppress(DialogOpen, NotFound):  # A popup may close itself.
                self._lines |= dict.fromkeys((await tab.content("text")).split("\n"))
        is_fetch = self._call.verb.loads is Loads.RESPONSE
        dialog = tab.dialog or result.get("nextDialog" if self._call.verb.answers_dialog else "dialog")
        if dialog and dialog["type"] == "alert":  # It may bring the server's refusal as well as its thanks.
            self._alerts[""] = {"text": dialog["message"][:200], "by": "dialog", "tone": None}
        has_loaded = self._call.verb.loads is Loads.PAGE or "status" in result or tab.url != self._url
        return StepOutcome(
            start=route(self._url),
            page=route(result["url"] if is_fetch else tab.url),
            before=self._before,
            after=after,
            writes=sent if self.traffic else None,
            status=result["status"] if is_fetch else tab.status if has_loaded else None,
            dialog=dialog["type"] if dialog else None,
            is_loading=is_loading,
            dialog_is_open=bool(tab.dialog),
            popup="newTab" in result,
            download=result.get("download", {}).get("state") in ("inProgress", "completed"),
            text="\n".join(self._lines) if read and not tab.dialog else None,
            alerts=list(self._alerts.values()),
        )

    def _new_alerts(self, after: PageAlerts) -> dict[str, Result]:
        old, found = Counter(text_pattern(alert["text"]) for alert in self._before.alerts), {}
        for alert in after.alerts:
            old[key := text_pattern(alert["text"])] -= 1
            if old[key] < 0:
                found[key] = alert
        return found

    async def _write(self, exchange: Exchange) -> Write:
        assert self.traffic
        has_ended = exchange.ms is not None  # It may end while its answer is read.
        answer = self._answers.get(exchange.id) or await writes.answer_of(self.traffic, exchange)
        if has_ended:
            self._answers[exchange.id] = answer
        return Write(
            exchange.id,
            exchange.method,
            route(exchange.url),
            answer,
            writes.redirect_of(exchange),
            writes.body_type_of(exchange) if answer == "2xx" else "",
            writes.values_in(exchange),
            is_form=exchange.kind == "document",
            is_foreign=writes.is_foreign(exchange, self._url),
            is_telemetry=writes.is_telemetry(exchange, self._url),
            operation=operation_of(exchange),
            is_refused=answer == "error" or writes.is_refused(exchange),
        )


async def run_step(
    call: Call, tab: Tab, step: RunStep, run: ActiveRun, invoke: Callable[[], Awaitable[Result]]
) -> Result:
    """A step of a run: on its page, with its outcome, or skipped if it is optional and has nothing to act on."""
    step = replace(step, on=checked_pages(step.on))
    if step.expect is not None or (step.on and has_outcome(call.verb)):
        call.step = step = replace(step, expect=checked({} if step.expect is None else step.expect))
    try:
        await _require_page(call, tab, step.on)
        with run.counting(call, tab):
            result = await (invoke() if step.expect is None else _checked(call, tab, step, run, invoke))
    except (NotFound, NotVisible, Timeout, UnexpectedOutcome) as error:
        if call.may_have_acted:
            raise
        if step.optional:
            return {"skipped": True, "reason": error.message}
        if not _is_on(tab, step.on):  # An app may send a visitor on to its login only once it has loaded.
            raise _wrong_page(call, tab, step.on) from None
        raise
    if "newTab" in result:
        run.tabs.add(result["newTab"]["id"])
        run.sent = True  # A form may have been sent into it, before anything could listen.
    return result


def _is_on(tab: Tab, on: list[str]) -> bool:
    return not on or any(path_matches(route(tab.url), each) for each in on)


def _wrong_page(call: Call, tab: Tab, on: list[str]) -> UnexpectedOutcome:
    page = path_pattern(call.secrets.redact(route(tab.url)))
    return UnexpectedOutcome(
        f"The step belongs on {on[0]}, and the page is {page}.",
        "This step did nothing. Sign in again if the session has ended; else correct its `on`.",
        expected=_as_written({"page": on}),
        got={"page": page},
        acted=False,
        provenance=UNTRUSTED,
    )


async def _require_page(call: Call, tab: Tab, on: list[str]) -> None:
    until = time.monotonic() + call.time_left()
    while not _is_on(tab, on):
        if time.monotonic() >= until:
            raise _wrong_page(call, tab, on)
        await asyncio.sleep(_POLL_SECONDS)


async def _checked(
    call: Call, tab: Tab, step: RunStep, run: ActiveRun, invoke: Callable[[], Awaitable[Result]]
) -> Result:
    assert step.expect is not None
    expect, pressing = step.expect, submits(call.verb, call.args)
    wanted = expect.get("requests", ())
    awaited = [*wanted, *expect.get("otherRequests", ())]
    cursor = run.cursor(traffic, tab.url) if (traffic := writes.traffic_of(tab)) else None
    # A request that a page puts off for a moment, such as an autosave, may have gone out during the step before.
    looks_back = cursor and (not pressing or expect.get("sends"))
    watch = StepWatcher(call, tab, colours=bool(wanted), mark=cursor.claimed if cursor and looks_back else None)
    await watch.begin()
    result = watch.result = await invoke()
    ended, has_lingered = time.monotonic(), False
    while True:
        if expect.get("popup") or expect.get("download"):
            result |= tab.take_events() if result.keys().isdisjoint(("newTab", "download")) else {}
        looked = time.monotonic()  # A look waits for a page that is on its way, and may be out of date by then.
        got = await watch.look(remember=bool(wanted), read="text" in expect or bool(expect.get("shows")))
        own = [write for write in got.writes or () if any(map(write.goes_to, awaited))]
        found = differences(expect, step.on, got, pressing)
        is_pending = any(write.answer == "pending" or got.is_loading for write in own)
        ended = time.monotonic() if is_pending else ended
        if not found and (has_lingered or all(write.is_form for write in own) or tab.dialog):
            break
        if not found:
            has_lingered = True
            await asyncio.sleep(min(_ANSWER_SECONDS, call.remaining() / 2))
            continue
        limit = call.timeout if "timeout" in call.args else AUTO_WAIT_SECONDS
        is_late = looked - ended > (limit if any(each.is_awaited for each in found) else _PASSING_SECONDS)
        if is_late or any(each.is_final for each in found) or call.remaining() < _REPORT_SECONDS:
            details: Result = {"expected": _as_written(expect), "got": got.summary(bool(wanted), pressing)}
            details |= {"acted": True, "provenance": UNTRUSTED}
            if is_pending and not any(each.is_final for each in found):
                hint = "Check on the site before you run it again. Allow more time with the step's --timeout."
                raise OutcomeUnknown("The step's request went out, and has not been answered.", hint, **details)
            hint = "Check on the site what was done. If it has changed for good, edit `expect` or record it again."
            if tab.dialog:
                hint = f"The tab waits for `cloakctl dialog {call.profile.name} accept` or `dismiss`. {hint}"
            raise UnexpectedOutcome(f"After the step, {'; '.join(each.text for each in found[:3])}.", hint, **details)
        await asyncio.sleep(_POLL_SECONDS)
    if cursor and not call.verb.loads:
        cursor.claimed = max([watch.began, *(write.id for write in own)])
    elif wanted and not cursor:
        result["notice"] = f"This engine does not show requests, so {wanted[0]} was not checked."
    return result


def _as_written(expect: Result) -> Result:
    return {key: value[0] if key == "page" and len(value) == 1 else value for key, value in expect.items()}
