"""Owner-only files that are either whole or absent."""

import contextlib
import fcntl
import functools
import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from types import UnionType
from typing import Any, BinaryIO, get_args, get_origin

import orjson

from registry.errors import BadFormat, Exists


class NewerFormat(BadFormat):
    """Unlike a damaged file, this one is never replaced or set aside."""


@functools.lru_cache(256)
def joined(folder: Path, *names: str) -> Path:
    """For the paths that every call needs: making them anew was a quarter of the keeper's time in a batch."""
    return folder.joinpath(*names)


def is_present(path: Path) -> bool:
    """For the files that every call looks for, and seldom finds: `Path.exists` raises inside, which is slow."""
    return os.access(path, os.F_OK)


def refuse_existing(path: Path) -> Exists:
    return Exists(f"{path} already exists.", "Pass --overwrite, or choose another path.")


@contextlib.contextmanager
def atomic_file(path: Path, *, overwrite: bool = True, durable: bool = True) -> Iterator[BinaryIO]:
    """Yield a file that takes the name `path` only if the block finishes."""
    draft = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            yield file
            file.flush()
            if durable:
                sync_to_disk(file.fileno())
        if overwrite:
            os.replace(draft, path)
        else:
            os.link(draft, path)  # Unlike a rename, it fails if the name is taken.
        if durable:
            sync_folder(path.parent)
    except FileExistsError:
        raise refuse_existing(path) from None
    except OSError as error:
        if error.filename in (None, draft, str(draft)):
            error.filename = str(path)
        raise
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def sync_to_disk(descriptor: int) -> None:
    """On macOS, `fsync` leaves the data in the drive's cache. This flushes that too, for earlier files as well."""
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        with contextlib.suppress(OSError):  # Network file systems refuse it. A real fault fails `fsync` too.
            fcntl.fcntl(descriptor, full_sync)
            return
    os.fsync(descriptor)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        sync_to_disk(descriptor)
    finally:
        os.close(descriptor)


def write_bytes(path: Path, data: bytes, *, overwrite: bool = True, durable: bool = True) -> None:
    with atomic_file(path, overwrite=overwrite, durable=durable) as file:
        file.write(data)


def write_json(path: Path, value: Any, *, overwrite: bool = True, durable: bool = True) -> None:
    data = orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
    write_bytes(path, data, overwrite=overwrite, durable=durable)


def set_aside(path: Path) -> Path:
    """Keep a copy of a damaged file for whoever wants to mend it. The caller then replaces the original."""
    data = path.read_bytes()
    copy = path.with_name(f"{path.name}.damaged-{zlib.crc32(data):08x}")
    write_bytes(copy, data)
    return copy


def remove_tree(path: Path, *, ignore_errors: bool = False) -> None:
    import shutil  # It brings three compression libraries, which every command would wait for.

    shutil.rmtree(path, ignore_errors)


def read_json(path: Path | str, newest_format: int) -> dict[str, Any]:
    """Read one of our own stored documents."""
    try:
        with open(path, "rb", buffering=0) as file:
            document = orjson.loads(file.read())
    except orjson.JSONDecodeError as error:
        raise BadFormat(f"{path} is damaged: {error}.", "Repair that file, or restore it from a backup.") from None
    return check_format(document, path, newest_format)


def check_format(document: Any, path: Path | str, newest_format: int) -> dict[str, Any]:
    if not isinstance(document, dict) or not isinstance(document.get("format"), int):
        raise BadFormat(f"{path} has no format version.", "Repair that file, or restore it from a backup.")
    if document["format"] > newest_format:
        raise NewerFormat(
            f"{path} has format {document['format']}, and this release reads up to {newest_format}.",
            "Upgrade cloakctl. The file was left as it is.",
        )
    return document


def valid_fields(kind: Any, saved: Any) -> dict[str, Any]:
    """Those of a stored object's keys that are fields of this dataclass, and have the field's type."""

    def fits(value: Any, hint: Any) -> bool:
        options = get_args(hint) if isinstance(hint, UnionType) else (hint,)
        return any(isinstance(value, int | float if one is float else get_origin(one) or one) for one in options)

    hints = kind.__annotations__ if isinstance(saved, dict) else {}
    return {name: saved[name] for name, hint in hints.items() if name in saved and fits(saved[name], hint)}


def json_lines(data: bytes) -> Iterator[Any]:
    """The whole records of an append-only file. A crash can tear a line; the others still count."""
    for line in data.splitlines():
        with contextlib.suppress(orjson.JSONDecodeError):
            yield orjson.loads(line)


class BoundedLog:
    """An append-only file that keeps at most two generations of `limit` bytes."""

    def __init__(self, path: Path, limit: int = 1 << 20) -> None:
        self.path = path
        self._limit = limit

    @property
    def _older(self) -> Path:
        return self.path.with_name(self.path.name + ".1")

    def append(self, data: bytes) -> None:
        """Never raises: a log that cannot be written must not fail the work that it describes."""
        try:
            descriptor = os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            try:
                os.write(descriptor, data)
                if os.lseek(descriptor, 0, os.SEEK_CUR) > self._limit:
                    os.replace(self.path, self._older)
            finally:
                os.close(descriptor)
        except OSError:
            pass

    def read(self) -> bytes:
        return b"".join(path.read_bytes() for path in (self._older, self.path) if path.exists())


@contextlib.contextmanager
def folder_lock(folder: Path) -> Iterator[None]:
    """Exclusive between processes and threads alike. The kernel releases it for a holder that dies."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def try_lock(path: Path) -> BinaryIO | None:
    """The open file, which is locked until every process that has it closes it. None if another holds the lock."""
    file = open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0)  # noqa: SIM115
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file
