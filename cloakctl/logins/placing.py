"""Putting cookies and localStorage into a live browser, and reading back what it really kept."""

from collections import Counter
from typing import TypedDict
from urllib.parse import unquote

from cloakctl.contract.browser.keeper import Keeper
from registry.compat import keep_released_names
from registry.journal import Cookie, Storage, cookie_key, jar_fingerprint


class AppliedLogin(TypedDict):
    rejected: list[str]  # Cookie keys.
    evicted: int
    itemsKept: int
    jarFingerprint: str


async def place(keeper: Keeper, cookies: list[Cookie], storage: Storage) -> AppliedLogin:
    """Whatever else the profile holds stays."""
    browser = keeper.browser
    before = {cookie_key(cookie) for cookie in await browser.cookies()}
    await browser.set_cookies(cookies)
    await keeper.add_storage(storage)
    held = keeper.stored_storage()
    jar = {cookie_key(cookie): cookie for cookie in await browser.cookies()}
    return {
        "rejected": missing_from(cookies, jar),
        "evicted": len(before - jar.keys()),
        "itemsKept": sum(
            held.get(origin, {}).get(name) == value
            for origin, items in storage.items()
            for name, value in items.items()
        ),
        "jarFingerprint": jar_fingerprint(jar.values()),
    }


def missing_from(cookies: list[Cookie], jar: dict[str, Cookie]) -> list[str]:
    """The keys of those that the browser was given and did not take."""
    sent = {cookie_key(cookie): cookie for cookie in cookies}
    respelled = Counter(_loosely(cookie) for key, cookie in jar.items() if key not in sent)
    missing = []
    for key, cookie in sent.items():
        if key not in jar and respelled[_loosely(cookie)]:
            respelled[_loosely(cookie)] -= 1
        elif key not in jar or jar[key]["value"] != cookie["value"]:
            missing.append(key)
    return missing


def _loosely(cookie: Cookie) -> tuple[str, ...]:
    """A browser may escape the path, shorten a partition to its site, or drop the dot of `.localhost`."""
    return cookie["domain"].removeprefix("."), unquote(cookie["path"]), cookie["name"], cookie["value"]


keep_released_names(__name__)
