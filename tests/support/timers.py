"""A machine on which `schedule install` changes nothing: stand-ins take the place of its service managers."""

import os

from tests.support.shell import Shell


class Machine:
    """The user's home is `folder`, and their crontab is `folder/table`."""

    def __init__(self, folder, home):
        self.folder = folder
        self.cli = Shell(home, folder)
        self.env = {"HOME": str(folder), "PATH": f"{folder}/bin{os.pathsep}{os.environ['PATH']}"}
        (folder / "bin").mkdir()
        for name in ("systemctl", "launchctl"):
            self.program(name, 'echo "$*" >>"$HOME/calls"')
        self.program("loginctl", "echo Linger=no")
        self.program("crontab", 'if [ "$1" = -l ]; then cat "$HOME/table"; else cat >"$HOME/table"; fi')

    def program(self, name, script):
        (path := self.folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def schedule(self, *argv):
        return self.cli.ok("schedule", *argv, env=self.env)
