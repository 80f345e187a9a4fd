"""The browser's clipboard, and pasting from it.

It is read and written by a real paste and copy in a blank tab of the keeper's. That needs no permission, which a site
could notice and use, and works whatever page the caller's tab is on.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import TypedDict

from keeper.base.signals import background
from keeper.drivers.base import DocumentGone, Driver, Page
from keeper.drivers.keys import parse_chord
from keeper.injected.scripts import script
from keeper.page.context import TabContext
from keeper.page.input_ack import acknowledged
from registry.errors import CloakError, NoEffect, NotFound, TooLarge

MAX_TEXT_BYTES = 5 << 20
_TEXT = "text/plain"
_RESTORE_SECONDS = 5
# The first is the one that terminals leave to the browser. The second gets past a field that filters its keys.
_PASTE_KEYS = ("Shift+Insert", "ControlOrMeta+v")


class _Contents(TypedDict):
    strings: dict[str, str]  # By media type.
    hasFiles: bool  # Such as a picture. A copy by script cannot put those back.


async def read(browser: Driver) -> str:
    async with _blank_tab(browser) as page:
        return await read_in(page)


async def read_in(blank_tab: Page) -> str:
    """Call with the clipboard's lock held."""
    return (await _read(blank_tab))["strings"].get(_TEXT, "")


async def write(browser: Driver, text: str) -> None:
    _require_small(text)
    async with _blank_tab(browser) as page:
        await _write_text(page, text)


async def paste(tab: TabContext, text: str | None, blank_tab: Page | None = None) -> str:
    tab.page.require("clipboard")
    _require_small(text or "")
    async with contextlib.AsyncExitStack() as cleanup:
        page = await cleanup.enter_async_context(_blank_tab(tab.page.browser, blank_tab))
        held = await _read(page)
        if text is None and not held["hasFiles"] and not any(held["strings"].values()):
            raise NotFound("The clipboard is empty.", "Copy something first, or pass --text.")
        try:
            if text is not None:
                cleanup.push_async_callback(_restore, page, held["strings"])
                if held["hasFiles"]:
                    tab.notices.append("The picture or file that was on the clipboard is gone from it.")
                await _write_text(page, text)
            wanted = held["strings"].get(_TEXT, "") if text is None else text
            await _press_paste(tab, _unix_lines(wanted))
            return wanted
        finally:  # Also if the call is cut off.
            await asyncio.shield(background(cleanup.pop_all().aclose()))


async def _press_paste(tab: TabContext, wanted: str) -> None:
    await tab.find_focus()
    world = await tab.acted_in.world()
    for chord in _PASTE_KEYS:
        await world.call("expectPaste", wanted)
        try:
            async with acknowledged(tab, tab.acted_in, "keys", times=2):
                await tab.press_keys(parse_chord(chord))
        except CloakError:
            background(world.call("pasteOutcome"))
            raise
        try:
            outcome = await world.call("pasteOutcome")
        except DocumentGone:  # It navigated, so the paste landed.
            return
        if outcome == "foreign":
            raise NoEffect("Something else changed the clipboard, so the paste was stopped.", "Try again.")
        if outcome != "blocked":
            return
    raise NoEffect("The page blocks the keys that paste.", "Use `act type`.")


@contextlib.asynccontextmanager
async def _blank_tab(browser: Driver, already_open: Page | None = None) -> AsyncIterator[Page]:
    opening = contextlib.nullcontext(already_open) if already_open else browser.internal_page()
    async with browser.clipboard_lock, opening as page:
        yield page


async def _read(page: Page) -> _Contents:
    await page.main.evaluate(script("clipboard.js"), "ready", None)
    await _press(page, "ControlOrMeta+v")
    contents: _Contents = await page.main.evaluate(script("clipboard.js"), "take", None)
    return contents


async def _write(page: Page, strings: dict[str, str]) -> str:
    """Returns the text that the clipboard then holds."""
    # A copy of nothing would leave the clipboard as it is.
    await page.main.evaluate(script("clipboard.js"), "ready", strings or {_TEXT: ""})
    await _press(page, "ControlOrMeta+c")
    return (await _read(page))["strings"].get(_TEXT, "")


async def _write_text(page: Page, text: str) -> None:
    if _unix_lines(await _write(page, {_TEXT: text})) != _unix_lines(text):
        raise NoEffect("The clipboard did not keep that text.", "Leave out its control characters, and try again.")


async def _restore(page: Page, strings: dict[str, str]) -> None:
    with contextlib.suppress(CloakError, TimeoutError):
        await asyncio.wait_for(_write(page, strings), _RESTORE_SECONDS)


async def _press(page: Page, chord: str) -> None:
    modifier, letter = parse_chord(chord)
    for name, down in ((modifier, True), (letter, True), (letter, False), (modifier, False)):
        await page.input.key(name, down)


def _require_small(text: str) -> None:
    if len(text.encode()) > MAX_TEXT_BYTES:
        raise TooLarge(
            f"The clipboard takes {MAX_TEXT_BYTES >> 20} MiB of text.", "Paste it in parts, or use `upload`."
        )


def _unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
