"""An engine's folder in the home: builds named by their digest, and `current`, a link to the one in use."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import filelock
import psutil

from cloakctl.contract.gates import is_inside
from registry.errors import ProfileBusy
from registry.files import sync_folder
from registry.home import Home

_DIGEST_CHARS = 16


class InstalledBuilds:
    def __init__(self, home: Home, engine: str) -> None:
        self._folder = home.folder("engines", engine)
        self._current = self._folder / "current"
        self.program = self._current / engine

    @contextlib.contextmanager
    def staging(self, seconds: float) -> Iterator[Path]:
        """An empty folder on the same file system. One install runs at a time."""
        stage = self._folder / "stage"
        try:
            lock = filelock.FileLock(self._folder / "lock").acquire(seconds)
        except filelock.Timeout:
            raise ProfileBusy("Another install of this engine is still running.", "Wait for it to end.") from None
        with lock:
            shutil.rmtree(stage, ignore_errors=True)  # What a killed install left.
            stage.mkdir()
            try:
                yield stage
            finally:
                shutil.rmtree(stage, ignore_errors=True)

    def holds(self, sha256: str) -> bool:
        return self._current.resolve().name.startswith(f"build-{sha256[:_DIGEST_CHARS]}")

    def swap_in(self, staged: Path, sha256: str) -> None:
        build = staged.rename(self._folder / f"build-{sha256[:_DIGEST_CHARS]}-{os.urandom(2).hex()}")
        link = staged.with_name("next")
        link.symlink_to(build.name)
        sync_folder(self._folder)
        link.replace(self._current)
        running = [exe for process in psutil.process_iter(["exe"]) if (exe := process.info["exe"])]
        for old in self._folder.glob("build-*"):
            if old != build and not any(is_inside(exe, old) for exe in running):  # A browser starts helpers from it.
                shutil.rmtree(old, ignore_errors=True)
