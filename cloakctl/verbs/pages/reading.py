"""The page's content, and facts about its elements."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired, cast

import orjson

from cloakctl.contract.browser.instruments import Console, ConsoleEntry
from cloakctl.contract.browser.page import Tab
from cloakctl.contract.browser.target import Target
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Arguments, Effect, Result, verb
from cloakctl.contract.one_shot import may_be_file
from cloakctl.contract.params import Arg, FileUse
from cloakctl.contract.traits import McpTool, NamedFile
from cloakctl.contract.untrusted import Budget, Paged, PageResult, clip, fence
from cloakctl.verbs.pages.console import logged
from cloakctl.verbs.pages.pdfs import pdf_options, read_pdf_file, read_shown_pdf
from registry.errors import StaleRef, Usage

_VALUE_BYTES = 1 << 20
_ENTRIES, _ERRORS = 1000, 20


class Content(Paged):
    url: str
    title: str
    format: str
    content: str
    extractionMethod: str
    pages: NotRequired[int]
    notice: NotRequired[str]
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


Format = Annotated[
    Literal["markdown", "text", "html", "links", "console"],
    Arg("What to read it as.", shortcuts=("markdown", "text", "html")),
]
Selector = Annotated[str | None, Arg("Only the elements with this CSS selector or ref.")]
Pages = Annotated[str | None, Arg("Of a PDF, only these: 3, 1-20 or 21-.")]


def _file_in_place_of_profile(args: Arguments) -> Iterator[NamedFile]:
    if may_be_file(args.get("profile")):
        yield NamedFile(args["profile"], FileUse.READ)


@verb(
    "read",
    Effect.READS,
    aliases=("get",),
    files=_file_in_place_of_profile,
    file_form="read FILE",
    page_text=("content",),
    output="content",
    everyday=6,
    mcp=McpTool(listed="profile format selector max_bytes offset tab", aliases={"fmt": "format"}),
)
async def read(
    call: Call,
    tab: Tab,
    *,
    format: Format = "markdown",
    selector: Selector = None,
    budget: Budget,
    file: Annotated[Path | None, Arg("Read this PDF instead.", file=FileUse.READ)] = None,
    pages: Pages = None,
) -> Content:
    """Read the page or a PDF. Markdown of a prose page is its article; `--selector body` gives all.

    `read FILE.pdf` needs no profile.
    """
    if file or (tab.shows_pdf and format != "console"):
        options = pdf_options(format, selector, pages)
        found = await (
            read_pdf_file(call, file, options, budget) if file else read_shown_pdf(call, tab, options, budget)
        )
        return cast(Content, {**found, "format": format})
    if pages is not None:
        raise Usage("This page is not a PDF.", "Leave out --pages, or add --frame for a PDF in a frame.", field="pages")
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
    if format != "console" and (framed := tab.pdf_frames()):
        result["notice"] = f"A frame shows a PDF. Read it with {' or '.join(f'--frame {each}' for each in framed)}."
    return cast(Content, result)


@verb("read FILE", Effect.READS, hidden=True, page_text=("content",))
def read_file(
    call: Call,
    file: Annotated[Path, Arg("A PDF.", file=FileUse.READ)],
    *,
    format: Format = "markdown",
    selector: Selector = None,
    budget: Budget,
    pages: Pages = None,
) -> Result:
    """Read a PDF on disk, with no browser."""
    from cloakctl.client.event_loop import run_async

    reading = read_pdf_file(call, file, pdf_options(format, selector, pages), budget)
    try:
        result = {**run_async(reading, call.remaining()), "format": format}
    except TimeoutError:
        hint = "Allow more time with --timeout, or read fewer --pages."
        raise call.cut_off(f"No result within {call.timeout:g} s.", hint) from None
    fence(result, result["url"])
    return result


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
