"""Chromium reports each change to the login, and holds a document back until its origin has been restored."""

import contextlib
import functools
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

from cloakctl.contract.browser.instruments import Traffic
from keeper.base.signals import background
from keeper.drivers.base import DocumentGone, Page, next_seq, origin_of
from keeper.drivers.cdp import cookies
from keeper.drivers.cdp.browser import CdpBrowser
from keeper.drivers.cdp.frame import WORLD_NAME, storage_key
from keeper.drivers.cdp.link import CdpSession, Message
from keeper.drivers.cdp.page import CdpPage
from keeper.drivers.cdp.stubs import stubs_in
from keeper.drivers.cdp.workers import SharedWorkers
from keeper.drivers.login_hooks import BeforeLoad, LoginHooks
from keeper.drivers.storage import STORAGE_PATH, StorageEdit
from registry.errors import CloakError
from registry.journal import Cookie, Storage

_BINDING = "cookiesChanged"
_TRACKED_REQUESTS = 1000
_URL_CHARS = 500
_BLANK_SECONDS = 10
_PATH = re.compile(r";\s*path\s*=\s*(/[^;]*)", re.IGNORECASE)


@functools.cache
def _watcher() -> str:
    return Path(__file__).with_name("watch-cookies.js").read_text()


class CdpLoginHooks(LoginHooks):
    """It only listens, so it suits a browser that is not ours. Make it before the browser is started."""

    reports_changes = True

    def __init__(self, browser: CdpBrowser) -> None:
        super().__init__(browser)
        self.browser = browser
        self._urls: dict[str, str] = {}  # Of recent requests.
        browser.context.session_hooks.append(self.follow_page)

    def running_origins(self) -> set[str]:
        pages = (page for page in self.browser.own_pages if not page.is_internal)
        return {origin for page in pages for frame in page.frames.values() if (origin := frame.origin)}

    def follow_page(self, session: CdpSession) -> None:
        self.follow_requests(session)
        for change in ("ItemAdded", "ItemUpdated", "ItemRemoved", "ItemsCleared"):
            session.on(f"DOMStorage.domStorage{change}", functools.partial(self._storage_changed, session))

    def follow_requests(self, session: CdpSession) -> None:
        session.on("Network.requestWillBeSent", self._request_began)
        session.on("Network.requestWillBeSentExtraInfo", self._raw_request)
        session.on("Network.responseReceivedExtraInfo", self._raw_response)

    def _storage_changed(self, session: CdpSession, event: Message) -> None:
        area = event["storageId"]
        key = storage_key(area.get("storageKey") or area.get("securityOrigin", ""))
        page = next((page for page in self.browser.own_pages if session in page.sessions), None)
        if key and page and not page.is_internal and self.listener:
            changes = {event["key"]: event.get("newValue")} if "key" in event else None
            owner = None if area["isLocalStorage"] else page
            self.listener.storage_changed(key, changes, owner, page, event.get("oldValue"))

    def _request_began(self, event: Message) -> None:
        self._urls[event["requestId"]] = event["request"]["url"][:_URL_CHARS]
        if len(self._urls) > _TRACKED_REQUESTS:
            del self._urls[next(iter(self._urls))]

    def _raw_request(self, event: Message) -> None:
        if not (line := _header(event, "cookie")).isascii():
            for pair in line.split(";"):
                self.browser.context.raw_cookies.note_header(pair)

    def _raw_response(self, event: Message) -> None:
        lines = _header(event, "set-cookie").split("\n")
        if not any(lines) and not _header(event, "clear-site-data"):
            return
        for line in lines:
            self.browser.context.raw_cookies.note_header(line.partition(";")[0])
        url = self._urls.get(event["requestId"], "")
        origin = origin_of(url)
        paths = [found[1] for line in lines if (found := _PATH.search(line))]
        self.cookies_changed([url, *(origin + path for path in paths)] if origin else [])

    def cookies_changed(self, urls: list[str]) -> None:
        if self.listener:
            self.listener.cookies_changed(urls)

    def expect_cookies(self, jar: list[Cookie]) -> None:
        for cookie in jar:
            if "encoding" in cookie:
                self.browser.context.raw_cookies.remember(cookie["name"], cookie["value"])

    async def edit_storage(self, keys: Iterable[str], edit: StorageEdit) -> Storage:
        async with self.browser.internal_page() as page, stubs_in(page) as stubs:
            return await stubs.edit(keys, edit)

    async def cookies_for(self, urls: list[str]) -> list[Cookie]:
        for page in self.browser.own_pages:
            with contextlib.suppress(CloakError):  # That page has just gone.
                return cookies.for_journal(
                    await page.session.send("Network.getCookies", urls=urls), self.browser.context.raw_cookies
                )
        return []


def _header(event: Message, name: str) -> str:
    return "\n".join(value for key, value in event.get("headers", {}).items() if key.lower() == name)


class ChromiumLoginHooks(CdpLoginHooks):
    holds_every_load = True

    def __init__(self, browser: CdpBrowser) -> None:
        super().__init__(browser)
        self.workers = SharedWorkers(browser, self._follow_worker, self._before_script)
        browser.root.on("Fetch.requestPaused", lambda event: background(self._release(event)))

    def running_origins(self) -> set[str]:
        return super().running_origins() | self.workers.origins

    def release_idle(self) -> None:
        self.workers.release_unused(super().running_origins)

    # Changes that no response to a page shows.

    def follow_page(self, session: CdpSession) -> None:
        super().follow_page(session)
        session.on("Target.attachedToTarget", self._child_attached)
        session.on("Page.frameNavigated", lambda event: self._committed(session, event["frame"]["url"]))
        session.on("Runtime.bindingCalled", lambda event: self.cookies_changed([event["payload"][:_URL_CHARS]]))
        session.post("Page.addScriptToEvaluateOnNewDocument", source=_watcher(), worldName=WORLD_NAME)

    def _committed(self, session: CdpSession, url: str) -> None:
        if (origin := origin_of(url)) and not url.endswith(STORAGE_PATH):
            self.workers.rejoin(origin)
            background(self._bind(session, url))

    async def _bind(self, session: CdpSession, url: str) -> None:
        """With Runtime disabled, a binding reaches only the worlds that exist. The first scripts may have run."""
        await session.send("Runtime.addBinding", name=_BINDING, executionContextName=WORLD_NAME)
        self.cookies_changed([url])

    def _child_attached(self, event: Message) -> None:
        if event["targetInfo"]["type"] == "worker":
            link = self.browser.link
            self._follow_worker(link.sessions.get(event["sessionId"]) or link.session(event["sessionId"]))

    def _follow_worker(self, session: CdpSession) -> None:
        def nested_attached(event: Message) -> None:
            self._child_attached(event)
            if nested := session.link.sessions.get(event["sessionId"]):
                nested.post("Runtime.runIfWaitingForDebugger")

        def nested_detached(event: Message) -> None:
            if nested := session.link.sessions.get(event["sessionId"]):
                nested.end(DocumentGone())

        def answered(event: Message) -> None:
            if not event.get("hasExtraInfo"):  # A shared worker's raw headers are never shown.
                self.cookies_changed([event["response"]["url"][:_URL_CHARS]])

        self.follow_requests(session)
        session.on("Network.responseReceived", answered)
        session.on("Target.attachedToTarget", nested_attached)
        session.on("Target.detachedFromTarget", nested_detached)
        session.post("Network.enable", maxTotalBufferSize=0, maxPostDataSize=1)
        session.post("Target.setAutoAttach", autoAttach=True, waitForDebuggerOnStart=False, flatten=True)

    # Restoring.

    async def hold_loads(self, before_load: BeforeLoad | None) -> None:
        """A document that a service worker makes is never requested, but that worker has to start first."""
        before, self.before_load = self.before_load, before_load
        if before_load and not before:
            await self.browser.root.send("Fetch.enable", patterns=[{"resourceType": "Document"}])
        elif before and not before_load:
            await self.browser.root.send("Fetch.disable")

    async def _release(self, event: Message) -> None:
        url = event["request"]["url"]
        try:
            if (origin := origin_of(url)) and not url.endswith(STORAGE_PATH):
                await self._before_script(origin, event.get("frameId", ""))
        finally:
            self.browser.root.post("Fetch.continueRequest", requestId=event["requestId"])

    async def _before_script(self, origin: str, frame_id: str = "") -> None:
        if self.before_load:
            pages = self.browser.pages
            around = [page for page in pages.values() if frame_id in page.frames] or pages.values()
            tops = set() if frame_id in pages else {urlsplit(page.main.url).hostname or "" for page in around}
            await self.before_load(origin, tops)

    async def write_session_storage(self, page: Page, storage: Storage) -> None:
        assert isinstance(page, CdpPage)
        page.is_internal = True
        try:
            async with stubs_in(page) as stubs:
                await stubs.exchange(storage, "sessionStorage")
            began = next_seq()
            await page.goto("about:blank")
            await page.until(lambda: page.main.committed_at > began and "load" in page.main.reached, _BLANK_SECONDS)
            await page.send("Page.resetNavigationHistory")
        finally:
            page.is_internal = False
            page.feature(Traffic).exchanges.clear()

    async def unload(self, page: Page) -> None:
        """A browser that quits runs no handlers. Staying on the origin keeps the process, and so its events."""
        assert isinstance(page, CdpPage)
        await self._stop_dialogs(page)
        if origin := page.main.origin:
            async with stubs_in(page) as stubs:
                await stubs.load(origin)
