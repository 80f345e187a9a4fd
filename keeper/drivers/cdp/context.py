"""What all the pages of one browser share. The browser fills it in, and its pages are given it."""

import asyncio
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from cloakctl.contract.browser.page import Feature
from keeper.base.signals import Signal
from keeper.base.spec import LaunchSpec
from keeper.drivers.base import FeatureFactories, Page
from keeper.drivers.cdp.downloads import CdpDownloads
from keeper.drivers.cdp.link import CdpLink, CdpSession
from keeper.drivers.cdp.raw_cookies import RawCookies

_NEW_TAB_SECONDS = 3


class CdpFeatures(NamedTuple):
    browser: FeatureFactories
    page: FeatureFactories
    eager: tuple[type[Feature], ...]  # Page features that are made before the page runs, and not on first use.


class CdpContext:
    def __init__(self, link: CdpLink, spec: LaunchSpec, pages: Mapping[str, Page], features: CdpFeatures) -> None:
        self.pages = pages  # By target id.
        self.features = features
        self.changed = Signal()  # A page has come or gone.
        self.default_id: str | None = None  # The `browserContextId` of the profile's own pages.
        # Called with each page's or frame's session while its target is still paused.
        self.session_hooks: list[Callable[[CdpSession], None]] = []
        # Called with each new page, which stays paused until the tasks that they return are done.
        self.before_first_script: list[Callable[[Page], asyncio.Task[None] | None]] = []
        self.raw_cookies = RawCookies()
        self.touched_origins: set[str] = set()  # Shown by a tab, or told by their server to clear their storage.
        self.downloads = CdpDownloads(link, spec, pages)
        self._link_clicked = "", 0.0

    def is_default(self, context_id: str | None) -> bool:
        """False for an incognito context, whose storage is no part of the profile's login."""
        return self.default_id in (None, context_id)

    def prepare(self, session: CdpSession) -> None:
        for hook in self.session_hooks:
            hook(session)

    def note_link_for_new_tab(self, page: Page) -> None:
        self._link_clicked = page.target_id, time.monotonic()

    def opener_by_click(self, url: str) -> str:
        """A tab from a middle or Control click has no opener, but its link's page has just asked for it."""
        if url == "about:blank":  # The keeper or a guest made this one in between.
            return ""
        (target_id, when), self._link_clicked = self._link_clicked, ("", 0)
        return target_id if time.monotonic() - when < _NEW_TAB_SECONDS else ""
