"""What each file should hold once cloakctl is set up."""

import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cloakctl.agents import PACKAGE, SKILL
from cloakctl.agents.setup.harnesses import Harness, HarnessFolders
from registry.home import Home

# Flags for `cloakctl mcp`, and what to add to the skill.
RECIPES = {
    "research": (
        ["--no-eval"],
        "## Here: research\n\nUse the profile `research`, which holds no logins. Prefer `read` and `grep` to acting,"
        " run no JavaScript, and give the URL of\nevery fact that you report.\n",
    ),
    "local-development": (
        ["--toolset", "full", "--allow-localhost"],
        "## Here: local development\n\nOpen the app with"
        " `cloakctl open dev --create --allow-localhost --url http://localhost:3000`. After a change, run\n"
        "`cloakctl navigate dev --reload`, then `cloakctl errors dev` and `cloakctl network dev list`.\n",
    ),
}
_PLUGIN_KEY = "browser/cloakctl"


@dataclass(frozen=True)
class Setting:
    key: tuple[str, ...]
    value: Any
    in_list: bool = False  # The value is one item of a list that others share.
    unlisted: bool = False  # The value must not be in that list.
    over: tuple[Any, ...] = ()  # It is one choice among several, and replaces these defaults without --force.


@dataclass(frozen=True)
class DesiredFile:
    """A whole file of ours, or some settings in a file of the harness's."""

    target: str
    path: Path
    text: str = ""
    settings: tuple[Setting, ...] = ()


def _program(name: str, shared: bool) -> str:
    """A project's files go to other machines, so they name the command. A desktop app has no PATH to find it on."""
    beside = Path(sys.executable).with_name(name)
    on_path = shutil.which(name)
    if shared and on_path:
        return name
    return str(beside) if beside.exists() else on_path or name


def wanted_files(
    harness: Harness, places: HarnessFolders, features: list[str], recipe: str | None, home: Home
) -> Iterator[DesiredFile]:
    flags, advice = RECIPES[recipe] if recipe else ([], "")
    shared = places is harness.project
    settings = []
    if "skills" in features:
        yield DesiredFile(
            harness.name, places.skills / "cloakctl/SKILL.md", f"{SKILL.read_text()}\n{advice}".strip() + "\n"
        )
    if "mcp" in features:
        # Harnesses start servers with a bare environment, in which another home would hold other logins.
        usual = shared or home.root == Path.home() / ".cloakctl"
        entry = harness.entry(
            _program("cloakctl-mcp", shared), flags, {} if usual else {"CLOAKCTL_HOME": str(home.root)}
        )
        settings.append(Setting((harness.servers_key, "cloakctl"), entry))
    if "plugin" in features and harness.name == "hermes":
        for name in ("plugin.yaml", "__init__.py", "provider.py"):
            text = (PACKAGE / "hermes" / name).read_text()
            yield DesiredFile(harness.name, harness.folder / "plugins" / _PLUGIN_KEY / name, text)
        settings += [
            Setting(("plugins", "enabled"), _PLUGIN_KEY, in_list=True),
            Setting(("plugins", "disabled"), _PLUGIN_KEY, unlisted=True),
            Setting(("browser", "cloud_provider"), "cloakctl", over=("local", "")),
            Setting(("browser", "cloakctl_bin"), _program("cloakctl", shared)),
        ]
    if settings:
        yield DesiredFile(harness.name, places.config, settings=tuple(settings))
