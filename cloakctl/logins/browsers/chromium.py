"""The cookie database of Chromium, Chrome, Brave and Edge.

browser-cookie3 supplies the keys. Its own reader drops SameSite and partitions, and stops at one undecryptable row.
"""

import contextlib
import functools
import hashlib
import sys
import threading
from pathlib import Path
from typing import Any

from Cryptodome.Cipher import AES
from Cryptodome.Util.Padding import unpad

from cloakctl.logins.browsers.database import Row, read_tables
from cloakctl.logins.cookie import Unusable
from cloakctl.logins.import_batch import ImportBatch

_SAME_SITE = {0: "None", 1: "Lax", 2: "Strict"}
_PRIORITY = {0: "Low", 1: "Medium", 2: "High"}
_HOST_HASH_SCHEMA = 24  # From here on, a value starts with the SHA-256 of its host.
_IV = b" " * 16
# Without a keyring, Chromium on Linux uses this fixed password.
_BASIC_KEY = hashlib.pbkdf2_hmac("sha1", b"peanuts", b"saltysalt", 1, 16)


def read(browser: str, database: Path, incoming: ImportBatch, keyring_seconds: float) -> None:
    meta, rows = read_tables(database, "meta", "cookies")
    schema = next((str(row.get("value")) for row in meta if row.get("key") == "version"), "")
    vault = _Vault(browser, database, schema.isdecimal() and int(schema) >= _HOST_HASH_SCHEMA, keyring_seconds)
    for row in rows:
        where = f"{str(row.get('name'))[:60]} on {row.get('host_key')}"
        incoming.take(where, row.get("host_key"), functools.partial(_fields, row, vault))


def _fields(row: Row, vault: "_Vault") -> dict[str, Any]:
    sealed = row.get("encrypted_value")
    return {
        "name": row.get("name"),
        "value": vault.unseal(sealed, row["host_key"]) if sealed else row.get("value"),
        "path": row.get("path"),
        "expires": row.get("expires_utc"),
        "session": row.get("has_expires") == 0,
        "secure": row.get("is_secure"),
        "httpOnly": row.get("is_httponly"),
        "sameSite": _SAME_SITE.get(row.get("samesite", -1)),
        "priority": _PRIORITY.get(row.get("priority", -1)),
        "partitionKey": {
            "topLevelSite": row.get("top_frame_site_key"),
            "hasCrossSiteAncestor": row.get("has_cross_site_ancestor"),
        },
    }


class _Vault:
    def __init__(self, browser: str, database: Path, hashes_hosts: bool, seconds: float) -> None:
        self._browser = browser
        self._database = database
        self._hashes_hosts = hashes_hosts
        self._seconds = seconds

    def unseal(self, sealed: Any, host: str) -> str:
        sealed = sealed if isinstance(sealed, bytes) else str(sealed).encode()
        scheme, data = sealed[:3], sealed[3:]
        if scheme == b"v20":
            raise Unusable("only the browser that wrote it can decrypt it", "app-bound")
        if scheme not in (b"v10", b"v11"):
            raise Unusable("its encryption is of an unknown kind", "undecryptable")
        proof = hashlib.sha256(host.encode()).digest() if self._hashes_hosts else b""
        for key in [_BASIC_KEY] if scheme == b"v10" and sys.platform != "darwin" else self._keyring_keys:
            with contextlib.suppress(ValueError):
                plain = unpad(AES.new(key, AES.MODE_CBC, _IV).decrypt(data), AES.block_size)
                if plain.startswith(proof):
                    # Without the proof, only being text shows that the key was right.
                    return plain[len(proof) :].decode(errors="surrogateescape" if proof else "strict")
        raise Unusable("no key of this desktop session decrypts it", "undecryptable")

    @functools.cached_property
    def _keyring_keys(self) -> list[bytes]:
        """Asked for only when a wanted cookie needs them, and on a thread: a keyring may wait for a person for ever."""
        import browser_cookie3  # type: ignore[import-untyped]

        keys: list[bytes] = []

        def fetch() -> None:
            with contextlib.suppress(Exception):  # No session bus and no keyring each fail in a way of their own.
                source = getattr(browser_cookie3, self._browser.capitalize())(cookie_file=str(self._database))
                keys.extend([source.v10_key] if sys.platform == "darwin" else [source.v11_key, source.v11_empty_key])

        asking = threading.Thread(target=fetch, daemon=True)
        asking.start()
        asking.join(self._seconds)
        return list(keys)
