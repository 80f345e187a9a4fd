"""Giving files to a page, through a file field or the chooser that a click opens."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from registry.errors import NotFound, Usage

if TYPE_CHECKING:
    from keeper.page.element import PageElement

_RECHECK_SECONDS = 0.05


async def upload(element: "PageElement", files: list[Path]) -> None:
    element.page.require("uploads")
    await element.ask("confirm")
    state = await element.ask("fieldState")
    if state["kind"] == "file":
        if state["disabled"]:
            raise element.refusal({"problem": "disabled"})
        if len(files) > 1 and not state["multiple"]:
            raise Usage(f"{element} takes one file.", "Pass one --file.", field="file")
        element.tab.begin_input()
        await element.page.set_files(element.world, element.local_id, files)
        return
    async with element.page.choosing_files(files) as chosen:
        await element.click()
        try:
            await asyncio.wait_for(chosen, max(element.tab.patience(), _RECHECK_SECONDS))
        except TimeoutError:
            hint = "Name the file field, or the button that opens the chooser."
            raise NotFound(f"{element} was clicked, but no file chooser opened.", hint) from None
