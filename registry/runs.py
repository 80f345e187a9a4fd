"""The runs of a skill or workflow: one file a run, and a tally that listing reads."""

import contextlib
import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, TypedDict

import orjson

from registry.entries import Entry, EntryStore
from registry.errors import BadFormat, NotFound
from registry.files import read_json, write_bytes, write_json
from registry.profiles import timestamp

FORMAT = 1
INLINE_CHARS = 4000
STALE_DAYS = 30
KEPT_RUNS = 1000
KEPT_OUTPUT_BYTES = 200 << 20
KEPT_SCREENSHOT_BYTES = 50 << 20
_STAMP_FORM = "%Y%m%dT%H%M%S.%fZ"
_STAMP = re.compile(r"\d{8}T\d{6}\.\d{6}Z")
_NEVER_RUN = {"runs": 0, "cleanRuns": 0, "lastRun": None, "lastOk": None, "stamp": None, "revision": None}


class Health(TypedDict):
    runs: int
    cleanRuns: int
    lastRun: str | None
    lastOk: bool | None
    ageDays: int | None
    stale: bool


class Runs:
    def __init__(self, store: EntryStore, entry: Entry) -> None:
        self._store = store
        self._entry = entry
        self._name: str = entry["name"]

    @property
    def _folder(self) -> Path:
        return Path(self._store.root, self._name, "runs")

    def _tally(self) -> dict[str, Any]:
        with contextlib.suppress(FileNotFoundError):
            return read_json(f"{self._store.root}/{self._name}/tally.json", FORMAT)
        return _NEVER_RUN

    def health(self) -> Health:
        """Stale: the present revision failed its last run, or nothing has happened to it for STALE_DAYS."""
        tally = self._tally()
        touched = max(tally["lastRun"] or "", self._entry["updated"] or "")
        age = (datetime.now(UTC) - datetime.fromisoformat(touched)).days if touched else None
        broken = tally["lastOk"] is False and tally["revision"] == self._entry["revision"]
        return {
            "runs": tally["runs"],
            "cleanRuns": tally["cleanRuns"],
            "lastRun": tally["lastRun"],
            "lastOk": tally["lastOk"],
            "ageDays": age,
            "stale": not self._entry.get("builtin") and (broken or (age or 0) >= STALE_DAYS),
        }

    def add(self, run: dict[str, Any], failures: list[dict[str, Any]] | None = None) -> dict[str, Any]:
        """Returns the `stamp`, and the `outputPath` of long outputs. Nothing, if the entry was removed meanwhile."""
        with self._store.locked():
            if not self._follow_rename():
                return {}
            folder = self._store.home.folder(self._store.root.name, self._name, "runs")
            tally = self._tally()
            stamp = _stamp_after(tally["stamp"])
            record = {"format": FORMAT, "stamp": stamp, "ts": timestamp(), "revision": self._entry["revision"], **run}
            noted: dict[str, Any] = {"stamp": stamp}
            if len(text := orjson.dumps(run.get("outputs")).decode()) > INLINE_CHARS:
                write_json(self._spill(stamp), run["outputs"])
                record |= {"outputs": text[:INLINE_CHARS], "truncated": True}
                noted["outputPath"] = str(self._spill(stamp))
            if failures:
                write_json(self._failures_path(stamp), {"format": FORMAT, "causes": failures})
            write_json(folder / f"{stamp}.json", record, overwrite=False)
            counts = {"runs": tally["runs"] + 1, "cleanRuns": tally["cleanRuns"] + run["ok"]}
            last = {"lastRun": record["ts"], "lastOk": run["ok"], "stamp": stamp, "revision": record["revision"]}
            write_json(folder.with_name("tally.json"), {"format": FORMAT, **counts, **last})
            self._bound(with_outputs="outputPath" in noted or bool(failures))
        return noted

    def _bound(self, with_outputs: bool) -> None:
        """The oldest go first. Call with the lock held."""
        stamps, room = self.stamps(), KEPT_OUTPUT_BYTES
        keep = KEPT_RUNS
        for at, stamp in enumerate(stamps[:keep] if with_outputs else ()):
            room -= sum(path.stat().st_size for path in self._attachments(stamp) if path.exists())
            if room < 0:
                keep = max(at, 1)
                break
        self._drop(stamps[keep:])

    def _drop(self, stamps: list[str]) -> None:
        for stamp in stamps:
            for path in self._attachments(stamp):
                path.unlink(missing_ok=True)
            (self._folder / f"{stamp}.json").unlink()
        for path in self._screenshots() if stamps else ():
            if path.stem <= stamps[0]:  # It was taken before the newest of those runs ended.
                path.unlink()

    def add_screenshot(self, jpeg: bytes) -> Path | None:
        """The oldest make room for it. None, if the entry was removed meanwhile."""
        with self._store.locked():
            if not self._follow_rename():
                return None
            older, room = self._screenshots(), KEPT_SCREENSHOT_BYTES - len(jpeg)
            folder = self._store.home.folder(self._store.root.name, self._name, "screenshots")
            path = folder / f"{_stamp_after(older[0].stem if older else None)}.jpg"
            write_bytes(path, jpeg, durable=False)
            for each in older:
                if (room := room - each.stat().st_size) < 0:
                    each.unlink()
        return path

    def _screenshots(self) -> list[Path]:
        """Newest first."""
        paths = self._folder.with_name("screenshots").glob("*.jpg")
        return sorted((path for path in paths if _STAMP.fullmatch(path.stem)), reverse=True)

    def screenshot(self, path: str) -> bytes | None:
        """Only the name counts: the entry may have been renamed, and the path comes from a file that users edit."""
        if _STAMP.fullmatch(stamp := Path(path).stem):
            with contextlib.suppress(FileNotFoundError):
                return (self._folder.with_name("screenshots") / f"{stamp}.jpg").read_bytes()
        return None

    def failures(self, stamp: str) -> list[dict[str, Any]]:
        """Those of a map, by cause."""
        with contextlib.suppress(FileNotFoundError):
            return list(read_json(self._failures_path(stamp), FORMAT)["causes"])
        return []

    def _follow_rename(self) -> bool:
        if self._entry.get("builtin"):
            return True
        for name in (self._name, *self._store.names()):
            with contextlib.suppress(BadFormat):
                if (found := self._store.get(name)) and found["id"] == self._entry["id"]:
                    self._name = name
                    return True
        return False

    def _spill(self, stamp: str) -> Path:
        return self._folder / f"{stamp}.outputs.json"

    def _failures_path(self, stamp: str) -> Path:
        return self._folder / f"{stamp}.failures.json"

    def _attachments(self, stamp: str) -> tuple[Path, Path]:
        return self._spill(stamp), self._failures_path(stamp)

    def stamps(self) -> list[str]:
        """Newest first."""
        names = os.listdir(self._folder) if self._folder.is_dir() else ()
        stems = (name.removesuffix(".json") for name in names if name.endswith(".json"))
        return sorted(filter(_STAMP.fullmatch, stems), reverse=True)

    def read(self, stamp: str, *, whole: bool = False) -> dict[str, Any]:
        if not _STAMP.fullmatch(stamp) or not (self._folder / f"{stamp}.json").exists():
            raise NotFound(f"{self._name!r} has no run {stamp[:40]!r}.", "Copy a `stamp` from its list of runs.")
        record = read_json(self._folder / f"{stamp}.json", FORMAT)
        del record["format"]
        if record.get("truncated"):
            record["outputPath"] = str(self._spill(stamp))
            if whole:
                record |= {"outputs": orjson.loads(self._spill(stamp).read_bytes()), "truncated": False}
        return record

    def latest(self, limit: int) -> list[dict[str, Any]]:
        with self._store.locked():  # Or a prune could take a run between the listing and the reading.
            return [self.read(stamp) for stamp in self.stamps()[:limit]]

    def prune(self, keep: int) -> tuple[int, int]:
        """Returns how many were kept and dropped. The tally still counts them all."""
        with self._store.locked():
            stamps = self.stamps()
            self._drop(stamps[keep:])
        return len(stamps[:keep]), len(stamps[keep:])


def _stamp_after(last: str | None) -> str:
    """Later than the last one, even within a microsecond or after the clock was set back."""
    now = datetime.now(UTC)
    if last:
        now = max(now, datetime.fromisoformat(last) + timedelta(microseconds=1))
    return now.strftime(_STAMP_FORM)


def stale_names(store: EntryStore) -> list[str]:
    """An entry that cannot be read counts as stale."""
    stale = []
    for name in store.names():
        try:
            if (entry := store.get(name)) and Runs(store, entry).health()["stale"]:
                stale.append(name)
        except BadFormat:
            stale.append(name)
    return stale
