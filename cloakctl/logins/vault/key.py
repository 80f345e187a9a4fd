"""The key that vaults are encrypted with: reading it, and making it."""

import base64
import contextlib
import functools
import os
import stat
from pathlib import Path

from cloakctl.contract.gates import is_inside
from registry.errors import Exists, VaultLocked
from registry.files import write_bytes
from registry.home import KEY_VARIABLE, Home

_MIN_BYTES, _MAX_BYTES = 16, 4096


class Key:
    """AES-256-GCM, under a key that is derived from the file's contents."""

    def __init__(self, material: bytes) -> None:
        self._material = material

    def _derive(self, purpose: bytes, size: int) -> bytes:
        from cryptography.hazmat.primitives.hashes import SHA256
        from cryptography.hazmat.primitives.kdf.hkdf import HKDF

        return HKDF(SHA256(), size, None, b"cloakctl vault " + purpose).derive(self._material)

    @functools.cached_property
    def id(self) -> str:
        """Stored with a vault, so that a wrong key can be told from a damaged file."""
        return self._derive(b"key id", 8).hex()

    def encrypt(self, plain: bytes) -> bytes:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        nonce = os.urandom(12)
        return nonce + AESGCM(self._derive(b"encryption", 32)).encrypt(nonce, plain, None)

    def decrypt(self, sealed: bytes) -> bytes:
        """Raises ValueError if it was altered."""
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        try:
            return AESGCM(self._derive(b"encryption", 32)).decrypt(sealed[:12], sealed[12:], None)
        except InvalidTag:
            raise ValueError("it does not match its checksum") from None


def read_key(path: Path, home: Home) -> Key:
    _require_outside(path, home)
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:  # A FIFO would block for ever.
            material = file.read(_MAX_BYTES + 1) if stat.S_ISREG(os.fstat(file.fileno()).st_mode) else b""
    except OSError as error:
        raise VaultLocked(
            f"The vault's key cannot be read from {path}: {error.strerror}.",
            f"Put the key back there, or set {KEY_VARIABLE} to where it is. The vault was left as it is.",
        ) from None
    if len(material) > _MAX_BYTES or len(material.strip()) < _MIN_BYTES:
        raise VaultLocked(
            f"{path} is not a key, which is a file of {_MIN_BYTES} to {_MAX_BYTES} random bytes.",
            f"Set {KEY_VARIABLE} to the key. To make a new one, name a file that does not exist yet.",
        )
    return Key(material.strip())


def read_or_make_key(path: Path, home: Home) -> Key:
    """For a new vault only. Of two processes that make the key at once, one wins and both use its key."""
    _require_outside(path, home)
    if not os.path.lexists(path):
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with contextlib.suppress(Exists):
                write_bytes(path, base64.b64encode(os.urandom(32)) + b"\n", overwrite=False)
        except OSError as error:
            raise VaultLocked(
                f"The vault's key cannot be made at {path}: {error.strerror}.",
                f"Set {KEY_VARIABLE} to a path outside the home that you can write.",
            ) from None
    return read_key(path, home)


def _require_outside(path: Path, home: Home) -> None:
    if is_inside(path, home.root):
        raise VaultLocked(
            f"The vault's key, {path}, would be inside the home, where any copy of the vault would have it too.",
            f"Set {KEY_VARIABLE} to a path outside {home.root}.",
        )
