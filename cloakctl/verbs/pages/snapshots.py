"""The page as lines that an agent can read and act on."""

from typing import Annotated, Literal, NotRequired, cast

from cloakctl.contract.browser.page import Tab
from cloakctl.contract.browser.target import Target
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, verb
from cloakctl.contract.params import Arg
from cloakctl.contract.snapshot_diff import line_changes
from cloakctl.contract.traits import CORE_TOOL, McpTool
from cloakctl.contract.untrusted import Budget, Paged, PageResult
from registry.errors import Timeout

_PATTERN_SECONDS = 5
_UNREAD = "(The last snapshot read only the top of this very large page, so only that is compared.)"


class Snapshot(Paged):
    url: str
    title: str
    snapshot: str
    refs: int
    changedSinceLast: bool
    omitted: NotRequired[str]


class Diff(Paged):
    url: str
    changes: str
    changeCount: int


class Grepped(PageResult):
    url: str
    pattern: str
    matches: str
    count: int
    truncated: bool


@verb(
    "snapshot",
    Effect.READS,
    page_text=("snapshot",),
    recorded=False,
    output="snapshot",
    everyday=3,
    verbose_keys=("refs", "changedSinceLast", "omitted"),
    mcp=McpTool(listed="profile mode interactive selector max_bytes offset tab"),
)
async def snapshot(
    call: Call,
    tab: Tab,
    *,
    mode: Annotated[Literal["ax", "text"], Arg("Roles, names and refs, or only the text.")] = "ax",
    interactive: Annotated[bool, Arg("Only what can be acted on, and alerts.", aliases=("-i",))] = False,
    depth: Annotated[int | None, Arg("Only this many levels.", min=1)] = None,
    no_values: Annotated[bool, Arg("Leave out what fields hold.")] = False,
    boxes: Annotated[bool, Arg("Add each ref's x, y, width and height.")] = False,
    selector: Annotated[str | None, Arg("Only the element with this CSS selector or ref.")] = None,
    budget: Budget,
) -> Snapshot:
    """Show the page as an outline, with a ref on everything that can be acted on."""
    scope = None if selector is None else Target.parse(selector)
    enough = budget.max_bytes and budget.offset + budget.max_bytes
    seen = await tab.aria_snapshot(
        scope, interactive=interactive, values=not no_values, depth=depth, boxes=boxes, enough_bytes=enough
    )
    is_reusable = not (scope or no_values or boxes or (seen.cut and (seen.omitted or interactive)))
    plain = seen if is_reusable else await tab.aria_snapshot(enough_bytes=enough)
    whole = [*plain.lines, _UNREAD] if plain.unfiltered is None else plain.unfiltered
    text = (
        await tab.content("text" if no_values else "textWithValues", scope) if mode == "text" else "\n".join(seen.lines)
    )
    page, paging = budget.cut(call.secrets.redact(text))
    if seen.cut and mode == "ax":
        del paging["totalBytes"]
    result = {
        "url": tab.url,
        "title": await tab.title() if seen.title is None else seen.title,
        "snapshot": page,
        "refs": page.count(" [ref=e") if mode == "ax" else 0,
        "changedSinceLast": tab.swap_snapshot(whole) != whole,
        **paging,
    }
    if seen.omitted and mode == "ax":
        result["omitted"] = f"{seen.omitted} lines are left out by --interactive or --depth."
    return cast(Snapshot, result)


@verb("diff", Effect.READS, recorded=False)
async def diff(call: Call, tab: Tab, *, budget: Budget) -> Diff:
    """Show the lines that came (+), left (-) or moved (~) since the last snapshot or diff."""
    lines = (await tab.aria_snapshot()).lines
    before = tab.swap_snapshot(lines)
    if before and before[-1] == _UNREAD:
        changes = [*line_changes(before[:-1], lines[: len(before) - 1]), _UNREAD]
    else:
        changes = line_changes(before or [], lines)
    page, paging = budget.cut(call.secrets.redact("\n".join(changes)))
    if paging["truncated"]:  # The next page must be of the same comparison.
        tab.swap_snapshot(before or [])
    return cast(Diff, {"url": tab.url, "changes": page, "changeCount": len(changes) - (_UNREAD in changes), **paging})


@verb("grep", Effect.READS, page_text=("matches",), recorded=False, output="matches", mcp=CORE_TOOL)
async def grep(
    call: Call,
    tab: Tab,
    pattern: Annotated[str, Arg("A regular expression; case is ignored.")],
    *,
    over: Annotated[Literal["ax", "text"], Arg("Search the snapshot's lines or the page's text.")] = "ax",
    limit: Annotated[int, Arg("Most lines to show.", min=1, max=5000)] = 30,
) -> Grepped:
    """Search the whole page, however long it is. A row that matches brings its controls along."""
    import asyncio

    from cloakctl.subprocesses.run import in_worker

    text = "\n".join((await tab.aria_snapshot()).lines) if over == "ax" else await tab.content("textWithValues")
    lines = call.secrets.redact(text).splitlines()
    try:
        found = await asyncio.wait_for(in_worker("grep", pattern=pattern, lines=lines), _PATTERN_SECONDS)
    except TimeoutError:
        hint = "Simplify it: nested repeats such as (a+)+ can take for ever."
        raise Timeout(f"The pattern was stopped after {_PATTERN_SECONDS} s.", hint) from None
    shown = {index: line.strip() for index, line in found[:limit]}
    for index in [index for index, line in shown.items() if over == "ax" and line.startswith("- row ")]:
        indent = lines[index][: lines[index].index("-")] + "  "
        while (index := index + 1) < len(lines) and lines[index].startswith(indent):
            shown[index] = lines[index][len(indent) - 2 :]
    matches = "\n".join(shown[index] for index in sorted(shown))
    return {
        "url": tab.url,
        "pattern": pattern,
        "matches": matches,
        "count": len(found),
        "truncated": len(found) > limit,
    }
