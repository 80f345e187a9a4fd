"""Reading a control before and after input: what the page ignored is never a success."""

import asyncio
import contextlib
import re
from collections.abc import Callable, Sequence
from typing import Any

from keeper.drivers.base import DocumentGone, ScriptCall, failure_in
from keeper.page.element import ElementHandle
from keeper.page.formatting import letters
from registry.errors import Disabled, NoEffect, StaleRef, Usage

FieldState = dict[str, Any]

CATCH_UP_SECONDS = 1.0  # What a page gets to show the result, where it first asks its server.
RECHECK_SECONDS = 0.05
_SHOWN_CHARS = 200
_SNAPSHOT_HINT = "Take a snapshot to see what the page expects; a read-only field may have a picker to click."


async def wait_until_editable(element: ElementHandle, *, writable: bool = True) -> FieldState:
    async def attempt() -> FieldState:
        state = await element.state_when_clickable()
        takes_text = state["kind"] in ("text", "direct", "stepped") and state["editor"] != "terminal"
        if state["disabled"] or (writable and state["readOnly"] and takes_text and not state["dropdown"]):
            raise Disabled(f"{element} is {'disabled' if state['disabled'] else 'read-only'}.", _SNAPSHOT_HINT)
        return state

    return await element.retry_until_ready(attempt)


async def read_back(element: ElementHandle, prefetch: Sequence[ScriptCall] = ()) -> FieldState | None:
    """None if the input made the page navigate, as a code field that submits itself does."""
    try:
        state: FieldState = (await element.world.call_each(("readBack", element.local_id), prefetch=prefetch))[0]
    except DocumentGone:
        return None
    return None if failure_in(state) else state


async def read_until(element: ElementHandle, done: Callable[[FieldState], bool]) -> FieldState | None:
    deadline = asyncio.get_running_loop().time() + min(CATCH_UP_SECONDS, element.tab.time_left())
    while (state := await read_back(element)) and not done(state) and state["connected"]:
        if asyncio.get_running_loop().time() >= deadline:
            break
        await element.tab.changed(RECHECK_SECONDS, element.world.frame)
    return state


def note_detached(element: ElementHandle) -> None:
    element.tab.unverified(f"{element} left the page before it could be read back")


async def was_put_away(element: ElementHandle) -> bool:
    """As a code field is, in a dialog that closes and resets itself once the code is whole."""
    with contextlib.suppress(StaleRef):
        return not await element.inspect("visible")
    return False


def note_if_invalid(element: ElementHandle, state: FieldState) -> None:
    if state["invalid"]:
        element.tab.notices.append(f"{element} holds it, but is marked as invalid.")


async def text_moved(element: ElementHandle, after: FieldState, text: str, old: str = "") -> bool:
    """Whether the text moved out of the field, as in a tag input or a terminal. The action is then unverified."""
    words = [word for word in map(letters, re.split(r"\W+", text)) if word]
    if not words or after["password"] or not (after["value"] == old or text.endswith(after["value"].strip())):
        return False
    elsewhere = ""
    with contextlib.suppress(DocumentGone):
        elsewhere = letters(await element.world.call("takeObservedText"))
    rest = letters(after["value"]) if len(words) > 1 else None  # The word that has not ended.
    if found := all(word in elsewhere or word == rest for word in words):
        element.tab.unverified(f"{element} did not keep the text, but the page shows it elsewhere")
    return found


def input_ignored(element: ElementHandle, state: FieldState) -> NoEffect:
    if state["password"]:
        return NoEffect(f"{element} did not keep the input.", "Check the field's rules, such as its length limit.")
    value = state["value"][:_SHOWN_CHARS]
    hint = "Check what the field accepts. If it listens only for keys, use `act type`; if it is a list, `act select`."
    return NoEffect(f"{element} did not keep the input: it holds {value!r}.", hint, value=value)


def wrong_control(element: ElementHandle, what: str, instead: str) -> Usage:
    return Usage(f"{element} is not {what}.", instead)


def input_reverted(element: ElementHandle) -> NoEffect:
    return NoEffect(f"{element} took the input, and then the page undid it.", "Take a snapshot to see why.")


def verify_later(element: ElementHandle, key: str, wanted: Any) -> None:
    """A page may take a change back when its server refuses it, so look again once its requests have ended."""

    async def recheck() -> None:
        with contextlib.suppress(DocumentGone):
            state = await element.world.call("fieldState", element.local_id)
            if (
                state.get("connected")
                and state[key] != wanted
                and not await element.world.call("hasChanged", element.local_id)
            ):
                raise input_reverted(element)

    element.tab.final_checks.append(recheck)


def verify_text_later(element: ElementHandle, before: FieldState, after: FieldState, text: str) -> None:
    """Like `verify_later`, but a page may still reformat the text, or clear a form that it has put away."""

    async def recheck() -> None:
        with contextlib.suppress(DocumentGone):
            now = await element.world.call("fieldState", element.local_id)
            if not now.get("connected") or now["value"] not in ("", before["value"]):
                return
            if now["value"] == after["value"] or await element.world.call("hasChanged", element.local_id):
                return
            if not (await was_put_away(element) or await text_moved(element, now, text, before["value"])):
                raise input_reverted(element)

    element.tab.rechecks.append(recheck)


async def focus(element: ElementHandle, caret: str) -> bool:
    """Whether a caret was in it already."""
    had_caret, has_focus = await element.mutate_and_query(("focusField", caret), ("keepsFocus",))
    if not has_focus:
        raise NoEffect(f"The page moved the focus away from {element}.", "Take a snapshot to see where it went.")
    return bool(had_caret)
