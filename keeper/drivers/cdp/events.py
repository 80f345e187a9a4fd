"""Turns a page's CDP events into the state that `keeper.drivers.base` describes."""

import asyncio
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from cloakctl.contract.secrets import without_login
from keeper.base.signals import background
from keeper.drivers.base import Frame, Page, make_dialog, next_seq, origin_of
from keeper.drivers.cdp.context import CdpContext
from keeper.drivers.cdp.frame import CdpFrame
from keeper.drivers.cdp.link import CdpSession, Message
from keeper.drivers.request_tracker import RequestInfo
from registry.compat import keep_released_names

_LIFECYCLE = {"DOMContentLoaded": "domcontentloaded", "load": "load", "networkIdle": "networkidle"}
_TRACKED_REQUESTS = 500
_ORIGIN_CHARS = 300

_PDF = "application/pdf"


@dataclass
class _CdpNavigation:
    id: str
    url: str
    status: int | None = None
    retry_after: str | None = None
    error: str = "The page could not be loaded"
    posted: bool = False
    is_pdf: bool = False
    is_in_flight: bool = False  # The browser will report its commit or its end.
    was_stopped: bool = False


class CdpPageEvents:
    def __init__(self, page: Page, context: CdpContext, context_id: str | None) -> None:
        self._page = page
        self._context = context
        self._context_id = context_id
        self._documents: dict[str, _CdpNavigation] = {}  # By frame, until it commits.
        self._is_redirecting = False  # The main frame's own script or form asked for its next document.
        self._hops: dict[str, list[str]] = {}  # The URLs of recent requests.

    def follow(self, session: CdpSession) -> None:
        handlers: dict[str, Callable[[Message], object]] = {
            "Page.frameAttached": lambda event: self.place(session, event["frameId"], event["parentFrameId"]),
            "Page.frameNavigated": lambda event: self._committed(session, event["frame"]),
            "Page.frameDetached": self._detached,
            "Page.navigatedWithinDocument": self._navigated_within_document,
            "Page.frameRequestedNavigation": self._requested,
            "Page.frameStartedLoading": self._requested,
            "Page.frameStartedNavigating": self._navigating,
            "Page.frameStoppedLoading": self._stopped,
            "Page.lifecycleEvent": self._lifecycle,
            "Page.windowOpen": self._popup_requested,
            "Page.javascriptDialogOpening": self._dialog_opened,
            "Page.javascriptDialogClosed": self._dialog_closed,
            "Network.requestWillBeSent": self._request_began,
            "Network.responseReceived": self._response,
            "Network.responseReceivedExtraInfo": self._raw_response,
            "Network.dataReceived": lambda event: self._page.requests.read(event["requestId"]),
            "Network.loadingFinished": self._request_ended,
            "Network.loadingFailed": self._request_ended,
            "Network.webSocketFrameSent": functools.partial(self._socket_message, is_sent=True),
            "Network.webSocketFrameReceived": functools.partial(self._socket_message, is_sent=False),
        }
        for name, handler in handlers.items():
            session.on(name, functools.partial(self._apply, handler))
        background(self._catch_up(session, session.send("Page.getFrameTree")))

    def _apply(self, handler: Callable[[Message], object], event: Message) -> None:
        handler(event)
        self._page.changed.fire()

    async def _catch_up(self, session: CdpSession, asked: asyncio.Future[Message]) -> None:
        """Frames that loaded before we attached. Events that came in the meantime are newer, and win."""
        waiting = [(await asked)["frameTree"]]
        for node in waiting:
            known = self._page.frames.get(node["frame"]["id"])
            if known and known.committed_at:
                continue
            frame = self.place(session, node["frame"]["id"], node["frame"].get("parentId"))
            if frame and node["frame"]["url"] not in ("", ":", "about:blank"):
                self._describe(frame, node["frame"])
            waiting += node.get("childFrames", ())
        self._page.changed.fire()

    def place(self, session: CdpSession, frame_id: str, parent_id: str | None) -> CdpFrame | None:
        """A frame moves to another session when it changes process."""
        frames = self._page.frames
        if frame_id not in frames and parent_id in frames and "frames" in self._page.spec.engine.abilities:
            frames[frame_id] = CdpFrame(self._page, frame_id, frames[parent_id], session)
        frame = cast(CdpFrame | None, frames.get(frame_id))
        if frame and frame.session is not session:
            frame.leave_document()
            frame.session = session
        return frame

    def _describe(self, frame: CdpFrame, described: Message) -> None:
        frame.url = described.get("unreachableUrl") or described["url"] + described.get("urlFragment", "")
        frame.name = described.get("name", "")
        frame.media_type = described.get("mimeType")
        frame.committed_at = next_seq()
        if self._page.pending_url and frame is self._page.main and frame.url != "about:blank":
            frame.loading_since, self._page.pending_url = 0, ""

    def _committed(self, session: CdpSession, described: Message) -> None:
        if not (frame := self.place(session, described["id"], described.get("parentId"))):
            return
        left = frame.origin
        frame.leave_document()
        self._describe(frame, described)
        request = self._documents.pop(frame.id, None) or _CdpNavigation("", frame.url)
        frame.status, frame.retry_after, frame.from_post = request.status, request.retry_after, request.posted
        if request.is_pdf and "unreachableUrl" not in described:  # Light engines call every frame HTML.
            frame.media_type = _PDF
        # An error status with no body also gets the browser's error page, but the site did answer.
        failed = "unreachableUrl" in described and (request.status or 0) < 400
        frame.failure = (frame.url, request.error) if failed else None
        frame.reached = set()
        frame.navigation_ended()
        if frame is self._page.main:
            self._touch(frame.url)
            if self._is_redirecting and left and left != frame.origin and self._is_in_profile:
                self._page.browser.redirected_origins.add(left)
            self._is_redirecting = False

    def _detached(self, event: Message) -> None:
        if event.get("reason") != "swap" and (frame := self._page.frames.get(event["frameId"])):
            frame.remove()
            self._documents.pop(frame.id, None)

    def _navigated_within_document(self, event: Message) -> None:
        if frame := self._page.frames.get(event["frameId"]):
            frame.url = event["url"]
            frame.requested_at = 0

    def _requested(self, event: Message) -> None:
        frame = self._page.frames.get(event["frameId"])
        if event.get("disposition", "currentTab") != "currentTab":
            self._context.note_link_for_new_tab(self._page)
            self._popup_requested(event)
            return
        if frame and not frame.loading_since:
            frame.requested_at = next_seq()
        if frame is self._page.main and "reason" in event:
            self._is_redirecting = event["reason"] != "anchorClick" and not self._page.world_class

    def _navigating(self, event: Message) -> None:
        """A tab that a link opens makes its first request before we attach. Only this event is replayed."""
        main = self._page.main
        if self._page.pending_url and event["frameId"] == main.id and event["url"] != "about:blank":
            self._document_requested(main, event["loaderId"], event["url"])

    def _document_requested(self, frame: Frame, request_id: str, url: str, posted: bool = False) -> None:
        self._documents[frame.id] = _CdpNavigation(request_id, url, posted=posted)
        frame.loading_url = url
        frame.navigation_started()

    def _stopped(self, event: Message) -> None:
        if frame := self._page.frames.get(event["frameId"]):
            request = self._documents.get(frame.id)
            if request and request.is_in_flight:  # The document that it replaces may say so only now.
                request.was_stopped = True
            else:
                frame.navigation_ended()
            frame.reached.update(("domcontentloaded", "load"))

    def _lifecycle(self, event: Message) -> None:
        if (state := _LIFECYCLE.get(event["name"])) and (frame := self._page.frames.get(event["frameId"])):
            frame.reached.add(state)

    def _popup_requested(self, event: Message) -> None:
        self._page.popup_requested_at = next_seq()
        self._page.popup_url = without_login(event["url"]) if origin_of(event["url"]) else ""

    def _dialog_opened(self, event: Message) -> None:
        self._page.dialog_opened(make_dialog(event["type"], event["message"], event.get("defaultPrompt", "")))

    def _dialog_closed(self, event: Message) -> None:
        dialog, self._page.dialog = self._page.dialog, None
        if dialog and dialog["type"] == "beforeunload":
            self._page.beforeunload_answered(event["result"])

    def _request_began(self, event: Message) -> None:
        self._hops.setdefault(event["requestId"], []).append(event["request"]["url"][:_ORIGIN_CHARS])
        if len(self._hops) > _TRACKED_REQUESTS:
            del self._hops[next(iter(self._hops))]
        kind, frame_id, request = event.get("type", ""), event.get("frameId", ""), event["request"]
        if kind == "Document" and (frame := self._page.frames.get(frame_id)):
            self._document_requested(frame, event["requestId"], request["url"], event["request"]["method"] == "POST")
            # A child frame may commit in a session that we join too late, and so may a popup.
            self._documents[frame.id].is_in_flight = not (
                frame.parent or self._page.pending_url or self._page.world_class
            )
        elif (
            event.get("loaderId") != ""
        ):  # A worker's own script has no loader, and only the worker gets its end event.
            sent = RequestInfo(kind.lower(), frame_id, request["method"], request["url"], request.get("postData", ""))
            self._page.requests.began(event["requestId"], next_seq(), sent)

    def _response(self, event: Message) -> None:
        self._page.browser.response_count += 1
        headers = {name.lower(): value for name, value in event["response"].get("headers", {}).items()}
        self._page.requests.answered(event["requestId"], headers, reports_reads=True)
        request = self._documents.get(event.get("frameId", ""))
        is_pdf = headers.get("content-type", "").lower().startswith(_PDF)
        if request and request.id == event["requestId"]:
            request.status, request.retry_after = event["response"]["status"], headers.get("retry-after")
            request.is_pdf = is_pdf
        elif is_pdf and event.get("type") == "Document" and event["response"]["url"] == self._page.main.url:
            self._page.main.media_type = _PDF  # A light engine may report the response after the commit.

    def _raw_response(self, event: Message) -> None:
        """Only this event shows the header, and it does not say which hop of a redirect sent it."""
        if "clear-site-data" in map(str.lower, event.get("headers", ())):
            self._page.browser.site_data_clears += 1
            for url in self._hops.get(event["requestId"], ()):
                self._touch(url)

    @property
    def _is_in_profile(self) -> bool:
        return self._context.is_default(self._context_id) and not self._page.is_internal

    def _touch(self, url: str) -> None:
        if (origin := origin_of(url)) and self._is_in_profile:
            self._context.touched_origins.add(origin)

    def _socket_message(self, event: Message, *, is_sent: bool) -> None:
        self._page.requests.socket_message(event["requestId"], next_seq(), is_sent=is_sent)

    def _request_ended(self, event: Message) -> None:
        self._page.requests.ended(event["requestId"])
        for frame_id, request in self._documents.items():
            if request.id == event["requestId"] and "errorText" in event:
                request.error, request.is_in_flight = event["errorText"], False
                if (event.get("canceled") or request.was_stopped) and (frame := self._page.frames.get(frame_id)):
                    frame.loading_since, self._page.pending_url = 0, ""


keep_released_names(__name__)
