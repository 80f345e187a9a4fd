"""One cookie, from the fields that any source gives to the form that browsers and the journal take."""

import contextlib
import email.utils
import math
import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

from cloakctl.contract.network_rules import host_matches, literal_address
from registry.errors import Usage
from registry.journal import Cookie

SESSION = -1
_LAST_SECOND = 253402300799  # The end of 9999, which exporters write for "never".
_SECONDS_1601_TO_1970 = 11644473600
_HOST = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*\.?|\[[0-9a-f:.]+\]")
_SAME_SITE = {"strict": "Strict", "lax": "Lax", "none": "None", "norestriction": "None"}
_SAME_SITE_UNSET = ("", "unspecified", "unset", "default", "null")
_YES, _NO = ("true", "1", "yes"), ("false", "0", "no", "")


class Unusable(Exception):
    """A row that cannot be imported. `detail` never quotes the row, any part of which may be a value."""

    def __init__(self, detail: str, reason: str = "malformed") -> None:
        super().__init__(detail)
        self.detail = detail
        self.reason = reason


def host_of(text: Any) -> str:
    """A host in lower case and punycode, from a domain with or without its dot, or from a URL."""
    if not isinstance(text, str) or not text.strip():
        raise Unusable("it has no domain")
    text = text.strip()
    with contextlib.suppress(ValueError):
        host = urlsplit(text if "://" in text else f"//[{text}]" if text.startswith("::") else f"//{text}").hostname
        host = (host or "").removeprefix(".")
        host = f"[{host}]" if ":" in host else host if host.isascii() else host.encode("idna").decode()
        if len(host) < 256 and _HOST.fullmatch(host):
            return host
    raise Unusable("its domain is not a host name")


def domain_filter(given: list[str] | None) -> list[str]:
    """The hosts that `--domain` names."""
    try:
        return [host_of(part.strip().removeprefix("*")) for value in given or () for part in value.split(",")]
    except Unusable:
        raise Usage("--domain is not a host name.", "Write it like example.com.", field="domain") from None


def within(domain: str, wanted: list[str]) -> bool:
    return not wanted or any(host_matches(domain.removeprefix("."), each) for each in wanted)


def make_cookie(fields: Mapping[str, Any]) -> Cookie:
    """The fields have CDP's names, and `hostOnly` overrules the domain's dot."""
    name, value, is_utf8 = _name_and_value(fields)
    if not name and not value:
        raise Unusable("it has neither name nor value")
    path = _text(fields, "path") if fields.get("path") else "/"
    if not path.startswith("/"):
        raise Unusable("its path does not start with /")
    secure = flag(fields.get("secure")) or name.lower().startswith(("__secure-", "__host-"))
    cookie: Cookie = {
        "name": name,
        "value": value,
        "domain": _scope(fields),
        "path": path,
        "expires": SESSION if flag(fields.get("session")) else expiry(fields.get("expires")),
        "httpOnly": flag(fields.get("httpOnly")),
        "secure": secure,
    }
    if not is_utf8:
        cookie["encoding"] = "latin-1"
    # Browsers refuse None without Secure. An export that has the pair means that the site set nothing.
    if (same_site := _same_site(fields.get("sameSite"))) and (secure or same_site != "None"):
        cookie["sameSite"] = same_site
    if partition := _partition(fields):
        cookie["partitionKey"] = partition
    if fields.get("priority") in ("Low", "Medium", "High"):
        cookie["priority"] = fields["priority"]
    return cookie


def _name_and_value(fields: Mapping[str, Any]) -> tuple[str, str, bool]:
    """And whether their bytes are UTF-8. If not, each character stands for one byte."""
    encoding = "latin-1" if fields.get("encoding") == "latin-1" else "utf-8"
    try:
        name, value = (_text(fields, key).encode(encoding, "surrogateescape") for key in ("name", "value"))
    except UnicodeEncodeError:
        raise Unusable(f"it is not {encoding} text") from None
    try:
        return name.decode(), value.decode(), True
    except UnicodeDecodeError:
        return name.decode("latin-1"), value.decode("latin-1"), False


def _text(fields: Mapping[str, Any], key: str) -> str:
    value = fields.get(key)
    if isinstance(value, int) and not isinstance(value, bool):
        return str(value)
    if isinstance(value, bytes):
        value = value.decode(errors="surrogateescape")
    if not isinstance(value, str):
        raise Unusable(f"its {key} is {'missing' if value is None else 'not text'}")
    return value.strip(" \t")


def _scope(fields: Mapping[str, Any]) -> str:
    host = host_of(fields.get("domain"))
    dotted = fields["domain"].strip().rpartition("://")[2].startswith(".")
    host_only = not dotted if fields.get("hostOnly") is None else flag(fields["hostOnly"])
    is_address = (host[-1].isdigit() or host[-1] == "]") and literal_address(host)
    return host if host_only or is_address else f".{host}"


def flag(value: Any) -> bool:
    word = "" if value is None else str(value).strip().lower()
    if word not in _YES + _NO:
        raise Unusable("a flag is neither true nor false")
    return word in _YES


def _same_site(value: Any) -> str | None:
    word = "" if value is None else re.sub(r"[\s_-]", "", str(value).lower())
    if word not in _SAME_SITE and word not in _SAME_SITE_UNSET:  # Numbers too: each browser counts in its own way.
        raise Unusable("its SameSite is not Strict, Lax, None or unspecified")
    return _SAME_SITE.get(word)


def expiry(value: Any) -> float:
    """Seconds since 1970. The units cannot be confused: each one's present lies far outside the others' range."""
    text = "" if value is None else str(value).strip()
    if text.lower() in ("", "session", "null", "none"):
        return SESSION
    try:
        number = float(text)
    except ValueError:
        return max(1, _date(text))
    if math.isnan(number):
        raise Unusable("its expiry is not a time")
    if number <= 0:
        return SESSION
    if number >= 1e16:
        number = number / 1e6 - _SECONDS_1601_TO_1970
    elif number >= 1e12:
        number /= 1e6 if number >= 1e15 else 1e3
    return min(max(1, number), _LAST_SECOND)


def _date(text: str) -> float:
    readers: list[Callable[[str], datetime]] = [datetime.fromisoformat, email.utils.parsedate_to_datetime]
    for read in readers:
        with contextlib.suppress(ValueError, OverflowError):
            when = read(text)
            return when.replace(tzinfo=when.tzinfo or UTC).timestamp()
    raise Unusable("its expiry is not a Unix time, an ISO 8601 date or an HTTP date")


def _partition(fields: Mapping[str, Any]) -> dict[str, Any] | None:
    key = fields.get("partitionKey")
    site, crossed = key, fields.get("_crHasCrossSiteAncestor")  # As Playwright writes it.
    if isinstance(key, dict):
        site, crossed = key.get("topLevelSite") or key.get("sourceOrigin"), key.get("hasCrossSiteAncestor")
    if not site:
        return None
    if not isinstance(site, str) or "://" not in site:
        raise Unusable("its partition is not a site")
    top = host_of(site)
    crossed = not host_matches(host_of(fields["domain"]), top) if crossed is None else flag(crossed)
    return {"topLevelSite": f"{site.partition('://')[0].strip().lower()}://{top}", "hasCrossSiteAncestor": crossed}
