"""The pages that a profile has been to: one line a visit, and one more when its title arrives."""

from typing import Any

import orjson

from registry.files import BoundedLog, json_lines
from registry.profiles import Profile, timestamp

_URL_CHARS = 2000


def _log(profile: Profile) -> BoundedLog:
    return BoundedLog(profile.path / "history.jsonl")


def record(profile: Profile, url: str, title: str, *, visit: bool) -> None:
    entry = {"url": url[:_URL_CHARS], "title": title, **({"ts": timestamp()} if visit else {})}
    _log(profile).append(orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE))


def pages(profile: Profile) -> list[dict[str, Any]]:
    """The most recently visited first."""
    found: dict[str, dict[str, Any]] = {}
    for entry in json_lines(_log(profile).read()):
        url = entry["url"]
        if "ts" in entry:
            before = found.pop(url, {"title": "", "visits": 0})
            found[url] = {
                "url": url,
                "title": before["title"],
                "visits": before["visits"] + 1,
                "lastVisit": entry["ts"],
            }
        if url in found and entry["title"]:
            found[url]["title"] = entry["title"]
    return list(reversed(found.values()))
