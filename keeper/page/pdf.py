"""The bytes of the PDF that a frame shows.

The viewer is asked first: the answer to a form, a one-time link or a revoked blob cannot be requested again, and
the network domain gives only the viewer's own markup for it.
"""

import base64
import contextlib
from typing import IO

from cloakctl.contract.browser.http import HttpRequest
from cloakctl.contract.pdf import MAX_BYTES, damaged, locked, require_size
from keeper.drivers.base import DocumentGone, Frame
from keeper.page import fetching
from keeper.page.context import TabContext
from registry.errors import Network, Unsupported

MEDIA_TYPE = "application/pdf"
_VIEWER = "chrome-extension://mhjfbmdgcfjbbpaeojofohoefgiehjai/"
_VIEWER_SECONDS = 5
_POLL_SECONDS = 0.05
# These are the viewer's private members. Where a version lacks them, the PDF is requested again.
_STATE = """() => {
  const viewer = document.querySelector('pdf-viewer');
  if (document.readyState !== 'complete' || (viewer && !viewer.matches(':defined'))) return 'loading';
  return viewer?.showPasswordDialog_ ? 'locked' : viewer?.loadState_ ?? 'unknown';
}"""
_BLOCK = """async (offset, size) => {
  try {
    const controller = document.querySelector('pdf-viewer').pluginController_;
    const block = await controller.getSaveDataBlock('ORIGINAL', offset, size);
    return [block.totalFileSize, new Uint8Array(block.dataToSave).toBase64()];
  } catch {
    return null;
  }
}"""
# Firefox's viewer is the frame's own document.
_FROM_PDF_JS = """async (most) => {
  const app = window.PDFViewerApplication;
  if (!app) return 'unknown';
  if (document.getElementById('passwordDialog')?.open) return 'locked';
  const waited = new Promise((resolve) => setTimeout(resolve, 100, 'loading'));
  const pdf = await Promise.race([app.pdfLoadingTask?.promise.catch(() => 'failed') ?? waited, waited]);
  if (typeof pdf === 'string') return pdf;
  const data = await pdf.getData();
  return [data.length, data.length > most ? '' : data.toBase64()];
}"""
_BLOCK_BYTES = 16_000_000  # The most that the viewer hands over at once.


def shown_in(frame: Frame) -> bool:
    """The viewer's own inner frame has the PDF's type too."""
    return frame.media_type == MEDIA_TYPE and not (frame.parent and frame.parent.url.startswith(_VIEWER))


async def copy(tab: TabContext, file: IO[bytes]) -> None:
    frame = tab.frame
    if (viewer := await _loaded_viewer(frame)) and await _copied_from_viewer(viewer, file):
        return
    if not viewer and await _copied_from_pdf_js(frame, file):
        return
    if frame.from_post:
        raise Unsupported(
            "This PDF is the answer to a form, and this browser does not hand it over.",
            "Go back, save it with `download` on the form's button, and read that file.",
        )
    file.seek(0)
    file.truncate()
    async with fetching.fetch(tab, HttpRequest(frame.url, "GET", [], None), from_page=True) as response:
        if response.status != 200:
            hint = "Save it with `download` on the link that led here, and read that file."
            raise Network(f"Asked for the PDF again, the site answered {response.status}.", hint, url=frame.url)
        async for part in response.body:
            require_size(file.tell() + len(part))
            file.write(part)


async def _loaded_viewer(frame: Frame) -> Frame | None:
    page = frame.page

    def find() -> Frame | None:
        return next(
            (each for each in page.frames.values() if each.parent is frame and each.url.startswith(_VIEWER)), None
        )

    def has_none() -> bool:
        return "load" in frame.reached and not any(each.parent is frame for each in page.frames.values())

    await page.until(lambda: find() or has_none(), _VIEWER_SECONDS)
    while viewer := find():
        with contextlib.suppress(DocumentGone):
            match await viewer.evaluate(_STATE):
                case "success":
                    return viewer
                case "locked":
                    raise locked()
                case "failed":
                    raise damaged()
                case "unknown":
                    break
        await page.until(lambda: False, _POLL_SECONDS)
    return None


async def _copied_from_pdf_js(frame: Frame, file: IO[bytes]) -> bool:
    while True:
        match await frame.evaluate(_FROM_PDF_JS, MAX_BYTES):
            case [size, data]:
                require_size(size)
                file.write(base64.b64decode(data))
                return True
            case "locked":
                raise locked()
            case "failed":
                raise damaged()
            case "unknown":
                return False


async def _copied_from_viewer(viewer: Frame, file: IO[bytes]) -> bool:
    size = 0  # The first block's size is the viewer's choice.
    while (answer := await viewer.evaluate(_BLOCK, file.tell(), size)) and all(answer):
        total, block = answer
        require_size(total)
        file.write(base64.b64decode(block))
        if (size := min(total - file.tell(), _BLOCK_BYTES)) <= 0:
            return True
    return False
