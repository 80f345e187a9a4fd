"""Waiting for a page: after a navigation that was asked for, and after an input that may have started one."""

import asyncio
import contextlib
import time
from collections.abc import Callable

from cloakctl.contract.browser.page import LoadState
from keeper.drivers.base import DocumentGone, Frame, Page
from registry.compat import keep_released_names
from registry.errors import CloakError, Network, NetworkPolicy

NetworkErrorLookup = Callable[[str], CloakError | None]

_BEGIN_SECONDS = 1.0  # A navigation that was asked for and has not begun by now never will: mailto:, or blocked.
_LOAD_SECONDS = 3.0  # Once the DOM is ready, what images and the like get before the page counts as usable.
_EFFECT_SECONDS = 3.0  # What the requests and popups that an input started get to finish.
_SOCKET_SECONDS = 1.0  # And its WebSocket messages, which may go on for ever.
_POLL_SECONDS = 0.05


async def wait_for_navigation(frame: Frame, wait_until: LoadState | None = None) -> None:
    """Return once the frame is not navigating and its document is usable, through any redirects by script."""
    page = frame.page

    def moving() -> bool:
        return bool(frame.requested_at or frame.loading_since)

    while frame.id in page.frames:
        if frame.requested_at and not await page.until(lambda: not frame.requested_at, _BEGIN_SECONDS):
            frame.requested_at = 0
        await page.until(lambda: not frame.loading_since)
        if wait_until == "commit" or not frame.committed_at:
            return
        needed = wait_until or "domcontentloaded"
        await _poll(page, lambda: moving() or frame.has_reached(needed) or frame.id not in page.frames)  # noqa: B023
        if wait_until is None:
            await page.until(lambda: moving() or "load" in frame.reached, _LOAD_SECONDS)
        if not moving():
            return


async def _poll(page: Page, condition: Callable[[], object]) -> None:
    """For what also turns true as time passes, with no event."""
    while not await page.until(condition, _POLL_SECONDS):
        pass


def load_failure(frame: Frame, network_error_for: NetworkErrorLookup) -> CloakError | None:
    if not frame.failure:
        return None
    url, reason = frame.failure
    if "UNSAFE_PORT" in reason:
        return NetworkPolicy("Browsers refuse that port.", "Serve it on another port.", url=url)
    if "CACHE_MISS" in reason:
        return Network("That page was the answer to a form.", "`navigate --reload` would send the form again.", url=url)
    hint = "Check the site's certificate and this machine's clock." if "CERT" in reason else "Check the URL, and retry."
    error = network_error_for(url) or Network(f"The page did not load: {reason}.", hint)
    error.details["url"] = url
    return error


def notice_for(frame: Frame) -> str | None:
    """A PDF would else seem empty."""
    if frame.media_type != "application/pdf":
        return frame.notice
    name = frame.page.spec.profile.name
    return f"This is a PDF. `cloakctl read {name}` gives its text; `cloakctl fetch {name} URL --out FILE` saves it."


def has_started_nothing(page: Page, since: int) -> bool:
    """No navigation, request, popup or download that `settle` or its caller would wait for."""
    main = page.main
    if max(main.committed_at, main.requested_at, page.popup_requested_at, page.requests.newest_seq) > since:
        return False
    return not (main.loading_since or page.popups or page.downloads)


async def settle(page: Page, acted_in: Frame, since: int) -> bool:
    """Wait out what an input set off. Returns False if some of its requests are still under way."""
    began = time.monotonic()

    def left() -> float:
        return max(0, began + _EFFECT_SECONDS - time.monotonic())

    def fetching() -> bool:
        awaits_message = time.monotonic() < began + _SOCKET_SECONDS and page.requests.awaits_message(since)
        return awaits_message or page.requests.should_wait(since)

    def popup_due() -> bool:
        return page.popup_requested_at > since and not page.popups and not page.downloads

    def navigating() -> list[Frame]:
        return [frame for frame in page.frames.values() if max(frame.requested_at, frame.loading_since) > since]

    seen_commit, may_skip_frame = since, page.requests.newest_seq < since
    while True:
        frame = acted_in if acted_in.id in page.frames else page.main
        frame_began = time.monotonic()
        with contextlib.suppress(DocumentGone):
            if not frame.loading_since and not (left() and fetching()):
                await (await frame.world()).call("waitForEffects", may_skip_frame)
        # What follows an answer always gets a whole frame. It may be the next request.
        missed_an_answer = may_skip_frame and page.requests.newest_seq > since
        missed_an_answer |= bool(left()) and page.requests.has_ended(since, frame_began)
        may_skip_frame = False
        own = [f for f in dict.fromkeys((page.main, frame)) if f in navigating() or f.committed_at > seen_commit]
        if own:
            await wait_for_navigation(own[0])
            seen_commit = max(seen_commit, own[0].committed_at)
            got_data = left() and page.requests.has_ended(seen_commit, 0, only_data=True)
            if not (fetching() or navigating() or got_data):
                return not page.requests.has_pending(since)
        elif left() and (others := navigating()):
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(wait_for_navigation(others[0]), left())
        elif left() and popup_due():
            await page.until(lambda: not popup_due(), min(left(), _BEGIN_SECONDS))
            page.popup_requested_at = 0
        elif left() and fetching():
            await _poll(page, lambda: not fetching() or navigating() or not left())
        elif not missed_an_answer:
            return not page.requests.has_pending(since)


keep_released_names(__name__)
