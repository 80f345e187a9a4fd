"""What every kind of recording shares: one for each owner, and saving what the browser's end cuts short."""

import asyncio
import contextlib
import importlib
import logging
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cloakctl.contract.browser.page import Tab
from cloakctl.contract.browser.recorders import Destination, Recorder
from cloakctl.contract.call import Call
from cloakctl.contract.gates import Gate
from keeper.page.tab import PageTab
from registry.errors import CloakError, Exists, NotFound

if TYPE_CHECKING:
    from keeper.daemon import Daemon

log = logging.getLogger(__name__)

_LAST_SAVE_SECONDS = 10


class Recording(ABC):
    """Each kind is the class `Recording` in the module that is named after its verb."""

    holds_logins = False

    def __init__(self, keeper: "Daemon", tab: PageTab) -> None:
        self.keeper = keeper
        self.tab_id = tab.id
        self.lost = False  # No later `stop` could save it either.
        self.cleanup = contextlib.ExitStack()

    async def begin(self) -> None:  # noqa: B027
        """Return once it is really recording."""

    async def after_call(self, call: Call) -> None:  # noqa: B027
        """A verb has used the recorded tab."""

    @abstractmethod
    async def save(self, to: Destination) -> dict[str, Any]: ...


@dataclass
class _Running:
    recording: Recording
    planned: Destination | None


class Recordings(Recorder):
    def __init__(self, keeper: "Daemon", verb: str) -> None:
        self._keeper = keeper
        self._verb = verb
        self._running: dict[str | None, _Running] = {}

    @property
    def busy(self) -> bool:
        return bool(self._running)

    async def start(self, call: Call, tab: Tab, to: Destination | None, **settings: Any) -> None:
        owner, name = call.caller.owner, self._keeper.profile.name
        if owner in self._running:
            raise Exists(f"A {self._verb} is already being recorded.", f"Run `cloakctl {self._verb} {name} stop`.")
        made = importlib.import_module(f"keeper.recording.{self._verb}").Recording(self._keeper, tab, **settings)
        self._running[owner] = _Running(made, to)
        try:
            await made.begin()
        except BaseException:
            self._running.pop(owner).recording.cleanup.close()
            raise

    def planned(self, call: Call) -> Destination | None:
        if call.caller.owner not in self._running:
            hint = f"Begin with `cloakctl {self._verb} {self._keeper.profile.name} start`. A restart ends a recording."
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
            entry = self._keeper.tabs.entries.get(running.recording.tab_id)
            if entry and entry.page in self._keeper.tabs.pages_used_by(call) and call.verb.name != self._verb:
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
