"""Scripts that run at the start of each of a tab's documents."""

import asyncio
import contextlib

from cloakctl.contract.browser.instruments import InitScripts
from keeper.base.signals import background
from keeper.drivers.cdp.link import CdpSession, Message
from keeper.drivers.cdp.page import CdpPage
from registry.errors import CloakError, TooLarge

_MAX_SCRIPTS = 100


class CdpInitScripts(InitScripts):
    def __init__(self, page: CdpPage) -> None:
        self._page = page
        self._sources: list[str] = []
        self._installed: dict[CdpSession, list[str]] = {}
        page.for_each_session(self._follow)

    def _follow(self, session: CdpSession) -> None:
        self._installed = {known: ids for known, ids in self._installed.items() if not known.ended}
        for source in self._sources:
            self._install(session, source)

    def _install(self, session: CdpSession, source: str) -> asyncio.Task[None]:
        async def note(answer: asyncio.Future[Message]) -> None:
            with contextlib.suppress(CloakError):
                identifier = (await answer)["identifier"]
                self._installed.setdefault(session, []).append(identifier)

        return background(note(session.send("Page.addScriptToEvaluateOnNewDocument", source=source)))

    async def add(self, source: str) -> int:
        if source not in self._sources:
            if len(self._sources) >= _MAX_SCRIPTS:
                raise TooLarge(f"A tab may have {_MAX_SCRIPTS} init scripts.", "Remove them with `inject clear`.")
            self._sources.append(source)
            await asyncio.gather(*(self._install(session, source) for session in self._page.sessions))
        return len(self._sources)

    async def clear(self) -> None:
        installed, self._installed, self._sources = self._installed, {}, []
        for session, identifiers in installed.items():
            for identifier in identifiers:
                session.post("Page.removeScriptToEvaluateOnNewDocument", identifier=identifier)
        await self._page.round_trip()
