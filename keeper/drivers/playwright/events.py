"""Turns a Playwright page's events into the state that `keeper.drivers.base` describes."""

import contextlib
import functools
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from playwright.async_api import Dialog as NativeDialog
from playwright.async_api import Download as NativeDownload
from playwright.async_api import Error, Request, Response, WebSocket
from playwright.async_api import Frame as NativeFrame
from playwright.async_api import Page as NativePage

from keeper.base.signals import background
from keeper.drivers.base import Download, Frame, Page, make_dialog, next_seq, prune_downloads
from keeper.drivers.playwright.frame import PlaywrightFrame
from keeper.drivers.playwright.session import PlaywrightSession
from keeper.drivers.request_tracker import RequestInfo
from registry.compat import keep_released_names

# The page stayed where it was: the load was stopped or overtaken, had no content, or became a download.
_NO_PAGE = re.compile(r"ABORT|CANCELLED|NO_CONTENT|Download is starting|interrupted by another|[Nn]avigation cancel")
_REASON = re.compile(r"\b[A-Z]+(?:_[A-Z]+){2,}\b")
_ERROR_PAGES = ("about:neterror", "about:certerror")


@dataclass
class _PlaywrightNavigation:
    request: Request
    status: int | None = None
    retry_after: str | None = None
    media_type: str | None = None


class PlaywrightPageEvents:
    def __init__(
        self, page: Page, native: NativePage, session: PlaywrightSession, on_origin_left: Callable[[str | None], None]
    ) -> None:
        self.storage_is_known = False  # It was read just before this navigation.
        self.native_dialog: NativeDialog | None = None
        self._page = page
        self._session = session
        self._on_origin_left = on_origin_left
        self._frames: dict[NativeFrame, PlaywrightFrame] = {}
        self._documents: dict[Frame, _PlaywrightNavigation] = {}  # Until they commit.
        page.main = self._attached(native.main_frame)
        handlers: dict[Any, Callable[[Any], object]] = {
            "frameattached": self._attached,
            "framedetached": self._detached,
            "request": self._request_began,
            "response": self._response,
            "requestfinished": self._request_ended,
            "requestfailed": self._request_ended,
            "websocket": self._socket_opened,
            "dialog": self._dialog_opened,
            "download": self._download_began,
        }
        for name, handler in handlers.items():
            native.on(name, self._firing(handler))

    def _firing(self, handler: Callable[[Any], object]) -> Callable[[Any], None]:
        def handle(event: Any) -> None:
            handler(event)
            self._page.changed.fire()

        return handle

    def _attached(self, native: NativeFrame) -> PlaywrightFrame:
        page = self._page
        parent = self._frames.get(native.parent_frame) if native.parent_frame else None
        frame_id = os.urandom(16).hex().upper() if parent else page.target_id
        page.frames[frame_id] = self._frames[native] = frame = PlaywrightFrame(
            page, frame_id, parent, native, self._session
        )
        # Playwright's public events neither tell a new document from a change of URL, nor follow a frame's loading.
        inner = native._impl_obj
        inner._event_emitter.on("navigated", self._firing(lambda event: self._navigated(frame, event)))
        inner._event_emitter.on("loadstate", self._firing(lambda state: frame.reached.add(state)))
        if native.url not in ("", "about:blank"):  # A popup is reported once it has its first document.
            frame.url, frame.name, frame.committed_at = native.url, native.name, next_seq()
            frame.reached = set(inner._load_states)
        for child in native.child_frames:
            self._attached(child)
        return frame

    def _detached(self, native: NativeFrame) -> None:
        if frame := self._frames.pop(native, None):
            self._documents.pop(frame, None)
            frame.remove()

    def _navigated(self, frame: PlaywrightFrame, event: dict[str, Any]) -> None:
        if "error" in event:
            return
        if "newDocument" not in event:
            frame.url, frame.requested_at = event["url"], 0
        elif event["url"].startswith(_ERROR_PAGES) or (
            frame.failure and event["url"] == frame.url and not frame.loading_since
        ):
            frame.leave_document()
        else:
            self._commit(frame, event["url"])
            frame.name = event["name"]

    def _commit(self, frame: Frame, url: str) -> None:
        page = self._page
        if frame is page.main and not page.is_internal and not self.storage_is_known:
            self._on_origin_left(frame.origin)
        frame.leave_document()
        document = self._documents.pop(frame, None)
        frame.status, frame.retry_after = (document.status, document.retry_after) if document else (None, None)
        frame.from_post = bool(document and document.request.method == "POST")
        frame.media_type = document.media_type if document else None
        frame.url, frame.failure, frame.reached, frame.committed_at = url, None, set(), next_seq()
        frame.navigation_ended()

    def load_failed(self, frame: Frame, url: str, reason: str) -> None:
        frame.navigation_ended()
        if _NO_PAGE.search(reason):
            return
        self._commit(frame, url)
        frame.reached = {"domcontentloaded", "load", "networkidle"}
        if (frame.status or 0) < 400:  # An error status with no body gets an error page too, but the site did answer.
            found = _REASON.search(reason)
            frame.failure = url, found[0] if found else reason.partition("\n")[0]

    def _navigating(self, request: Request) -> PlaywrightFrame | None:
        with contextlib.suppress(Error):  # A worker's request has no frame.
            return self._frames.get(request.frame) if request.is_navigation_request() else None
        return None

    def _request_began(self, request: Request) -> None:
        if frame := self._navigating(request):
            self._documents[frame] = _PlaywrightNavigation(request)
            frame.navigation_started()
            return
        with contextlib.suppress(Error):  # A worker's request has no frame.
            if frame := self._frames.get(request.frame):
                body = (request.post_data_buffer or b"").decode(errors="replace")
                sent = RequestInfo(request.resource_type, frame.id, request.method, request.url, body)
                self._page.requests.began(str(id(request)), next_seq(), sent)

    def _response(self, response: Response) -> None:
        self._page.browser.response_count += 1
        self._page.requests.answered(str(id(response.request)), response.headers)
        if not (frame := self._navigating(response.request)):
            return
        answered = self._documents.get(frame) or frame  # The commit may have come first.
        answered.status, answered.retry_after = response.status, response.headers.get("retry-after")
        answered.media_type = response.headers.get("content-type", "").partition(";")[0]
        if response.status in (204, 205):
            frame.loading_since = 0

    def _request_ended(self, request: Request) -> None:
        self._page.requests.ended(str(id(request)))
        frame = self._navigating(request)
        if request.failure and frame in self._documents and self._documents[frame].request is request:
            self.load_failed(frame, request.url, request.failure)

    def _socket_opened(self, socket: WebSocket) -> None:
        note = functools.partial(self._page.requests.socket_message, str(id(socket)))
        socket.on("framesent", lambda _: note(next_seq(), is_sent=True))
        socket.on("framereceived", lambda _: note(next_seq(), is_sent=False))

    def _dialog_opened(self, native: NativeDialog) -> None:
        self.native_dialog = native
        self._page.dialog_opened(make_dialog(native.type, native.message, native.default_value))

    def _download_began(self, native: NativeDownload) -> None:
        page, profile = self._page, self._page.spec.profile
        for frame, document in self._documents.items():
            if document.request.url == native.url:
                frame.loading_since = 0
        page.main.requested_at = 0
        path = profile.home.folder("profiles", profile.name, "downloads") / os.urandom(16).hex()

        def cancel() -> None:
            background(self._session.connection.run(native.cancel()))

        download = Download(native.suggested_filename, path, cancel=cancel)
        reporter = page.download_began(download)
        background(_save(native, download)).add_done_callback(lambda _: reporter.changed.fire())


async def _save(native: NativeDownload, download: Download) -> None:
    try:
        (await native.path()).rename(download.path)
        download.state = "completed"
    except (Error, OSError):
        download.state = "canceled"
    prune_downloads(download.path.parent)


keep_released_names(__name__)
