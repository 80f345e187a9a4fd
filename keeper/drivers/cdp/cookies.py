"""Cookies between CDP and the journal."""

from keeper.drivers.cdp.link import CdpError, CdpSession, Message
from keeper.drivers.cdp.raw_cookies import RawCookies
from registry.compat import keep_released_names
from registry.journal import Cookie, is_session_cookie

_DERIVED = ("size", "session", "sameParty")


def for_journal(answer: Message, raw: RawCookies | None = None) -> list[Cookie]:
    # An opaque partition ends with its frame, so its cookies are no part of a login.
    kept = [cookie for cookie in answer["cookies"] if not cookie.get("partitionKeyOpaque")]
    for cookie in kept:
        if raw:
            raw.repair(cookie)
        for name in _DERIVED:
            cookie.pop(name, None)
    return kept


async def write(root: CdpSession, jar: list[Cookie]) -> None:
    """The browser refuses a whole batch for one bad cookie, so a refused batch is halved. Read the jar back."""
    if not jar:
        return
    try:
        await root.send("Storage.setCookies", cookies=[_parameter(cookie) for cookie in jar])
    except CdpError:
        if len(jar) > 1:
            await write(root, jar[: len(jar) // 2])
            await write(root, jar[len(jar) // 2 :])


def _parameter(cookie: Cookie) -> Cookie:
    made = dict(cookie)
    if is_session_cookie(cookie):
        made.pop("expires", None)
    if cookie.get("secure") and cookie.get("sourceScheme") == "NonSecure":  # Set on localhost; CDP refuses the pair.
        del made["sourceScheme"]
    return made


keep_released_names(__name__)
