"""Passkeys by CDP's virtual authenticator. It belongs to one tab and its frames, so each tab gets a copy."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from typing import cast
from urllib.parse import urlsplit

from cloakctl.logins.vault.passkeys import Passkey, Passkeys
from keeper.base.signals import background
from keeper.drivers.base import Page
from keeper.drivers.cdp.browser import CdpBrowser
from keeper.drivers.cdp.link import CdpError, CdpSession, Message
from keeper.drivers.cdp.page import CdpPage
from keeper.drivers.features import Authenticator, PasskeyChange
from registry.errors import CloakError

_OPTIONS = {
    "protocol": "ctap2",
    "ctap2Version": "ctap2_1",
    "transport": "internal",
    "hasResidentKey": True,
    "hasUserVerification": True,
    "isUserVerified": True,
    "automaticPresenceSimulation": True,
}
_RESIDENT_ROOM = 2  # With three resident credentials, Chromium's authenticator refuses to make another.
# A counter starts at the seconds since 2025, so that one from an old backup is not behind the site's. CDP's is 31 bits.
_COUNTER_EPOCH, _MAX_COUNTER_START = 1_735_689_600, 2_000_000_000
_SETTLE_SECONDS = 5


class CdpAuthenticator(Authenticator):
    def __init__(self, browser: CdpBrowser) -> None:
        self._browser = browser
        self._passkeys: Passkeys | None = None
        self._tabs: dict[str, _TabAuthenticator] = {}
        browser.context.before_first_script.append(self._prepare)
        browser.link.detach_hooks.append(self._session_detached)

    def use(self, passkeys: Passkeys | None) -> None:
        self._passkeys = passkeys
        for page in self._browser.pages.values():
            self._prepare(page)

    async def settled(self) -> None:
        with contextlib.suppress(CloakError, TimeoutError):
            async with asyncio.timeout(_SETTLE_SECONDS):
                if self._passkeys is not None:  # A session that was told to leave is reported before this answer.
                    await self._browser.ping()
                while busy := [tab.work for tab in self._tabs.values() if not tab.work.done()]:
                    await asyncio.wait(busy)

    def _prepare(self, page: Page) -> asyncio.Task[None] | None:
        page = cast(CdpPage, page)
        if tab := self._tabs.get(page.target_id):
            tab.use(self._passkeys)
        elif self._passkeys is not None and page.in_profile and not page.ended:
            self._tabs = {target: tab for target, tab in self._tabs.items() if target in self._browser.pages}
            tab = self._tabs[page.target_id] = _TabAuthenticator(page, self._passkeys, self.on_change)
        return tab.work if tab else None

    def _session_detached(self, parent: CdpSession | None) -> None:
        """Whichever session leaves a tab, a guest's included, Chromium drops that tab's authenticator."""
        if parent in (None, self._browser.root):  # Else it was one of our own frames or workers.
            for tab in self._tabs.values():
                tab.check()


class _TabAuthenticator:
    def __init__(self, page: CdpPage, passkeys: Passkeys, on_change: Callable[[PasskeyChange], None]) -> None:
        self._page = page
        self._session = session = page.session
        self._passkeys: Passkeys | None = passkeys
        self._on_change = on_change
        self._id: str | None = None
        self._held: dict[str, tuple[bool, int]] = {}  # Whether each is resident here, and its counter.
        self._removing: list[str] = []
        self._loading: dict[str, str] = {}  # The URL that each frame last asked for.
        session.on("WebAuthn.credentialAdded", self._added)
        session.on("WebAuthn.credentialAsserted", self._asserted)
        session.on("WebAuthn.credentialUpdated", self._updated)
        session.on("WebAuthn.credentialDeleted", self._deleted)
        page.for_each_session(self._follow)
        self.work = background(self._install(None))

    def use(self, passkeys: Passkeys | None) -> None:
        switched = (passkeys is None) != (self._passkeys is None)
        self._passkeys = passkeys
        if switched:
            self.check()
        self._copy_passkeys()

    def check(self) -> None:
        self.work = background(self._install(self.work))

    async def _install(self, previous: asyncio.Task[None] | None) -> None:
        if previous:
            await asyncio.wait([previous])
        with contextlib.suppress(CloakError):  # The tab has closed.
            if self._passkeys is None:
                if self._id:
                    self._id = None
                    await self._session.send("WebAuthn.disable")
            elif not await self._is_installed():
                self._id = None
                self._session.post("WebAuthn.enable", enableUI=False)
                added = await self._session.send("WebAuthn.addVirtualAuthenticator", options=_OPTIONS)
                self._id, self._held = added["authenticatorId"], {}
                self._copy_passkeys()
                await self._is_installed()  # A round trip.

    async def _is_installed(self) -> bool:
        if self._id:
            with contextlib.suppress(CdpError):
                await self._session.send("WebAuthn.setUserVerified", authenticatorId=self._id, isUserVerified=True)
                return True
        return False

    def _follow(self, session: CdpSession) -> None:
        session.on("Page.frameStartedNavigating", lambda event: self._loads(event["frameId"], event["url"]))
        session.on("Network.requestWillBeSent", self._requested)  # It also reports redirects.
        session.on("Page.frameNavigated", lambda event: self._loads(event["frame"]["id"], event["frame"]["url"]))

    def _requested(self, event: Message) -> None:
        if event.get("type") == "Document":
            self._loads(event.get("frameId", ""), event["request"]["url"])

    def _loads(self, frame_id: str, url: str) -> None:
        self._loading = {frame: to for frame, to in self._loading.items() if frame in self._page.frames}
        self._loading[frame_id] = url
        self._copy_passkeys()

    def _hosts(self) -> set[str]:
        page = self._page
        urls = [*(frame.url for frame in page.frames.values()), *self._loading.values(), page.pending_url]
        if page.opener and not _host(page.main.url):  # A blank popup has its opener's origin.
            urls.append(page.opener.main.url)
        return {host for url in urls if (host := _host(url))}

    def _copy_passkeys(self) -> None:
        """A counter cannot be set, so a credential that is behind is removed and added again."""
        if not self._id or self._passkeys is None:
            return
        resident = _resident_ids(self._passkeys, self._hosts())
        for held_id, (is_resident, count) in tuple(self._held.items()):
            passkey = self._passkeys.get(held_id)
            if not passkey or passkey.sign_count > count or is_resident != (held_id in resident):
                self._remove(held_id)
                if passkey:
                    self._add(passkey, held_id in resident, count)
        for passkey in self._passkeys.values():
            if passkey.id not in self._held:
                self._add(passkey, passkey.id in resident)

    def _remove(self, credential_id: str) -> None:
        """The browser reports this as it does a page's deletion, before it answers."""

        def answered(answer: asyncio.Future[Message]) -> None:
            self._removing.remove(credential_id)
            answer.exception()  # A failure means that it is gone already.

        del self._held[credential_id]
        self._removing.append(credential_id)
        removal = self._session.send("WebAuthn.removeCredential", authenticatorId=self._id, credentialId=credential_id)
        removal.add_done_callback(answered)

    def _add(self, passkey: Passkey, resident: bool, at_least: int = 0) -> None:
        count = max(passkey.sign_count, at_least, min(int(time.time()) - _COUNTER_EPOCH, _MAX_COUNTER_START))
        credential = {
            "credentialId": passkey.id,
            "rpId": passkey.site,
            "privateKey": passkey.private_key,
            "signCount": count,
            "isResidentCredential": resident,
        }
        if resident:
            user = {"userHandle": passkey.user_handle, "userName": passkey.user}
            credential |= {**user, "userDisplayName": passkey.display_name}
        self._session.post("WebAuthn.addCredential", authenticatorId=self._id, credential=credential)
        self._held[passkey.id] = resident, count

    def _added(self, event: Message) -> None:
        made = event["credential"]
        new = Passkey(
            id=made["credentialId"],
            site=made["rpId"],
            private_key=made["privateKey"],
            sign_count=made["signCount"],
            discoverable=made["isResidentCredential"],
            user_handle=made.get("userHandle"),
            user=made.get("userName", ""),
            display_name=made.get("userDisplayName", ""),
            made_at=_host(self._page.main.url),
        )
        self._held[new.id] = new.discoverable, new.sign_count
        self._on_change(lambda passkeys: passkeys.add(replace(new)))

    def _asserted(self, event: Message) -> None:
        used = event["credential"]
        credential_id, count = used["credentialId"], used["signCount"]
        if held := self._held.get(credential_id):
            self._held[credential_id] = held[0], count
        self._on_change(lambda passkeys: passkeys.note_used(credential_id, count))

    def _updated(self, event: Message) -> None:
        now = event["credential"]
        names = now.get("userName", ""), now.get("userDisplayName", "")
        self._on_change(lambda passkeys: passkeys.rename(now["credentialId"], *names))

    def _deleted(self, event: Message) -> None:
        if (credential_id := event["credentialId"]) not in self._removing:
            self._held.pop(credential_id, None)
            self._on_change(lambda passkeys: passkeys.hide(credential_id))


def _resident_ids(passkeys: Passkeys, hosts: set[str]) -> set[str]:
    """Each site's newest, for the sites that a tab shows. The rest answer only a site that asks for them by id."""
    newest = {each.site: each for each in passkeys.values() if each.discoverable and not each.hidden}
    shown = [each.id for each in newest.values() if each.serves(hosts)]
    spare = [each.id for each in newest.values() if each.id not in shown]
    return {*shown, *spare[: max(_RESIDENT_ROOM - len(shown), 0)]}


def _host(url: str) -> str | None:
    with contextlib.suppress(ValueError):
        return urlsplit(url).hostname
    return None
