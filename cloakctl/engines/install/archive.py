"""Unpacking a zip, wheel or tarball.

`zipfile` alone would lose the links of a macOS app, and `tarfile` has no safe extraction before Python 3.11.4.
"""

import os
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from cloakctl.contract.gates import is_inside
from registry.errors import BadFormat

Member = tuple[str, IO[bytes] | str]  # A name, and its content or the target of its link.


def unpack(archive: Path, folder: Path) -> None:
    """Every file becomes executable: browsers ship helper programs, and not every archive marks them."""
    try:
        for name, content in _zipped(archive) if archive.suffix in (".zip", ".whl") else _tarred(archive):
            path = folder / name
            if not is_inside(path, folder) or (
                isinstance(content, str) and not is_inside(path.parent / content, folder)
            ):
                raise _unusable(archive, f"{name!r} leads outside it")
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                path.symlink_to(content)
                continue
            with content, path.open("wb") as file:
                shutil.copyfileobj(content, file)
                os.fchmod(file.fileno(), 0o700)
                file.flush()
                os.fsync(file.fileno())  # Or a power cut after the swap could leave a link to empty files.
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError) as error:
        raise _unusable(archive, str(error).partition("\n")[0]) from None


def _unusable(archive: Path, fault: str) -> BadFormat:
    return BadFormat(f"{archive.name} cannot be unpacked: {fault}.", "Run it again; the download may be damaged.")


def _zipped(archive: Path) -> Iterator[Member]:
    with zipfile.ZipFile(archive) as opened:
        for entry in opened.infolist():
            if stat.S_ISLNK(entry.external_attr >> 16):
                yield entry.filename, os.fsdecode(opened.read(entry))
            elif not entry.is_dir():
                yield entry.filename, opened.open(entry)


def _tarred(archive: Path) -> Iterator[Member]:
    with tarfile.open(archive) as opened:
        for entry in opened:
            if entry.issym():
                yield entry.name, entry.linkname
            elif content := opened.extractfile(entry):
                yield entry.name, content
