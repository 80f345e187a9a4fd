"""A gzipped tar in memory, within the limits."""

import contextlib
import gzip
import io
import tarfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import IO, cast

from cloakctl.logins.backup.layout import MAX_FILE_BYTES, MAX_FILES, MAX_UNPACKED_BYTES
from registry.errors import BadFormat, TooLarge

CHUNK_BYTES = 1 << 20
_MAX_PACKED_BYTES = MAX_FILE_BYTES - (1 << 20)  # Encryption adds a little.
_HEADER_BYTES = 16 << 10
_GZIP_MAGIC = b"\x1f\x8b"


def _over_limit() -> TooLarge:
    return TooLarge(
        f"A backup may be {MAX_FILE_BYTES >> 20} MiB, and unpack to {MAX_UNPACKED_BYTES >> 30} GiB"
        f" in {MAX_FILES:,} files.",
        "Make it with --no-site-data, which leaves out IndexedDB and sites' files.",
    )


class ArchiveWriter:
    def __init__(self) -> None:
        self._buffer = io.BytesIO()
        self._files = self._unpacked = 0

    @contextlib.contextmanager
    def group(self) -> Iterator[None]:
        """Files are added inside this. Each group is a gzip member of its own, so one that fails leaves no trace."""
        before = self._buffer.tell(), self._files, self._unpacked
        try:
            with gzip.GzipFile(fileobj=self._buffer, mode="wb", compresslevel=1, mtime=0) as self._gzip:
                yield
        except BaseException:
            position, self._files, self._unpacked = before
            self._buffer.truncate(self._buffer.seek(position))
            raise

    def add(self, name: str, size: int, chunks: Iterable[bytes], mtime: float) -> None:
        self._files, self._unpacked = self._files + 1, self._unpacked + size
        if self._files > MAX_FILES or self._unpacked > MAX_UNPACKED_BYTES:
            raise _over_limit()
        header = tarfile.TarInfo(name)
        header.size, header.mode, header.mtime = size, 0o600, int(mtime)
        self._gzip.write(header.tobuf())
        for chunk in chunks:
            self._gzip.write(chunk)
            if self._buffer.tell() > _MAX_PACKED_BYTES:
                raise _over_limit()
        self._gzip.write(bytes(-size % tarfile.BLOCKSIZE))

    def finish(self) -> bytes:
        with self.group():
            self._gzip.write(bytes(2 * tarfile.BLOCKSIZE))
        return self._buffer.getvalue()


class _LimitedReader:
    """tarfile reads a header into memory whatever size it claims, so each read has to fit what was allowed."""

    def __init__(self, packed: bytes) -> None:
        source = io.BytesIO(packed)
        self._stream = gzip.GzipFile(fileobj=source) if packed.startswith(_GZIP_MAGIC) else source
        self.end = _HEADER_BYTES
        self.tell = self._stream.tell

    def read(self, size: int) -> bytes:
        if not 0 <= size <= self.end - self.tell():
            raise tarfile.ReadError("a header is too long")
        return self._stream.read(size)

    def seek(self, position: int) -> int:
        if not self.tell() <= position <= self.end:
            raise tarfile.ReadError("a header has a wrong size")
        return self._stream.seek(position)


def read_archive(packed: bytes) -> Iterator[tuple[str, int, Iterator[bytes]]]:
    """The name, size and contents of each file. Folders are passed over, and links and devices refused."""
    reader = _LimitedReader(packed)
    unpacked = entries = 0
    with _as_bad_format(), tarfile.TarFile(fileobj=cast(IO[bytes], reader)) as tar:
        while member := tar.next():
            tar.members.clear()  # type: ignore[attr-defined]  # It would keep every header.
            if not (member.isfile() or member.isdir()) or member.issparse() or member.size < 0 or tar.pax_headers:
                raise tarfile.ReadError(f"{member.name[:200]!r} is not a plain file")
            unpacked, entries = unpacked + member.size, entries + 1
            if unpacked > MAX_UNPACKED_BYTES or entries > MAX_FILES:
                raise _over_limit()
            reader.end = tar.offset + _HEADER_BYTES
            if member.isfile():
                yield str(PurePosixPath(member.name)), member.size, _chunks(tar.extractfile(member))
        if reader.tell() != tar.offset + tarfile.BLOCKSIZE or reader.read(tarfile.BLOCKSIZE) != bytes(512):
            raise tarfile.ReadError("it ends early")  # tarfile takes a missing or broken header for the end.


def _chunks(file: IO[bytes] | None) -> Iterator[bytes]:
    with _as_bad_format():
        while file and (chunk := file.read(CHUNK_BYTES)):
            yield chunk


@contextlib.contextmanager
def _as_bad_format() -> Iterator[None]:
    try:
        yield
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError) as error:
        raise not_a_backup(f"its archive cannot be read ({error})") from None


def not_a_backup(reason: str) -> BadFormat:
    return BadFormat(f"The file is not a whole backup: {reason}.", "Name a file that `profiles backup` wrote.")
