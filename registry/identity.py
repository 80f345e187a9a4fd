"""How a profile presents itself. It is drawn at the first launch, so a cron job's LANG or TZ changes nothing."""

import contextlib
import os
import re
from dataclasses import asdict, dataclass, fields

from registry.errors import BadFormat, Usage
from registry.files import NewerFormat, read_json, valid_fields, write_json
from registry.profiles import Profile

FORMAT = 1
_LOCALE = re.compile(r"([A-Za-z]{2,3})(?:[-_]([A-Za-z]{4}))?(?:[-_]([A-Za-z]{2}|\d{3}))?(?:[.@].*)?")


@dataclass(frozen=True)
class Identity:
    locale: str
    timezone: str
    screen_width: int = 1920
    screen_height: int = 1080

    @property
    def languages(self) -> list[str]:
        return list(dict.fromkeys((self.locale, self.locale.partition("-")[0])))


def _tidy_locale(text: str) -> str | None:
    if not (found := _LOCALE.fullmatch(text)):
        return None
    return "-".join(filter(None, (found[1].lower(), (found[2] or "").title(), (found[3] or "").upper())))


def check_identity(locale: str | None, timezone: str | None) -> None:
    if locale and not _tidy_locale(locale):
        raise Usage(f"{locale[:40]!r} is not a locale.", "Write it like de-DE.", field="locale")
    if timezone:
        import zoneinfo

        try:
            zoneinfo.ZoneInfo(timezone)
        except (LookupError, ValueError, OSError):
            raise Usage(
                f"{timezone[:80]!r} is not a time zone.", "Write it like Europe/Berlin.", field="timezone"
            ) from None


def identity_of(profile: Profile, locale: str | None, timezone: str | None) -> Identity:
    """What `open` was given wins over what was drawn. Call with the keeper's lock held."""
    path = profile.path / "identity.json"
    try:
        saved = read_json(path, FORMAT)
    except NewerFormat:
        raise
    except (FileNotFoundError, BadFormat):
        saved = {}
    drawn = valid_fields(Identity, saved)
    if len(drawn) < len(fields(Identity)):
        if path.exists():
            profile.report_damage(path.name, "What it lacked of the language, time zone and screen was drawn anew.")
        drawn = asdict(Identity(_tidy_locale(os.environ.get("LANG", "")) or "en-US", local_timezone())) | drawn
        write_json(path, {"format": FORMAT, **drawn})
    given = {"locale": _tidy_locale(locale or ""), "timezone": timezone}
    return Identity(**{**drawn, **{name: value for name, value in given.items() if value}})


def local_timezone() -> str:
    from tzlocal import get_localzone_name

    with contextlib.suppress(LookupError, ValueError, OSError):
        return get_localzone_name() or "UTC"
    return "UTC"
