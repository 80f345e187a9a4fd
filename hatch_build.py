"""Builds the native launcher into the wheel. Where it does not compile, `cloakctl` is the Python one."""

import json
import os
import runpy
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class LauncherHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = tempfile.TemporaryDirectory()
        package, command = Path(self.root, "cloakctl"), Path(self._folder.name, "cloakctl")
        index = runpy.run_path(str(package / "cli/__init__.py"))
        words = {
            "VERSION": [self.metadata.version],
            "PYTHON_VERBS": index["IN_CALLER"],
            "STDIN_VERBS": index["READS_STDIN"],
            "STDIN_FLAGS": [flag for flags in index["READS_STDIN"].values() for flag in flags],
        }
        defines = [f"-D{name}={','.join(map(json.dumps, texts))}" for name, texts in words.items()]
        compiler = shlex.split(os.environ.get("CC") or "cc")
        try:
            subprocess.run([*compiler, "-O2", *defines, "-o", command, package / "bin/launcher.c"], check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            self.app.display_warning(f"The native launcher was not built, so each command starts Python: {error}")
            shutil.copy(package / "bin/cloakctl", command)
        else:
            platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
            build_data.update(pure_python=False, tag=f"py3-none-{platform}")
        build_data["shared_scripts"][str(command)] = "cloakctl"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
