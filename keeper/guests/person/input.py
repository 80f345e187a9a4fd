"""A person's pointer and keyboard."""

import asyncio
import contextlib
from collections.abc import Callable

from cloakctl.contract.browser.page import Button
from keeper.drivers.base import Page
from keeper.drivers.keys import MODIFIERS, key_name, parse_chord
from keeper.guests.person.calls import PersonCalls
from keeper.guests.person.copying import CopyWatcher
from keeper.guests.person.prompts import Prompts
from keeper.guests.person.targets import InputTarget, find_target
from keeper.guests.person.teaching import NOT_RECORDED, Teaching
from keeper.page import clipboard
from registry.errors import CloakError, DialogOpen, NoEffect

_PICKER_SECONDS = 2
_TARGET_SECONDS = 8
_COPY_CHORDS = ("Control+c", "Control+x", "Control+Insert")
_PICKER_CHORDS = (" ", "F4", "Alt+ArrowDown", "Alt+ArrowUp")

Point = tuple[float, float]


class PersonInput:
    def __init__(
        self, calls: PersonCalls, teaching: Teaching, prompts: Prompts, copies: CopyWatcher, warn: Callable[[str], None]
    ) -> None:
        self._calls = calls
        self._teaching = teaching
        self._prompts = prompts
        self._copies = copies
        self._warn = warn
        self._modifiers: dict[str, Page] = {}  # Each that is down, and where.
        self._buttons: dict[Button, Page] = {}
        self._picker: InputTarget | None = None  # Under the button that is down.

    async def _aim(self, page: Page, point: Point | None) -> tuple[InputTarget | None, bool]:
        """The target, and whether the input is to be recorded. A page that does not answer still gets the input."""
        is_taught = self._teaching.active
        if page.main.loading_since and not is_taught:  # Scripts have to wait until the next page is there.
            return None, False
        try:
            async with asyncio.timeout(_TARGET_SECONDS if is_taught else _PICKER_SECONDS):
                edited = await self._teaching.edited_field() if is_taught and not point else None
                return edited or await find_target(page, point, thorough=is_taught), is_taught
        except DialogOpen:
            raise
        except (CloakError, TimeoutError):
            if is_taught:
                self._warn(NOT_RECORDED)
            return None, False

    async def press(self, page: Page, point: Point, button: Button, count: int) -> None:
        target, is_taught = await self._aim(page, point)
        self._picker = target if target and target["picker"] and button == "left" else None
        if is_taught:
            await self._teaching.before_press(target, point, button, count)
        self._buttons[button] = page
        await page.input.button(button, True, count)

    async def release(self, page: Page, point: Point, button: Button, count: int) -> None:
        picker, self._picker = self._picker, None
        try:
            await self._buttons.pop(button, page).input.button(button, False, count)
        finally:
            self._teaching.after_release(point)
            self._copies.check_soon(page.browser)
        if picker:
            await self._prompts.open_picker(picker)

    async def key(self, page: Page, name: str, down: bool) -> None:
        name = key_name(name)
        if name in MODIFIERS:
            if down:
                self._modifiers[name] = page
            await (page if down else self._modifiers.pop(name, page)).input.key(name, down)
            return
        chord = "+".join([*(held for held in MODIFIERS if held in self._modifiers), name])
        if down and (self._teaching.active or chord in (*_PICKER_CHORDS, "Enter")):
            target, is_taught = await self._aim(page, None)
            if target and target["picker"] and _opens_picker(target, chord):
                await self._teaching.finish()
                await self._prompts.open_picker(target)
                return
            if is_taught:
                await self._teaching.before_key(target, chord)
        try:
            await self._send_key(page, name, down)
        finally:
            if down and (chord in _COPY_CHORDS or chord == "Enter"):
                self._copies.check_soon(page.browser, by_shortcut=chord in _COPY_CHORDS)
            elif not down and chord == " ":
                self._copies.check_soon(page.browser)
            if down:
                await self._teaching.after_keys()

    async def _send_key(self, page: Page, name: str, down: bool) -> None:
        if len(name) == 1 and not name.isupper() and self._modifiers.keys() == {"Shift"}:
            # Another layout, or Caps Lock, made this character with Shift; ours would shift it a second time.
            await page.input.key("Shift", False)
            await page.input.key(name, down)
            await page.input.key("Shift", True)
        else:
            await page.input.key(name, down)

    async def type(self, page: Page, text: str) -> None:
        """From an input method or a phone. Key by key where it can be, since a code's boxes pass the focus on."""
        await self.release_keys()
        if text.isascii() and text.isprintable():
            for character in text:
                await self.key(page, character, True)
                await self.key(page, character, False)
            return
        await self._before_text(page, text, is_paste=False)
        try:
            await page.input.insert_text(text)
        finally:
            await self._teaching.after_keys()

    async def paste(self, page: Page, text: str) -> None:
        await self.release_keys()
        await self._before_text(page, text, is_paste=True)
        try:
            await clipboard.paste(self._calls.tab(), text, self._copies.blank_tab)
        except NoEffect:  # A bank's password field may refuse the keys that paste.
            await page.input.insert_text(text)
        finally:
            await self._teaching.after_keys()

    async def _before_text(self, page: Page, text: str, *, is_paste: bool) -> None:
        if self._teaching.active:
            target, is_taught = await self._aim(page, None)
            if is_taught:
                await self._teaching.before_text(target, text, is_paste=is_paste)

    async def copy(self, page: Page) -> str:
        """The selection, or with none, what the page copied last."""
        await self.release_keys()
        await self._calls.tab().press_keys(parse_chord("ControlOrMeta+c"))
        return await self._copies.take(page.browser)

    async def release_keys(self) -> None:
        """A modifier that stayed down would change every later click and key."""
        while self._modifiers:
            name, page = self._modifiers.popitem()
            with contextlib.suppress(CloakError):
                await page.input.key(name, False)

    async def release_all(self) -> None:
        await self.release_keys()
        while self._buttons:
            button, page = self._buttons.popitem()
            with contextlib.suppress(CloakError):
                await page.input.button(button, False)


def _opens_picker(target: InputTarget, chord: str) -> bool:
    """In a date field, Enter sends the form."""
    return chord in _PICKER_CHORDS or (chord == "Enter" and target["type"] in ("select", "color"))
