"""The maps that are under way on this machine. Each keeps its counts in `runtime/maps/`, for others to read."""

import contextlib
import os
import threading
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Protocol

from cloakctl.contract.declare import Result
from registry.errors import BadFormat
from registry.files import read_json, write_json
from registry.home import Home
from registry.processes import ProcessId
from registry.profiles import timestamp

FORMAT = 1
_UPDATE_SECONDS = 0.5


class Counts(Protocol):
    total: int
    succeeded: int
    failed: int


@contextlib.contextmanager
def publishing(home: Home, about: Result, counts: Counts) -> Iterator[None]:
    """In a thread, so that a row pays nothing for it. A file that cannot be written never fails the map."""
    path = home.root / "runtime" / "maps" / f"{os.urandom(8).hex()}.json"
    fixed = {"format": FORMAT, **about, "began": timestamp(), "process": asdict(ProcessId.of(os.getpid()))}
    ended = threading.Event()

    def publish() -> None:
        written = None
        while not ended.wait(_UPDATE_SECONDS):
            if (now := {"total": counts.total, "succeeded": counts.succeeded, "failed": counts.failed}) != written:
                with contextlib.suppress(OSError):
                    home.folder("runtime", "maps")
                    write_json(path, fixed | now, durable=False)
                    written = now
        with contextlib.suppress(OSError):
            path.unlink()

    (thread := threading.Thread(target=publish, daemon=True)).start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def running_maps(home: Home) -> list[Result]:
    """The oldest first. The file of one that was killed is deleted."""
    found = filter(None, map(_read, home.root.glob("runtime/maps/[0-9a-f]*.json")))
    return sorted(found, key=lambda each: (each["began"], each["id"]))


def _read(path: Path) -> Result | None:
    with contextlib.suppress(OSError, BadFormat, KeyError, TypeError):
        saved = read_json(path, FORMAT)
        if ProcessId(**saved["process"]).alive:
            keys = ("workflow", "out", "profiles", "began", "total", "succeeded", "failed")
            return {"id": path.stem, **{key: saved[key] for key in keys}}
        path.unlink()
    return None
