"""Noticing that a call has met a site's sign-in page because its session ended. `auto_login.py` acts on that."""

import asyncio
import contextlib
import time
from dataclasses import dataclass
from urllib.parse import urldefrag, urlsplit

from cloakctl.contract.browser.instruments import Exchange
from cloakctl.contract.browser.page import Tab
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Result
from cloakctl.logins.signin import words
from cloakctl.logins.signin.page import Page
from cloakctl.skills.operations import operation_of
from cloakctl.skills.patterns import path_matches, route
from cloakctl.skills.writes import is_telemetry, traffic_of, writes_after
from registry.errors import CloakError

_LOOK_SECONDS = 2.0
_CALLS = ("document", "xhr", "fetch")  # Unlike a picture, which may be named for the sign-out button.
_REFUSALS = (401, 403, 419, 440)  # The last two are Laravel's and IIS's for a session that has ended.


@dataclass
class TabState:
    """A tab as the last call left it."""

    url: str
    loaded_at: float = 0.0
    loaded_by: str | None = None  # The run that loaded the page.
    has_input: bool = True  # Whether loading the page again might lose something.
    is_new: bool = True  # An app may send a visitor to its sign-in page only after it has loaded.
    refusal: int | None = None  # The last request that was refused. An app may answer one with its form, in place.
    shows_sign_in: bool = False
    wanted: str | None = None  # The page that the sign-in page last stood in for.
    is_chosen: bool = False  # The caller went to the sign-in page, or signed out.


@dataclass(frozen=True)
class Expiry:
    url: str  # The page, or the request, that needs the login.
    came_from: str | None  # Where the call began, if that page can be loaded again as it was.
    is_destination: bool  # Going to `url` finishes what the call did.
    has_written: bool


class ExpiryWatcher:
    """One attempt at one call."""

    def __init__(self, call: Call, tab: Tab, state: TabState) -> None:
        self.tab = tab
        self.began_at = state.url
        self._call = call
        self._state = state
        self._traffic = traffic_of(tab)
        self._mark = self._traffic.seen if self._traffic else 0
        self._messages = self._traffic.socket_messages if self._traffic else 0

    async def look(self, result: Result | None, asked_for: str | None) -> Expiry | None:
        """`result` is None for a call that failed. `asked_for` is its own URL, if it has one."""
        call, state, tab = self._call, self._state, self.tab
        has_moved = bool(asked_for or call.verb.loads or tab.url != state.url or (result or {}).get("navigated"))
        was_on_it = state.shows_sign_in and not call.verb.loads
        refusal = self._last_refusal()
        may_change, state.refusal = has_moved or refusal not in (None, state.refusal), refusal
        if may_change or state.is_new or result is None:
            state.shows_sign_in = await self._shows_sign_in(0 if result is None else call.time_left())
        has_left_it = was_on_it and not state.shows_sign_in
        state.is_chosen = (state.is_chosen and not asked_for and not has_left_it) or self._is_chosen(result, asked_for)
        has_written = self._has_written()
        destination = None if has_written else asked_for or self._first_page_asked_for()
        expiry = None
        if state.is_chosen or self._is_expected():
            state.is_chosen = True
        elif was_on_it and state.shows_sign_in:  # Someone may be signing in by hand, unless a run is stuck there.
            is_stuck = result is None and call.step and not state.has_input
            expiry = Expiry(state.wanted or tab.url, None, False, has_written) if is_stuck else None
        elif state.shows_sign_in or (result is None and self._was_refused()):
            state.wanted = destination or state.url
            expiry = Expiry(state.wanted, None if state.has_input else state.url, bool(destination), has_written)
        if has_moved:
            # An app takes its sign-in page's address before it draws the form. That is no page to come back to.
            is_turning = not (state.shows_sign_in or state.is_chosen) and is_about_signing(tab.url)
            state.url = (destination or state.url) if is_turning else tab.url
            state.loaded_at, state.loaded_by = time.monotonic(), call.caller.run
        if asked_for or urldefrag(tab.url).url in (each.url for each in self._pages_asked_for()):
            state.has_input = False
        else:
            state.has_input |= call.may_have_acted
        state.is_new = may_change
        return expiry

    def leave_to_next_call(self, expiry: Expiry) -> None:
        """Else that call would take the form for one that a person is filling in."""
        self._state.url, self._state.shows_sign_in, self._state.is_new = expiry.url, False, True

    async def _shows_sign_in(self, seconds: float) -> bool:
        """A page that is too busy to say, or has just crashed, is judged by its address."""
        with contextlib.suppress(CloakError, TimeoutError):
            async with asyncio.timeout(max(seconds, _LOOK_SECONDS)):
                return not self.tab.dialog and Page(await self.tab.forms(quick=True)).wall is not None
        return is_about_signing(self.tab.url)

    def _requests(self) -> list[Exchange]:
        return [each for each in self._traffic.exchanges if each.id > self._mark] if self._traffic else []

    def _pages_asked_for(self) -> list[Exchange]:
        return [each for each in self._requests() if each.kind == "document" and each.method == "GET"]

    def _first_page_asked_for(self) -> str | None:
        """One that was sent on to another, or is shown now. A frame's page is seldom either."""
        pages = self._pages_asked_for()
        url = next((each.url for each in pages if (each.status or 0) // 100 == 3 or each.url == self.tab.url), None)
        return None if not url or is_about_signing(url) else url

    def _is_chosen(self, result: Result | None, asked_for: str | None) -> bool:
        pressed = (result or {}).get("element", "")
        called = (_last_segment(each.url) for each in self._requests() if each.kind in _CALLS)
        if asked_for:
            return is_about_signing(asked_for)
        return words.SIGN_OUT(pressed, *called) or (self._state.shows_sign_in and words.SIGN_IN(pressed))

    def _is_expected(self) -> bool:
        step = self._call.step
        expected = (step.expect or {}).get("page", step.on) if step else []
        pages = [expected] if isinstance(expected, str) else expected
        is_there = any(path_matches(route(self.tab.url), each) for each in pages)
        return is_there and is_about_signing(self.tab.url)  # Some sites show their form at every address.

    def _last_refusal(self) -> int | None:
        exchanges = reversed(self._traffic.exchanges) if self._traffic else ()
        return next((each.id for each in exchanges if each.status in _REFUSALS and each.kind in _CALLS), None)

    def _was_refused(self) -> bool:
        """Some apps stay where they are when their API says that the session is over."""
        host = urlsplit(self.tab.url).netloc
        return any(each.status == 401 and urlsplit(each.url).netloc == host for each in self._requests())

    def _has_written(self) -> bool:
        """Where requests cannot be seen, input counts as sent. What a page posts as it loads is not the call's."""
        call, traffic = self._call, self._traffic
        if call.verb.loads or call.verb.manages_tabs or not call.may_have_acted:
            return False
        if not traffic or traffic.socket_messages > self._messages:
            return True
        sent = writes_after(traffic, self._mark)
        return any(not (is_telemetry(each, self._state.url) or operation_of(each).only_reads) for each in sent)


def _last_segment(url: str) -> str:
    return route(url).rstrip("/").rpartition("/")[2]


def is_about_signing(url: str) -> bool:
    return words.SIGN_IN(segment := _last_segment(url)) or words.SIGN_OUT(segment)
