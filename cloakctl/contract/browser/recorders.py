"""Recordings that run between two calls. Each owner may have one of each kind."""

from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from cloakctl.contract.browser.page import Feature, Tab
from cloakctl.contract.call import Call


@dataclass(frozen=True)
class Destination:
    path: Path
    overwrite: bool


class Recorder(Feature):
    verb: ClassVar[str]

    @abstractmethod
    async def start(self, call: Call, tab: Tab, to: Destination | None, **settings: Any) -> None:
        """With a destination, it is saved even if the browser ends first."""

    @abstractmethod
    def planned(self, call: Call) -> Destination | None:
        """What this caller's `start` named."""

    @abstractmethod
    async def stop(self, call: Call, to: Destination) -> dict[str, Any]:
        """Write the file and describe it. If that fails, the recording is kept for another `stop`."""


class HarRecorder(Recorder):
    ability = "network"
    verb = "har"


class ScreenRecorder(Recorder):
    ability = "screencast"
    verb = "screencast"


class TraceRecorder(Recorder):
    ability = "trace"
    verb = "trace"
