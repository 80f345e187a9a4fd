"""Copying a running browser's databases without stopping it.

LevelDB and SQLite recover from a crash at any moment, so a copy is sound if it shows one moment. Files that only grow
are copied up to the size that they had then. Any other file must stay as it was, or the copy starts again.
"""

import contextlib
import os
import re
import stat
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from cloakctl.logins.backup.archive import CHUNK_BYTES, ArchiveWriter
from cloakctl.logins.backup.layout import SITE_DATA_FILES, SITE_DATA_FOLDERS, is_left_out, is_site_data
from registry.errors import ProfileBusy
from registry.hints import Hint, command
from registry.profiles import Profile

_COMPANION = re.compile(r"(\.indexeddb\.(leveldb|blob)|-journal|-wal)$")
_ONLY_GROWS = re.compile(r"\d+\.(log|ldb)|MANIFEST-\d+|.*-wal")
_WAL_HEADER_BYTES = 32  # It changes when SQLite starts to write over its log.
_CLOCK_TICK_NS = 10_000_000  # Two writes within this may get the same mtime.
_HELD_OPEN = 128
_RETRY_SECONDS = 0.02

Listing = dict[Path, os.stat_result]


class _Changed(Exception):
    """The browser wrote in a way that spoils this try."""


def add_site_data(archive: ArchiveWriter, profile: Profile, time_left: Callable[[], float]) -> None:
    for paths in _databases(profile.path):
        while True:
            try:
                with archive.group():
                    _add_database(archive, profile.path, paths)
                break
            except (_Changed, FileNotFoundError):
                if time_left() <= 0:
                    raise ProfileBusy(
                        f"A page keeps rewriting {paths[0]}, so no sound copy of it could be made.",
                        Hint("Close that site's tab, or run ", command("close", profile=profile.name), " first."),
                    ) from None
                time.sleep(_RETRY_SECONDS)


def _databases(root: Path) -> list[list[Path]]:
    """The files and folders that belong together."""
    found = defaultdict(list)
    children = [child for folder in SITE_DATA_FOLDERS for child in sorted((root / folder).glob("*"))]
    for path in (*children, *(root / name for name in SITE_DATA_FILES)):
        found[_COMPANION.sub("", str(path))].append(path)
    return list(found.values())


def _list(paths: list[Path]) -> Listing:
    """Links are not followed."""
    listing: Listing = {}
    for path in paths:
        if not is_left_out(path.name) and os.path.lexists(path):
            info = path.lstat()
            if stat.S_ISDIR(info.st_mode):
                listing |= _list(sorted(path.iterdir()))
            elif stat.S_ISREG(info.st_mode):
                listing[path] = info
    return listing


def _add_database(archive: ArchiveWriter, root: Path, paths: list[Path]) -> None:
    began = time.time_ns()
    listing = _list(paths)
    rewritable = {path for path in listing if not _ONLY_GROWS.fullmatch(path.name)}
    if any(abs(began - listing[path].st_mtime_ns) < _CLOCK_TICK_NS for path in rewritable):
        raise _Changed
    with contextlib.ExitStack() as stack:
        # An open file can still be read once a compaction has deleted it.
        newest = sorted(listing, key=lambda path: (path not in rewritable, listing[path].st_mtime_ns))[-_HELD_OPEN:]
        held: dict[Path, BinaryIO] = {path: stack.enter_context(path.open("rb", buffering=0)) for path in newest}
        wal_headers = _wal_headers(held)
        if _fingerprint(_list(paths)) != _fingerprint(listing):
            raise _Changed
        for path, info in listing.items():
            if is_site_data(name := str(path.relative_to(root))):
                with contextlib.nullcontext(held[path]) if path in held else path.open("rb") as file:
                    archive.add(name, info.st_size, _chunks(file, info.st_size), info.st_mtime)
        for path in rewritable:
            if _stamp(os.fstat(held[path].fileno()) if path in held else path.lstat()) != _stamp(listing[path]):
                raise _Changed
        if _wal_headers(held) != wal_headers:
            raise _Changed


def _stamp(info: os.stat_result) -> tuple[int, ...]:
    return info.st_ino, info.st_size, info.st_mtime_ns


def _fingerprint(listing: Listing) -> dict[Path, tuple[int, ...]]:
    """LevelDB's manifest says which of the other files count, so it may not even grow while they are listed."""
    return {
        path: () if _ONLY_GROWS.fullmatch(path.name) and not path.name.startswith("MANIFEST") else _stamp(info)
        for path, info in listing.items()
    }


def _wal_headers(held: dict[Path, BinaryIO]) -> list[bytes]:
    return [os.pread(file.fileno(), _WAL_HEADER_BYTES, 0) for path, file in held.items() if path.name.endswith("-wal")]


def _chunks(file: BinaryIO, size: int) -> Iterator[bytes]:
    while size:
        if not (chunk := file.read(min(size, CHUNK_BYTES))):
            raise _Changed
        size -= len(chunk)
        yield chunk
