"""Giving a field a whole new value: text, an option or a checked state."""

import re

from keeper.page import dropdowns, editors, steppers
from keeper.page.element import ElementHandle
from keeper.page.formatting import holds
from keeper.page.readback import (
    FieldState,
    focus,
    input_ignored,
    note_detached,
    note_if_invalid,
    read_back,
    read_until,
    text_moved,
    verify_later,
    verify_text_later,
    wait_until_editable,
    was_put_away,
    wrong_control,
)
from registry.compat import keep_released_names
from registry.errors import NoEffect, Usage

_YES, _NO = ("true", "on", "yes", "1", "checked"), ("false", "off", "no", "0", "unchecked", "")
_NUMBER = re.compile(r"-?(\d+(\.\d+)?|\.\d+)([eE][-+]?\d+)?|")


async def fill(element: ElementHandle, text: str) -> str | None:
    before = await wait_until_editable(element)
    if before["password"]:
        element.tab.call.secrets.add(text)
    match before["kind"]:
        case "select":
            return ", ".join(await select(element, [text]))
        case "text" | "other" if before["dropdown"] and (before["readOnly"] or before["kind"] == "other") and text:
            return ", ".join(await select(element, [text]))
        case "toggle" if text.lower() in _YES + _NO:
            await set_checked(element, text.lower() in _YES)
            return str(text.lower() in _YES).lower()
        case "stepped":
            return await steppers.set_value(element, before, text)
        case "segments":
            return await steppers.set_segments(element, text)
        case "text" if before["editor"]:
            return await editors.fill(element, before, text.replace("\r\n", "\n"))
        case "direct":
            text = await element.mutate("setValue", text.strip())
        case "text":
            if before["type"] == "number" and not _NUMBER.fullmatch(text.strip()):
                raise Usage(f"{element} is a number field.", "Write it like 1234.5.", field="text")
            await focus(element, "all")
            await editors.insert(element, text)
        case _:
            raise wrong_control(
                element, "a field that takes this text", "Use `act click`, `act check` or `upload` for it."
            )
    after = await read_back(element, element.tab.closing_calls.get("fill", ()))
    if after is None:
        note_detached(element)
        return None
    if not _took(before, after, text):
        if before["kind"] == "text" and await text_moved(element, after, text):
            return None
        if await was_put_away(element):
            note_detached(element)
            return None
        raise input_ignored(element, after)
    note_if_invalid(element, after)
    verify_text_later(element, before, after, text)
    return (
        None if after["password"] else "".join(after["splitValues"]) if _is_split(after, text) else str(after["value"])
    )


def _is_split(state: FieldState, text: str) -> bool:
    return bool(state["splitValues"]) and state["value"] != text and "".join(state["splitValues"]) == text


def _took(before: FieldState, after: FieldState, text: str) -> bool:
    value = after["value"][: after["completionStart"]]
    if text in (value, after["value"]) or _is_split(after, text):
        return True
    return before["kind"] != "direct" and not before["password"] and holds(value, text, before["value"])


async def select(element: ElementHandle, values: list[str]) -> list[str]:
    if dropdown := await element.query("describeDropdown"):
        control = element.element_for(dropdown)
        if dropdown["suggestions"] is not None:
            return [str(await fill(control, dropdowns.suggestion(control, dropdown["suggestions"], values)))]
        if not dropdown["opens"]:
            raise wrong_control(element, "a list of options", "Click it, and then click the option.")
        return await dropdowns.select(control, values)
    before = await wait_until_editable(element)
    if len(values) > 1 and not before["multiple"]:
        raise Usage(f"{element} takes one option.", "Pass one --value.", field="value")
    chosen: list[str] = await element.mutate("selectOptions", values)
    after = await read_until(element, lambda state: state["selected"] == chosen)
    if after and after["selected"] != chosen:
        raise input_ignored(element, after)
    verify_later(element, "selected", chosen)
    return chosen


async def set_checked(element: ElementHandle, checked: bool) -> None:
    await element.query("describeRef")
    before = await element.query("fieldState")
    if before["checked"] is None:
        raise wrong_control(element, "a checkbox, radio button or switch", "Use `act click` for it.")
    if before["checked"] is checked:
        return
    if not checked and (before["type"] == "radio" or element.role == "radio"):
        raise Usage(f"{element} is a radio button, which cannot be unchecked.", "Check another in its group.")
    await element.click()
    if before["checked"] == "mixed" and (now := await read_back(element)) and now["checked"] is not checked:
        await element.click()
    after = await read_until(element, lambda state: state["checked"] is checked)
    if not after or (after["checked"] is not checked and not after["connected"]):
        note_detached(element)
        return
    if after["checked"] is not checked:
        state = "checked" if after["checked"] else "unchecked"
        raise NoEffect(f"{element} was clicked, and is still {state}.", "Take a snapshot to see what the page wants.")
    verify_later(element, "checked", checked)


keep_released_names(__name__)
