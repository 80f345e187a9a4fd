"""The limits that a server's operator sets. A door sends them with every call; no argument can widen them."""

import enum
import os
from dataclasses import asdict, dataclass
from typing import Any

from cloakctl.network_rules import NetworkRules
from registry.errors import NotAllowed


class Gate(enum.StrEnum):
    EVAL = "eval"  # Running JavaScript in a page.
    CODE = "code"  # Saving workflow code.
    IMPORT = "import"  # Bringing a login in.
    EXPORT = "export"  # Carrying a login out.
    LAUNCH = "launch"  # Choosing the binary, its arguments, a proxy or an endpoint.
    OPERATOR = "operator"  # Verbs for the person at the machine.


# Result fields that a closed gate removes, at any depth.
GATED_FIELDS = {Gate.EXPORT: ("wsEndpoint",)}


@dataclass(frozen=True)
class Gates:
    """`closed` maps each closed gate to the sentence that says how to open it. None means no limit."""

    closed: dict[str, str]
    env_names: list[str] | None = None
    files_dir: str | None = None
    profiles: list[str] | None = None
    network: NetworkRules | None = None

    def document(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> "Gates":
        network = document["network"] and NetworkRules(**document["network"])
        return cls(**{**document, "network": network})

    def require(self, gate: Gate, what: str) -> None:
        if gate in self.closed:
            raise NotAllowed(f"This server does not allow {what}.", self.closed[gate])

    def require_env(self, name: str) -> None:
        if self.env_names is not None and name not in self.env_names:
            raise NotAllowed(f"This server may not read ${name}.", f"Start the server with `--allow-env {name}`.")

    def require_profile(self, name: str) -> None:
        if self.profiles is not None and name not in self.profiles:
            raise NotAllowed(f"This server may not use profile {name!r}.", "Add it to the server's `--profiles`.")

    def require_path(self, path: str) -> None:
        if self.files_dir is None:
            return
        folder = os.path.realpath(self.files_dir)
        if os.path.commonpath((folder, os.path.realpath(path))) != folder:
            raise NotAllowed(
                f"{path} is outside this server's files folder.",
                f"Use a path inside {self.files_dir}, or start the server with another `--files-dir`.",
            )

    def require_network(self, profile: str, rules: NetworkRules) -> None:
        if self.network and (flag := rules.wider_than(self.network)):
            raise NotAllowed(
                f"Profile {profile!r} may reach more of the network than this server allows.",
                f"Use another profile, or change the server's `{flag}`.",
            )

    def withhold(self, value: Any) -> Any:
        names = {name for gate, fields in GATED_FIELDS.items() if gate in self.closed for name in fields}
        return _without(value, names) if names else value


def _without(value: Any, names: set[str]) -> Any:
    if isinstance(value, dict):
        return {key: _without(item, names) for key, item in value.items() if key not in names}
    return [_without(item, names) for item in value] if isinstance(value, list) else value


UNGATED = Gates(closed={})
