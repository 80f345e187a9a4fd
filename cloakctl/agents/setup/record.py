"""What setup has written, so that it can tell its own work from a person's."""

import hashlib
from pathlib import Path
from typing import Any

import orjson

from registry.files import read_json, write_json
from registry.home import Home

FORMAT = 1


def _digest(value: Any) -> str:
    return hashlib.sha256(orjson.dumps(value, str, orjson.OPT_SORT_KEYS | orjson.OPT_NON_STR_KEYS)).hexdigest()


def _place(path: Path, key: tuple[str, ...]) -> str:
    return "#".join((str(path), *key))


class SetupRecord:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._path = home.root / "setup.json"
        stored = read_json(self._path, FORMAT) if self._path.exists() else {}
        self._digests: dict[str, str] = stored.get("written", {})
        self._replaced: dict[str, str] = stored.get("replaced", {})
        self.recipes: dict[str, str] = stored.get("recipes", {})  # By the path of the harness's config.

    def is_ours(self, path: Path, key: tuple[str, ...], value: Any) -> bool:
        return self._digests.get(_place(path, key)) == _digest(value)

    def replaced(self, path: Path, key: tuple[str, ...]) -> str | None:
        """The person's choice that ours took the place of."""
        return self._replaced.get(_place(path, key))

    def note_replaced(self, path: Path, key: tuple[str, ...], choice: str | None) -> None:
        if choice is None:
            self._replaced.pop(_place(path, key), None)
        else:
            self._replaced[_place(path, key)] = choice

    def note(self, path: Path, key: tuple[str, ...], value: Any) -> None:
        """None means that it is gone."""
        name = _place(path, key)
        if value is None:
            self._digests.pop(name, None)
        else:
            self._digests[name] = _digest(value)

    def save(self) -> None:
        self._home.folder()
        kept = {"written": self._digests, "replaced": self._replaced, "recipes": self.recipes}
        write_json(self._path, {"format": FORMAT, **kept})
