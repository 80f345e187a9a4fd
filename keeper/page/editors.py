"""Replacing all the text of a code or rich-text editor, which keeps a model and a selection of its own."""

from keeper.page import clipboard
from keeper.page.element import ElementHandle
from keeper.page.formatting import same_code, same_prose
from keeper.page.input_ack import press
from keeper.page.readback import FieldState, focus, input_ignored, note_detached, read_until, text_moved

_BRACKET_CHARS = 2  # So few may be taken for a typed bracket.


async def insert(element: ElementHandle, text: str) -> None:
    """In place of the selection."""
    if text:
        await element.page.input.insert_text(text)
    else:
        await press(element.tab, "Delete")


async def fill(element: ElementHandle, before: FieldState, text: str) -> str | None:
    tab = element.tab
    if before["editor"] == "terminal":  # It has nothing to replace, and Control+a would go to its shell.
        await focus(element, "kept")
        if text:
            await element.page.input.insert_text(text)
        tab.unverified("a terminal cannot be read back")
        return None
    is_code = before["editor"] == "code"

    def is_exact(state: FieldState) -> bool:
        return same_code(state["value"], text) if is_code else _lines(state["value"]) == _lines(text)

    # Code editors indent and close brackets in what is typed. Rich ones drop blank lines from what is pasted.
    # One line goes into a contenteditable as it is, which spares the clipboard.
    pastes_first = is_code and ("\n" in text or len(text) <= _BRACKET_CHARS or not await element.query("isEditingHost"))
    ways = [False] if not text or not tab.can("clipboard") else [pastes_first, not pastes_first]
    for pastes in ways:
        await _select_all(element, before)
        await (clipboard.paste(tab, text) if pastes else insert(element, text))
        if not is_code and "\n" in text and await element.query("isEditingHost"):  # Its caret may have fallen behind.
            await element.world.call("waitForPaint")
            await go_to_end(element, before)
        if not (read := await read_until(element, lambda state: is_exact(state) or _shows_part(state, text))):
            note_detached(element)
            return None
        after = read
        if is_exact(after) or (not is_code and same_prose(after["value"], text) and _as_many_lines(after, text)):
            return str(after["value"])
        if not is_code and await text_moved(element, after, text):
            return None
        if _shows_part(after, text):
            tab.unverified(f"{element} gives no way to read what it has not drawn")
            return None
    if not is_code and text.strip() and same_prose(after["value"], text):
        return str(after["value"])
    raise input_ignored(element, after)


async def go_to_end(element: ElementHandle, state: FieldState) -> None:
    if element.tab.can("layout"):
        await press(element.tab, "Meta+ArrowDown" if state["command"] == "Meta" else "Control+End")


async def _select_all(element: ElementHandle, before: FieldState) -> None:
    if before["editor"] == "rich" or not element.tab.can("layout"):
        await focus(element, "all")
        if not await element.query("isEditingHost"):  # One paragraph of it was named.
            return
    else:
        await focus(element, "kept")
    if element.tab.can("layout"):
        await press(element.tab, f"{before['command']}+a")
        await element.world.call("waitForPaint")  # Some learn of the selection from an event that comes later.


def _lines(text: str) -> list[str]:
    return [" ".join(line.split()) for line in text.rstrip("\n").split("\n")]


def _as_many_lines(state: FieldState, text: str) -> bool:
    return len(_lines(state["value"])) == len(_lines(text))


def _shows_part(state: FieldState, text: str) -> bool:
    """Whether all that it has drawn could be from `text`, though that is not all of it."""
    drawn, wanted = ("".join(part.split()) for part in (state["value"], text))
    return not state["whole"] and drawn in wanted and (bool(drawn) or state["usesCanvas"])
