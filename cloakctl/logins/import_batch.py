"""What a source yields. Each of its rows ends up as a cookie or under a reason, so the counts add up."""

import time
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, TypedDict

from cloakctl.logins.cookie import Unusable, host_of, make_cookie, within
from registry.errors import TooLarge
from registry.journal import Cookie, Storage, cookie_key, is_session_cookie

MAX_ROWS = 50_000
_LISTED_PROBLEMS = 20


class Problem(TypedDict):
    where: str
    reason: str
    detail: str


class ImportBatch:
    def __init__(self, wanted: list[str]) -> None:
        self.wanted = wanted
        self.storage: Storage = {}
        self.skipped: Counter[str] = Counter()
        self.problems: list[Problem] = []
        self.notices: list[str] = []
        self.extracted = 0
        self.other_domains = 0
        self._cookies: dict[str, Cookie] = {}
        self._now = time.time()

    @property
    def cookies(self) -> list[Cookie]:
        return list(self._cookies.values())

    @property
    def domains(self) -> Counter[str]:
        return Counter(cookie["domain"].removeprefix(".") for cookie in self._cookies.values())

    def take(self, where: str, domain: Any, read: Callable[[], Mapping[str, Any]]) -> None:
        """`read` gives the row's fields. It is called only for a wanted domain, so nothing else is ever decrypted."""
        try:
            if not within(host_of(domain), self.wanted):
                self.other_domains += 1
                self._check_size()
                return
            cookie = make_cookie({**read(), "domain": domain})
        except Unusable as fault:
            self.refuse(where, fault)
            return
        self.extracted += 1
        self._check_size()
        if not is_session_cookie(cookie) and cookie["expires"] <= self._now:
            self.skipped["expired"] += 1
            return
        if (key := cookie_key(cookie)) in self._cookies:
            self._note(where, Unusable(f"it replaces an earlier {label(cookie)}", "duplicate"))
        self._cookies[key] = cookie

    def refuse(self, where: str, fault: Unusable) -> None:
        self.extracted += 1
        self._check_size()
        self._note(where, fault)

    def drop(self, keys: list[str]) -> None:
        """Those that the browser would not keep."""
        for key in keys:
            self._note(label(self._cookies.pop(key)), Unusable("the browser did not keep it", "rejected"))

    def _note(self, where: str, fault: Unusable) -> None:
        self.skipped[fault.reason] += 1
        if len(self.problems) < _LISTED_PROBLEMS:
            self.problems.append({"where": where, "reason": fault.reason, "detail": fault.detail})

    def _check_size(self) -> None:
        if self.extracted + self.other_domains > MAX_ROWS:
            raise TooLarge(f"An import may hold {MAX_ROWS:,} cookies.", "Export only the sites that you need.")


def label(cookie: Cookie) -> str:
    return f"{cookie['name'][:60]} on {cookie['domain']}"
