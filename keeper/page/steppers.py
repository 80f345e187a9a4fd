"""Scripted sliders, spin buttons and date fields: controls that hold a number and have no text to replace."""

import contextlib
import math
import re

from keeper.drivers.keys import key_name
from keeper.page.element import ElementHandle
from keeper.page.formatting import holds
from keeper.page.readback import (
    FieldState,
    focus,
    input_ignored,
    note_detached,
    note_if_invalid,
    read_back,
    verify_later,
)
from registry.errors import NoEffect, Usage

_MOMENT = re.compile(r"(?:(\d{4})-(\d\d)-(\d\d))?[T ]?(?:(\d\d?):(\d\d)(?::(\d\d))?)?")
_MANY_STEPS = 20
_MOST_KEYS = 400
_HALVINGS = 14


def _shows_another_number(state: FieldState, number: float) -> bool:
    label = state["range"]["label"] or ""
    return bool(re.fullmatch(r"-?[\d.,]+", label)) and not holds(label, f"{number:f}".rstrip("0").rstrip("."))


async def set_value(element: ElementHandle, before: FieldState, text: str) -> str | None:
    """A slider may count its stops, and show a label for each. A person means the label."""
    is_number = bool(re.fullmatch(r"-?[\d.]+", text.strip()))
    if element.role != "slider" or not before["range"]["label"]:
        return await _set_number(element, before, text)
    if is_number and not _shows_another_number(before, before["range"]["now"]):
        value = await _set_number(element, before, text)
        if not (after := await read_back(element)) or not _shows_another_number(after, float(text)):
            return value
        element.tab.final_checks.pop()
    await focus(element, "kept")
    key, last = "Home", None
    for _ in range(_MOST_KEYS):
        await element.tab.press_keys([key])
        if not (state := await read_back(element)):
            note_detached(element)
            return None
        if state["value"].casefold() == text.strip().casefold():
            verify_later(element, "value", state["value"])
            return str(state["value"])
        if state["range"]["now"] == last:
            break
        key, last = "ArrowUp", state["range"]["now"]
    await _set_number(element, await read_back(element) or before, str(before["range"]["now"]))
    raise NoEffect(f"{element} has no stop {text!r}, and was put back.", "Pass a value as the slider shows it.")


async def _set_number(element: ElementHandle, before: FieldState, text: str) -> str | None:
    low, high = before["range"]["min"], before["range"]["max"]
    try:
        wanted = float(text)
    except ValueError:
        wanted = math.nan
    if not (-math.inf if low is None else low) <= wanted <= (math.inf if high is None else high):
        span = "" if None in (low, high) else f" from {low:g} to {high:g}"
        raise Usage(f"{element} cannot hold that.", f"Write a number{span}.", field="text")

    async def now() -> float | None:
        state = await read_back(element)
        return state["range"]["now"] if state and state["range"] else None

    def is_there(value: float | None) -> bool:
        return value is not None and math.isclose(value, wanted, abs_tol=1e-9)

    async def step(keys: tuple[str, str], at: float, least: int) -> float:
        """One press shows how far a key goes. Returns where the rest led."""
        key = keys[wanted > at]
        await element.tab.press_keys([key])
        if (moved := await now()) is None or moved == at or is_there(moved):
            return at if moved is None else moved
        presses = round((wanted - moved) / abs(moved - at))
        if least <= abs(presses) <= _MOST_KEYS:
            for _ in range(abs(presses)):
                await element.tab.press_keys([keys[presses > 0]])
                await element.world.call("nextTask")  # A framework may need it to take each step from the last.
        return moved if (last := await now()) is None else last

    value = start = before["range"]["now"]
    if not is_there(value):
        with contextlib.suppress(NoEffect):  # One that takes no focus may still be dragged.
            await focus(element, "kept")
            if before["range"]["typed"] or value is None:
                for char in text.strip():
                    await element.tab.press_keys([key_name(char)])
                value = await now()
            if not is_there(value) and wanted in (low, high):
                await element.tab.press_keys(["Home" if wanted == low else "End"])
                value = await now()
            arrows = ("ArrowDown", "ArrowUp")
            ways = [
                (arrows, _MOST_KEYS + 1),
                (("PageDown", "PageUp"), 1),
                (arrows, 1),
                (("ArrowLeft", "ArrowRight"), 1),
            ]
            for keys, least in [*ways, (arrows, 1)]:
                if value is None or is_there(value):
                    break
                if keys[0] != "PageDown" or abs(wanted - value) > _MANY_STEPS * abs(value - (start or 0)) > 0:
                    value = await step(keys, value, least)
    if not is_there(value) and element.role == "slider" and element.tab.can("layout"):
        await _slide(element, wanted)
    if not (after := await read_back(element)):
        note_detached(element)
        return None
    if not is_there(after["range"]["now"]):
        raise input_ignored(element, after)
    verify_later(element, "value", after["value"])
    return str(after["value"])


async def _slide(element: ElementHandle, wanted: float) -> None:
    """Hold the thumb, and halve the track until the value is right."""
    track = await element.query("sliderTrack")
    low, high = track["ends"]
    async with element.mouse_down() as (x, y):
        for _ in range(_HALVINGS):
            along = (low + high) / 2
            await element.page.input.move(*((x, y + along) if track["vertical"] else (x + along, y)))
            state = await read_back(element)
            if not state or (value := state["range"]["now"]) in (None, wanted):
                return
            low, high = (along, high) if value < wanted else (low, along)


async def set_segments(element: ElementHandle, text: str) -> str | None:
    """The parts come in the locale's order, and are told apart by their largest values."""
    segments = await element.query("dateSegments")
    has_date = any((part["max"] or 0) > 100 for part in segments)
    dates = sorted(segments[:3], key=lambda part: (part["max"] or 0) <= 100 and part["max"]) if has_date else []
    times = segments[len(dates) :]
    clock = [part for part in times if part["max"] == 59]
    hour, *period = [part for part in times if part["max"] != 59] or [None]
    form = "T".join(["2026-12-31"] * has_date + ["23:59" + ":00" * (len(clock) > 1)] * bool(times))
    found = _MOMENT.fullmatch(text.strip())
    if not found or bool(found[1]) != has_date or bool(found[4]) != bool(times) or len(dates) not in (0, 3):
        raise Usage(
            f"{element} cannot hold that.", f"Write it like {form}, or fill its parts one by one.", field="text"
        )
    wanted = list(zip(dates, (found[1], found[2], found[3]), strict=False))
    if hour:
        wanted.append((hour, str(int(found[4]) % 12 or 12) if period else found[4]))
        wanted += zip(clock, (found[5], found[6] or "00"), strict=False)
        wanted += [(part, "P" if int(found[4]) >= 12 else "A") for part in period[:1]]
    parts = [(element.element_for(part), keys) for part, keys in wanted]
    for part, keys in parts:
        await focus(part, "kept")
        for char in keys:
            await element.tab.press_keys([key_name(char)])
            await element.world.call("nextTask")
    if not (after := await read_back(element)):
        note_detached(element)
        return None
    for part, keys in parts:
        shown = (await part.query("fieldState"))["range"]
        numbers = (shown["now"], *map(int, re.findall(r"\d+", shown["text"])))
        if not (int(keys) in numbers if keys.isdigit() else shown["text"].upper().startswith(keys)):
            raise input_ignored(element, after)
    note_if_invalid(element, after)
    return str(after["value"])
