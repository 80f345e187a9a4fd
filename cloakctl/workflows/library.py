"""The workflows that can be run: the saved ones, the built-in ones, and what each depends on."""

import contextlib
import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from cloakctl.workflows.inputs import Specs
from cloakctl.workflows.meta import read_meta
from registry.entries import Entry, EntryStore
from registry.errors import BadFormat, Exists, NotFound, Usage
from registry.hints import Hint, command
from registry.home import Home

_BUILTIN = Path(__file__).with_name("builtin")


@functools.cache
def _builtins() -> dict[str, Entry]:
    sources = {path.stem: path.read_text() for path in _BUILTIN.glob("[a-z]*.py")}
    return {
        name: {"name": name, **read_meta(source, {}), "source": source, "builtin": True, "revision": 0, "updated": None}
        for name, source in sources.items()
    }


@dataclass(frozen=True)
class Bundle:
    """A workflow and all that it may call, as they were at one moment."""

    name: str
    entries: dict[str, Entry]

    @property
    def root(self) -> Entry:
        return self.entries[self.name]

    @property
    def specs(self) -> Specs:
        specs: Specs = self.root["inputs"]
        return specs

    @functools.cached_property
    def digest(self) -> str:
        """The same on every machine that has the same code, saved with the same flags."""
        import hashlib

        content = {name: (entry["source"], entry.get("overrides") or None) for name, entry in self.entries.items()}
        return hashlib.sha256(orjson.dumps([self.name, content], option=orjson.OPT_SORT_KEYS)).hexdigest()


class Library(EntryStore):
    """A saved workflow hides a built-in one of the same name."""

    def __init__(self, home: Home) -> None:
        super().__init__(home, "workflow")

    def names(self) -> list[str]:
        return sorted({*super().names(), *_builtins()})

    def get(self, name: str) -> Entry | None:
        return super().get(name) or _builtins().get(name)

    def bundle(self, name: str) -> Bundle:
        return Bundle(name, self._reach(self.require(name)))

    def _reach(self, root: Entry) -> dict[str, Entry]:
        found = {root["name"]: root}
        waiting = [root]
        for entry in waiting:
            for name in entry["depends_on"]:
                if name in found:
                    continue
                if not (needed := self.get(name)):
                    message = f"{entry['name']!r} depends on {name!r}, which is not saved."
                    raise NotFound(
                        message, Hint("Save that first: ", command("wf save", name=name).with_flags(file="FILE"), ".")
                    )
                found[name] = needed
                waiting.append(needed)
        return found

    def store(self, name: str, source: str, overrides: dict[str, Any], *, overwrite: bool = True) -> Entry:
        entry = {"name": name, **read_meta(source, overrides), "source": source, "overrides": overrides}

        def compose(before: Entry | None) -> Entry:
            if before and not overwrite:
                raise Exists(f"A workflow named {name!r} exists.", "Pass --overwrite, or choose another name.")
            _refuse_cycles(name, self._reach(entry))
            return entry

        return self.save(name, compose)

    def rename(self, name: str, new: str) -> None:
        if new in _builtins():
            raise self.taken(new)
        self._require_saved(name)
        super().rename(name, new)

    def remove(self, name: str) -> bool:
        if name in _builtins():
            self._require_saved(name)
        return super().remove(name)

    def _require_saved(self, name: str) -> None:
        if self.require(name).get("builtin"):
            raise Usage(f"{name!r} is built in.", f"Copy it instead: `cloakctl wf show {name} --source > copy.py`.")

    def dependents(self, name: str) -> list[str]:
        found = []
        for other in self.names():
            with contextlib.suppress(BadFormat):
                if other != name and (entry := self.get(other)) and name in entry["depends_on"]:
                    found.append(other)
        return found


def _refuse_cycles(name: str, entries: dict[str, Entry]) -> None:
    """A cycle may pass only through workflows that say `recursive`."""
    for start in (each for each, entry in entries.items() if not entry["recursive"]):
        paths = [[start]]
        seen = set()
        for path in paths:
            for following in entries[path[-1]]["depends_on"]:
                if following == start:
                    raise Usage(
                        f"Saving {name!r} would make a cycle: {' -> '.join([*path, start])}.",
                        'Remove one dependency, or set "recursive": True in every workflow of the cycle.',
                    )
                if following not in seen:
                    seen.add(following)
                    paths.append([*path, following])
