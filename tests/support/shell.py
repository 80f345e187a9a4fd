"""The CLI, run as a shell would run it."""

import json
import os
import subprocess
import sys
from pathlib import Path

CLOAKCTL = str(Path(sys.executable).with_name("cloakctl"))


class Shell:
    def __init__(self, home, cwd):
        self.home = home
        self.cwd = cwd
        self.command = [CLOAKCTL]

    def environment(self, extra=None):
        return {**os.environ, "CLOAKCTL_HOME": str(self.home), **(extra or {})}

    def start(self, *argv, env=None, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [*self.command, *map(str, argv)]
        return subprocess.Popen(command, cwd=self.cwd, env=self.environment(env), text=True, **{**pipes, **options})

    def run(self, *argv, input="", **options):
        with self.start(*argv, **options) as process:
            try:
                out, err = process.communicate(input, timeout=120)
            finally:
                process.kill()
        assert "Traceback" not in err, err
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def ok(self, *argv, **options):
        """The JSON result of a command that must succeed."""
        done = self.run("--json", *argv, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    def fails(self, code, *argv, **options):
        """The error document of a command that must fail with that code."""
        done = self.run("--json", *argv, **options)
        document = json.loads(done.stdout)
        assert (document.get("code"), done.returncode) == (code, 2 if code == "usage" else 1), document
        assert document["error"] and document["hint"]
        return document
