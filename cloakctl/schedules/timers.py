"""Having systemd, cron or launchd run `schedule tick` each minute."""

import abc
import contextlib
import os
import plistlib
import pwd
import shlex
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

from registry.errors import FileError, Unsupported, Usage
from registry.files import write_bytes
from registry.home import Home

_COMMAND_SECONDS = 20
_MAX_CRON_CHARS = 990  # Vixie cron cuts a longer command.


def _run(*command: str, given: bytes = b"") -> "subprocess.CompletedProcess[bytes]":
    """A program that is missing or stuck fails like any other."""
    environment = {**os.environ, "LC_ALL": "C"}
    try:
        return subprocess.run(command, input=given, capture_output=True, env=environment, timeout=_COMMAND_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 127, b"", f"{command[0]} failed: {type(error).__name__}".encode())


def _complaint(done: "subprocess.CompletedProcess[bytes]") -> str:
    return " ".join(done.stderr.decode(errors="replace").split())[:200].rstrip(".") or f"status {done.returncode}"


class Timer(abc.ABC):
    kind: str

    def __init__(self, home: Home) -> None:
        is_usual = home.root == Path("~/.cloakctl").expanduser()
        # Each home has a timer of its own.
        self.name = "cloakctl-tick" + ("" if is_usual else f"-{zlib.crc32(os.fsencode(home.root)):08x}")
        script = Path(sys.executable).with_name("cloakctl")
        program = [str(script)] if script.exists() else [sys.executable, "-P", "-m", "cloakctl"]
        self.command = [*program, "schedule", "tick"]
        self.environment = {"CLOAKCTL_HOME": str(home.root)}

    def _require_plain(self, words: list[str], forbidden: str) -> None:
        for word in words:
            if not word.isprintable() or any(char in word for char in forbidden):
                raise Usage(
                    f"{self.kind} cannot be given the path {word!r}.",
                    "Move it to a path without quotes, backslashes or control characters, or use another --with.",
                )

    @abc.abstractmethod
    def files(self) -> dict[str, str]:
        """What `install` writes, by path. The first is the timer itself."""

    @abc.abstractmethod
    def install(self) -> str | None:
        """Returns why it is not running, if it is not."""

    @abc.abstractmethod
    def is_installed(self) -> bool: ...

    @abc.abstractmethod
    def uninstall(self) -> None: ...

    @property
    @abc.abstractmethod
    def path(self) -> str: ...

    def logout_warning(self) -> str | None:
        return None

    def _write_files(self) -> None:
        for path, text in self.files().items():
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            write_bytes(Path(path), text.encode())


class Systemd(Timer):
    kind = "systemd"

    @property
    def _folder(self) -> Path:
        config = os.environ.get("XDG_CONFIG_HOME", "")
        return Path(config if os.path.isabs(config) else os.path.expanduser("~/.config"), "systemd", "user")

    @property
    def path(self) -> str:
        return str(self._folder / f"{self.name}.timer")

    @property
    def _link(self) -> Path:
        return self._folder / "timers.target.wants" / f"{self.name}.timer"

    def files(self) -> dict[str, str]:
        self._require_plain(self.command, "\\\"'")
        self._require_plain(list(self.environment.values()), "")

        def quote(word: str) -> str:
            return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'

        timer = (
            "[Unit]\nDescription=Run cloakctl's schedules each minute\n\n"
            "[Timer]\nOnCalendar=minutely\nAccuracySec=1s\n\n"
            "[Install]\nWantedBy=timers.target\n"
        )
        service = (
            "[Unit]\nDescription=Run cloakctl's schedules that are due\n\n"
            "[Service]\nType=oneshot\n"
            + "".join(f"Environment={quote(f'{name}={value}')}\n" for name, value in self.environment.items())
            + "# systemd starts no second tick while one waits for a long run, so this one goes on ticking.\n"
            f"ExecStart={' '.join([quote(self.command[0]), *self.command[1:]])} --until-idle\n"
            "# A browser that stays open, and a message on its way, must outlive the tick.\n"
            "KillMode=process\n"
        )
        return {self.path: timer, str(self._folder / f"{self.name}.service"): service}

    def install(self) -> str | None:
        self._write_files()
        _run("systemctl", "--user", "daemon-reload")
        if not (done := _run("systemctl", "--user", "enable", "--now", f"{self.name}.timer")).returncode:
            return None
        return (
            f"The timer is written but is not running: {_complaint(done)}. In a login session, run"
            f" `systemctl --user enable --now {self.name}.timer`. Or use `--with cron`."
        )

    def is_installed(self) -> bool:
        return os.path.lexists(self.path)

    def uninstall(self) -> None:
        _run("systemctl", "--user", "disable", "--now", f"{self.name}.timer")
        for path in (self._link, Path(self.path), self._folder / f"{self.name}.service"):
            path.unlink(missing_ok=True)
        _run("systemctl", "--user", "daemon-reload")

    def logout_warning(self) -> str | None:
        user = str(os.getuid())
        with contextlib.suppress(KeyError):
            user = pwd.getpwuid(os.getuid()).pw_name
        asked = _run("loginctl", "show-user", user, "--property=Linger")
        if b"yes" in asked.stdout or (asked.returncode and Path("/var/lib/systemd/linger", user).exists()):
            return None
        return f"The timer stops at logout. To keep it running, run `loginctl enable-linger {shlex.quote(user)}`."


class Cron(Timer):
    kind = "cron"

    @property
    def path(self) -> str:
        return "crontab"

    def files(self) -> dict[str, str]:
        self._require_plain([*self.command, *self.environment.values()], "\\")  # Crons differ over backslashes.
        words = [
            *(f"{name}={shlex.quote(value)}" for name, value in self.environment.items()),
            shlex.join(self.command),
        ]
        line = f"{' '.join(words)} >/dev/null # {self.name}".replace("%", "\\%")
        if len(line.encode()) > _MAX_CRON_CHARS:
            raise Usage("The paths are too long for a line of cron.", "Use shorter ones, or another --with.")
        return {self.path: f"* * * * * {line}\n"}

    def _read(self) -> list[bytes]:
        """A table that cannot be read is never taken for an empty one, which would then be written over it."""
        if not shutil.which("crontab"):
            raise Unsupported("There is no `crontab` command.", "Install cron, or keep `cloakctl serve` running.")
        done = _run("crontab", "-l")
        if not done.returncode:
            return done.stdout.removesuffix(b"\n").split(b"\n") if done.stdout else []
        if done.returncode == 1 and (not done.stderr or b"no crontab" in done.stderr or b"No such file" in done.stderr):
            return []
        raise FileError(
            f"The crontab cannot be read: {_complaint(done)}.", "Check `crontab -l`, or use another --with."
        )

    def _is_ours(self, line: bytes) -> bool:
        return line.rstrip().endswith(f"# {self.name}".encode())

    def _write(self, ours: str) -> None:
        table = b"".join(line + b"\n" for line in self._read() if not self._is_ours(line)) + ours.encode()
        if (done := _run("crontab", "-", given=table)).returncode:
            raise FileError(f"The crontab was not changed: {_complaint(done)}.", "Check `crontab -e`.")

    def install(self) -> str | None:
        import psutil

        self._write(self.files()[self.path])
        names = (process.info["name"] for process in psutil.process_iter(["name"]))
        if sys.platform == "darwin" or not {"cron", "crond", "fcron"}.isdisjoint(names):  # launchd starts cron.
            return None
        return "The line is written, but no cron daemon was seen running. Start it, as with `sudo service cron start`."

    def is_installed(self) -> bool:
        return bool(shutil.which("crontab")) and any(map(self._is_ours, self._read()))

    def uninstall(self) -> None:
        self._write("")


class Launchd(Timer):
    kind = "launchd"

    @property
    def path(self) -> str:
        return os.path.expanduser(f"~/Library/LaunchAgents/{self.name}.plist")

    def files(self) -> dict[str, str]:
        self._require_plain([*self.command, *self.environment.values()], "")
        agent = {
            "Label": self.name,
            "ProgramArguments": [*self.command, "--until-idle"],
            "EnvironmentVariables": self.environment,
            "StartInterval": 60,
            "RunAtLoad": True,
            "AbandonProcessGroup": True,
        }
        return {self.path: plistlib.dumps(agent).decode()}

    def install(self) -> str | None:
        self._write_files()
        _run("launchctl", "bootout", f"gui/{os.getuid()}/{self.name}")
        if not (done := _run("launchctl", "bootstrap", f"gui/{os.getuid()}", self.path)).returncode:
            return None
        return f"The agent is written but is not running: {_complaint(done)}. It starts at your next login."

    def is_installed(self) -> bool:
        return os.path.lexists(self.path)

    def uninstall(self) -> None:
        _run("launchctl", "bootout", f"gui/{os.getuid()}/{self.name}")
        Path(self.path).unlink(missing_ok=True)

    def logout_warning(self) -> str | None:
        return "A launchd agent stops at logout. To keep it running, stay logged in or use `--with cron`."


TIMERS: dict[str, type[Timer]] = {timer.kind: timer for timer in (Systemd, Cron, Launchd)}


def usual_kind() -> str:
    if sys.platform == "darwin":
        return Launchd.kind
    if not _run("systemctl", "--user", "show-environment").returncode:
        return Systemd.kind
    if shutil.which("crontab"):
        return Cron.kind
    raise Unsupported(
        "This machine has neither a systemd user session nor cron.",
        "Install cron, or keep `cloakctl serve` running, which ticks by itself.",
    )
