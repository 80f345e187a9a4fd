"""The age format with a passphrase, by pyrage."""

import base64
import contextlib
import re
from pathlib import Path

import pyrage  # type: ignore[import-untyped]

from cloakctl.logins.backup.layout import MAX_FILE_BYTES
from registry.errors import BadFormat, TooLarge, VaultLocked

_MAGIC, _ARMOR = b"age-encryption.org/v1\n", b"-----BEGIN AGE ENCRYPTED FILE-----"
_STANZA = re.compile(re.escape(_MAGIC) + rb"-> scrypt \S+ (\d{1,2})\n")
_HEAD_BYTES = 256
# scrypt takes 1 KiB times two to this power. pyrage picks it, and its limit, by timing a short run, which a busy
# moment can throw far off. So it gets a few tries.
_MIN_WORK_FACTOR, _MAX_WORK_FACTOR = 17, 22
_TRIES = 4


def encrypt(plain: bytes, passphrase: str) -> bytes:
    for _ in range(_TRIES - 1):
        sealed: bytes = pyrage.passphrase.encrypt(plain, passphrase)
        if _MIN_WORK_FACTOR <= (_work_factor(sealed[:_HEAD_BYTES]) or 0) <= _MAX_WORK_FACTOR:
            return sealed
        del sealed
    return bytes(pyrage.passphrase.encrypt(plain, passphrase))


def read_encrypted(path: Path) -> bytes:
    """All that can be checked before asking for the passphrase."""
    too_large = TooLarge(f"{path} is over {MAX_FILE_BYTES >> 20} MiB.", "Name a file that `profiles backup` wrote.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise too_large
    with path.open("rb") as file:
        sealed = file.read(MAX_FILE_BYTES + 1)  # A pipe has no size.
    if len(sealed) > MAX_FILE_BYTES:
        raise too_large
    if (work_factor := _work_factor(sealed[:_HEAD_BYTES])) is None:
        raise BadFormat(
            f"{path} is not an age file with a passphrase.",
            "Name a file that `profiles backup` wrote. To encrypt one again yourself, use `age --passphrase`.",
        )
    if work_factor > _MAX_WORK_FACTOR:
        raise _damaged(path)
    return sealed


def decrypt(sealed: bytes, passphrase: str, path: Path) -> bytes:
    """Returns only once every byte is authenticated."""
    for _ in range(_TRIES):
        try:
            return bytes(pyrage.passphrase.decrypt(sealed, passphrase))
        except pyrage.DecryptError as error:  # It has one class for every cause.
            if "Decryption failed" in str(error):
                raise VaultLocked(
                    f"The passphrase does not open {path}.",
                    "Give the one that the backup was made with. If it is right, the file's header is damaged.",
                ) from None
            if "Excessive work" not in str(error):
                raise _damaged(path) from None
    raise TooLarge(f"Deriving the key of {path} would take this machine too long.", "Try when it is less busy.")


def _work_factor(head: bytes) -> int | None:
    if head.lstrip().startswith(_ARMOR):
        with contextlib.suppress(ValueError):
            head = base64.b64decode(b"".join(head.lstrip().splitlines()[1:3]))
    found = _STANZA.match(head)
    return int(found[1]) if found else None


def _damaged(path: Path) -> BadFormat:
    return BadFormat(f"{path} is cut short or was altered.", "Copy the file again, or use another backup.")
