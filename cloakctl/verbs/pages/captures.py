"""Pictures of the page."""

import time
from pathlib import Path
from typing import Annotated, Literal

from cloakctl.contract.browser.instruments import Printer
from cloakctl.contract.browser.page import Box, Tab
from cloakctl.contract.browser.target import Target
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, verb
from cloakctl.contract.images import image_size
from cloakctl.contract.params import Arg, FileUse
from cloakctl.contract.traits import McpTool
from cloakctl.contract.untrusted import PageResult
from registry.errors import Usage
from registry.files import write_bytes

Overwrite = Annotated[bool, Arg("Replace the file if it exists.")]
OutFile = Annotated[Path | None, Arg("The file; by default a new one here.", file=FileUse.WRITE)]


class Saved(PageResult):
    path: str
    bytes: int


class Screenshot(Saved):
    width: int
    height: int
    rendering: str


class Highlighted(PageResult):
    highlighted: str


def default_path(call: Call, suffix: str) -> Path:
    """A new file in the caller's folder."""
    now = time.time()
    stamp = f"{time.strftime('%Y%m%d-%H%M%S', time.localtime(now))}-{int(now % 1 * 1000):03}"
    return call.path(f"{call.profile.name}-{stamp}.{suffix}", FileUse.WRITE)


@verb(
    "screenshot",
    Effect.FILES,
    image="path",
    output=True,
    everyday=7,
    mcp=McpTool(listed="profile tab ref selector out overwrite full annotate"),
)
async def screenshot(
    call: Call,
    tab: Tab,
    *,
    out: OutFile = None,
    overwrite: Overwrite = False,
    format: Annotated[Literal["png", "jpeg", "jpg"] | None, Arg("By default, what --out ends in, or png.")] = None,
    quality: Annotated[int | None, Arg("JPEG quality.", min=0, max=100)] = None,
    full: Annotated[bool, Arg("The whole page, not only the viewport.", aliases=("--full-page",))] = False,
    annotate: Annotated[bool, Arg("Draw each element's ref on the picture.")] = False,
    target: Target,
) -> Screenshot:
    """Save a picture of the viewport, the whole page or one element."""
    suffix = format or (out.suffix[1:].lower() if out else "") or ("png" if quality is None else "jpg")
    if suffix not in ("png", "jpeg", "jpg"):
        raise Usage(f"A screenshot cannot be .{suffix}.", "Name it .png or .jpg, or pass --format.", field="out")
    if suffix == "png" and quality is not None:
        raise Usage("PNG has no quality setting.", "Add --format jpeg, or leave out --quality.", field="quality")
    path = out or default_path(call, suffix)
    area: Box | Literal["page"] | None = "page" if full else None
    if target:
        area = await tab.bring_into_view(target)
    try:
        if annotate:
            await tab.marks(True)
        image = await tab.screenshot("png" if suffix == "png" else "jpeg", quality, area)
    finally:
        if annotate:
            await tab.marks(False)
    write_bytes(path, image, overwrite=overwrite)
    width, height = image_size(image)
    rendering = "pixels" if tab.can("layout") else "text"
    return {"path": str(path), "bytes": len(image), "width": width, "height": height, "rendering": rendering}


@verb("pdf", Effect.FILES, timeout=60, output=True, mcp=McpTool(listed="profile tab out overwrite landscape"))
async def pdf(
    call: Call,
    printer: Printer,
    *,
    out: OutFile = None,
    overwrite: Overwrite = False,
    landscape: Annotated[bool, Arg("Turn the paper.")] = False,
    background: Annotated[bool, Arg("Print background colours and images.")] = False,
    paper: Annotated[Literal["letter", "a4"], Arg("The paper's size.")] = "letter",
) -> Saved:
    """Print the page to a PDF file."""
    path = out or default_path(call, "pdf")
    data = await printer.pdf(landscape=landscape, background=background, paper=paper)
    write_bytes(path, data, overwrite=overwrite)
    return {"path": str(path), "bytes": len(data)}


@verb("highlight", Effect.WRITES, recorded=False)
async def highlight(
    tab: Tab, *, target: Target, seconds: Annotated[float, Arg("How long it stays.", min=0, max=3600)] = 3
) -> Highlighted:
    """Outline an element, for a person who is watching or for the next screenshot."""
    element = await tab.resolve(target)
    await element.highlight(element.ref, seconds)
    return {"highlighted": element.ref}
