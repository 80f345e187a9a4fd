"""Obscura reports every cookie's domain without its dot, and holds only one of `example.com` and `.example.com`."""

from collections.abc import Awaitable

from registry.journal import Cookie, cookie_key


def _slot(cookie: Cookie) -> str:
    return cookie_key(cookie).removeprefix(".")


def _is_for_subdomains(cookie: Cookie) -> bool:
    return bool(cookie["domain"].startswith("."))


class CookieScopes:
    """Gives the cookies that the keeper put in their scope back, so that the journal's never changes."""

    def __init__(self) -> None:
        self._dotted: set[str] = set()
        self._given: dict[str, Cookie] = {}  # The host-only ones. One whose slot is dotted waits here, unsent.

    def admit(self, jar: list[Cookie]) -> list[Cookie]:
        """Those to send. Of two that would share a slot, the wider one has it."""
        self._dotted |= {_slot(cookie) for cookie in jar if _is_for_subdomains(cookie)}
        self._given |= {_slot(cookie): cookie for cookie in jar if not _is_for_subdomains(cookie)}
        return [cookie for cookie in jar if _is_for_subdomains(cookie) or _slot(cookie) not in self._dotted]

    def forget(self, jar: list[Cookie]) -> None:
        for slot in map(_slot, jar):
            self._dotted.discard(slot)
            self._given.pop(slot, None)

    async def whole_jar(self, reading: Awaitable[list[Cookie]]) -> list[Cookie]:
        given = dict(self._given)
        jar = await reading
        for slot in given.keys() - set(map(_slot, jar)):  # A logout ends the waiting one too.
            if self._given.get(slot) is given[slot]:
                del self._given[slot]
        return self.restore(jar)

    def restore(self, jar: list[Cookie]) -> list[Cookie]:
        restored = []
        for cookie in jar:
            if (slot := _slot(cookie)) in self._dotted:
                cookie = {**cookie, "domain": "." + cookie["domain"].removeprefix(".")}
                restored += [self._given[slot]] if slot in self._given else []
            restored.append(cookie)
        return restored
