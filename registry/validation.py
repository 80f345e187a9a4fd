"""A profile's `validation.json`: the probe that `validate --save` keeps for each site, and the last verdicts."""

import contextlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any
from urllib.parse import urlsplit

from registry.errors import BadFormat
from registry.files import NewerFormat, read_json, valid_fields, write_json
from registry.profiles import Profile, timestamp

FORMAT = 2
FILE = "validation.json"
_KEPT_VERDICTS = 100

LastVerdict = dict[str, str]  # verdict, url and at.


@dataclass(frozen=True)
class Probe:
    """A page, and what is true of it for someone who is signed in."""

    url: str
    text: str | None = None
    selector: str | None = None
    cookie: str | None = None


@dataclass
class SavedCheck:
    probe: Probe
    last: LastVerdict | None = None


@dataclass
class _Document:
    sites: list[SavedCheck] = field(default_factory=list)  # The one saved last is last.
    last: LastVerdict | None = None
    recent: list[LastVerdict] = field(default_factory=list)  # One for each site, with or without a saved check.

    def find(self, url: str) -> SavedCheck | None:
        return next((check for check in self.sites if site_of(check.probe.url) == site_of(url)), None)


def site_of(url: str) -> tuple[str, int]:
    """A site is a host and a port."""
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        return (parts.hostname or "").rstrip("."), parts.port or (443 if parts.scheme == "https" else 80)
    return "", 0


def saved_checks(profile: Profile) -> list[SavedCheck]:
    return _read(profile).sites


def saved_check(profile: Profile, url: str | None = None) -> SavedCheck | None:
    """That of the URL's site. Without a URL, the one that was saved last."""
    document = _read(profile)
    return document.find(url) if url is not None else next(reversed(document.sites), None)


def saved_probe(profile: Profile, url: str | None = None) -> Probe | None:
    check = saved_check(profile, url)
    return check.probe if check else None


def save_probe(profile: Profile, probe: Probe) -> None:
    with _changing(profile) as document:
        replaced = document.find(probe.url)
        document.sites = [*(check for check in document.sites if check is not replaced), SavedCheck(probe)]


def forget_probe(profile: Profile, probe: Probe) -> None:
    with _changing(profile) as document:
        document.sites = [check for check in document.sites if check.probe != probe]


def record_verdict(profile: Profile, verdict: str, url: str, probe: Probe | None = None) -> None:
    """It is also the site's verdict if `probe` expected what the site's saved one does."""
    with _changing(profile) as document:
        document.last = {"verdict": verdict, "url": url, "at": timestamp()}
        others = [each for each in document.recent if site_of(each["url"]) != site_of(url)]
        document.recent = [*others, document.last][-_KEPT_VERDICTS:]
        if probe and (check := document.find(probe.url)) and _expected(check.probe) == _expected(probe):
            check.last = document.last


def last_verdict(profile: Profile) -> LastVerdict | None:
    with contextlib.suppress(BadFormat):  # `validate` reports that; `status` must still answer.
        return _read(profile).last
    return None


def site_verdicts(profile: Profile) -> list[LastVerdict]:
    with contextlib.suppress(BadFormat):
        return [check.last for check in saved_checks(profile) if check.last]
    return []


def latest_verdicts(profile: Profile) -> dict[tuple[str, int], LastVerdict]:
    """By site, whatever its probe expected."""
    document = _read(profile)
    found = (*(check.last for check in document.sites), *document.recent, document.last)
    return {site_of(each["url"]): each for each in found if each}


def _expected(probe: Probe) -> tuple[str | None, ...]:
    return probe.text, probe.selector, probe.cookie


@contextlib.contextmanager
def _changing(profile: Profile) -> Iterator[_Document]:
    """Only the profile's keeper writes, so no lock is needed."""
    document = _read(profile)
    yield document
    write_json(profile.path / FILE, {"format": FORMAT, **asdict(document)})


def _read(profile: Profile) -> _Document:
    path = profile.path / FILE
    try:
        saved = read_json(path, FORMAT)
        sites = _sites_of_format_1(saved) if saved["format"] == 1 else saved["sites"]
        checks = [SavedCheck(_probe(site["probe"]), _verdict(site.get("last"))) for site in sites]
        return _Document(
            checks, _verdict(saved.get("last")), list(filter(None, map(_verdict, saved.get("recent", ()))))
        )
    except FileNotFoundError:
        return _Document()
    except NewerFormat:
        raise
    except (BadFormat, KeyError, TypeError):
        raise BadFormat(f"{path} is damaged.", "Repair it, or delete it and save the checks again.") from None


def _sites_of_format_1(saved: dict[str, Any]) -> list[dict[str, Any]]:
    """It had one probe, and a verdict that may be of any page."""
    if not (probe := saved.get("probe")):
        return []
    last = _verdict(saved.get("last"))
    return [{"probe": probe, "last": last if last and last["url"] == probe["url"] else None}]


def _probe(saved: Any) -> Probe:
    if valid_fields(Probe, saved) != saved:
        raise TypeError
    return Probe(**saved)


def _verdict(saved: Any) -> LastVerdict | None:
    return {key: str(saved[key]) for key in ("verdict", "url", "at")} if saved else None
