"""The flags with which an operator limits a server, and the gates that they make."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cloakctl.contract.gates import Gate, Gates, is_inside
from cloakctl.contract.options import OpenOptions
from cloakctl.contract.params import Arg, FileUse
from registry.errors import Usage
from registry.home import Home, check_name


def comma_separated(values: list[str] | None) -> list[str]:
    return [part.strip() for value in values or () for part in value.split(",") if part.strip()]


def opened_by(flag: str) -> str:
    return f"The operator can start the server with `{flag}`."


@dataclass(frozen=True)
class Limits:
    allow_code: Annotated[bool, Arg("Let callers save workflows, which are Python that runs as you.")] = False
    allow_import: Annotated[bool, Arg("Let callers bring in cookies, storage and `open --header`.")] = False
    allow_export: Annotated[bool, Arg("Let a login leave: cookie values, state, handoff, traces, full HAR.")] = False
    allow_launch: Annotated[
        bool, Arg("Let callers choose the binary, its flags, extensions, CAs, permissions, proxy or endpoint.")
    ] = False
    allow_secret_with_eval: Annotated[
        bool, Arg("Allow `act --secret` beside callers' JavaScript, which can read what it types.")
    ] = False
    allow_env: Annotated[list[str] | None, Arg("An environment variable that --text-env may read.")] = None
    files_dir: Annotated[
        Path | None, Arg("The only folder for callers' files; by default `files` in the home.", file=FileUse.FOLDER)
    ] = None
    profiles: Annotated[list[str] | None, Arg("Serve only these profiles.")] = None
    allow_localhost: Annotated[bool, Arg("Let pages reach this machine.")] = False
    allow_private_network: Annotated[bool, Arg("Let pages reach this machine and private networks.")] = False
    allowed_hosts: Annotated[list[str] | None, Arg("Let pages reach only these hosts and their subdomains.")] = None

    def gates(self, home: Home, closed: dict[str, str], max_live: int | None = None) -> Gates:
        """`closed` holds the gates that the two servers set in different ways."""
        flags = {
            Gate.CODE: (self.allow_code, "--allow-code"),
            Gate.IMPORT: (self.allow_import, "--allow-import"),
            Gate.EXPORT: (self.allow_export, "--allow-export"),
            Gate.ATTACH: (self.allow_export, "--allow-export"),
            Gate.LAUNCH: (self.allow_launch, "--allow-launch"),
        }
        shut: dict[str, str] = {gate.value: opened_by(flag) for gate, (given, flag) in flags.items() if not given}
        shut[Gate.OPERATOR.value] = "No flag allows it. The operator runs it on the server's machine."
        if Gate.EVAL not in closed and not self.allow_secret_with_eval:
            shut[Gate.SECRET.value] = (
                "It runs callers' JavaScript, which could read the secret. The operator can turn that off (`mcp"
                " --no-eval`, or `serve` without `--enable-eval`), or accept it with `--allow-secret-with-eval`."
            )
        profiles = _narrowing(self.profiles, "--profiles")
        network = OpenOptions(
            allow_localhost=self.allow_localhost,
            allow_private_network=self.allow_private_network,
            allowed_hosts=_narrowing(self.allowed_hosts, "--allowed-hosts"),
        )
        return Gates(
            closed=shut | {str(gate): hint for gate, hint in closed.items()},
            env_names=comma_separated(self.allow_env),
            profiles=profiles and [check_name(name) for name in profiles],
            network=network.tidied().network,
            files_dir=str(self._files_folder(home)),
            max_live=max_live,
        )

    def _files_folder(self, home: Home) -> Path:
        if self.files_dir is None:
            return home.folder("files")
        stores = (home.root, home.root / "profiles", home.root / "workflows")
        if any(is_inside(self.files_dir, store) for store in stores) and not is_inside(
            self.files_dir, home.root / "files"
        ):
            hint = "Name a folder outside it, or leave out --files-dir."
            raise Usage(f"{self.files_dir} is where the profiles are stored.", hint, field="files_dir")
        self.files_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return Path(os.path.abspath(self.files_dir))


def _narrowing(values: list[str] | None, flag: str) -> list[str] | None:
    """An unset shell variable must not turn a limit into none."""
    found = comma_separated(values)
    if values is not None and not found:
        raise Usage(f"{flag} is empty.", f"Name at least one, or leave out {flag} to allow all.")
    return found or None
