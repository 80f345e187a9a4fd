"""Saved skills and workflows: a folder each, with the entry, its earlier revisions and its runs."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from registry.errors import Exists, NotFound
from registry.files import folder_lock, read_json, remove_tree, write_json
from registry.home import NAME, Home, check_name
from registry.profiles import timestamp

FORMAT = 1
Kind = Literal["skill", "workflow"]
Entry = dict[str, Any]


class EntryStore:
    """Reading takes no lock, since every file is replaced whole. Changes take turns."""

    def __init__(self, home: Home, kind: Kind) -> None:
        self.home = home
        self.kind = kind
        self.command = "cloakctl wf" if kind == "workflow" else "cloakctl skill"
        self.root = home.root / f"{kind}s"

    def folder(self, name: str) -> Path:
        return self.root / check_name(name, self.kind)

    def locked(self) -> contextlib.AbstractContextManager[None]:
        return folder_lock(self.home.folder(self.root.name))

    def names(self) -> list[str]:
        with contextlib.suppress(FileNotFoundError):
            return sorted(filter(NAME.fullmatch, os.listdir(self.root)))
        return []

    def get(self, name: str) -> Entry | None:
        """Listing calls this for every entry, and a Path would double its time."""
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            return {"name": name, **read_json(f"{self.root}/{check_name(name, self.kind)}/entry.json", FORMAT)}
        return None

    def require(self, name: str) -> Entry:
        if entry := self.get(name):
            return entry
        raise NotFound(f"There is no {self.kind} named {name!r}.", f"`{self.command} list` shows the saved ones.")

    def revision(self, name: str, number: int) -> Entry:
        entry = self.require(name)
        if number == entry["revision"]:
            return entry
        with contextlib.suppress(FileNotFoundError):
            return {"name": name, **read_json(self.folder(name) / "revisions" / f"{number}.json", FORMAT)}
        raise NotFound(f"{name!r} has no revision {number}.", f"Its latest is {entry['revision']}.")

    def save(self, name: str, compose: Callable[[Entry | None], Entry]) -> Entry:
        """`compose` makes the new entry from the present one, and may refuse. No other change comes between."""
        folder = self.folder(name)
        with self.locked():
            before = self.get(name)
            entry = {
                **compose(before),
                "format": FORMAT,
                "id": (before or {}).get("id") or os.urandom(8).hex(),
                "revision": before["revision"] + 1 if before else 1,
                "updated": timestamp(),
            }
            revisions = self.home.folder(self.root.name, name, "revisions")
            if before and not before.get("builtin"):
                write_json(revisions / f"{before['revision']}.json", _nameless(before))
            write_json(folder / "entry.json", _nameless(entry))
        return {**entry, "name": name}

    def rename(self, name: str, new: str) -> None:
        """Call with the lock held."""
        self.require(name)
        if (self.folder(new) / "entry.json").exists():
            raise self.taken(new)
        remove_tree(self.folder(new), ignore_errors=True)  # What a save that was cut off left.
        self.folder(name).rename(self.folder(new))

    def taken(self, name: str) -> Exists:
        return Exists(f"A {self.kind} named {name!r} exists.", f"Pick another name; `{self.command} list` shows them.")

    def remove(self, name: str) -> bool:
        """Call with the lock held. The rename makes a half-finished removal invisible."""
        if not (self.folder(name) / "entry.json").exists():
            return False
        doomed = self.root / f".removed-{os.urandom(6).hex()}"
        self.folder(name).rename(doomed)
        remove_tree(doomed)
        return True


def _nameless(entry: Entry) -> Entry:
    """The folder holds the name, so that renaming is one atomic step."""
    return {key: value for key, value in entry.items() if key != "name"}
