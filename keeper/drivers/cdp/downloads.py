"""Downloads land in the profile's folder under the browser's own ids, whatever the server called them."""

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING

from keeper.drivers.base import Download, Page
from keeper.drivers.cdp.link import Message

if TYPE_CHECKING:
    from keeper.drivers.cdp.browser import CdpBrowser

KEPT_FILES = 50


class Downloads:
    def __init__(self, browser: "CdpBrowser") -> None:
        profile = browser.spec.profile
        self.folder = profile.home.folder("profiles", profile.name, "downloads")
        self._browser = browser
        self._running: dict[str, tuple[Download, Page | None]] = {}
        browser.root.on("Browser.downloadWillBegin", self._began)
        browser.root.on("Browser.downloadProgress", self._progressed)

    def enable(self) -> None:
        for partial in self.folder.glob("*.crdownload"):
            partial.unlink()
        self._browser.root.post(
            "Browser.setDownloadBehavior", behavior="allowAndName", downloadPath=str(self.folder), eventsEnabled=True
        )

    def _began(self, event: Message) -> None:
        guid, browser = event["guid"], self._browser
        download = Download(event["suggestedFilename"], self.folder / guid, cancel=self._canceller(guid))
        page = next((page for page in browser.pages.values() if event["frameId"] in page.frames), None)
        if page:
            frame = page.frames[event["frameId"]]
            frame.requested_at = frame.loading_since = 0
            page.changed.fire()
            if page.opener and page.main.url == "about:blank":  # A `target=_blank` link's tab closes again at once.
                with contextlib.suppress(ValueError):
                    page.opener.popups.remove(page)
                page = page.opener
            page.downloads.append(download)
            page.changed.fire()
        self._running[guid] = download, page

    def _canceller(self, guid: str) -> Callable[[], None]:
        def cancel() -> None:
            self._browser.root.post("Browser.cancelDownload", guid=guid)

        return cancel

    def _progressed(self, event: Message) -> None:
        if event["state"] == "inProgress" or event["guid"] not in self._running:
            return
        download, page = self._running.pop(event["guid"])
        download.state = event["state"]
        if download.state == "canceled":
            for leftover in self.folder.glob(f"{event['guid']}*"):
                leftover.unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            for old in sorted(self.folder.iterdir(), key=lambda path: path.stat().st_mtime)[:-KEPT_FILES]:
                old.unlink()
        if page:
            page.changed.fire()
