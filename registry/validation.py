"""A profile's `validation.json`: the probe that `validate --save` keeps, and the last verdict."""

import contextlib
from dataclasses import asdict, dataclass
from typing import Any

from registry.errors import BadFormat
from registry.files import read_json, write_json
from registry.profiles import Profile, timestamp

FORMAT = 1
_FILE = "validation.json"


@dataclass(frozen=True)
class Probe:
    """A page, and what is true of it for someone who is signed in."""

    url: str
    text: str | None = None
    selector: str | None = None
    cookie: str | None = None


def _read(profile: Profile) -> dict[str, Any]:
    try:
        return read_json(profile.path / _FILE, FORMAT)
    except FileNotFoundError:
        return {"format": FORMAT}


def saved_probe(profile: Profile) -> Probe | None:
    saved = _read(profile).get("probe")
    return Probe(**saved) if saved else None


def save_probe(profile: Profile, probe: Probe) -> None:
    write_json(profile.path / _FILE, {**_read(profile), "probe": asdict(probe)})


def record_verdict(profile: Profile, verdict: str, url: str) -> None:
    write_json(profile.path / _FILE, {**_read(profile), "last": {"verdict": verdict, "url": url, "at": timestamp()}})


def last_verdict(profile: Profile) -> dict[str, str] | None:
    with contextlib.suppress(BadFormat):  # `validate` reports that; `status` must still answer.
        return _read(profile).get("last")
    return None
