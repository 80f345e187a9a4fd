"""Files between a person and the page: those that a chooser asks for, and those that the page downloads."""

import asyncio
import contextlib
import tempfile
from collections.abc import Callable
from pathlib import Path, PureWindowsPath

from bridge.interfaces import Message
from keeper.base.signals import background
from keeper.drivers.base import Download, FileChooser, Page
from keeper.guests.person.prompts import Prompts
from keeper.guests.person.teaching import NOT_RECORDED, Teaching
from registry.errors import CloakError, NotFound, TooLarge, Unsupported, Usage
from registry.files import remove_tree
from registry.profiles import Profile

MAX_UPLOAD_BYTES = 50 << 20
_MAX_FILES = 200
_PART_BYTES = 128 << 10
_OFFERED_DOWNLOADS = 10


def remove_uploads(profile: Profile) -> None:
    """The browser reads a chosen file only when its form is sent, so they are kept for as long as it runs."""
    if (folder := profile.path / "uploads").exists():
        remove_tree(folder, ignore_errors=True)


class Uploads:
    def __init__(self, profile: Profile, prompts: Prompts, teaching: Teaching, warn: Callable[[str], None]) -> None:
        self._profile = profile
        self._prompts = prompts
        self._teaching = teaching
        self._warn = warn
        self._listening: asyncio.Task[None] | None = None
        self._documents: object = None
        self._received: dict[int, Path] = {}
        self._bytes = 0

    async def listen(self, page: Page | None) -> None:
        """A frame that has navigated may be in another process, which has to be told anew."""
        documents = page and (page, [frame.committed_at for frame in page.frames.values()])
        if self._listening and (documents != self._documents or self._listening.done()):
            self._listening.cancel()
            await asyncio.wait([self._listening])
            self._listening = None
        if page and not self._listening:
            self._documents, self._listening = documents, background(self._take_choosers(page))

    async def _take_choosers(self, page: Page) -> None:
        while True:
            async with page.expect_file_chooser() as opened:
                try:
                    background(self._ask(page, await opened))
                except Unsupported:
                    self._warn("This page's kind of file picker cannot be answered from here.")

    async def _ask(self, page: Page, chooser: FileChooser) -> None:
        world, button = chooser.world, await self._teaching.take_chooser_button()
        field = await world.call("watchFileField", None)
        if field["folder"]:
            self._warn("The page asks for a whole folder, which cannot be sent from here.")
            await world.call("cancelChooser")
            return
        received: dict[int, Path] = {}

        async def attach(values: list[str] | None) -> None:
            files = list(received.values())[: None if field["multiple"] else 1]
            if values is None or not files:
                for path in received.values():
                    remove_tree(path.parent, ignore_errors=True)
                with contextlib.suppress(CloakError):
                    await world.call("cancelChooser")
            elif button:
                async with self._teaching.step("upload", {"file": [path.name for path in files]}, button):
                    await chooser.set_files(files)
            else:
                await chooser.set_files(files)
                if self._teaching.active:
                    self._warn(NOT_RECORDED)

        self._received, self._bytes = received, 0
        shown = {"kind": "files", "multiple": field["multiple"], "accept": field["accept"]}
        self._prompts.ask(page, shown | {"maxBytes": MAX_UPLOAD_BYTES}, lambda: not world.gone, attach)

    def discard(self) -> None:
        self._bytes = 0
        while self._received:
            remove_tree(self._received.popitem()[1].parent, ignore_errors=True)

    def receive(self, prompt: int, index: int, name: str, data: bytes) -> None:
        if self._prompts.require(prompt).shown["kind"] != "files":
            raise Usage("The page is not asking for a file.", "Try again.")
        self._bytes += len(data)
        try:
            if self._bytes > MAX_UPLOAD_BYTES or index >= _MAX_FILES:
                raise TooLarge(f"An upload may hold {MAX_UPLOAD_BYTES >> 20} MiB in {_MAX_FILES} files.", "Send less.")
            if index not in self._received:  # A folder for each, since two may share a name.
                folder = tempfile.mkdtemp(dir=self._profile.home.folder("profiles", self._profile.name, "uploads"))
                plain = PureWindowsPath(name.replace("\0", "")).name
                self._received[index] = Path(folder, plain if plain.strip(".") else "file")
            with self._received[index].open("ab") as file:
                file.write(data)
        except (TooLarge, OSError):
            self._prompts.cancel()
            raise


class Downloads:
    def __init__(self) -> None:
        self._offered: dict[int, Download] = {}

    def offer(self, download: Download) -> None:
        self._offered[download.began_at] = download
        if len(self._offered) > _OFFERED_DOWNLOADS:
            del self._offered[min(self._offered)]

    def state(self) -> list[Message]:
        return [{"id": number, "name": each.name, "state": each.state} for number, each in self._offered.items()]

    def read(self, number: int, offset: int) -> bytes:
        if (download := self._offered.get(number)) and download.state == "completed":
            with contextlib.suppress(FileNotFoundError), download.path.open("rb") as file:
                file.seek(offset)
                return file.read(_PART_BYTES)
        raise NotFound("That file is no longer there.", "Download it again.")
