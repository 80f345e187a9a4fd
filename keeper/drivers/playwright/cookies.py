"""Cookies between Playwright and the journal."""

from collections.abc import Mapping
from typing import Any

from registry.journal import Cookie, is_session_cookie

_FIELDS = ("name", "value", "domain", "path", "expires", "httpOnly", "secure", "sameSite")


def for_journal(cookie: Mapping[str, Any]) -> Cookie:
    kept = {name: cookie[name] for name in _FIELDS if name in cookie}
    # This is how Firefox reports a cookie with no SameSite. Chromium would refuse it.
    if kept.get("sameSite") == "None" and not kept.get("secure"):
        del kept["sameSite"]
    return kept


def for_browser(cookie: Cookie) -> Any:
    return {**for_journal(cookie), "expires": -1 if is_session_cookie(cookie) else int(cookie["expires"])}
