"""A profile's audit trail: one line a command, and the session labels between them."""

from collections.abc import Iterator
from typing import Any

import orjson

from registry.files import json_lines
from registry.profiles import Profile, timestamp


def _append(profile: Profile, entry: dict[str, Any]) -> None:
    profile.audit_log.append(orjson.dumps({"ts": timestamp(), **entry}, option=orjson.OPT_APPEND_NEWLINE))


def record_command(profile: Profile, command: str, exit_code: int, seconds: float, **extra: str | None) -> None:
    known = {key: value for key, value in extra.items() if value}
    _append(profile, {"cmd": command, "rc": exit_code, "ms": round(seconds * 1000), **known})


def record_label(profile: Profile, label: str, summary: str | None, category: str | None) -> None:
    _append(profile, {"label": label, "summary": summary, "category": category})


def newest_first(profile: Profile, *words: str) -> Iterator[dict[str, Any]]:
    """Its commands. Lines that cannot hold each of these lower-case words are skipped without being parsed."""
    data = profile.audit_log.read()
    plain = [word.encode() for word in words if word and word.isascii() and orjson.dumps(word)[1:-1] == word.encode()]
    if plain and not all(map(data.lower().__contains__, plain)):
        return
    for line in reversed(data.splitlines()):
        if all(map(line.lower().__contains__, plain)):
            yield from (entry for entry in json_lines(line) if isinstance(entry, dict) and {"cmd", "ts"} <= set(entry))


def commands(profile: Profile) -> list[dict[str, Any]]:
    """Oldest first, each with the label that was in force."""
    found: list[dict[str, Any]] = []
    label: dict[str, str] = {}
    for entry in json_lines(profile.audit_log.read()):
        if "label" in entry:
            label = {"session": entry["label"]}
        else:
            found.append({**entry, **label})
    return found
