"""What a schedule runs, and the surroundings that it was added in."""

import os
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import orjson

from cloakctl.logins.vault.sealed import unseal
from registry.errors import Usage
from registry.home import KEY_VARIABLE, Home

_OF_THE_TICKER = ("CLOAKCTL_OWNER", "CLOAKCTL_TAB", "CLOAKCTL_SERVER", "CLOAKCTL_TOKEN", "CLOAKCTL_CDP_URL")


@dataclass(frozen=True)
class JobSecrets:
    pairs: list[str] = field(default_factory=list)  # As --set takes them.
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def values(self) -> list[str]:
        return [*(pair.partition("=")[2] for pair in self.pairs), *self.variables.values()]


@dataclass
class Job:
    profile: str
    cwd: str
    timeout: float
    workflow: str | None = None
    skill: str | None = None
    keep_alive: bool = False
    pairs: list[str] = field(default_factory=list)
    inputs: str | None = None
    out: str | None = None
    map_options: dict[str, bool | int | float | str | list[str]] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)
    key_file: str | None = None
    sealed: dict[str, str] | None = None  # Its `JobSecrets`.
    secret_names: list[str] = field(default_factory=list)

    def check_kind(self) -> None:
        if (self.workflow is not None) + (self.skill is not None) + self.keep_alive != 1:
            hint = "Pass one of --workflow NAME, --skill NAME and --keep-alive."
            raise Usage("A schedule runs exactly one thing.", hint, field="workflow")

    @property
    def label(self) -> str:
        return "keep-alive" if self.keep_alive else f"skill {self.skill}" if self.skill else f"workflow {self.workflow}"

    def path(self, given: str, when: datetime | None) -> Path:
        """With no time, `{date}` and `{time}` stay."""
        return Path(self.cwd, os.path.expanduser(filled(given, when) if when else given))

    def secrets(self, home: Home) -> JobSecrets:
        return JobSecrets(**orjson.loads(unseal(self.sealed, home))) if self.sealed else JobSecrets()

    def process_environment(self, home: Home) -> dict[str, str]:
        """Cron and systemd give a tick next to nothing, so a run gets what `schedule add` had."""
        inherited = {name: value for name, value in os.environ.items() if name not in _OF_THE_TICKER}
        if self.key_file and os.path.exists(self.key_file) and "CREDENTIALS_DIRECTORY" not in inherited:
            inherited[KEY_VARIABLE] = self.key_file
        return {**inherited, **self.environment, "CLOAKCTL_HOME": str(home.root)}


def has_placeholder(text: str) -> bool:
    return "{date}" in text or "{time}" in text


def filled(text: str, when: datetime) -> str:
    return text.replace("{date}", f"{when:%Y-%m-%d}").replace("{time}", f"{when:%H%M%S}")
