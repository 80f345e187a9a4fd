"""Run an input, and say briefly what it led to."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from cloakctl.contract.browser.instruments import Traffic
from cloakctl.contract.browser.page import ActionOutcome, SoleStep
from cloakctl.contract.browser.target import as_ref
from cloakctl.contract.snapshot_diff import line_changes, without_echoes
from cloakctl.contract.traits import InputKind
from cloakctl.contract.untrusted import clip
from cloakctl.skills import writes
from keeper.drivers.base import Page, World, failure_in, next_seq
from keeper.page import loading
from keeper.page.context import TabContext
from keeper.page.element import first_looks
from keeper.page.errors import label
from keeper.page.frames import in_frame
from keeper.page.snapshot import SnapshotBuilder, TooManyElements
from registry.compat import keep_released_names
from registry.errors import CloakError, Crashed, DialogOpen, NotFound

_COMPARED_ELEMENTS = 20_000
_CHANGES_BYTES = 1500
_POPUP_SECONDS = 3.0
_BLANK_SECONDS = 0.3
_DOWNLOAD_SECONDS = 3.0
_ANSWERS_SECONDS = 1.0
_REPORT_SECONDS = 0.05


async def perform(
    tab: TabContext,
    action: Callable[[], Awaitable[object]],
    compare: bool = True,
    typed: dict[str, str] | None = None,
    sole_step: SoleStep | None = None,
) -> ActionOutcome:
    page = tab.page
    url_before = page.main.url
    before = await _lines_before(tab, sole_step) if compare else tab.state.lines_before_dialog
    may_go_short = before is not None and len(page.frames) == 1
    tab.closing_calls = {sole_step: [("snapshotIfDone", _COMPARED_ELEMENTS)]} if sole_step and may_go_short else {}
    tab.state.lines_before_dialog = None
    tab.rechecks.clear()
    outcome: ActionOutcome = {}
    traffic = page.feature(Traffic) if tab.can("network") else None
    since, mark = next_seq(), traffic.seen if traffic else 0
    page.requests.adopt_prefetches(next_seq())

    def summary() -> ActionOutcome:
        navigated = page.main.committed_at > since or page.main.url != url_before
        return {"url": page.main.url, "navigated": navigated, **tab.take_events(), **outcome}

    try:
        tab.call.is_sending_input = True
        await action()
        tab.call.is_sending_input = False
        after = await _lines_if_done(tab, since) if before is not None else None
        if after is None:
            outcome |= await _wait_for_effects(tab, since)
            after = await _lines(tab) if before is not None and page.main.committed_at < since else None
        if after is not None and max(page.main.committed_at, page.main.requested_at, page.main.loading_since) > since:
            await loading.wait_for_navigation(page.main)  # It began while the page was read.
        if page.main.committed_at > since:
            if failure := loading.load_failure(page.main, tab.state.network_error_for):
                raise failure
            outcome["title"] = await tab.title()
            if page.main.status:
                outcome["status"] = page.main.status
            if notice := loading.notice_for(page.main):
                tab.notices.append(notice)
        elif before is not None and after is not None:
            outcome |= _changes(*without_echoes(before, after, typed)) if typed else _changes(before, after)
            await _note_blocked_form(tab, after)
        elif compare:
            outcome["pending"] = "The page is too large to compare after each action; use `diff` or `grep`."
    except CloakError as error:
        if not tab.call.began_acting or isinstance(error, Crashed):
            raise
        if isinstance(error, DialogOpen) and page.dialog and "failed" not in error.details:
            outcome["dialog"] = page.dialog
            tab.state.lines_before_dialog = before  # Its answer reports what the two led to.
        elif isinstance(error, NotFound) and page.ended and not isinstance(page.ended, Crashed):
            outcome["pending"] = "The tab closed itself."
        else:
            if before is not None and page.main.committed_at < since:
                outcome |= await _changes_so_far(tab, before)
            error.details = {**summary(), **error.details, "acted": True}
            raise
    if traffic:
        await _note_refused_write(tab, traffic, mark)
    if tab.notices:
        outcome["notice"] = " ".join(dict.fromkeys(tab.notices))
    if not tab.verified:
        outcome["verified"] = False
    return summary()


async def _lines_if_done(tab: TabContext, since: int) -> list[str] | None:
    """The short way, for a page of one frame on which the input left nothing to wait for."""
    page = tab.page

    def is_quiet() -> bool:
        has_checks = tab.final_checks or len(tab.rechecks) > 1  # The page itself watches the last field.
        return len(page.frames) == 1 and not has_checks and loading.has_started_nothing(page, since)

    lines = await SnapshotBuilder(tab, for_changes=True).lines_if_done(_COMPARED_ELEMENTS) if is_quiet() else None
    return [line.text for line in lines] if lines is not None and is_quiet() else None


async def _wait_for_effects(tab: TabContext, since: int) -> ActionOutcome:
    outcome: ActionOutcome = {}
    if not await loading.settle(tab.page, tab.acted_in, since):
        outcome["pending"] = "Requests that the action started are still under way; `wait` for a text or a selector."
    await _wait_for_popups_and_downloads(tab)
    for check in (*tab.final_checks, *tab.rechecks):
        await check()
    return outcome


async def _note_refused_write(tab: TabContext, traffic: Traffic, mark: int) -> None:
    sent = writes.writes_after(traffic, tab.state.traffic_mark)
    tab.state.traffic_mark = traffic.seen
    url = tab.page.main.url
    notice = writes.refusal_notice(sent, mark, url)
    if sent and not notice and not tab.page.dialog:
        with contextlib.suppress(TimeoutError):  # The action is done, whether or not a busy page gives the answers.
            async with asyncio.timeout(min(_ANSWERS_SECONDS, tab.call.remaining() - _REPORT_SECONDS)):
                notice = await writes.json_refusal_notice(traffic, sent, mark, url)
    if notice:
        tab.notices.append(notice)


async def _note_blocked_form(tab: TabContext, lines: list[str]) -> None:
    """A second try changes nothing on the page, and would look like a success."""
    if tab.call.verb.input_of(tab.call.args) & InputKind.SUBMIT and any(" (invalid=" in line for line in lines):
        field = await in_frame(tab.page.main, lambda world: world.call("takeInvalidField"))
        if field:
            tab.notices.append(f"{label(field)} is invalid, so the browser did not send its form.")


async def _changes_so_far(tab: TabContext, before: list[str]) -> ActionOutcome:
    """For an action that failed. It never raises or overruns the deadline, which would hide the first error."""
    with contextlib.suppress(CloakError, TimeoutError):
        async with asyncio.timeout(tab.call.remaining() - _REPORT_SECONDS):
            await (await tab.page.main.world()).call("waitForEffects")
            if (after := await _lines(tab)) is not None:
                return {"changes": "", **_changes(before, after)}
    return {}


async def _lines_before(tab: TabContext, sole_step: SoleStep | None) -> list[str] | None:
    """If the page is as it was last read, the action's first looks at its `--ref` are made in the same trip."""
    baseline = tab.state.baseline
    place = tab.refs.lookup(as_ref(tab.call.args.get("ref", "")) or "")

    async def is_unchanged(world: World) -> bool:
        version = baseline.version if baseline and baseline.world is world else None
        looks = first_looks(place[1], sole_step) if place and place[0] is world else []
        [answer] = await world.call_each(("beginAction", version), prefetch=looks)
        return not failure_in(answer)

    return baseline.lines if await in_frame(tab.page.main, is_unchanged) and baseline else await _lines(tab)


async def _lines(tab: TabContext) -> list[str] | None:
    with contextlib.suppress(TooManyElements):
        lines = await SnapshotBuilder(tab, for_changes=True).lines(tab.page.main, None, True, _COMPARED_ELEMENTS)
        return [line.text for line in lines]
    return None


def _changes(before: list[str], after: list[str]) -> ActionOutcome:
    changes = line_changes(before, after)
    if not changes:
        return {}
    text = "\n".join(changes)
    if len(text.encode()) > _CHANGES_BYTES:
        # What appeared is worth more to an agent than what left.
        text = clip("\n".join(sorted(changes, key=lambda line: line[0] == "-")), _CHANGES_BYTES)
        text = text.rpartition("\n")[0] or text
        text += f"\n({len(changes) - text.count(chr(10)) - 1} more changed lines; take a snapshot)"
    return {"changes": text}


async def _wait_for_popups_and_downloads(tab: TabContext) -> None:
    """Give a new tab the time to get its URL, and a small download the time to finish."""
    page = tab.page
    for popup in tuple(page.popups):
        with contextlib.suppress(CloakError, TimeoutError):
            async with asyncio.timeout(_POPUP_SECONDS):
                await _first_document(popup, page)
    await page.until(lambda: all(item.state != "inProgress" for item in page.downloads), _DOWNLOAD_SECONDS)


async def _first_document(popup: Page, opener: Page) -> None:
    main = popup.main
    if popup.pending_url:
        await popup.until(lambda: not popup.pending_url or popup not in opener.popups)
    else:  # It may be meant to stay blank.
        await popup.until(lambda: main.committed_at or main.loading_since, _BLANK_SECONDS)
    await loading.wait_for_navigation(main, "domcontentloaded")


keep_released_names(__name__)
