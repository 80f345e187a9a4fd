"""Downloads land in the profile's folder under the browser's own ids, whatever the server called them."""

import contextlib
from collections.abc import AsyncIterator, Callable, Mapping

from keeper.base.spec import LaunchSpec
from keeper.drivers.base import DocumentGone, Download, Page, prune_downloads
from keeper.drivers.cdp.link import CdpLink, Message
from registry.compat import keep_released_names

_SHOWN_FILES = ("image/", "audio/", "video/", "text/plain", "text/xml", "application/xml", "application/json")


def _header(headers: list[Message], name: str) -> str:
    return next((str(header["value"]) for header in headers if header["name"].lower() == name), "")


def _is_file(response: Message, fills_tab: bool) -> bool:
    """In a frame, anything but a PDF is more likely a part of its page."""
    headers = response.get("responseHeaders", [])
    if response.get("responseStatusCode") != 200 or _header(headers, "content-disposition").startswith("attachment"):
        return False
    kinds = ("application/pdf", *_SHOWN_FILES) if fills_tab else "application/pdf"
    return _header(headers, "content-type").lower().startswith(kinds)


class CdpDownloads:
    def __init__(self, link: CdpLink, spec: LaunchSpec, pages: Mapping[str, Page]) -> None:
        profile = spec.profile
        self.folder = profile.home.folder("profiles", profile.name, "downloads")
        self._link = link
        self._pages = pages
        self._running: dict[str, tuple[Download, Page | None]] = {}
        link.root.on("Browser.downloadWillBegin", self._began)
        link.root.on("Browser.downloadProgress", self._progressed)

    def enable(self) -> None:
        for partial in self.folder.glob("*.crdownload"):
            partial.unlink()
        self._link.root.post(
            "Browser.setDownloadBehavior", behavior="allowAndName", downloadPath=str(self.folder), eventsEnabled=True
        )

    def _began(self, event: Message) -> None:
        guid = event["guid"]
        download = Download(event["suggestedFilename"], self.folder / guid, cancel=self._canceller(guid))
        page = next((page for page in self._pages.values() if event["frameId"] in page.frames), None)
        if page:
            frame = page.frames[event["frameId"]]
            frame.navigation_ended()
            page.changed.fire()
        self._running[guid] = download, page and page.download_began(download)

    @contextlib.asynccontextmanager
    async def force_downloads(self, page: Page) -> AsyncIterator[None]:
        """Mark files as attachments on their way in, so that the answer to a form or a one-time link is saved too.

        On a session of the whole browser's, since a new tab asks for its document before its own can listen.
        """
        session = self._link.session((await self._link.root.send("Target.attachToBrowserTarget"))["sessionId"])

        def paused(event: Message) -> None:
            shown_in = next((other for other in self._pages.values() if event["frameId"] in other.frames), None)
            headers = event.get("responseHeaders", [])
            if not (
                shown_in and page in shown_in.opener_chain() and _is_file(event, event["frameId"] == shown_in.main.id)
            ):
                session.post("Fetch.continueRequest", requestId=event["requestId"])
                return
            named = _header(headers, "content-disposition").partition(";")[2]
            kept = [header for header in headers if header["name"].lower() != "content-disposition"]
            session.post(
                "Fetch.continueResponse",
                requestId=event["requestId"],
                responseCode=event["responseStatusCode"],
                responseHeaders=[*kept, {"name": "Content-Disposition", "value": f"attachment;{named}"}],
            )

        try:
            session.on("Fetch.requestPaused", paused)
            await session.send("Fetch.enable", patterns=[{"resourceType": "Document", "requestStage": "Response"}])
            yield
        finally:
            self._link.detach(session, DocumentGone())

    def _canceller(self, guid: str) -> Callable[[], None]:
        def cancel() -> None:
            self._link.root.post("Browser.cancelDownload", guid=guid)

        return cancel

    def _progressed(self, event: Message) -> None:
        if event["state"] == "inProgress" or event["guid"] not in self._running:
            return
        download, page = self._running.pop(event["guid"])
        download.state = event["state"]
        if download.state == "canceled":
            for leftover in self.folder.glob(f"{event['guid']}*"):
                leftover.unlink(missing_ok=True)
        prune_downloads(self.folder)
        if page:
            page.changed.fire()


keep_released_names(__name__)
