"""Getting the file that a click leads to, in whichever tab, and also if the browser would rather show it."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from pathlib import Path

from keeper.drivers.base import Download, Frame, Page, next_seq
from keeper.page.context import TabContext
from registry.errors import CloakError, Network, NotFound

_POLL_SECONDS = 0.05
_REPORT_SECONDS = 0.5
_SAVE_SECONDS = 5
_PDF_HEADER_BYTES = 1024


async def next_download(tab: TabContext, action: Callable[[], Awaitable[object]]) -> tuple[str, Path]:
    page, since = tab.page, next_seq()
    page.require("downloads")

    def begun() -> Download | None:
        return next((item for item in page.downloads if item.began_at > since), None)

    def shown_pdf() -> Frame | None:
        frames = (frame for member in _with_popups(page) for frame in member.frames.values())
        return next((f for f in frames if f.committed_at > since and f.media_type == "application/pdf"), None)

    shown = None
    page.expects_download = True
    try:
        async with page.downloading_files(), tab.acted_in.script_enabled("save-blobs.js"):
            await action()
            while not begun() and not (shown := shown_pdf()) and tab.call.remaining() > _REPORT_SECONDS:
                await page.until(begun, _POLL_SECONDS)
            # It came from a blob or a service worker, or the driver cannot turn it into a download.
            if shown and not shown.from_post:
                await _request_download(shown, tab.acted_in)
                await page.until(begun, min(_SAVE_SECONDS, tab.call.remaining() - _REPORT_SECONDS))
    finally:
        page.expects_download = False
    if not (download := begun()):
        hint = "Check the target, or allow more time with --timeout."
        raise _only_shown(shown) if shown else NotFound("The click started no download.", hint)
    page.downloads.remove(download)
    try:
        await page.until(lambda: download.state != "inProgress")
    except (CloakError, asyncio.CancelledError):
        download.cancel()
        raise
    if shown and not (download.state == "completed" and _is_pdf(download.path)):
        download.path.unlink(missing_ok=True)
        raise _only_shown(shown)
    if download.state != "completed":
        raise Network(f"The download of {download.name!r} failed or was cut off.", "Try again.")
    return download.name, download.path


def _with_popups(page: Page) -> list[Page]:
    return [page, *(member for popup in page.popups if not popup.ended for member in _with_popups(popup))]


async def _request_download(shown: Frame, clicked_in: Frame) -> None:
    """A link may download only from its own origin."""
    same_origin = shown.url.removeprefix("blob:").startswith(f"{clicked_in.origin}/")
    asking = clicked_in if same_origin and clicked_in.id in clicked_in.page.frames else shown
    with contextlib.suppress(CloakError):
        await (await asking.world()).call("downloadUrl", shown.url)


def _is_pdf(path: Path) -> bool:
    with path.open("rb") as file:
        return b"%PDF-" in file.read(_PDF_HEADER_BYTES)


def _only_shown(shown: Frame) -> NotFound:
    return NotFound(
        "The click opened a PDF, which the browser shows but would not save.",
        "Repeat its request with `fetch --out`, or look for a link that downloads it.",
        url=shown.url,
    )
