"""Who keeps a profile: a kernel lock decides, and a record says which processes hold it."""

import contextlib
import os
import shutil
import socket
from dataclasses import asdict, dataclass
from pathlib import Path

from registry.errors import BadFormat, ProfileBusy
from registry.files import read_json, write_json
from registry.hints import Hint, command
from registry.processes import ProcessId
from registry.profiles import Profile

FORMAT = 1
FLUSH_SECONDS = 0.5  # What an orphaned browser gets to finish flushing before it is killed.
SOCKET_FOLDER_PREFIX = "cloakctl-socket-"


@dataclass(frozen=True)
class Holder:
    keeper: ProcessId
    browser: ProcessId | None


class KeeperLock:
    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        runtime = profile.home.root / "runtime"
        self.socket_path = runtime / f"{profile.name}.sock"
        self._record = runtime / f"{profile.name}.json"
        self._held = contextlib.ExitStack()

    def recorded(self) -> Holder | None:
        try:
            saved = read_json(self._record, FORMAT)
            holder = Holder(ProcessId(**saved["keeper"]), saved["browser"] and ProcessId(**saved["browser"]))
            return holder if self._is_ours(saved.get("folder"), holder) else None
        except (FileNotFoundError, BadFormat, KeyError, TypeError):
            return None

    def _folder_id(self) -> list[int]:
        found = self._record.parent.stat()
        return [found.st_dev, found.st_ino]

    def _is_ours(self, folder: list[int] | None, holder: Holder) -> bool:
        """A copy of the home has the original's record, whose processes it must leave alone."""
        if folder is not None:
            return folder == self._folder_id()
        import psutil  # An earlier release wrote it.

        with contextlib.suppress(psutil.Error, OSError, KeyError):
            return self.profile.home.root.samefile(psutil.Process(holder.keeper.pid).environ()["CLOAKCTL_HOME"])
        return True

    def holder(self) -> Holder | None:
        recorded = self.recorded()
        return recorded if recorded and recorded.keeper.alive else None

    @property
    def stale(self) -> bool:
        return self._record.exists() and not self.holder()

    def acquire(self, wait: float = 0) -> bool:
        """Take the lock, and clear away whatever a dead holder left."""
        import filelock

        # The lock file is never deleted: two processes could then lock two different files.
        lock = filelock.FileLock(self.profile.home.folder("runtime") / f"{self.profile.name}.lock", mode=0o600)
        try:
            self._held.enter_context(lock.acquire(timeout=wait, poll_interval=0.01))
        except filelock.Timeout:
            return False
        left = self.recorded()
        if left and left.browser and not left.browser.wait(FLUSH_SECONDS):
            left.browser.kill_tree()
        self._clear()
        return True

    def __enter__(self) -> "KeeperLock":
        if not self.acquire(wait=2):
            name = self.profile.name
            raise ProfileBusy(
                f"Profile {name!r} is in use.", Hint("Stop it with ", command("close", profile=name), ".")
            )
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def publish(self, browser_pid: int | None) -> None:
        holder = Holder(ProcessId.of(os.getpid()), ProcessId.of(browser_pid) if browser_pid else None)
        write_json(self._record, {"format": FORMAT, **asdict(holder), "folder": self._folder_id()}, durable=False)

    def release(self) -> None:
        self._clear()
        self._held.close()

    def _clear(self) -> None:
        if self.socket_path.is_symlink() and self.recorded():
            folder = self.socket_path.readlink().parent
            if folder.name.startswith(SOCKET_FOLDER_PREFIX):
                shutil.rmtree(folder, ignore_errors=True)
        self.socket_path.unlink(missing_ok=True)
        self._record.unlink(missing_ok=True)


def clear_singleton_files(data_dir: Path) -> None:
    """Remove Chromium's own lock unless its browser lives. Call with the keeper's lock held."""
    is_alive = False
    with contextlib.suppress(OSError):
        host, _, pid = os.readlink(data_dir / "SingletonLock").rpartition("-")
        is_alive = host == socket.gethostname() and pid.isdigit() and ProcessId.of(int(pid)).alive
        if is_alive and _uses(int(pid), data_dir):
            raise ProfileBusy(
                f"A browser that cloakctl did not start (process {pid}) is using {data_dir}.",
                f"Close that browser, or run `kill {pid}`.",
            )
    if not is_alive:  # Else this may be a copy of a running browser's folder.
        with contextlib.suppress(OSError):  # A killed Chromium also leaves a folder in the temporary directory.
            folder = (data_dir / "SingletonSocket").readlink().parent
            for name in ("SingletonSocket", "SingletonCookie"):
                (folder / name).unlink(missing_ok=True)
            folder.rmdir()
    for name in ("SingletonLock", "SingletonSocket", "SingletonCookie"):
        (data_dir / name).unlink(missing_ok=True)


def _uses(pid: int, data_dir: Path) -> bool:
    """Chromium's lock has no start time, so a reused pid is told apart by the files that it has open."""
    import psutil

    try:
        process = psutil.Process(pid)
        inside = f"{data_dir.resolve()}{os.sep}"
        return str(data_dir) in " ".join(process.cmdline()) or any(
            file.path.startswith(inside) for file in process.open_files()
        )
    except psutil.Error:
        return False
