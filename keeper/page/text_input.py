"""Adding text at the caret, key by key or by a paste, and finding out where it went."""

import re

from keeper.drivers.keys import key_name
from keeper.page import clipboard, editors, fields
from keeper.page.element import ElementHandle
from keeper.page.formatting import letters, same_prose, took_typing
from keeper.page.input_ack import acknowledged
from keeper.page.readback import (
    FieldState,
    focus,
    input_ignored,
    note_detached,
    read_back,
    read_until,
    text_moved,
    verify_text_later,
    wait_until_editable,
)
from registry.errors import NoEffect, Usage

_PARTS_OF_A_DATE = ("date", "time", "datetime-local", "month", "week")


def _has_key(char: str) -> bool:
    return char.isascii() and (char.isprintable() or char in "\n\t")


async def press_each(element: ElementHandle, text: str, more: bool = False) -> None:
    async with acknowledged(
        element.tab, element.world.frame, "keys", times=len(text) if any(map(_has_key, text)) else 0
    ):
        for index, char in enumerate(text):
            if _has_key(char):
                await element.tab.press_keys([key_name(char)])
            else:
                element.tab.begin_input()
                await element.page.input.insert_text(char)
            if element.world.gone and (more or index < len(text) - 1):
                raise NoEffect("The page navigated before all of the text was typed.", "Take a snapshot of it.")


async def _place_caret(element: ElementHandle, state: FieldState) -> FieldState:
    if not await focus(element, "kept" if state["editor"] == "code" else "end"):
        if state["editor"] == "code":
            await editors.go_to_end(element, state)
        await element.world.call("waitForPaint")  # A mask places the caret itself, soon after the focus.
    whole: FieldState = await element.query("fieldState", True)
    return whole


async def type_into(element: ElementHandle, text: str) -> str | None:
    before = await wait_until_editable(element)
    if before["password"]:
        element.tab.call.secrets.add(text)
    text = text.replace("\r\n", "\n")
    line = text.rstrip("\n\t")
    if before["kind"] in ("direct", "stepped", "segments") and line:
        value = await _set(element, before, line)
        await press_each(element, text[len(line) :])
        return value
    before = await _place_caret(element, before)
    # Enter may send the text on its way and empty the field, and Tab moves on. So each part is checked before them.
    parts = [text] if before["editor"] in ("code", "terminal") else re.findall(r"[\n\t]+|[^\n\t]+", text)
    field = element
    for index, part in enumerate(parts):
        more = index < len(parts) - 1
        await field.world.call("observeText")
        await press_each(field, part, more)
        if part.strip("\n\t") or before["editor"] == "terminal":
            await _arrived(field, before, part, is_last=not more)
        elif more:
            await field.world.call("waitForPaint")
            if found := await element.tab.find_focus():
                field = ElementHandle(element.tab, *found)
            before = await field.query("fieldState", True)
            if before["password"]:
                element.tab.call.secrets.add(parts[index + 1])
    return await _value(element)


async def paste_into(element: ElementHandle, text: str | None) -> tuple[str | None, str | None]:
    """What was pasted and what the field then holds, unless it is a password."""
    before = await _place_caret(element, await wait_until_editable(element))
    await element.world.call("observeText")
    pasted = await clipboard.paste(element.tab, text)
    if before["password"]:
        element.tab.call.secrets.add(pasted)
    if pasted.strip():
        await _arrived(element, before, pasted)
    else:
        element.tab.unverified("what was pasted is not text")
    return None if before["password"] else pasted, await _value(element)


async def _value(element: ElementHandle) -> str | None:
    state = await read_back(element)
    readable = state and element.tab.verified and not state["password"] and state["kind"] != "other"
    return str(state["value"]) if state and readable else None


async def _set(element: ElementHandle, before: FieldState, text: str) -> str | None:
    """Which keys make a date depends on the locale, so the forms that `fill` takes are set as it sets them."""
    try:
        return await fields.fill(element, text)
    except Usage:
        if before["type"] not in _PARTS_OF_A_DATE or re.match(r"\d{4}-", text):
            raise
    await focus(element, "kept")
    await press_each(element, text)
    if not (after := await read_back(element)):
        note_detached(element)
        return None
    typed, shown = (sorted(re.findall(r"[1-9]", part)) for part in (text, after["value"]))
    if not after["value"] or (typed != shown and not re.search(r"[ap]m?$", text, re.IGNORECASE)):
        raise input_ignored(element, after)
    return str(after["value"])


def _took(before: FieldState, after: FieldState, text: str) -> bool:
    old, value = before["value"], after["value"][: after["completionStart"]]
    if before["kind"] == "select":
        return str(value).casefold().startswith(text.casefold())
    if before["password"]:
        return value != old and text in value
    if before["editor"] == "rich" and value != old and same_prose(value, f"{old}{text}"):
        return True
    if before["editor"] == "rich":  # It may turn marks into formatting.
        return took_typing(value, letters(text) or text, old)
    return took_typing(value, text, old) or letters(text) == letters("".join(after["splitValues"] or ["?"])) != ""


async def _arrived(element: ElementHandle, before: FieldState, text: str, *, is_last: bool = True) -> None:
    tab = element.tab
    if before["editor"] == "terminal":
        return tab.unverified("a terminal cannot be read back")
    if before["kind"] not in ("text", "select"):
        return tab.unverified(f"{element} is not a field, and cannot be read back")
    after = await read_back(element)
    if after and not _took(before, after, text) and before["editor"]:
        after = await read_until(element, lambda state: _took(before, state, text))
    if not after:
        return note_detached(element)
    if _took(before, after, text) and after["whole"]:
        return verify_text_later(element, before, after, text) if is_last and not before["editor"] else None
    if not after["connected"]:
        return note_detached(element)
    if not after["whole"] and (after["value"] != before["value"] or after["usesCanvas"]):
        return tab.unverified(f"{element} gives no way to read its whole text")
    if await text_moved(element, after, text, before["value"]):
        return None
    raise input_ignored(element, after)
