"""Checksums of the values that a login once held. They tell a browser's outdated copy from one that is newer."""

import zlib
from collections.abc import Container

# Chromium may hold back a busy origin's writes for many minutes. Older changes are on its disk.
UNFLUSHED_SECONDS = 3600
COOKIES = "cookies"  # The jar's area. Every other area is a storage key.
_KEPT_VALUES = 1000

# By area, name and checksum: when that value was replaced or deleted.
Checksums = dict[str, dict[str, dict[str, int]]]


def _checksum(value: str) -> str:
    return f"{zlib.crc32(value.encode()):08x}"


class ReplacedValues:
    def __init__(self) -> None:
        self.areas: Checksums = {}

    def add(self, area: str, name: str, value: str, when: float) -> Checksums:
        """Returns the addition, in the form that `update` takes."""
        added = {area: {name: {_checksum(value): int(when)}}}
        self.update(added)
        return added

    def update(self, more: Checksums) -> None:
        for area, names in more.items():
            for name, checksums in names.items():
                known = self.areas.setdefault(area, {}).setdefault(name, {})
                for checksum, when in checksums.items():
                    known[checksum] = max(known.pop(checksum, 0), when)
                while len(known) > _KEPT_VALUES:
                    del known[next(iter(known))]

    def has_name(self, area: str, name: str) -> bool:
        return name in self.areas.get(area, ())

    def may_hold(self, area: str, name: str, value: str) -> bool:
        """Of a name that changed faster than can be remembered, any value may be an old one."""
        known = self.areas.get(area, {}).get(name, {})
        overrun = len(known) == _KEPT_VALUES and max(known.values()) - min(known.values()) < UNFLUSHED_SECONDS
        return overrun or _checksum(value) in known

    def forget_flushed(self, now: float, spared: Container[str]) -> None:
        for area in [area for area in self.areas if area not in spared]:
            recent = {
                name: {checksum: when for checksum, when in known.items() if now - when < UNFLUSHED_SECONDS}
                for name, known in self.areas.pop(area).items()
            }
            self.update({area: {name: known for name, known in recent.items() if known}})
