"""The size of a picture that a browser made."""

import struct

_JPEG_FRAME_MARKERS = (0xC0, 0xC1, 0xC2)


def image_size(image: bytes) -> tuple[int, int]:
    """Width and height of a PNG or JPEG."""
    if image.startswith(b"\x89PNG"):
        width, height = struct.unpack_from(">II", image, 16)
    else:
        at = 2
        while image[at + 1] not in _JPEG_FRAME_MARKERS:
            at += 2 + int.from_bytes(image[at + 2 : at + 4])
        height, width = struct.unpack_from(">HH", image, at + 5)
    return width, height
