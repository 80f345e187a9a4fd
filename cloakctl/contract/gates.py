"""The limits that a server's operator sets. A server sends them with every call; no argument can widen them."""

import enum
import os
from dataclasses import asdict, dataclass, replace
from typing import Any

from cloakctl.contract.network_rules import NetworkRules
from registry.errors import NotAllowed
from registry.home import Home, key_path


class Gate(enum.StrEnum):
    EVAL = "eval"  # Running JavaScript in a page.
    SECRET = "secret"  # Typing from the vault, into a page where the caller's JavaScript could read it.
    CODE = "code"  # Saving workflow code.
    IMPORT = "import"  # Bringing a login in.
    EXPORT = "export"  # Carrying a login out.
    ATTACH = "attach"  # Raw CDP, which goes around every other gate.
    LAUNCH = "launch"  # Choosing the binary, its arguments, a proxy or an endpoint.
    OPERATOR = "operator"  # Verbs for the person at the machine.


# Result fields that a closed gate removes, at any depth.
GATED_FIELDS = {Gate.ATTACH: ("wsEndpoint", "httpEndpoint")}


@dataclass(frozen=True)
class Gates:
    """`closed` maps each closed gate to the sentence that says how to open it. None means no limit."""

    closed: dict[str, str]
    env_names: list[str] | None = None
    files_dir: str | None = None
    profiles: list[str] | None = None
    network: NetworkRules | None = None
    max_live: int | None = None

    def document(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> "Gates":
        network = document["network"] and NetworkRules(**document["network"])
        return cls(**{**document, "network": network})

    def opened(self, gate: Gate) -> "Gates":
        """For code that the operator wrote or approved."""
        return replace(self, closed={name: hint for name, hint in self.closed.items() if name != gate})

    def require(self, gate: Gate, what: str) -> None:
        if gate in self.closed:
            raise NotAllowed(f"This server does not allow {what}.", self.closed[gate])

    def require_env(self, name: str) -> None:
        if self.env_names is not None and name not in self.env_names:
            raise NotAllowed(f"This server may not read ${name}.", f"Start the server with `--allow-env {name}`.")

    def require_profile(self, name: str) -> None:
        if self.profiles is not None and name not in self.profiles:
            raise NotAllowed(f"This server may not use profile {name!r}.", "Add it to the server's `--profiles`.")

    def require_path(self, path: str, home: Home) -> None:
        if (folder := self.files_dir) is None:
            return
        # A write replaces a link rather than follow it, so the link's own place counts as well as its target.
        places = [path, os.path.dirname(path)] if os.path.islink(path) else [path]
        if not all(is_inside(place, folder) for place in places):
            raise NotAllowed(
                f"{path} is outside this server's files folder.",
                f"Use a path inside {folder}, or start the server with another `--files-dir`.",
            )
        if is_inside(path, key_path()):
            raise NotAllowed(f"{path} is the vault's key, which no `--files-dir` opens.", "Use another path.")
        for stored in (home.root, home.root / "profiles", home.root / "workflows"):
            if any(is_inside(place, stored) for place in places) and not is_inside(folder, stored):
                raise NotAllowed(
                    f"{path} is among the stored profiles, which no `--files-dir` opens.",
                    f"Use another path inside {folder}.",
                )

    def require_network(self, profile: str, rules: NetworkRules) -> None:
        if self.network and (flag := rules.wider_than(self.network)):
            remedy = {
                "--allow-file-access": f"No server allows `{flag}`",
                "--allowed-hosts": f"The operator can widen the server's `{flag}`, or narrow the profile's",
            }.get(flag, f"The operator can start the server with `{flag}`")
            raise NotAllowed(
                f"The network policy for profile {profile!r} is wider than this server allows.",
                f"{remedy}. Or use another profile.",
            )

    def withhold(self, value: Any) -> Any:
        names = {name for gate, fields in GATED_FIELDS.items() if gate in self.closed for name in fields}
        return _without(value, names) if names else value


def is_inside(path: str | os.PathLike[str], folder: str | os.PathLike[str]) -> bool:
    """Whether it is the folder or below it, once links are followed."""
    real = os.path.realpath(folder)
    return os.path.commonpath((real, os.path.realpath(path))) == real


def _without(value: Any, names: set[str]) -> Any:
    if isinstance(value, dict):
        return {key: _without(item, names) for key, item in value.items() if key not in names}
    return [_without(item, names) for item in value] if isinstance(value, list) else value


UNGATED = Gates(closed={})
