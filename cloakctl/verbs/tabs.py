"""Tabs, the windows that hold them and the groups that label them."""

import contextlib
from typing import Annotated, Any, Literal, TypedDict, cast

from cloakctl.contract.browser.keeper import Keeper, TabInfo, Windows
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, verb
from cloakctl.contract.params import Arg
from cloakctl.contract.traits import McpTool
from cloakctl.contract.untrusted import PageResult
from cloakctl.verbs.pages.navigation import checked_url, go
from registry.errors import CloakError, NotFound, TabBusy, Usage
from registry.hints import Hint, command

DEFAULT_TTL = 900.0
_UNTRUSTED = {"trust": "untrusted"}  # Titles and URLs are the pages' own words.
Action = Annotated[Literal["list", "new", "close", "activate"], Arg("What to do.")]
Url = Annotated[str | None, Arg("new: the page to open.")]


class TabsResult(PageResult, total=False):
    tabs: list[TabInfo]
    id: str
    targetId: str | None
    url: str
    title: str
    owner: str | None
    closed: str
    active: str


class Window(TypedDict):
    windowId: int
    tabs: list[str]


class WindowsResult(TabsResult, total=False):
    windows: list[Window]
    windowId: int


class Groups(TypedDict):
    groups: dict[str, str]


async def _open(call: Call, keeper: Keeper, url: str | None, **how: Any) -> TabsResult:
    destination = url and checked_url(keeper, url)
    tab_id = await keeper.tabs.new(call, **how)
    arrived: Any = {}
    try:
        if destination:
            async with keeper.tabs.hold(call, tab_id) as tab:
                arrived = await go(tab, destination)
    except BaseException:  # The caller never learns this tab's id, so it must not be left behind.
        with contextlib.suppress(CloakError):
            await keeper.tabs.close(call, tab_id)
        raise
    info = keeper.tabs.current(call, tab_id)
    known = {key: value for key, value in info.items() if key != "active"}
    return cast(TabsResult, {**known, "tab": tab_id, **arrived, "provenance": _UNTRUSTED})


@verb(
    "tabs",
    Effect.WRITES,
    reading_actions=("list",),
    manages_tabs=True,
    recorded=("new", "close"),
    everyday=9,
    mcp=McpTool(listed="profile action tab url background"),
)
async def tabs(
    call: Call,
    keeper: Keeper,
    action: Action = "list",
    tab: Annotated[str | None, Arg("A tab id or a prefix of one; by default the caller's.", also_flag=True)] = None,
    *,
    url: Url = None,
    background: Annotated[bool, Arg("new: do not make it the default tab.")] = False,
    own: Annotated[bool, Arg("new, activate: keep others out of it. Needs CLOAKCTL_OWNER.")] = False,
    ttl: Annotated[
        float | None, Arg("Seconds without use after which owning it ends; 900 by default.", min=0.1)
    ] = None,
    take_over: Annotated[bool, Arg("activate, close: do so though another caller owns it.")] = False,
) -> TabsResult:
    """List, open, close or switch tabs."""
    lease = ttl or (DEFAULT_TTL if own else None)
    if action == "list":
        return {"tabs": await keeper.tabs.listing(), "provenance": _UNTRUSTED}
    if action == "new":
        if tab and url:
            raise Usage("`tabs new` takes no tab.", "Pass only the URL.", field="tab")
        return await _open(call, keeper, url or tab, background=background, ttl=lease)
    if action == "close":
        return {"closed": await keeper.tabs.close(call, tab, take_over=take_over)}
    before = keeper.tabs.current(call, tab)
    active = await keeper.tabs.activate(call, tab, take_over=take_over, ttl=lease)
    now = keeper.tabs.current(call, active)
    taken = {"takenFrom": before["owner"]} if before["owner"] not in (None, now["owner"]) else {}
    return cast(TabsResult, {**now, "active": active, **taken, "provenance": _UNTRUSTED})


async def _by_window(keeper: Keeper, windows: Windows) -> dict[int, list[TabInfo]]:
    found: dict[int, list[TabInfo]] = {}
    for info in await keeper.tabs.listing():
        if info["targetId"]:
            found.setdefault(await windows.window_of(info["targetId"]), []).append(info)
    return found


@verb("windows", Effect.WRITES, reading_actions=("list",))
async def windows_(
    call: Call,
    keeper: Keeper,
    windows: Windows,
    action: Action = "list",
    window: Annotated[int | None, Arg("close, activate: the window's id.", also_flag=True)] = None,
    *,
    url: Url = None,
) -> WindowsResult:
    """List, open, close or switch windows."""
    if action == "new":
        opened = await _open(call, keeper, url, background=False, window=True)
        return cast(WindowsResult, {**opened, "windowId": await windows.window_of(str(opened["targetId"]))})
    found = await _by_window(keeper, windows)
    if action == "list":
        return {"windows": [{"windowId": key, "tabs": [tab["id"] for tab in held]} for key, held in found.items()]}
    if window is None:
        raise Usage(f"`windows {action}` needs a window.", "Add its id, from `windows P list`.", field="window")
    if window not in found:
        raise NotFound(
            f"There is no window {window}.",
            Hint(command("windows", profile=keeper.profile.name, action="list"), " shows them."),
        )
    usable = [tab for tab in found[window] if tab["owner"] in (None, call.caller.owner)]
    if not usable or (action == "close" and usable != found[window]):
        raise TabBusy(f"Window {window} holds another caller's tab.", "Use `tabs` with --take-over on that tab.")
    if action == "activate":
        return {"windowId": window, "active": await keeper.tabs.activate(call, usable[-1]["id"])}
    for tab in usable:
        await keeper.tabs.close(call, tab["id"])
    return {"windowId": window, "closed": str(window)}


@verb("groups", Effect.WRITES, reading_actions=("list",))
async def groups(
    call: Call,
    keeper: Keeper,
    action: Annotated[Literal["list", "group", "ungroup", "rename"], Arg("What to do.")] = "list",
    label: Annotated[str | None, Arg("The group's label.", also_flag=True)] = None,
    to: Annotated[str | None, Arg("rename: the new label.", also_flag=True)] = None,
    *,
    tab: Annotated[list[str] | None, Arg("group, ungroup: a tab; by default the caller's.")] = None,
) -> Groups:
    """Label tabs. `ungroup LABEL` dissolves a whole group."""
    if (action in ("group", "rename") and not label) or (action == "rename") != bool(to):
        raise Usage("Those are not the right labels.", "Use `group LABEL`, `ungroup [LABEL]` or `rename OLD NEW`.")
    if action != "list":
        named: list[str | None] = [*tab] if tab else [call.caller.tab or None]
        chosen = (
            [keeper.tabs.current(call, which)["id"] for which in named] if tab or action == "group" or not label else []
        )
        chosen = chosen or [info["id"] for info in await keeper.tabs.listing() if info["group"] == label]
        if not chosen:
            raise NotFound(
                f"There is no group {label!r}.", Hint(command("groups", profile=keeper.profile.name), " shows them.")
            )
        for tab_id in chosen:
            keeper.tabs.set_group(call, tab_id, {"group": label, "rename": to}.get(action))
    return {"groups": {i["targetId"] or i["id"]: i["group"] for i in await keeper.tabs.listing() if i["group"]}}
