"""Giving files to a page, through a file field or the chooser that a click opens."""

import asyncio
import contextlib
import mimetypes
import os
import unicodedata
from collections.abc import AsyncIterator, Iterable
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from cloakctl.contract.files import files_in
from keeper.base.signals import background
from keeper.drivers.base import DocumentGone, FileChooser, Frame
from keeper.injected.scripts import script
from keeper.page.element import ElementHandle
from registry.errors import CloakError, NoEffect, NotFound, Usage

_RECHECK_SECONDS = 0.05
_ARRIVAL_MS = 5000
_UNCHANGED_MS = 200  # The files that a field already holds bring no event.
_UNDO_SECONDS = 1


async def upload(element: ElementHandle, files: list[Path]) -> None:
    page = element.page
    page.require("uploads")
    await element.query("describeRef")
    state = await element.query("fieldState")
    if state["kind"] == "file":
        if state["disabled"]:
            raise element.error_for({"problem": "disabled"})
        field = FileChooser(element.world, partial(page.set_files, element.world, element.local_id))
        await _set_files(element, field, element.local_id, files)
        return
    async with page.expect_file_chooser() as opened, _pickers_as_fields(element.world.frame):
        await element.click()
        try:
            chooser = await asyncio.wait_for(opened, max(element.tab.time_left(), _RECHECK_SECONDS))
        except TimeoutError:
            hint = "Name the file field, or the button that opens the chooser."
            raise NotFound(f"{element} was clicked, but no file chooser opened.", hint) from None
        try:
            await _set_files(element, chooser, None, files)
        except Usage:
            await chooser.world.call("cancelChooser")  # Or the page would wait for it for good.
            raise


@contextlib.asynccontextmanager
async def _pickers_as_fields(frame: Frame) -> AsyncIterator[None]:
    name = f"e{os.urandom(12).hex()}"
    with contextlib.suppress(CloakError):  # On a page that breaks it, ordinary choosers still work.
        await frame.evaluate(script("file-pickers.js"), name)
    try:
        yield
    finally:
        undo = frame.evaluate_expression(f"dispatchEvent(new Event('{name}'))", isolated=True)
        await asyncio.wait([background(undo)], timeout=_UNDO_SECONDS)


async def _set_files(element: ElementHandle, chooser: FileChooser, field_id: int | None, files: list[Path]) -> None:
    tab, world = element.tab, chooser.world
    field = await world.call("watchFileField", field_id)
    _check_file_count(element, files, field["folder"], field["multiple"])
    inside = await asyncio.to_thread(files_in, files[0]) if field["folder"] else files
    wanted = _sorted(
        (str(path.relative_to(files[0].parent)) if field["folder"] else path.name, path.stat().st_size)
        for path in inside
    )
    tab.begin_input()
    await chooser.set_files(files)
    if not field["folder"] and not all(_is_accepted(path, field["accept"]) for path in files):
        tab.unverified("the field does not list that type of file as accepted, so the page may refuse it")
    try:
        got = await world.call("receivedFiles", _UNCHANGED_MS if _sorted(field["held"]) == wanted else _ARRIVAL_MS)
    except DocumentGone:  # It sent its form as soon as it had them.
        return
    # A listener of the page's that runs before ours may have emptied the field.
    if _sorted(got["files"]) != wanted and (got["files"] or not got["announced"]):
        message = f"{element} did not get the files: it holds {len(got['files'])}, and {len(wanted)} were given."
        raise NoEffect(message, "Check that the browser may read them, and look at the field.")

    async def recheck() -> None:
        with contextlib.suppress(DocumentGone):
            if _sorted(await world.call("selectedFiles")) != wanted:
                tab.unverified("the page changed its field, as pages do when they take a file and when they refuse it")

    tab.final_checks.append(recheck)


def _is_accepted(path: Path, accept: str) -> bool:
    kinds = [kind.strip().lower() for kind in accept.split(",") if kind.strip()]
    media_type = mimetypes.guess_type(path)[0] or ""
    return not kinds or any(path.name.lower().endswith(kind) or fnmatch(media_type, kind) for kind in kinds)


def _check_file_count(element: ElementHandle, files: list[Path], folder: bool, multiple: bool) -> None:
    if folder and (len(files) > 1 or not files[0].is_dir()):
        raise Usage(f"{element} takes one folder.", "Pass the folder itself as --file.", field="file")
    if not folder and any(path.is_dir() for path in files):
        raise Usage(f"{element} takes files, not a folder.", "Pass each file as a --file.", field="file")
    if len(files) > 1 and not multiple:
        raise Usage(f"{element} takes one file.", "Pass one --file.", field="file")


def _sorted(files: Iterable[tuple[str, int]]) -> list[tuple[str, int]]:
    return sorted((unicodedata.normalize("NFC", name), size) for name, size in files)
