"""The stored channels: `notify/NAME.json`, each with its encrypted URL and the messages that it is still owed."""

import contextlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from cloakctl.contract.declare import Result
from registry.errors import BadFormat, CloakError, NotFound, explain
from registry.files import NewerFormat, folder_lock, read_json, valid_fields, write_json
from registry.hints import Hint, command, did_you_mean
from registry.home import NAME, Home, check_name

FORMAT = 1


@dataclass
class Pending:
    id: str
    event: str
    title: str
    body: str
    queued: float


@dataclass
class Channel:
    service: str
    on: list[str]
    url: dict[str, str]  # Sealed.
    last_sent: str | None = None
    last_error: str | None = None
    failures: int = 0  # In a row.
    failed_at: float = 0
    pending: list[Pending] = field(default_factory=list)
    told: list[str] = field(default_factory=list)  # "TOPIC KIND CAUSE", for each trouble that has not ended.


class Channels:
    def __init__(self, home: Home) -> None:
        self.home = home
        self._folder = home.root / "notify"

    def path(self, name: str) -> Path:
        return self._folder / f"{check_name(name, 'channel')}.json"

    def lock_path(self, name: str) -> Path:
        """Held by the process that is sending to the channel."""
        return self.home.folder("runtime", "notify") / f"{name}.lock"

    def locked(self) -> contextlib.AbstractContextManager[None]:
        return folder_lock(self.home.folder("notify"))

    def names(self) -> list[str]:
        return sorted(path.stem for path in self._folder.glob("*.json") if NAME.fullmatch(path.stem))

    def read(self, name: str) -> Channel:
        path = self.path(name)
        hint = Hint("Run ", command("notify rm", name=name), ", and add it again.")
        try:
            saved = valid_fields(Channel, read_json(path, FORMAT))
        except FileNotFoundError:
            listed = Hint(command("notify list"), " shows them.")
            raise NotFound(f"There is no channel {name!r}.", did_you_mean(name, self.names()) or listed) from None
        except NewerFormat:
            raise
        except BadFormat as error:
            raise BadFormat(error.message, hint) from None
        pending = [valid_fields(Pending, each) for each in saved.get("pending", ())]
        if not (
            _is_whole(Channel, saved)
            and all(_is_whole(Pending, each) for each in pending)
            and all(isinstance(word, str) for word in (*saved["on"], *saved["told"], *saved["url"].values()))
        ):
            raise BadFormat(f"{path} is damaged: a field is missing or has the wrong type.", hint)
        return Channel(**{**saved, "pending": [Pending(**each) for each in pending]})

    def write(self, name: str, channel: Channel) -> None:
        """Call with the lock held."""
        write_json(self.path(name), {"format": FORMAT, **asdict(channel)})

    @contextlib.contextmanager
    def editing(self, name: str) -> Iterator[Channel]:
        with self.locked():
            channel = self.read(name)
            before = asdict(channel)
            yield channel
            if asdict(channel) != before:
                self.write(name, channel)

    def summary(self, name: str) -> Result:
        try:
            channel = self.read(name)
        except (CloakError, OSError) as error:
            return {"name": name, "damaged": True, "ok": False, "lastError": explain(error).message}
        shown = {"name": name, "service": channel.service, "on": channel.on, "ok": not channel.last_error}
        return {
            **shown,
            "lastSent": channel.last_sent,
            "lastError": channel.last_error,
            "pending": len(channel.pending),
        }

    def problems(self) -> Iterator[tuple[str, str]]:
        """For `doctor`: what is wrong, and how to repair it."""
        for name in self.names():
            try:
                channel = self.read(name)
            except (CloakError, OSError) as error:
                yield explain(error).message, explain(error).hint
                continue
            if channel.last_error:
                fix = Hint("Repair the channel or add it again, then run ", command("notify test", name=name), ".")
                yield f"Messages do not reach notification channel {name!r}: {channel.last_error}", fix


def _is_whole(kind: type, saved: dict[str, Any]) -> bool:
    return len(saved) == len(fields(kind))
