"""Motion JPEG in an AVI file: the browser's own frames, in a wrapper that needs no encoder."""

import shutil
import struct
from typing import IO

from cloakctl.contract.images import image_size

FRAMES_PER_SECOND = 10
_KEY_FRAME = _HAS_INDEX = 0x10


def _chunk(tag: bytes, data: bytes) -> bytes:
    return tag + struct.pack("<I", len(data)) + data + b"\0" * (len(data) % 2)


class AviWriter:
    def __init__(self, spool: IO[bytes]) -> None:
        self.frames = 0
        self.size = 0
        self._spool = spool
        self._index = bytearray()
        self._shape = (0, 0)

    def add(self, jpeg: bytes) -> None:
        """An empty frame shows the one before for longer."""
        if not self.frames:
            self._shape = image_size(jpeg)
        self._index += b"00dc" + struct.pack("<III", _KEY_FRAME * bool(jpeg), self.size + 4, len(jpeg))
        self._spool.seek(self.size)
        self.size += self._spool.write(_chunk(b"00dc", jpeg))
        self.frames += 1

    def copy_to(self, file: IO[bytes]) -> None:
        width, height = self._shape
        main = struct.pack("<10I16x", 10**6 // FRAMES_PER_SECOND, 0, 0, _HAS_INDEX, self.frames, 0, 1, 0, width, height)
        stream = b"vidsMJPG" + struct.pack(
            "<12xIIIIIiI4H", 1, FRAMES_PER_SECOND, 0, self.frames, 0, -1, 0, 0, 0, width, height
        )
        picture = struct.pack("<IiiHH4sI16x", 40, width, height, 1, 24, b"MJPG", width * height * 3)
        streams = _chunk(b"LIST", b"strl" + _chunk(b"strh", stream) + _chunk(b"strf", picture))
        head = b"AVI " + _chunk(b"LIST", b"hdrl" + _chunk(b"avih", main) + streams)
        head += b"LIST" + struct.pack("<I", self.size + 4) + b"movi"
        index = _chunk(b"idx1", bytes(self._index))
        file.write(b"RIFF" + struct.pack("<I", len(head) + self.size + len(index)) + head)
        self._spool.seek(0)
        shutil.copyfileobj(self._spool, file)
        file.write(index)
