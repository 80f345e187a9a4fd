"""Pausing every request of the whole browser: its pages, frames and workers, in every context."""

import asyncio
import base64
from collections.abc import Callable, Iterable

from keeper.drivers.base import Page
from keeper.drivers.cdp.browser import CdpBrowser
from keeper.drivers.cdp.link import CdpError, CdpSession, Message
from keeper.drivers.features import Interceptor, PausedRequest
from registry.errors import CloakError

_REPORTS = ("Ping", "CSPViolationReport")


class _CdpPausedRequest(PausedRequest):
    def __init__(self, session: CdpSession, event: Message, page: Page | None, answers: dict[str, "_Answer"]) -> None:
        self._session, self._id, self._answers = session, event["requestId"], answers
        self._request = request = event["request"]
        self.method, self.url, self.page = request["method"], request["url"], page
        self.headers = {name.lower(): value for name, value in request["headers"].items()}
        self.is_document = event["resourceType"] == "Document"
        self.is_beacon = event["resourceType"] in _REPORTS
        self.is_navigation = self.is_document and page is not None and event["frameId"] == page.main.id

    def find_navigation(self, pages: Iterable[Page]) -> None:
        """A service worker may pass a page's navigation on as a request of its own."""
        if page := next(
            (each for each in pages if each.main.loading_since and each.main.loading_url == self.url), None
        ):
            self.page, self.is_document, self.is_navigation = page, True, True

    def body(self) -> tuple[bytes, bool]:
        entries = self._request.get("postDataEntries", ())
        is_whole = all("bytes" in entry for entry in entries) and bool(entries or not self._request.get("hasPostData"))
        return b"".join(base64.b64decode(entry.get("bytes", "")) for entry in entries), is_whole

    def resume(self) -> None:
        self._session.post("Fetch.continueRequest", requestId=self._id)

    def abort(self) -> None:
        # A navigation that is aborted leaves the page as it was, with what was typed. Any other reason replaces it.
        reason = "Aborted" if self.is_document else "BlockedByClient"
        self._session.post("Fetch.failRequest", requestId=self._id, errorReason=reason)

    async def send(self) -> "_Answer | None":
        self._answers[self._id] = answer = asyncio.get_running_loop().create_future()
        answer.add_done_callback(lambda _: self._answers.pop(self._id, None))
        try:
            await self._session.send("Fetch.continueRequest", requestId=self._id, interceptResponse=True)
        except CloakError:
            answer.cancel()
            return None
        return answer

    async def is_waiting(self) -> bool:
        """No event says that a page has given a request up. This command always fails, and its reason tells."""
        try:
            await self._session.send("Fetch.getResponseBody", requestId=self._id)
        except CloakError as error:
            return isinstance(error, CdpError) and "InterceptionId" not in error.reason
        return True


_Answer = asyncio.Future[int | None]


class CdpInterceptor(Interceptor):
    def __init__(self, browser: CdpBrowser) -> None:
        self._browser = browser
        self._answers: dict[str, _Answer] = {}

    async def start(self, on_request: Callable[[PausedRequest], None]) -> None:
        """On a browser session of its own. That is nearer the network than any page's, so it sees their rewrites."""

        def paused(event: Message) -> None:
            if "responseStatusCode" in event or "responseErrorReason" in event:
                session.post("Fetch.continueRequest", requestId=event["requestId"])
                if (answer := self._answers.get(event["requestId"])) and not answer.done():
                    answer.set_result(event.get("responseStatusCode"))
                return
            page = next((page for page in self._browser.pages.values() if event["frameId"] in page.frames), None)
            request = _CdpPausedRequest(session, event, page, self._answers)
            if not page:
                request.find_navigation(self._browser.pages.values())
            on_request(request)

        attached = await self._browser.root.send("Target.attachToBrowserTarget")
        self._session = session = self._browser.link.session(attached["sessionId"])
        session.on("Fetch.requestPaused", paused)
        await session.send("Fetch.enable", patterns=[{"urlPattern": "*"}])

    async def confirm(self) -> None:
        await self._session.send("Browser.getVersion")
