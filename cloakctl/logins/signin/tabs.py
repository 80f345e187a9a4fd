"""The tabs of one sign-in: its own, the popups that it opens, and one for checking the result."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.browser.page import ActionOutcome, Tab
from cloakctl.contract.call import Call
from registry.errors import CloakError, Unsupported
from registry.hints import Hint, command
from registry.validation import site_of


@dataclass(frozen=True)
class LentTab:
    """A tab that the call which asks for the sign-in is holding."""

    tab: Tab
    call: Call


class SignInTabs:
    """They are told from the profile's other tabs by their owner, which a popup inherits."""

    def __init__(self, call: Call, keeper: Keeper, lent: LentTab | None) -> None:
        self._call = lent.call if lent else call
        self._lent = lent.tab if lent else None
        self._popups: list[str] = []  # Of a lent tab, whose owner has other tabs too.
        self._keeper = keeper
        self._borrowed_from: str | None = None  # On an engine with one tab, the URL that it showed.
        self.first = ""

    @property
    def is_only_tab(self) -> bool:
        return self._lent is not None or self._borrowed_from is not None

    async def open(self, url: str) -> None:
        if self._lent:
            self.first = self._lent.id
            return
        left_by_crash = await self._owned()
        try:
            self.first = await self._new()
        except Unsupported:
            self._borrow(url)
        await self._close(left_by_crash)

    def _borrow(self, url: str) -> None:
        only = self._keeper.tabs.current(self._call)
        if only["url"] != "about:blank" and site_of(only["url"]) != site_of(url):
            blank = command("navigate", profile=self._keeper.profile.name, url="about:blank")
            raise Unsupported(
                "This engine has one tab, and signing in would replace another site's page.",
                Hint("Run ", blank, " first, or use `--engine chromium`."),
            )
        self.first, self._borrowed_from = only["id"], only["url"]

    async def _new(self) -> str:
        return await self._keeper.tabs.new(self._call, background=True, ttl=self._call.timeout + 86400)

    async def _owned(self) -> list[str]:
        tabs = await self._keeper.tabs.listing()
        if self._lent:
            return [tab["id"] for tab in tabs if tab["id"] in self._popups]
        return [tab["id"] for tab in tabs if tab["owner"] == self._call.caller.owner]

    def note(self, outcome: ActionOutcome) -> bool:
        """Whether an input opened a popup."""
        if "newTab" in outcome:
            self._popups.append(outcome["newTab"]["id"])
        return "newTab" in outcome

    async def newest(self) -> str:
        return next(reversed(await self._owned()), self.first)

    @contextlib.asynccontextmanager
    async def hold(self, which: str) -> AsyncIterator[Tab]:
        is_lent = self._lent and which == self.first
        async with contextlib.nullcontext(self._lent) if is_lent else self._keeper.tabs.hold(self._call, which) as tab:
            assert tab
            if tab.can("dialogs") and not (self.is_only_tab and which == self.first):
                tab.dialog_policy("leave")
            if tab.dialog:  # A popup may have opened one before it had the policy.
                await tab.answer_dialog(tab.dialog["type"] == "beforeunload", None)
            yield tab

    @contextlib.asynccontextmanager
    async def fresh(self) -> AsyncIterator[Tab]:
        """What the caller's next tab will see. It also leaves a half-done sign-in as it is."""
        which = self.first if self.is_only_tab else await self._new()
        try:
            async with self.hold(which) as tab:
                yield tab
        finally:
            if not self.is_only_tab:
                await self._close([which])

    async def close_popup(self, which: str) -> bool:
        if which != self.first:
            await self._close([which])
        return which != self.first

    async def close(self) -> None:
        with contextlib.suppress(CloakError):
            if self._borrowed_from is None:
                await self._close(await self._owned())
            else:
                async with self.hold(self.first) as tab:
                    await tab.navigate(self._borrowed_from)

    async def _close(self, tab_ids: list[str]) -> None:
        for each in tab_ids[::-1]:
            with contextlib.suppress(CloakError):
                await self._keeper.tabs.close(self._call, each)
