"""Writing Playwright's storage state. `exports.json_export` reads it."""

from typing import Any

from registry.journal import Cookie, Storage, cookie_key

_SHARED_FIELDS = ("name", "value", "domain", "path", "expires", "httpOnly", "secure")
_PARTITION_MARK = "^0"


def is_partitioned(storage_key: str) -> bool:
    return _PARTITION_MARK in storage_key


def document(cookies: list[Cookie], storage: Storage) -> dict[str, list[Any]]:
    return {
        "cookies": [_cookie(cookie) for cookie in sorted(cookies, key=cookie_key)],
        "origins": [
            {"origin": origin, "localStorage": [{"name": name, "value": value} for name, value in items.items()]}
            for origin, items in sorted(storage.items())
            if not is_partitioned(origin)
        ],
    }


def _cookie(cookie: Cookie) -> Cookie:
    made = {field: cookie[field] for field in _SHARED_FIELDS}
    # The format has no word for a SameSite that was never set. Playwright says Lax, and ignores our mark.
    made |= {"sameSite": cookie["sameSite"]} if cookie.get("sameSite") else {"sameSite": "Lax", "_sameSiteUnset": True}
    if "encoding" in cookie:
        made["_encoding"] = cookie["encoding"]
    if partition := cookie.get("partitionKey"):
        made["partitionKey"] = partition["topLevelSite"]
        made["_crHasCrossSiteAncestor"] = bool(partition.get("hasCrossSiteAncestor"))
    return made
