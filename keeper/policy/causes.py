"""Which call a request comes from, and whether that call has failed if the request is not sent."""

import asyncio
import re
import weakref
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from cloakctl.contract.call import Call
from cloakctl.contract.declare import Result
from cloakctl.contract.traits import Loads
from cloakctl.contract.write_policy import READING_METHODS, WEBSOCKET
from cloakctl.skills.writes import is_telemetry_path
from keeper.drivers.base import Page, next_seq, origin_of
from keeper.drivers.features import PausedRequest
from keeper.policy.held import HeldRequest
from keeper.tabs.manager import TabManager
from registry.errors import CloakError

_DIGITS = re.compile(rb"\d+")
_COMPARED_BYTES = 2000
_REMEMBERED = 500

_Key = tuple[str, str, bytes]  # The method, the origin, and the URL and body without their counters.


@dataclass(eq=False)
class Cause:
    """A call, and what has become of its requests."""

    call: Call
    began_at: int = field(default_factory=next_seq)
    is_running: bool = True
    held: list[HeldRequest] = field(default_factory=list)
    refusal: CloakError | None = None
    screenshot: bytes | None = None  # From just before its input.
    task: "asyncio.Task[Result] | None" = None  # The verb, where it goes on waiting for its request.

    @property
    def waiting(self) -> list[HeldRequest]:
        return [held for held in self.held if held.is_waiting]

    @property
    def dropped(self) -> HeldRequest | None:
        return next((held for held in self.held if held.approval.decision in ("denied", "expired")), None)

    @property
    def is_blocked(self) -> bool:
        return bool(self.refusal or self.dropped or self.waiting)

    @property
    def drives(self) -> bool:
        return self.call.mutates or self.call.verb.acts or bool(self.call.verb.loads)


def is_telemetry(request: PausedRequest) -> bool:
    if request.is_document or request.method != "POST":
        return False
    sites = {tuple((urlsplit(url).hostname or "").split(".")[-2:]) for url in (request.url, _sender(request))}
    return (request.is_beacon and len(sites) > 1) or is_telemetry_path(request.url)


def _sender(request: PausedRequest) -> str:
    return origin_of(request.headers.get("origin") or request.headers.get("referer", "")) or request.url


def may_come_from(request: PausedRequest, page: Page) -> bool:
    """A shared or service worker's request has no page, only an origin. A WebSocket has neither."""
    if request.page:
        return page in (request.page.stands_in_for or request.page).opener_chain()
    return request.method == WEBSOCKET or origin_of(_sender(request)) in {f.origin for f in page.frames.values()}


class Causes:
    def __init__(self, tabs: TabManager) -> None:
        self.running: list[Cause] = []
        self._tabs = tabs
        self._latest: weakref.WeakKeyDictionary[Page, Cause] = weakref.WeakKeyDictionary()
        self._unprompted: weakref.WeakKeyDictionary[Page, tuple[int, set[_Key]]] = weakref.WeakKeyDictionary()

    def pages_of(self, cause: Cause) -> list[Page]:
        return self._tabs.pages_used_by(cause.call)

    def begin(self, cause: Cause) -> None:
        cause.is_running = True
        self.running.append(cause)

    def end(self, cause: Cause) -> None:
        cause.is_running = False
        self.running.remove(cause)
        if cause.drives:
            self._latest.update(dict.fromkeys(self.pages_of(cause), cause))

    def latest_on(self, page: Page) -> Cause | None:
        return self._latest.get(page)

    def running_for(self, request: PausedRequest) -> list[Cause]:
        driving = (cause for cause in self.running if cause.drives)
        return [cause for cause in driving if any(may_come_from(request, page) for page in self.pages_of(cause))]

    def of(self, request: PausedRequest) -> list[Cause]:
        """Empty for what a page sends by itself: as it loads, on a timer, or to count its visitors."""
        if is_telemetry(request):
            return []
        earlier = [cause for page, cause in self._latest.items() if not page.ended and may_come_from(request, page)]
        acting = [cause for cause in self.running_for(request) if cause.call.began_acting]
        found = [self._step_after(cause) for cause in acting or earlier if self._explains(cause, request)]
        origin = origin_of(request.url) or request.url
        key = request.method, origin, _DIGITS.sub(b"", request.url.encode() + request.body()[0][:_COMPARED_BYTES])
        if not found:
            for page in (entry.page for entry in self._tabs.entries.values() if entry.page):
                if may_come_from(request, page) and len(seen := self._sent_unprompted(page)) < _REMEMBERED:
                    seen.add(key)

        def is_routine(cause: Cause) -> bool:
            is_asked_for = request.is_document or (cause.is_running and cause.call.verb.loads is Loads.RESPONSE)
            return not is_asked_for and any(key in self._sent_unprompted(page) for page in self.pages_of(cause))

        return [cause for cause in found if not is_routine(cause)]

    def _sent_unprompted(self, page: Page) -> set[_Key]:
        """What its present document has sent with no call behind it."""
        if page not in self._unprompted or self._unprompted[page][0] != page.main.committed_at:
            self._unprompted[page] = page.main.committed_at, set()
        return self._unprompted[page][1]

    def _step_after(self, cause: Cause) -> Cause:
        """A request that comes late for its step is its run's all the same."""
        run = None if cause.is_running or not cause.call.step else cause.call.caller.run
        return next((each for each in self.running if run and each.call.caller.run == run), cause)

    def _explains(self, cause: Cause, request: PausedRequest) -> bool:
        if cause.is_running and request.is_navigation:
            return True
        if request.method in READING_METHODS and request.is_document and not cause.is_running:
            return False
        is_same_document = all(page.main.committed_at < cause.began_at for page in self.pages_of(cause))
        return is_same_document and cause.call.verb.loads is not Loads.PAGE
