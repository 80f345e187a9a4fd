"""Where each agent harness keeps its MCP servers and its skills."""

import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cloakctl.agents.environment import PASSED_ON, reference
from registry.compat import keep_released_names

Entry = dict[str, Any]
CALL_SECONDS = 3600  # As long as a batch may take. Each call has a deadline of its own, which gives a better error.


@dataclass(frozen=True)
class HarnessFolders:
    config: Path
    skills: Path


def _plain(command: str, args: list[str], env: dict[str, str]) -> Entry:
    return {"command": command, "args": args, **({"env": env} if env else {})}


def _typed(command: str, args: list[str], env: dict[str, str]) -> Entry:
    return {"type": "stdio", **_plain(command, args, env)}


def _opencode(command: str, args: list[str], env: dict[str, str]) -> Entry:
    environment = {"environment": env} if env else {}
    return {"type": "local", "command": [command, *args], **environment, "timeout": CALL_SECONDS * 1000}


def _codex(command: str, args: list[str], env: dict[str, str]) -> Entry:
    names = [name for name in PASSED_ON if name not in env]
    return {"command": command, "args": args, "env_vars": names, "tool_timeout_sec": CALL_SECONDS} | _plain(
        command, args, env
    )


def _gemini(command: str, args: list[str], env: dict[str, str]) -> Entry:
    """It withholds only the variables whose names look secret."""
    withheld = {name: reference(name) for name in PASSED_ON if re.search("KEY|AUTH|CERT|CREDENTIAL", name)}
    return {**_plain(command, args, withheld | env), "timeout": CALL_SECONDS * 1000}


def _omp(command: str, args: list[str], env: dict[str, str]) -> Entry:
    return {**_typed(command, args, env), "timeout": CALL_SECONDS * 1000}


def _hermes(command: str, args: list[str], env: dict[str, str]) -> Entry:
    """It passes on XDG_* by itself."""
    stripped = {name: reference(name) for name in PASSED_ON if not name.startswith("XDG_")}
    return {**_plain(command, args, stripped | env), "timeout": CALL_SECONDS}


@dataclass(frozen=True)
class Harness:
    name: str
    folder: Path  # Its user-level state.
    user: HarnessFolders
    project: HarnessFolders | None
    servers_key: str = "mcpServers"
    entry: Callable[[str, list[str], dict[str, str]], Entry] = _typed

    @property
    def found(self) -> bool:
        return self.folder.is_dir() or shutil.which(self.name) is not None


def _folder(variable: str, usual: Path) -> Path:
    return Path(os.environ.get(variable) or usual).expanduser()


def _opencode_config(folder: Path) -> Path:
    commented = folder / "opencode.jsonc"
    return commented if commented.exists() else folder / "opencode.json"


def harnesses(project: Path) -> dict[str, Harness]:
    user = Path.home()
    claude = _folder("CLAUDE_CONFIG_DIR", user / ".claude")
    codex = _folder("CODEX_HOME", user / ".codex")
    gemini = _folder("GEMINI_CLI_HOME", user) / ".gemini"
    opencode = _folder("XDG_CONFIG_HOME", user / ".config") / "opencode"
    omp = _folder("PI_CODING_AGENT_DIR", user / (os.environ.get("PI_CONFIG_DIR") or ".omp") / "agent")
    hermes = _folder("HERMES_HOME", user / ".hermes")

    def inside(folder: Path, config: str) -> HarnessFolders:
        return HarnessFolders(folder / config, folder / "skills")

    known = (
        Harness(
            "claude",
            claude,
            HarnessFolders(_folder("CLAUDE_CONFIG_DIR", user) / ".claude.json", claude / "skills"),
            HarnessFolders(project / ".mcp.json", project / ".claude/skills"),
        ),
        Harness(
            "codex",
            codex,
            HarnessFolders(codex / "config.toml", user / ".agents/skills"),
            HarnessFolders(project / ".codex/config.toml", project / ".agents/skills"),
            "mcp_servers",
            _codex,
        ),
        Harness(
            "cursor", user / ".cursor", inside(user / ".cursor", "mcp.json"), inside(project / ".cursor", "mcp.json")
        ),
        Harness(
            "gemini",
            gemini,
            inside(gemini, "settings.json"),
            inside(project / ".gemini", "settings.json"),
            entry=_gemini,
        ),
        Harness(
            "opencode",
            opencode,
            HarnessFolders(_opencode_config(opencode), opencode / "skills"),
            HarnessFolders(_opencode_config(project), project / ".opencode/skills"),
            "mcp",
            _opencode,
        ),
        Harness("omp", omp, inside(omp, "mcp.json"), inside(project / ".omp", "mcp.json"), entry=_omp),
        Harness("hermes", hermes, inside(hermes, "config.yaml"), None, "mcp_servers", _hermes),
    )
    return {harness.name: harness for harness in known}


keep_released_names(__name__)
