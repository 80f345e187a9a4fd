"""Letting others into the browser: programs through the bridge, and a person through the live view."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

from cloakctl.contract.browser.page import Feature
from cloakctl.contract.call import Call


class Bridge(Feature):
    ability = "attach"

    @abstractmethod
    def endpoints(self, *, rotate: bool = False) -> dict[str, Any]: ...


@dataclass(frozen=True)
class HandoffRequest:
    """What a person is asked to do, and how one knows that it is done."""

    note: str | None
    until_text: str | None
    until_url: str | None
    ttl: float | None
    standby: bool = False  # The link may wait for hours, so others are paused only while someone has it open.


class Handoffs(Feature):
    """Each method returns the handoff's state: `active`, and then `url` or else `ended`."""

    ability = "handoff"

    @property
    @abstractmethod
    def is_active(self) -> bool: ...

    @abstractmethod
    async def withdraw(self) -> None:
        """End a handoff that is on standby, unless someone has it open."""

    @abstractmethod
    async def begin(self, call: Call, errand: HandoffRequest, *, or_collect: bool) -> dict[str, Any]:
        """Or join the one under way. `or_collect` returns one that has just ended unseen, instead of starting anew."""

    @abstractmethod
    async def watch(self, seconds: float) -> dict[str, Any]: ...

    @abstractmethod
    async def finish(self) -> dict[str, Any]: ...
