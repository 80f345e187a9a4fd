"""What a recorded step leads to. A page may take a moment over it, so the watch goes on after the call has returned."""

import asyncio
import contextlib
import os
import re
import time
from dataclasses import replace
from typing import ClassVar

from cloakctl.contract import catalog
from cloakctl.contract.browser.page import Tab
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Result
from cloakctl.contract.traits import InputKind
from cloakctl.skills.expectations import StepOutcome, Write
from cloakctl.skills.outcomes import StepWatcher
from cloakctl.skills.patterns import holds, path_pattern, text_pattern
from registry.errors import CloakError
from registry.recording import SkillRecording

_WATCH_SECONDS = 3.0
_TOKEN_PATH = re.compile("token|refresh|csrf", re.IGNORECASE)
_ANSWER_SECONDS = 30.0  # While a request of the step's is unanswered.
_LAST_SECONDS = 0.6  # What the last step gets when the recording is stopped at once.
_LOOK_SECONDS = 0.25
_READ_SECONDS = 2.0


class OutcomeRecorder:
    _latest: ClassVar["OutcomeRecorder | None"] = None  # A keeper has one profile, and so one recording.

    def __init__(self, call: Call, tab: Tab, recording: SkillRecording) -> None:
        self.id = os.urandom(4).hex()
        self._watch = StepWatcher(call, tab, colours=True)
        self._recording = recording
        self._redact = call.secrets.redact
        self._noted: Result = {}
        self._first_writes: set[int] = set()
        self._endpoints: set[tuple[str, str]] = set()
        self._first_alerts: set[str] = set()
        self._ended = self._answered = 0.0
        self._is_pending = False
        self._task: asyncio.Task[None] | None = None

    async def begin(self) -> None:
        await self._watch.begin()

    async def follow(self, result: Result) -> Result:
        """Returns the outcome so far. What comes later is added to the recording as an amendment."""
        self._watch.result = result
        self._ended = self._answered = time.monotonic()
        if got := await self._look():
            self._first_writes = {write.id for write in got.writes or ()}
            self._first_alerts = {alert["text"] for alert in got.alerts}
            self._noted = self._described(got)
        OutcomeRecorder._latest, self._task = self, asyncio.create_task(self._go_on(_WATCH_SECONDS))
        return self._noted

    @classmethod
    async def conclude(cls, *, is_last: bool = False) -> None:
        """From here on, what happens is no longer the latest step's doing."""
        latest, cls._latest = cls._latest, None
        if latest and latest._task and not latest._task.done():
            latest._task.cancel()
            await latest._amend()
            if is_last:
                await latest._go_on(_LAST_SECONDS)

    async def _go_on(self, seconds: float) -> None:
        def is_due() -> bool:
            now = time.monotonic()
            return now - self._ended < _ANSWER_SECONDS and (self._is_pending or now - self._answered < seconds)

        while is_due() and self._recording.active:
            await asyncio.sleep(_LOOK_SECONDS)
            await self._amend()

    async def _look(self) -> StepOutcome | None:
        with contextlib.suppress(CloakError, TimeoutError):
            async with asyncio.timeout(_READ_SECONDS):
                got = await self._watch.look(remember=True, read=bool(self._watch.exchanges()))
            endpoints = {(write.method, write.path) for write in got.writes or () if not write.is_telemetry}
            if self._is_pending or endpoints - self._endpoints:  # A request may come and go between two looks.
                self._answered = time.monotonic()
            self._endpoints |= endpoints
            self._is_pending = any(write.answer == "pending" and not write.is_telemetry for write in got.writes or ())
            return got
        return None

    async def _amend(self) -> None:
        if (got := await self._look()) and (described := self._described(got)) != self._noted:
            self._noted = described
            with contextlib.suppress(OSError):
                self._recording.append([{"amends": self.id, "outcome": described}])

    def _described(self, got: StepOutcome) -> Result:
        """With no id, number, token or secret in it."""
        typed = self._typed() if got.writes else []
        # A table may be sorted and paged, so the next record need not show in it.
        prose = "\n".join(line for line in (got.text or "").split("\n") if "\t" not in line)
        alerts = [
            {
                **alert,
                "text": text_pattern(self._redact(alert["text"])),
                "late": alert["text"] not in self._first_alerts,
            }
            for alert in got.alerts
        ]
        return {
            "page": path_pattern(self._redact(got.page)),
            "status": got.status,
            "requests": [self._request(write, typed) for write in _needed(got.writes or [])],
            "shown": [value for value in typed if sum(map(str.isalpha, value)) > 2 and holds(prose, value)],
            "alerts": alerts,
            "dialog": got.dialog,
            "popup": got.popup,
            "download": got.download,
            "invalid": bool(got.invalid or self._noted.get("invalid")),
            "modal": got.modal,
            "cleared": len(got.after.filled) < len(got.before.filled) and not got.keeps_text,
            "passwordField": got.asks_password,
        }

    def _request(self, write: Write, typed: list[str]) -> Result:
        sent = {" ".join(value.split()) for value in write.values or ()}
        write = replace(write, path=self._redact(write.path), redirect=self._redact(write.redirect))
        return {
            "text": str(write).removesuffix(" pending").removesuffix(" html"),
            "carried": [value for value in typed if value.strip() and " ".join(value.split()) in sent],
            "late": write.id not in self._first_writes,
            "form": write.is_form,
            "foreign": write.is_foreign,
            "telemetry": write.is_telemetry,
        }

    def _typed(self) -> list[str]:
        with contextlib.suppress(OSError):
            calls = [(event["verb"], event["args"]) for event in self._recording.read()[1] if "verb" in event]
            typing = (args for verb, args in calls if InputKind.TEXT in catalog.require(verb).input_of(args))
            return [args["text"] for args in typing if "text" in args]
        return []


def _needed(sent: list[Write]) -> list[Write]:
    """Leaves out what a replay need not meet: a failed read, a refused try that was repeated, and its token refresh."""
    last_tries = {write.purpose: write.id for write in sent}
    retried = [write for write in sent if write.is_refused and last_tries[write.purpose] != write.id]

    def is_needed(write: Write) -> bool:
        if write.answer == "failed" or write in retried or (write.is_refused and write.operation.only_reads):
            return False
        is_between = any(first.id < write.id < last_tries[first.purpose] for first in retried)
        return not (is_between and _TOKEN_PATH.search(write.path))

    return list(filter(is_needed, sent))
