"""Choosing from a scripted dropdown or list, as a person would: open it, search or scroll, click, and verify."""

import contextlib
import time
from typing import Any

from keeper.drivers.base import DocumentGone
from keeper.drivers.keys import key_name
from keeper.page.element import ElementHandle
from keeper.page.errors import RETRYABLE
from keeper.page.input_ack import press
from keeper.page.readback import CATCH_UP_SECONDS, RECHECK_SECONDS, input_reverted, note_detached, wait_until_editable
from registry.errors import CloakError, DialogOpen, NoEffect, NotFound, StaleRef, Usage

ListState = dict[str, Any]

_OPEN_SECONDS = 0.6
_FADE_SECONDS = 0.3
_RESULTS_SECONDS = 1.5  # Before a partial match is taken, or the list is scrolled instead.
_CLOSE_SECONDS = 2.0  # Kept back from the call's time, to put things as they were.
_RETRIES = 3


def suggestion(field: ElementHandle, options: list[dict[str, str]], values: list[str]) -> str:
    """The value of one of a <datalist>'s options."""
    if len(values) > 1:
        raise Usage(f"{field} takes one option.", "Pass one --value.", field="value")
    for key in ("value", "label"):
        if found := [option["value"] for option in options if option[key].casefold() == values[0].casefold()]:
            return found[0]
    raise field.error_for({"problem": "noOption", "wanted": values[0], "options": options[:30]})


async def select(control: ElementHandle, values: list[str]) -> list[str]:
    await wait_until_editable(control, writable=False)
    choice = _Dropdown(control, await control.query("beginChoice"))
    try:
        for value in values:
            await choice.choose(value)
        await choice.close()
        for value in values:
            await choice.confirm(value)
    except DocumentGone:
        note_detached(control)
    except DialogOpen:
        raise
    except CloakError:
        if control.world.gone and choice.clicked:
            note_detached(control)
            return values
        with contextlib.suppress(CloakError, DocumentGone):
            await choice.cancel()
        raise
    return values


class _Dropdown:
    def __init__(self, control: ElementHandle, start: ListState) -> None:
        self._control = control
        self._tab = control.tab
        self._is_list: bool = start["isList"]
        self._text: str = start["text"] or ""
        self._searched = False
        self.clicked = False

    async def _call(self, method: str, *args: Any) -> Any:
        return await self._control.world.call(method, self._control.local_id, *args)

    async def _until(self, seconds: float, key: str, wanted: str, loosely: bool = False) -> ListState:
        deadline = time.monotonic() + min(seconds, self._tab.call.remaining() - _CLOSE_SECONDS)
        while not (listing := await self._call("findOption", wanted, loosely))[key] and time.monotonic() < deadline:
            await self._tab.changed(RECHECK_SECONDS, self._control.world.frame)
        return dict(listing)

    async def _state(self, wanted: str, seconds: float = 0) -> ListState:
        deadline = time.monotonic() + seconds
        while (listing := await self._call("choiceState", wanted))[
            "state"
        ] != "selected" and time.monotonic() < deadline:
            await self._tab.changed(RECHECK_SECONDS, self._control.world.frame)
        return dict(listing)

    async def choose(self, wanted: str) -> None:
        for tries_left in reversed(range(_RETRIES)):
            # A second click would take it out of a list of many.
            if (state := await self._state(wanted))["state"] == "selected" and state["showsValue"]:
                return
            listing = await self._find(wanted)
            if listing["ticked"]:
                return
            if listing["disabled"]:
                raise self._control.error_for({"problem": "disabledOption", "wanted": wanted})
            self._tab.restart_auto_wait()
            try:
                await self._control.element_for(listing["option"]).click()
            except StaleRef:  # The results of a search have replaced the list.
                if not tries_left or self._control.world.gone:
                    raise
                continue
            self.clicked, self._searched = True, False
            await self._control.world.call("waitForPaint")
            await self._call("endChoice")
            await self._state(wanted)  # Its check mark shows only while the list is open.
            return

    async def _open(self, wanted: str) -> ListState:
        listing = await self._until(0, "open", wanted)
        if listing["open"] or self._is_list:
            return listing
        await self._control.click()
        if (listing := await self._until(_OPEN_SECONDS, "open", wanted))["open"] or listing["searchable"]:
            return listing
        if await self._call("notePopupClosed"):  # It was open already, in a way that did not show whose it was.
            await self._control.click()
        elif self._control.role == "combobox" and await self._control.query("hasFocus"):
            await press(self._tab, "Alt+ArrowDown")
        return await self._until(max(self._tab.time_left(), _OPEN_SECONDS), "open", wanted)

    async def _search(self, text: str) -> None:
        """The last character is a key, for a list that listens only for those."""
        if not await self._control.world.call("focusSearch"):
            return
        self._searched = bool(text)
        self._tab.begin_input()
        head, last = (text[:-1], text[-1]) if text[-1:].isascii() and text[-1:].isalnum() else (text, "")
        if head:
            await self._control.page.input.insert_text(head)
        if last or not text:
            await self._tab.press_keys([key_name(last or "Backspace")])

    async def _scroll(self, wanted: str) -> None:
        found = await self._call("scrollToOption", wanted, True)
        while found is None:
            found = await self._call("scrollToOption", wanted, False)

    async def _find(self, wanted: str) -> ListState:
        first = listing = await self._open(wanted)
        exact_until = time.monotonic() + _OPEN_SECONDS
        if not listing["matches"] and listing["searchable"]:
            await self._search(wanted)
            listing = await self._until(_RESULTS_SECONDS, "matches", wanted)
        scrolled, deadline = False, time.monotonic() + max(self._tab.time_left(), _OPEN_SECONDS)
        while not listing["matches"]:
            if listing["scrolls"] and not scrolled:  # It may have its full height only once it has opened.
                await self._control.world.call("waitForPaint")
                await self._scroll(wanted)
                scrolled = True
            elif time.monotonic() > deadline or self._tab.call.remaining() < _CLOSE_SECONDS:
                break
            else:
                await self._tab.changed(RECHECK_SECONDS, self._control.world.frame)
            listing = await self._until(0, "matches", wanted, loosely=scrolled or time.monotonic() > exact_until)
        if not listing["matches"]:
            listing = await self._until(0, "matches", wanted, loosely=True)
        if listing["matches"] > 1:
            raise self._control.error_for(
                {"problem": "ambiguousOption", "wanted": wanted, "options": listing["options"]}
            )
        if listing["matches"]:
            return listing
        if not (listing["open"] or first["open"] or self._searched):
            raise NotFound(f"{self._control} opened no list of options.", "Take a snapshot, and click the option.")
        options = first["options"] or listing["options"]
        raise self._control.error_for({"problem": "noOption", "wanted": wanted, "options": options})

    async def _still_open(self) -> ListState | None:
        """After the time that it may take to fade."""
        deadline = time.monotonic() + _FADE_SECONDS
        while (state := await self._state(""))["open"] and time.monotonic() < deadline:
            await self._tab.changed(RECHECK_SECONDS, self._control.world.frame)
        return state if state["open"] else None

    async def close(self) -> None:
        """Some apply a choice only when they close. In a dialog, Escape might close the dialog too."""
        if self._tab.call.began_acting and (state := await self._still_open()):
            if not state["inDialog"]:
                await self._call("refocusDropdown")
                await press(self._tab, "Escape")
                await self._control.world.call("waitForPaint")
            if await self._still_open() and await self._call("blurDropdown") and await self._still_open():
                with contextlib.suppress(*RETRYABLE):
                    await self._control.click()
                    await self._still_open()
        await self._call("endChoice")

    async def cancel(self) -> None:
        if self._searched:
            await self._search(self._text)
        await self.close()

    async def confirm(self, wanted: str) -> None:
        control = self._control
        state = await self._state(wanted)
        if state["state"] != "selected":
            state = await self._state(wanted, CATCH_UP_SECONDS if state["showsValue"] else _OPEN_SECONDS / 2)

        async def recheck() -> None:
            """Its requests have ended now. They may have brought the choice, or taken it back."""
            try:
                now = await self._state(wanted)
            except DocumentGone:
                return None if state["state"] == "selected" else note_detached(control)
            await self._call("endChoice")
            if now["state"] == "selected" and now["open"] and self.clicked:
                return self._tab.unverified(f"{control} does not close, and may apply the choice only when it does")
            if now["state"] == "selected" or (state["state"] == "selected" and now["gone"]):
                return None
            if state["state"] == "selected" and now["showsValue"]:
                raise input_reverted(control)
            if state["state"] == "selected":
                return None
            if now["state"] == "other" or (now["state"] == "unchanged" and now["showsValue"]):
                hint = "Take a snapshot to see what it holds. If it takes one option, pass one --value."
                raise NoEffect(f"{wanted!r} was clicked, but {control} does not hold it.", hint)
            return self._tab.unverified(f"{wanted!r} was clicked, and {control} does not show what it holds")

        self._tab.final_checks.append(recheck)
