"""Running a probe in a tab of its own, and recording the verdict."""

import contextlib
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass

from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.browser.page import Tab
from cloakctl.contract.call import Call
from cloakctl.contract.secrets import scrub_url
from cloakctl.logins.verdict import HEALTHY, judge, observe
from registry.errors import CloakError, Network, Unsupported
from registry.hints import Hint, command
from registry.validation import Probe, record_verdict

_RECHECK_SECONDS = 0.25
_SETTLE_SECONDS = 1.5  # What a page's scripts get to find out that the session is over.


@dataclass(frozen=True)
class Verdict:
    verdict: str
    reason: str
    url: str  # Where the page ended up.
    status: int

    @property
    def healthy(self) -> bool:
        return self.verdict in HEALTHY


async def run_probe(call: Call, keeper: Keeper, probe: Probe, deadline: float = float("inf")) -> Verdict:
    """Raises `Network` for a page that says nothing about the login. `deadline` is on the monotonic clock."""
    async with _own_tab(call, keeper) as tab:
        found = await _watch(call, keeper, tab, probe, deadline)
    if found.verdict == "broken":
        message = f"{found.reason}, which says nothing about the login."
        raise Network(message, "Check the URL, or try later.", url=found.url)
    return found


def record(call: Call, keeper: Keeper, probe: Probe, verdict: str) -> None:
    record_verdict(keeper.profile, verdict, scrub_url(call.secrets.redact(probe.url)), probe)


@contextlib.asynccontextmanager
async def _own_tab(call: Call, keeper: Keeper) -> AsyncIterator[Tab]:
    """An engine with one tab lends it, if nothing is in it."""
    try:
        made = await keeper.tabs.new(call, background=True)
    except Unsupported:
        async with keeper.tabs.hold(call) as tab:
            if tab.url != "about:blank":
                raise Unsupported(
                    "This engine has one tab, and the probe would replace its page.",
                    Hint(
                        "Run ",
                        command("navigate", profile=keeper.profile.name, url="about:blank"),
                        " first, or use `--engine chromium`.",
                    ),
                ) from None
            try:
                yield tab
            finally:
                with contextlib.suppress(CloakError):
                    await tab.navigate("about:blank")
        return
    try:
        async with keeper.tabs.hold(call, made) as tab:
            yield tab
    finally:
        with contextlib.suppress(CloakError):
            await keeper.tabs.close(call, made)


async def _watch(call: Call, keeper: Keeper, tab: Tab, probe: Probe, deadline: float) -> Verdict:
    """Look until the page has made up its mind: scripts draw the signed-in view late, and redirect late."""
    if tab.can("dialogs"):
        tab.dialog_policy("dismiss")
    before = await keeper.browser.cookies()
    await tab.navigate(probe.url)
    arrived_at = time.monotonic()
    time_left = min(call.time_left(), deadline - arrived_at)
    while True:
        seen = await observe(tab, probe, before, await keeper.browser.cookies())
        verdict, reason = judge(probe, seen)
        waited = time.monotonic() - arrived_at
        looks_at_page = bool(probe.text or probe.selector)
        settled = tab.reached("networkidle") or waited >= _SETTLE_SECONDS
        may_change = verdict == "challenged" or (
            verdict == "anonymous" and looks_at_page and seen.status < 400 and not seen.password_fields
        )
        if (verdict == "logged_in" and looks_at_page) or (settled and not may_change) or waited >= time_left:
            return Verdict(verdict, reason, seen.url, seen.status)
        await tab.changed(min(_RECHECK_SECONDS, time_left - waited))
