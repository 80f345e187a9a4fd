"""The running recordings of one kind: one for each owner, and each saved if the keeper stops first."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cloakctl.contract.browser.page import Tab
from cloakctl.contract.browser.recorders import Destination, HarRecorder, Recorder, ScreenRecorder
from cloakctl.contract.call import Call
from cloakctl.contract.gates import Gate
from keeper.recording.base import Recording, RecordingContext
from registry.errors import CloakError, Exists, NotFound
from registry.hints import Hint, command

log = logging.getLogger(__name__)

_LAST_SAVE_SECONDS = 10


@dataclass
class _Running:
    recording: Recording
    planned: Destination | None


class Recordings(Recorder):
    def __init__(self, context: RecordingContext, verb: str) -> None:
        self._context = context
        self._tabs = context.tabs
        self._verb = verb
        self._running: dict[str | None, _Running] = {}

    @property
    def busy(self) -> bool:
        return bool(self._running)

    async def start(self, call: Call, tab: Tab, to: Destination | None, **settings: Any) -> None:
        owner, name = call.caller.owner, self._tabs.profile.name
        if owner in self._running:
            stop = command(self._verb, profile=name, action="stop")
            raise Exists(f"A {self._verb} is already being recorded.", Hint("Run ", stop, "."))
        made = _recording_class(self._verb)(self._context, tab, **settings)
        self._running[owner] = _Running(made, to)
        try:
            await made.begin()
        except BaseException:
            self._running.pop(owner).recording.cleanup.close()
            raise

    def planned(self, call: Call) -> Destination | None:
        if call.caller.owner not in self._running:
            start = command(self._verb, profile=self._tabs.profile.name, action="start")
            hint = Hint("Begin with ", start, ". A restart ends a recording.")
            raise NotFound(f"No {self._verb} is being recorded.", hint)
        return self._running[call.caller.owner].planned

    async def stop(self, call: Call, to: Destination) -> dict[str, Any]:
        recording = self._running[call.caller.owner].recording
        if recording.holds_logins:
            call.gates.require(Gate.EXPORT, f"saving a full {self._verb}")
        facts = None
        try:
            facts = await recording.save(to)
        finally:
            if facts or recording.lost:
                self._running.pop(call.caller.owner, None)
                recording.cleanup.close()
        return {"path": str(to.path), "bytes": to.path.stat().st_size, **facts}

    async def after_call(self, call: Call) -> None:
        for running in tuple(self._running.values()):
            entry = self._tabs.entries.get(running.recording.tab_id)
            if entry and entry.page in self._tabs.pages_used_by(call) and call.verb.name != self._verb:
                await running.recording.after_call(call)

    async def close(self) -> None:
        """The keeper is leaving."""
        while self._running:
            _, running = self._running.popitem()
            with running.recording.cleanup:
                try:
                    if running.planned:
                        await asyncio.wait_for(running.recording.save(running.planned), _LAST_SAVE_SECONDS)
                except (CloakError, OSError) as error:
                    log.warning("the %s could not be saved: %s", self._verb, error)


def _recording_class(verb: str) -> Callable[..., Recording]:
    """Each is loaded on first use, since most keepers never record."""
    if verb == HarRecorder.verb:
        from keeper.recording.har import HarRecording

        return HarRecording
    if verb == ScreenRecorder.verb:
        from keeper.recording.screencast import ScreencastRecording

        return ScreencastRecording
    from keeper.recording.trace import TraceRecording

    return TraceRecording
