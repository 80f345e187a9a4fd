"""One screencast of a tab, shared by all who watch it."""

import base64
import functools
from collections.abc import Callable

from cloakctl.contract.browser.instruments import Camera, Picture
from keeper.drivers.cdp.link import Message
from keeper.drivers.cdp.page import CdpPage

# Without `sendLastFrame`, the browser drops what is drawn while it waits for an ack, which may be the page's last.
_OPTIONS = {"format": "jpeg", "quality": 80, "maxWidth": 1920, "maxHeight": 1200, "sendLastFrame": True}
_LATE_SECONDS = 10  # A frame that seems later than this shows that the clock was set back.


class CdpCamera(Camera):
    def __init__(self, page: CdpPage) -> None:
        self._session = page.session
        self._watchers: list[Callable[[Picture], None]] = []
        self._last: Picture | None = None
        self._last_captured = 0.0
        self._session.on("Page.screencastFrame", self._framed)

    def watch(self, on_picture: Callable[[Picture], None]) -> Callable[[], None]:
        if not self._watchers:
            self._last = None
            self._session.post("Page.startScreencast", **_OPTIONS)
        elif self._last:
            on_picture(self._last)
        self._watchers.append(on_picture)
        return functools.partial(self._leave, on_picture)

    def _leave(self, on_picture: Callable[[Picture], None]) -> None:
        self._watchers.remove(on_picture)
        if not self._watchers:
            self._session.post("Page.stopScreencast")

    def _framed(self, event: Message) -> None:
        self._session.post("Page.screencastFrameAck", sessionId=event["sessionId"])
        metadata = event["metadata"]
        captured = metadata.get("timestamp", self._last_captured)
        # Frames are encoded side by side, so a slow one comes after the next, and would stay on a still page.
        if 0 < self._last_captured - captured < _LATE_SECONDS:
            return
        self._last_captured = captured
        self._last = Picture(base64.b64decode(event["data"]), metadata["deviceWidth"], metadata["deviceHeight"])
        for watcher in tuple(self._watchers):
            watcher(self._last)
