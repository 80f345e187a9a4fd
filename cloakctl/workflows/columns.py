"""Which column of a sheet feeds which input."""

import re
from collections.abc import Collection, Iterable

from cloakctl.workflows.inputs import Specs, require_known
from registry.errors import Usage

PROFILE = "profile"
_LISTED = 100


def key_of(title: str) -> str:
    return re.sub(r"[\s_-]+", "_", title.strip("\ufeff").strip().casefold())


class Columns:
    def __init__(self, specs: Specs, pairs: list[str] | None) -> None:
        self.ignored: dict[str, None] = {}
        self.fed: dict[str, str] = {}  # Each input's header.
        self.chosen: dict[str, str] = {}
        for name, equals, title in (pair.partition("=") for pair in pairs or ()):
            if not equals or not title.strip():
                hint = "Write it like --column 'customer=Client name'."
                raise Usage("Each --column is an input, `=` and a header.", hint, field="column")
            require_known({PROFILE: {}, **specs}, [name])
            self.chosen[name] = title
        self._exact = {name for name in specs if name not in self.chosen}
        self._names = {key_of(name): [name] for name in (PROFILE, *specs) if name not in self.chosen}
        for name, title in self.chosen.items():
            self._names.setdefault(key_of(title), []).append(name)

    def inputs_of(self, title: str) -> list[str]:
        """Several inputs may share a column, as an address and its confirmation do."""
        names = self._names.get(key_of(title), [])
        return [title, *(name for name in names if name in self.chosen)] if title in self._exact else names

    def take(self, title: str) -> list[str]:
        names = self.inputs_of(title)
        self.fed |= dict.fromkeys(names, title)
        if not names and title.strip() and len(self.ignored) < _LISTED:
            self.ignored[title.strip()[:80]] = None
        return names

    def nearest(self, name: str, titles: Iterable[str]) -> str | None:
        import difflib

        wanted = key_of(self.chosen.get(name, name))
        spare = {key_of(title): title.strip()[:80] for title in titles if title.strip() and not self.inputs_of(title)}
        close = difflib.get_close_matches(wanted, spare, 1, 0.5) or [
            key for key in spare if key in wanted or wanted in key
        ]
        return spare[close[0]] if close else None

    def unfed(self, names: Iterable[str], titles: Collection[str]) -> list[tuple[str, str | None]]:
        """Each with the nearest header that feeds nothing."""
        return [(name, self.nearest(name, titles)) for name in names]
