"""Changing what a tab is for its pages, and measuring them."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired, cast

from cloakctl.contract.browser.devices import device_name
from cloakctl.contract.browser.instruments import Emulated, Emulator, InitScripts
from cloakctl.contract.browser.page import Tab
from cloakctl.contract.declare import Effect, verb
from cloakctl.contract.files import read_text
from cloakctl.contract.gates import Gate
from cloakctl.contract.params import Arg, FileUse
from cloakctl.contract.untrusted import PageResult
from registry.errors import Usage

_MAX_SIDE = 10_000


class Injected(PageResult):
    injected: str
    scripts: NotRequired[int]
    rules: NotRequired[int]


class Emulating(PageResult):
    viewport: str | None
    device: str | None
    geo: str | None
    offline: bool
    colorScheme: str | None


class Timings(PageResult):
    url: str
    navigation: dict[str, Any]
    vitals: dict[str, float | None]
    resources: dict[str, Any]
    elements: int


@verb("inject", Effect.RUNS_CODE, gate=Gate.EVAL, configures_tab=True)
async def inject(
    tab: Tab,
    kind: Annotated[Literal["script", "init", "style", "clear"], Arg("What to add.")],
    code: Annotated[
        str | None,
        Arg("JavaScript or CSS; `-` reads standard input.", also_flag=True, stdin=True, secret=True, recorded=True),
    ] = None,
    *,
    file: Annotated[Path | None, Arg("Take the code from this file.", file=FileUse.READ)] = None,
) -> Injected:
    """Add a `script` or a `style` to the present page, or an `init` script to each later page of the tab.

    Init scripts run before the page's own, in frames too, until `clear`, a restart or the tab's end.
    """
    if (code is not None) + bool(file) != (kind != "clear"):
        raise Usage(f"`inject {kind}` got the wrong amount of code.", "Give the code or --file; `clear` takes neither.")
    source = read_text(file) if file else code or ""
    if kind == "script":
        await tab.run_script(source)
        return {"injected": kind}
    if kind == "style":
        if not (rules := await tab.add_style(source)):
            raise Usage("That CSS holds no valid rule.", "Write it like 'p { color: red }'.", field="code")
        return {"injected": kind, "rules": rules}
    if kind == "init":
        return {"injected": kind, "scripts": await tab.feature(InitScripts).add(source)}
    await tab.feature(InitScripts).clear()
    return {"injected": kind, "scripts": 0}


@verb("emulate", Effect.WRITES, configures_tab=True)
async def emulate(
    emulator: Emulator,
    *,
    viewport: Annotated[str | None, Arg("WIDTHxHEIGHT, in CSS pixels.")] = None,
    device: Annotated[str | None, Arg("A phone or tablet, such as 'iPhone 15' or 'Pixel 7'.")] = None,
    geo: Annotated[str | None, Arg("LATITUDE,LONGITUDE; pages may then read it without asking.")] = None,
    offline: Annotated[bool | None, Arg("Cut the tab off from the network.", off="--online")] = None,
    color_scheme: Annotated[Literal["light", "dark"] | None, Arg("What pages see as preferred.")] = None,
    reset: Annotated[bool, Arg("First undo all emulation.")] = False,
) -> Emulating:
    """Change the tab's size, device, place, connection or colour scheme, until a restart. Settings add up."""
    wanted = Emulated() if reset else emulator.current
    if device is not None:
        wanted = replace(wanted, device=device_name(device), viewport=None)
    given = {
        "viewport": None if viewport is None else _size(viewport),
        "geo": None if geo is None else _place(geo),
        "offline": offline,
        "color_scheme": color_scheme,
    }
    wanted = replace(wanted, **cast(Any, {name: value for name, value in given.items() if value is not None}))
    await emulator.apply(wanted)
    return {
        "viewport": wanted.viewport and "{}x{}".format(*wanted.viewport),
        "device": wanted.device,
        "geo": wanted.geo and "{},{}".format(*wanted.geo),
        "offline": wanted.offline,
        "colorScheme": wanted.color_scheme,
    }


def _size(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d{1,5})\s*[xX×]\s*(\d{1,5})\s*", text)
    if not found or not all(0 < int(side) <= _MAX_SIDE for side in found.groups()):
        raise Usage(f"{text[:40]!r} is not a size.", f"Write it like 1280x720, up to {_MAX_SIDE}.", field="viewport")
    return int(found[1]), int(found[2])


def _place(text: str) -> tuple[float, float]:
    found = re.fullmatch(r"\s*([-+]?\d+(?:\.\d+)?)\s*,\s*([-+]?\d+(?:\.\d+)?)\s*", text)
    if not found or abs(float(found[1])) > 90 or abs(float(found[2])) > 180:
        raise Usage(f"{text[:40]!r} is not a place.", "Write it like 52.52,13.40: latitude first.", field="geo")
    return float(found[1]), float(found[2])


@verb("perf", Effect.READS, recorded=False)
async def perf(tab: Tab) -> Timings:
    """Report the page's navigation timing, web vitals and resource counts. What it has not yet had is null."""
    return cast(Timings, {"url": tab.url, **await tab.timings()})
