"""Deciding between the journal and the browser's own store, either of which may be behind or damaged.

What only one of them holds is kept, unless the journal saw it deleted. Where they differ, the journal wins if it saw
the browser's value replaced, or if it changed after the browser last wrote its files. Otherwise the browser's is newer.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from registry.journal import Cookie, Due, Journal, cookie_key, is_session_cookie
from registry.replaced import COOKIES


@dataclass(frozen=True)
class StoreState:
    """A browser's own login store, as its files are while it is not running."""

    name: str | None = None  # None if it keeps none.
    cookies_written: float = 0
    storage_written: float = 0
    storage_checksum: int | None = None
    keeper_died: float | None = None  # When, if the browser was still there to see it.


def _is_foreign(journal: Journal, store: StoreState) -> bool:
    """Another browser has had the login since, so whatever this one holds is outdated."""
    return store.name is None or journal.store not in (None, store.name)


def trust_last_flush(journal: Journal, store: StoreState) -> None:
    """What a browser wrote as it left, after its keeper's death, is the latest, even if the site has used it before."""
    if store.keeper_died is None or _is_foreign(journal, store):
        return
    flushed = [COOKIES] if store.cookies_written >= store.keeper_died else []
    flushed += journal.storage.keys() - journal.due.keys() if store.storage_written >= store.keeper_died else ()
    for area in flushed:
        journal.replaced.areas.pop(area, None)


def merge_jar(journal: Journal, store: StoreState, present: Mapping[str, Cookie]) -> dict[str, Cookie]:
    """The jar that the browser should have, given the one that it started with."""
    known, now = journal.cookies | journal.refused, time.time()
    live = {key: cookie for key, cookie in known.items() if is_session_cookie(cookie) or cookie["expires"] > now}
    if _is_foreign(journal, store) or journal.jar_changed_at > store.cookies_written:
        return live

    def is_newer(theirs: Cookie) -> bool:
        ours = known.get(key := cookie_key(theirs))
        if ours and ours["value"] == theirs["value"]:
            return not is_session_cookie(ours) and theirs["expires"] >= ours["expires"] - 1
        return key not in journal.refused and not journal.replaced.may_hold(COOKIES, key, theirs["value"])

    return live | {key: cookie for key, cookie in present.items() if is_newer(cookie)}


def storage_due(journal: Journal, store: StoreState) -> dict[str, Due]:
    """The keys that the browser may not hold as the journal does."""
    if _is_foreign(journal, store):
        return dict.fromkeys(journal.storage, "replace")
    if store.storage_checksum is not None and store.storage_checksum == journal.storage_checksum:
        return journal.due
    behind = {key for key, at in journal.changed_at.items() if at > store.storage_written}
    due: dict[str, Due] = {key: "prefer" if key in behind else "merge" for key in journal.storage}
    return due | {key: how for key, how in journal.due.items() if how != "merge"}


def merge_items(journal: Journal, key: str, present: Mapping[str, str]) -> dict[str, str]:
    """What a key that is due should hold, given what the browser has there."""
    ours, how, replaced = dict(journal.items(key)), journal.due[key], journal.replaced

    def is_newer(name: str, value: str) -> bool:
        if how == "merge":
            return not replaced.may_hold(key, name, value)
        return how == "prefer" and name not in ours and not replaced.has_name(key, name)

    return ours | {name: value for name, value in present.items() if is_newer(name, value)}
