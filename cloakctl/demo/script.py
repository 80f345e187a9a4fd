"""The demo's commands, run as a shell would run them."""

import os
import re
import shlex
import signal
import tempfile
import textwrap
from collections.abc import Callable
from dataclasses import replace
from unittest import mock

from cloakctl.client.cancel import shielded
from cloakctl.client.closing import close_profile
from cloakctl.client.dispatch import dispatch
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Result
from cloakctl.contract.request import Request
from cloakctl.demo.site import PASSWORD, DemoSite, running
from cloakctl.syntax.parser import parse
from cloakctl.syntax.render import show_result
from registry.errors import CloakError
from registry.hints import Hint, command
from registry.home import KEY_VARIABLE, Home
from registry.locks import KeeperLock
from registry.profiles import Profile

_IDLE_SECONDS = "60"  # If the demo is killed, its browser still leaves.
_DYING_SECONDS = 5


class _Shell:
    def __init__(self, call: Call, home: Home, say: Callable[[str], None]) -> None:
        self.commands: list[str] = []
        self._caller = replace(call.caller, owner=None, tab=None, variables={"PASSWORD": PASSWORD})
        self._home = home
        self._say = say

    def announce(self, command: str) -> None:
        self.commands.append(command)
        self._say(f"$ {command}")

    def run(self, *argv: str) -> Result:
        self.announce(shlex.join(("cloakctl", *argv)))
        parsed = parse(argv)
        result = dispatch(Request(parsed.verb.name, parsed.args, self._caller), self._home)
        self._say(textwrap.indent(show_result(parsed.verb, result, "text", parsed.said).text, "  ") + "\n")
        return result


def play(call: Call, say: Callable[[str], None], open_flags: list[str]) -> list[str]:
    """Returns the commands that it ran."""
    with (
        tempfile.TemporaryDirectory(prefix="cloakctl-demo-") as folder,
        mock.patch.dict(os.environ, {KEY_VARIABLE: f"{folder}/key"}),  # The user's own key is neither made nor read.
        running() as site,
    ):
        profile, url = Profile(Home(f"{folder}/home"), "demo"), site.url
        shell = _Shell(call, profile.home, say)
        try:
            shell.run(
                "open", "demo", "--create", "--allow-localhost", "--idle", _IDLE_SECONDS, *open_flags, "--url", url
            )
            _sign_in(shell)
            _kill_keeper(shell, profile)
            shell.run("open", "demo")
            seen = shell.run("snapshot", "demo")["snapshot"]
            if "Signed in as Ada" not in seen or "Visit number 2" not in seen:
                raise CloakError(
                    "The login did not survive the kill.", Hint("Run ", command("doctor"), ", and report this.")
                )
            _expire_session(shell, site)
            shell.run("close", "demo")
        finally:
            if profile.exists:
                with shielded():
                    close_profile(call, profile, force=True)
    return shell.commands


def _sign_in(shell: _Shell) -> None:
    name, password, button = re.findall(r"\[ref=(e\d+)\]", shell.run("snapshot", "demo")["snapshot"])
    shell.run("act", "demo", "fill", "--ref", name, "--text", "Ada")
    shell.run("act", "demo", "fill", "--ref", password, "--text", PASSWORD)
    shell.run("act", "demo", "click", "--ref", button)


def _expire_session(shell: _Shell, site: DemoSite) -> None:
    shell.run("vault", "demo", "set", "ada", "--origin", site.url, "--username", "Ada", "--password-env", "PASSWORD")
    shell.run("login", "demo", "--expect-text", "Signed in as", "--auto")
    shell.announce("# the site ends the session")
    site.sessions.clear()
    arrived = shell.run("navigate", "demo", site.url)
    if not (arrived.get("signedInAgain") and site.sessions):
        raise CloakError("The profile did not sign in again.", Hint("Run ", command("doctor"), ", and report this."))


def _kill_keeper(shell: _Shell, profile: Profile) -> None:
    if holder := KeeperLock(profile).holder():
        shell.announce(f"kill -KILL {holder.keeper.pid}  # the keeper")
        holder.keeper.send(signal.SIGKILL)
        holder.keeper.wait(_DYING_SECONDS)
