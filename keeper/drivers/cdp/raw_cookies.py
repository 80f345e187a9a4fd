"""Cookies whose bytes are not UTF-8. CDP drops such bytes when it lists a cookie, and cannot set them.

It does show them in raw headers, and says how many bytes each cookie has. So they are learnt from the headers, and set
by a Set-Cookie header in a response of our own.
"""

import contextlib
import email.utils

from registry.journal import Cookie, is_session_cookie

_KEPT_PAIRS = 5000
# CDP shows a header that is not UTF-8 as Windows-1252, whose five unassigned bytes stand for themselves.
_TO_LATIN_1 = {ord(shown): byte for byte in range(0x80, 0xA0) if (shown := bytes([byte]).decode("cp1252", "ignore"))}


class RawCookies:
    def __init__(self) -> None:
        self._pairs: dict[tuple[str, str], None] = {}  # Names and values as Latin-1, the latest last.

    def note_header(self, pair: str) -> None:
        """`name=value`, from a header."""
        if not pair.isascii():
            name, equals, value = pair.translate(_TO_LATIN_1).partition("=")
            with contextlib.suppress(UnicodeEncodeError):  # Then the header was UTF-8.
                (name + value).encode("latin-1")
                self.remember(*((name.strip(" \t"), value.strip(" \t")) if equals else ("", name.strip(" \t"))))

    def remember(self, name: str, value: str) -> None:
        self._pairs.pop((name, value), None)
        self._pairs[name, value] = None
        if len(self._pairs) > _KEPT_PAIRS:
            del self._pairs[next(iter(self._pairs))]

    def headers_for(self, jar: list[Cookie]) -> dict[str, list[bytes]]:
        """The Set-Cookie headers that would set these, by the storage key of a frame that may receive them."""
        by_key: dict[str, list[bytes]] = {}
        for cookie in jar:
            with contextlib.suppress(ValueError):  # The caller finds it missing from the jar.
                header = _header(cookie)
                self.remember(cookie["name"], cookie["value"])
                by_key.setdefault(_storage_key(cookie), []).append(header)
        return by_key

    def repair(self, cookie: Cookie) -> None:
        """A cookie as CDP lists it, with its `size`."""
        size = cookie.get("size")
        if not self._pairs or size is None or size == len((cookie["name"] + cookie["value"]).encode()):
            return
        for name, value in reversed(self._pairs):
            if (
                len(name) + len(value) == size
                and _is_remainder_of(cookie["name"], name)
                and _is_remainder_of(cookie["value"], value)
            ):
                cookie.update(name=name, value=value, encoding="latin-1")
                return


def _is_remainder_of(shown: str, whole: str) -> bool:
    """Whether CDP could show `whole` as `shown`. It drops each invalid byte and up to three after it."""
    rest = iter(whole)
    return shown == whole if whole.isascii() else all(letter in rest for letter in shown if letter.isascii())


def _storage_key(cookie: Cookie) -> str:
    """The storage key of a frame that may set it."""
    secure = cookie.get("secure") or cookie.get("sourceScheme") == "Secure"
    scheme, port = ("https", 443) if secure else ("http", 80)
    origin = f"{scheme}://{cookie['domain'].removeprefix('.')}"
    if cookie.get("sourcePort", -1) not in (-1, port):
        origin += f":{cookie['sourcePort']}"
    partition = cookie.get("partitionKey") or {}
    return f"{origin}^0{partition['topLevelSite']}" if partition.get("hasCrossSiteAncestor") else origin


def _header(cookie: Cookie) -> bytes:
    pair = f"{cookie['name']}={cookie['value']}".encode("latin-1")
    if "=" in cookie["name"] or any(byte < 0x20 or byte == ord(";") for byte in pair + cookie["path"].encode()):
        raise ValueError("it would read as more than one cookie")
    attributes = {
        f"Path={cookie['path']}": True,
        f"Domain={cookie['domain']}": cookie["domain"].startswith("."),
        f"Expires={email.utils.formatdate(max(cookie['expires'], 0), usegmt=True)}": not is_session_cookie(cookie),
        f"SameSite={cookie.get('sameSite')}": cookie.get("sameSite"),
        f"Priority={cookie.get('priority')}": cookie.get("priority"),
        "Secure": cookie.get("secure"),
        "HttpOnly": cookie.get("httpOnly"),
        "Partitioned": cookie.get("partitionKey"),
    }
    return b"; ".join([b"Set-Cookie: " + pair, *(text.encode() for text, holds in attributes.items() if holds)])
