"""The page's content, and facts about its elements."""

from typing import Annotated, Any, Literal, NotRequired, cast

import orjson

from cloakctl.contract.browser.instruments import Console, ConsoleEntry
from cloakctl.contract.browser.page import Tab
from cloakctl.contract.browser.target import Target
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, verb
from cloakctl.contract.params import Arg
from cloakctl.contract.traits import McpTool
from cloakctl.contract.untrusted import Budget, Paged, PageResult, clip
from cloakctl.verbs.pages.console import logged
from registry.errors import StaleRef, Usage

_VALUE_BYTES = 1 << 20
_ENTRIES, _ERRORS = 1000, 20


class Content(Paged):
    url: str
    title: str
    format: str
    content: str
    extractionMethod: str
    links: NotRequired[list[dict[str, str]]]
    errors: NotRequired[list[ConsoleEntry]]


class Matches(PageResult):
    matches: list[dict[str, str]]
    count: int
    truncated: bool


class Value(PageResult):
    value: Any
    truncated: NotRequired[bool]


def value_text(result: Value) -> str:
    """The bare value, so that a shell can capture it."""
    value = result["value"]
    return value if isinstance(value, str) else orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()


@verb(
    "read",
    Effect.READS,
    aliases=("get",),
    page_text=("content",),
    output="content",
    everyday=6,
    mcp=McpTool(aliases={"fmt": "format"}),
)
async def read(
    call: Call,
    tab: Tab,
    *,
    format: Annotated[
        Literal["markdown", "text", "html", "links", "console"],
        Arg("What to read it as.", shortcuts=("markdown", "text", "html")),
    ] = "markdown",
    selector: Annotated[str | None, Arg("Only the elements with this CSS selector or ref.")] = None,
    budget: Budget,
) -> Content:
    """Read the page. Markdown of a page of prose is its article; `--selector body` gives all of it."""
    scope = None if selector is None else Target.parse(selector)
    method = "selector" if scope else "page"
    links: list[dict[str, str]] = []
    if format == "markdown":
        from cloakctl.subprocesses.run import in_worker

        text, method = await in_worker("markdown", html=await tab.content("visibleHtml", scope), whole_page=not scope)
    elif format == "console":
        entries = (await logged(call, tab.feature(Console), errors_only=False, clear=False, limit=_ENTRIES))["entries"]
        errors = [entry for entry in entries if entry["level"] == "error"]
        text, method = "\n".join(f"{entry['level']}: {entry['text']}" for entry in entries), "console"
    elif format == "links":
        links = await tab.content("links", scope)
        text = "\n".join(f"{link['text']}\t{link['href']}" for link in links)
    else:
        text = await tab.content("textWithValues" if format == "text" else format, scope)
    text = call.secrets.redact(text)
    page, paging = budget.cut(text)
    title = await tab.title()
    result = {
        "url": tab.url,
        "title": title,
        "format": format,
        "content": page,
        "extractionMethod": method,
        **paging,
    }
    if format == "console":
        result["errors"] = errors[-_ERRORS:]
    if format == "links":
        first = text.encode()[: budget.offset].count(b"\n")
        result["links"] = links[first : first + len(page.splitlines())]
    return cast(Content, result)


@verb("find", Effect.READS, recorded=False, output=True)
async def find(
    tab: Tab, *, target: Target, limit: Annotated[int, Arg("Most matches to list.", min=1, max=5000)] = 50
) -> Matches:
    """List the visible elements that match a target, each with a ref."""
    found = await tab.find(target)
    matches = [{"ref": e.ref, "role": e.role, "name": e.name, **({"row": e.row} if e.row else {})} for e in found]
    return {"matches": matches[:limit], "count": len(found), "truncated": len(found) > limit}


@verb("inspect", Effect.READS, text=value_text, output="value")
async def inspect(
    call: Call,
    tab: Tab,
    what: Annotated[
        Literal["text", "html", "value", "attr", "title", "url", "count", "box", "styles"], Arg("What to read.")
    ],
    attr: Annotated[str | None, Arg("The attribute, or CSS properties joined by commas.", also_flag=True)] = None,
    *,
    target: Target,
) -> Value:
    """Read one fact about an element, or the page's title or URL."""
    if what in ("title", "url"):
        return {"value": tab.url if what == "url" else await tab.title()}
    if what == "count":
        return {"value": len(await tab.find(target))}
    if what == "attr" and not attr:
        raise Usage("`inspect attr` needs the attribute's name.", "Add it, as in `inspect P attr href`.", field="attr")
    element = await tab.resolve(target)
    value = call.secrets.redact(await (element.box() if what == "box" else element.inspect(what, attr)))
    if isinstance(value, str) and len(value.encode()) > _VALUE_BYTES:
        return {"value": clip(value, _VALUE_BYTES), "truncated": True}
    return {"value": value}


@verb("is", Effect.READS, text=value_text, output="value")
async def is_(
    tab: Tab,
    state: Annotated[Literal["visible", "enabled", "checked", "editable", "focused"], Arg("The state.")],
    *,
    target: Target,
) -> Value:
    """Say whether an element is in a state. One that is not on the page is not visible."""
    try:
        if state == "visible" and not await tab.find(target, hidden=True):
            return {"value": False}
    except StaleRef as error:
        if "now" in error.details:
            raise
        return {"value": False}
    return {"value": await (await tab.resolve(target)).inspect(state)}
