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


class Ledger:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._path = home.root / "setup.json"
        self._digests: dict[str, str] = read_json(self._path, FORMAT).get("written", {}) if self._path.exists() else {}

    def is_ours(self, path: Path, key: tuple[str, ...], value: Any) -> bool:
        return self._digests.get("#".join((str(path), *key))) == _digest(value)

    def note(self, path: Path, key: tuple[str, ...], value: Any) -> None:
        """None means that it is gone."""
        name = "#".join((str(path), *key))
        if value is None:
            self._digests.pop(name, None)
        else:
            self._digests[name] = _digest(value)

    def save(self) -> None:
        self._home.folder()
        write_json(self._path, {"format": FORMAT, "written": self._digests})
