"""Where each agent harness keeps its MCP servers and its skills."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from registry.compat import keep_released_names

Entry = dict[str, Any]


@dataclass(frozen=True)
class HarnessFolders:
    config: Path
    skills: Path


def _plain(command: str, args: list[str], env: dict[str, str]) -> Entry:
    return {"command": command, "args": args, **({"env": env} if env else {})}


def _typed(command: str, args: list[str], env: dict[str, str]) -> Entry:
    return {"type": "stdio", **_plain(command, args, env)}


def _opencode(command: str, args: list[str], env: dict[str, str]) -> Entry:
    return {"type": "local", "command": [command, *args], **({"environment": env} if env else {})}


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
            _plain,
        ),
        Harness(
            "cursor", user / ".cursor", inside(user / ".cursor", "mcp.json"), inside(project / ".cursor", "mcp.json")
        ),
        Harness(
            "gemini",
            gemini,
            inside(gemini, "settings.json"),
            inside(project / ".gemini", "settings.json"),
            entry=_plain,
        ),
        Harness(
            "opencode",
            opencode,
            HarnessFolders(_opencode_config(opencode), opencode / "skills"),
            HarnessFolders(_opencode_config(project), project / ".opencode/skills"),
            "mcp",
            _opencode,
        ),
        Harness("omp", omp, inside(omp, "mcp.json"), inside(project / ".omp", "mcp.json")),
        Harness("hermes", hermes, inside(hermes, "config.yaml"), None, "mcp_servers", _plain),
    )
    return {harness.name: harness for harness in known}


keep_released_names(__name__)
