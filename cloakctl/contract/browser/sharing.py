"""Letting others into the browser: programs through the bridge, and a person through the live view."""

import zlib
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, urlsplit

from cloakctl.contract.browser.instruments import url_matches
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
    view_only: bool = False
    public_url: str | None = None
    port: int | None = None

    @property
    def asks_nothing(self) -> bool:
        return not (self.note or self.until_text or self.until_url or self.ttl)

    @property
    def digest(self) -> str:
        """The same for a request that is repeated."""
        return f"{zlib.crc32(ascii((self.note, self.until_text, self.until_url, float(self.ttl or 0))).encode()):08x}"


def has_arrived(url: str, wanted: str, *, exact: bool = False) -> bool:
    """A plain path is looked for in the URL's path alone, as whole segments: a sign-in page has it in its query."""
    if not wanted.startswith("/") or any(mark in wanted for mark in "?#*"):
        return url_matches(url, wanted)
    path, wanted = (unquote(each).casefold().rstrip("/") + "/" for each in (urlsplit(url).path, wanted))
    return path == wanted if exact or wanted == "/" else wanted in path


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
    async def begin(self, call: Call, request: HandoffRequest, *, or_collect: bool) -> dict[str, Any]:
        """Or join the one under way. `or_collect` returns one that has just ended unseen, instead of starting anew."""

    @abstractmethod
    async def watch(self, seconds: float, *, view_only: bool = False) -> dict[str, Any]: ...

    @abstractmethod
    async def finish(self, *, view_only: bool = False) -> dict[str, Any]: ...
