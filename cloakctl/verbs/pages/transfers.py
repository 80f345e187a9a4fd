"""Files to and from the page."""

import itertools
import re
import shutil
from pathlib import Path
from typing import Annotated, cast

from cloakctl.contract.browser.page import ActionOutcome, Tab
from cloakctl.contract.browser.target import Target
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, verb
from cloakctl.contract.files import files_in
from cloakctl.contract.params import Arg, FileUse
from cloakctl.contract.traits import InputKind, McpTool
from cloakctl.contract.untrusted import PageResult, clip
from registry.errors import Exists, TooLarge, Usage
from registry.files import atomic_file

MAX_TRANSFER_BYTES = 50 << 20
_NAME_BYTES = 200


class Downloaded(PageResult):
    path: str
    name: str
    bytes: int
    sha256: str


class Uploaded(PageResult, ActionOutcome):
    uploaded: int
    files: list[str]


def safe_name(suggested: str) -> str:
    """One plain, visible file name, whatever a server sent."""
    name = re.sub(r"[\x00-\x1f\x7f-\x9f]", "", re.split(r"[/\\]", suggested)[-1]).strip(". ")
    stem, suffix = Path(name or "download").stem, clip(Path(name).suffix, 20)
    return clip(stem, _NAME_BYTES) + suffix


def require_sendable(files: list[Path], other_bytes: int = 0) -> None:
    for path in files:
        if not path.is_file():
            raise Usage(f"{path} is not an ordinary file.", "Save its contents to a file first.", field="file")
        path.open("rb").close()  # The browser would attach a file that it cannot read, and send it empty.
    if other_bytes + sum(path.stat().st_size for path in files) > MAX_TRANSFER_BYTES:
        raise TooLarge(f"An upload may hold {MAX_TRANSFER_BYTES >> 20} MiB.", "Send fewer or smaller files.")


@verb(
    "download",
    Effect.WRITES,
    acts=True,
    timeout=60,
    output=True,
    mcp=McpTool(listed="profile tab ref selector out out_dir overwrite"),
)
async def download(
    call: Call,
    tab: Tab,
    *,
    target: Target,
    out_dir: Annotated[Path | None, Arg("The folder; by default this one.", file=FileUse.FOLDER)] = None,
    overwrite: Annotated[bool, Arg("Replace a file of the same name, instead of numbering the new one.")] = False,
) -> Downloaded:
    """Click a target, and save the file that it downloads or opens."""
    import asyncio

    folder = out_dir or call.path(".", FileUse.FOLDER)
    if folder.exists() and not folder.is_dir():
        raise Usage(f"{folder} is not a folder.", "Pass a folder as --out-dir.", field="out_dir")
    element = await tab.resolve(target)
    folder.mkdir(parents=True, exist_ok=True)
    name, fetched = await tab.next_download(element.click)
    return await asyncio.to_thread(_keep, fetched, folder / safe_name(name), overwrite)


def _keep(fetched: Path, wanted: Path, overwrite: bool) -> Downloaded:
    import hashlib

    for number in itertools.count():
        path = wanted.with_stem(f"{wanted.stem} ({number})") if number else wanted
        if overwrite or not path.exists():
            try:
                with fetched.open("rb") as source, atomic_file(path, overwrite=overwrite) as copy:
                    shutil.copyfileobj(source, copy)
                break
            except Exists:
                continue
    fetched.unlink()
    with path.open("rb") as saved:
        digest = hashlib.file_digest(saved, "sha256").hexdigest()
    return {"path": str(path), "name": path.name, "bytes": path.stat().st_size, "sha256": digest}


def _count_sendable(call: Call, given: list[Path]) -> int:
    files: list[Path] = []
    for path in given:
        if not (inside := files_in(path) if path.is_dir() else [path]):
            raise Usage(f"{path} holds no files.", "Name a folder that does.", field="file")
        files += inside
    for path in files:  # A folder may hold a link that leads out, or the stored profiles.
        call.gates.require_path(str(path), call.home)
    require_sendable(files)
    return len(files)


@verb(
    "upload",
    Effect.WRITES,
    acts=True,
    input_kind=lambda _: InputKind.CHANGE,
    mcp=McpTool(listed="profile tab ref selector file"),
)
async def upload(
    call: Call,
    tab: Tab,
    *,
    target: Target,
    file: Annotated[list[Path], Arg("A file or folder to attach.", file=FileUse.READ_TREE, skill_input=True)],
) -> Uploaded:
    """Attach files to a file field, or through the button that opens a file chooser."""
    import asyncio

    if not file:
        raise Usage("`upload` needs a file.", "Add --file PATH.", field="file")
    count = await asyncio.to_thread(_count_sendable, call, file)
    # The browser gives a page no access to a path with `..` in it.
    plain = [path.resolve() if path.name == ".." else path.parent.resolve() / path.name for path in file]

    async def attach() -> None:
        await (await tab.resolve(target)).upload(plain)

    return cast(Uploaded, {"uploaded": count, "files": list(map(str, file)), **await tab.perform(attach)})
