"""One screencast of a tab, shared by all who watch it."""

import base64
import functools
from collections.abc import Callable

from cloakctl.contract.browser.instruments import Camera, Picture
from keeper.drivers.cdp.link import Message
from keeper.drivers.cdp.page import CdpPage


class CdpCamera(Camera):
    def __init__(self, page: CdpPage) -> None:
        self._session = page.session
        self._watchers: list[Callable[[Picture], None]] = []
        self._last: Picture | None = None
        self._session.on("Page.screencastFrame", self._framed)

    def watch(self, on_picture: Callable[[Picture], None]) -> Callable[[], None]:
        if not self._watchers:
            self._last = None
            self._session.post("Page.startScreencast", format="jpeg", quality=80, maxWidth=1920, maxHeight=1200)
        elif self._last:
            on_picture(self._last)
        self._watchers.append(on_picture)
        return functools.partial(self._leave, on_picture)

    def _leave(self, on_picture: Callable[[Picture], None]) -> None:
        self._watchers.remove(on_picture)
        if not self._watchers:
            self._session.post("Page.stopScreencast")

    def _framed(self, event: Message) -> None:
        # At once: the browser drops frames while it waits for this, and a dropped one may be the page's last.
        self._session.post("Page.screencastFrameAck", sessionId=event["sessionId"])
        size = event["metadata"]
        self._last = Picture(base64.b64decode(event["data"]), size["deviceWidth"], size["deviceHeight"])
        for watcher in tuple(self._watchers):
            watcher(self._last)
