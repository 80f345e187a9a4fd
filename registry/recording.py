"""A recording in progress. It is a file in the profile, so that every interface feeds it and it outlives the keeper."""

import os
from typing import Any

import orjson

from registry.compat import keep_released_names
from registry.errors import Exists
from registry.files import check_format, is_present, joined, json_lines, write_bytes
from registry.hints import Hint, command
from registry.profiles import Profile

FORMAT = 1


class SkillRecording:
    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self._path = joined(profile.path, "recording.jsonl")

    @property
    def active(self) -> bool:
        return is_present(self._path)

    def start(self, header: dict[str, Any]) -> None:
        try:
            write_bytes(self._path, orjson.dumps({"format": FORMAT, **header}), overwrite=False)
        except Exists:
            name = self.profile.name
            raise Exists(
                f"Profile {name!r} is already recording {self.read()[0]['skill']!r}.",
                Hint(
                    "Finish with ", command("skill stop").with_flags(profile=name), "; add --discard to save nothing."
                ),
            ) from None

    def append(self, events: list[dict[str, Any]]) -> None:
        """Raises FileNotFoundError once the recording has stopped."""
        with open(os.open(self._path, os.O_WRONLY | os.O_APPEND), "ab") as file:
            # The line break comes first, so that a torn line cannot spoil the next.
            file.write(b"".join(b"\n" + orjson.dumps(event) for event in events))

    def read(self) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """The header and the events."""
        header, *events = list(json_lines(self._path.read_bytes())) or [None]
        return check_format(header, self._path, FORMAT), events

    def end(self) -> None:
        self._path.unlink(missing_ok=True)


keep_released_names(__name__)
