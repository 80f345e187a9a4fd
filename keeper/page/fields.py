"""Putting a value into a field, and reading it back: input that the page ignored is never a success."""

import asyncio
import contextlib
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cloakctl.driver.target import Target
from keeper.drivers.base import DocumentGone
from keeper.page.hearing import heard
from keeper.page.keys import key_name
from registry.errors import Disabled, NoEffect, NotFound, Usage

if TYPE_CHECKING:
    from keeper.page.element import PageElement

State = dict[str, Any]

_YES, _NO = ("true", "on", "yes", "1", "checked"), ("false", "off", "no", "0", "unchecked", "")
_NUMBER = re.compile(r"-?(\d+(\.\d+)?|\.\d+)([eE][-+]?\d+)?|")
_CATCH_UP_SECONDS = 1.0  # What a page gets to show the result, where it first asks its server.
_RECHECK_SECONDS = 0.05
_SHOWN_CHARS = 200


def holds(value: str, wanted: str) -> bool:
    """Whether a field that shows `value` took `wanted`, perhaps reformatted: it may add, but must not lose."""
    shown, typed = ("".join(filter(str.isalnum, text.casefold())) for text in (value, wanted))
    if not typed:
        return not shown and "".join(wanted.split()) in "".join(value.split())
    if re.fullmatch(r"-[\d.,]+", wanted.strip()) and not re.search(r"[-−–(]", value):
        return False  # A mask that drops the sign has changed the amount.
    with contextlib.suppress(ValueError):
        amount, asked = float(re.sub(r"[^\d.eE+-]", "", value)), float(wanted)
        if "." in value + wanted and value.count(".") <= 1 and not re.search(r"\d[ )-]+\d", value):
            return amount == asked  # A mask that turns 12.5 into 1.25 has changed the amount.
        if amount == asked:
            return True
    remaining = iter(shown)
    return all(char in remaining for char in typed)


async def _ready(element: "PageElement") -> State:
    async def attempt() -> State:
        await element.aim()
        state: State = await element.ask("fieldState")
        if state["disabled"] or (state["readOnly"] and state["kind"] in ("text", "direct")):
            raise Disabled(f"{element} is {'disabled' if state['disabled'] else 'read-only'}.", _LOOK_AGAIN)
        return state

    return await element.patiently(attempt)


_LOOK_AGAIN = "Take a snapshot to see what the page expects; a read-only field may have a picker to click."


async def _read_back(element: "PageElement") -> State | None:
    """None if the input made the page navigate, as a code field that submits itself does."""
    try:
        await element.world.call("settle")
        await element.world.call("acted", element.local_id)
        state: State = await element.world.call("fieldState", element.local_id)
    except DocumentGone:
        return None
    return None if "refusal" in state else state


async def _read_until(element: "PageElement", key: str, wanted: Any) -> State | None:
    deadline = asyncio.get_running_loop().time() + min(_CATCH_UP_SECONDS, element.tab.patience())
    while (state := await _read_back(element)) and state[key] != wanted and state["connected"]:
        if asyncio.get_running_loop().time() >= deadline:
            break
        await element.tab.changed(_RECHECK_SECONDS, element.world.frame)
    return state


def _ignored(element: "PageElement", state: State) -> NoEffect:
    if state["password"]:
        return NoEffect(f"{element} did not keep the input.", "Check the field's rules, such as its length limit.")
    value = state["value"][:_SHOWN_CHARS]
    hint = "Check what the field accepts. If it listens only for keys, use `act type`."
    return NoEffect(f"{element} did not keep the input: it holds {value!r}.", hint, value=value)


def _not_a(element: "PageElement", what: str, instead: str) -> Usage:
    return Usage(f"{element} is not {what}.", instead)


async def fill(element: "PageElement", text: str) -> str | None:
    before = await _ready(element)
    if before["password"]:
        element.tab.call.secrets.add(text)
    match before["kind"]:
        case "select":
            return ", ".join(await select(element, [text]))
        case "toggle" if text.lower() in _YES + _NO:
            await set_checked(element, text.lower() in _YES)
            return str(text.lower() in _YES).lower()
        case "direct":
            text = await element.change("setValue", text.strip())
        case "text":
            if before["type"] == "number" and not _NUMBER.fullmatch(text.strip()):
                raise Usage(f"{element} is a number field.", "Write it like 1234.5.", field="text")
            await _replace_text(element, text)
        case _:
            raise _not_a(element, "a field that takes this text", "Use `act click`, `act check` or `upload` for it.")
    after = await _read_back(element)
    if after is None:
        return None
    value = after["value"]
    if value != text:
        # Where the old value also "holds" the new one (1 within 100), only the same characters prove anything.
        unchanged = value == before["value"] and not holds(text, value)
        appended = bool(before["value"]) and value == before["value"] + text
        if before["kind"] == "direct" or before["password"] or unchanged or appended or not holds(value, text):
            raise _ignored(element, after)
    return None if after["password"] else str(value)


async def _replace_text(element: "PageElement", text: str) -> None:
    await _focus(element, "all")
    if text:
        await element.page.input.insert_text(text)
    else:
        await element.tab.press("Delete")


async def _focus(element: "PageElement", caret: str) -> None:
    await element.change("focusField", caret)
    if not await element.ask("hasFocus"):
        raise NoEffect(f"The page moved the focus away from {element}.", "Take a snapshot to see where it went.")


def _has_key(char: str) -> bool:
    return char.isascii() and (char.isprintable() or char in "\n\t")


async def type_into(element: "PageElement", text: str) -> str | None:
    before = await _ready(element)
    if before["password"]:
        element.tab.call.secrets.add(text)
    await _focus(element, "end")
    seen = before
    text = text.replace("\r\n", "\n")
    async with heard(element.tab, element.world.frame, "keys", times=len(text) if any(map(_has_key, text)) else 0):
        for index, char in enumerate(text):
            if char in "\n\t" and index:  # These may send the text on its way and empty the field, so look first.
                seen = await _read_back(element) or seen
            if _has_key(char):
                await element.tab.press_keys([key_name(char)])
            else:
                await element.page.input.insert_text(char)
            if element.world.gone and index < len(text) - 1:
                raise NoEffect(f"The page navigated after {index + 1} characters.", "Take a snapshot of the new page.")
    after = await _read_back(element)
    if after is None:
        return None
    if before["kind"] == "text" and text.strip() and before["value"] == seen["value"] == after["value"]:
        raise _ignored(element, after)
    return None if after["password"] else str(after["value"])


async def select(element: "PageElement", values: list[str]) -> list[str]:
    before = await _ready(element)
    if before["kind"] != "select":
        return await _select_from_widget(element, values)
    if len(values) > 1 and not before["multiple"]:
        raise Usage(f"{element} takes one option.", "Pass one --value.", field="value")
    chosen: list[str] = await element.change("selectOptions", values)
    after = await _read_until(element, "selected", chosen)
    if after and after["selected"] != chosen:
        raise _ignored(element, after)
    _must_last(element, "selected", chosen)
    return chosen


def _must_last(element: "PageElement", key: str, wanted: Any) -> None:
    """A page may take a change back when its server refuses it, so look again once its requests have ended."""

    async def look_again() -> None:
        with contextlib.suppress(DocumentGone):
            state = await element.world.call("fieldState", element.local_id)
            if (
                state.get("connected")
                and state[key] != wanted
                and not await element.world.call("hasChanged", element.local_id)
            ):
                raise NoEffect(f"{element} took the input, and then the page undid it.", "Take a snapshot to see why.")

    element.tab.last_looks.append(look_again)


async def _select_from_widget(element: "PageElement", values: list[str]) -> list[str]:
    """A scripted combobox or listbox: open it, and click the option."""
    if element.role not in ("combobox", "listbox") and not await element.inspect("attr", "aria-haspopup"):
        raise _not_a(element, "a list of options", "Click it, and then click the option.")
    for value in values:
        before = await element.ask("fieldState")
        if element.role != "listbox" and await element.inspect("attr", "aria-expanded") != "true":
            await element.click()
        option = await element.tab.resolve(Target(role="option", name=value))
        await option.click()
        after = await _read_back(element)
        with contextlib.suppress(DocumentGone):
            marked = await option.world.call("isChosen", option.local_id)
            if after and not marked and (element.role == "listbox" or not holds(after["value"], option.name)):
                raise _ignored(element, {**before, **after})
    return values


async def set_checked(element: "PageElement", checked: bool) -> None:
    await element.ask("confirm")
    before = await element.ask("fieldState")
    if before["checked"] is None:
        raise _not_a(element, "a checkbox, radio button or switch", "Use `act click` for it.")
    if before["checked"] is checked:
        return
    if not checked and (before["type"] == "radio" or element.role == "radio"):
        raise Usage(f"{element} is a radio button, which cannot be unchecked.", "Check another in its group.")
    await element.click()
    if before["checked"] == "mixed" and (now := await _read_back(element)) and now["checked"] is not checked:
        await element.click()
    after = await _read_until(element, "checked", checked)
    if after and after["checked"] is not checked:
        state = "checked" if after["checked"] else "unchecked"
        raise NoEffect(f"{element} was clicked, and is still {state}.", "Take a snapshot to see what the page wants.")
    _must_last(element, "checked", checked)


async def upload(element: "PageElement", files: list[Path]) -> None:
    element.page.require("uploads")
    await element.ask("confirm")
    state = await element.ask("fieldState")
    if state["kind"] == "file":
        if state["disabled"]:
            raise element.refusal({"problem": "disabled"})
        if len(files) > 1 and not state["multiple"]:
            raise Usage(f"{element} takes one file.", "Pass one --file.", field="file")
        element.tab.begin_input()
        await element.page.set_files(element.world, element.local_id, files)
        return
    async with element.page.choosing_files(files) as chosen:
        await element.click()
        try:
            await asyncio.wait_for(chosen, max(element.tab.patience(), _RECHECK_SECONDS))
        except TimeoutError:
            hint = "Name the file field, or the button that opens the chooser."
            raise NotFound(f"{element} was clicked, but no file chooser opened.", hint) from None
