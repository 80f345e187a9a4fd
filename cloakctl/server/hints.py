"""Hints are written for someone with a shell and no limits. A server's caller may be neither."""

import re
from collections.abc import Callable
from typing import Any

from cloakctl.client.dispatch import dispatch
from cloakctl.contract.declare import Result
from cloakctl.contract.network_rules import NetworkRules
from cloakctl.contract.request import Caller, Request
from cloakctl.server.limits import opened_by
from registry.errors import CloakError
from registry.home import Home

# The refused host is the last one in the list that the hint proposes.
_WIDENING = re.compile(r"--allow-localhost|--allow-private-network|--allowed-hosts \S*?([^\s,']+)'?`")
_STEP_KEYS = ("results", "output")


def served(request: Request, home: Home, emit: Callable[[Result], None] | None = None) -> Result:
    """`dispatch`, with hints that this caller can follow."""
    caller = request.caller
    try:
        result: Result = _advised(dispatch(request, home, emit and (lambda line: emit(_advised(line, caller)))), caller)
    except CloakError as error:
        error.hint = _followable(error.code, error.hint, caller)
        raise
    return result


def _advised(value: Any, caller: Caller) -> Any:
    """A run or a batch reports its failure, and those of its steps, inside a result."""
    if isinstance(value, list):
        return [_advised(item, caller) for item in value]
    if not isinstance(value, dict):
        return value
    changed = {key: _advised(value[key], caller) for key in _STEP_KEYS if key in value}
    if isinstance(value.get("hint"), str):
        changed["hint"] = _followable(value.get("code"), value["hint"], caller)
    if isinstance(download := value.get("download"), dict) and "path" in download:
        changed["download"] = download | {"hint": "That path is the server's. To get a file, click with `download`."}
    return value | changed


def _followable(code: str | None, hint: str, caller: Caller) -> str:
    if code == "network_policy" and (limit := caller.gates.network) and (found := _WIDENING.search(hint)):
        if host := found[1]:
            wanted, step = NetworkRules(allowed_hosts=[host]), f"The operator can add {host} to its `--allowed-hosts`."
        else:
            wanted = NetworkRules(found[0] == "--allow-localhost", found[0] != "--allow-localhost", limit.allowed_hosts)
            step = opened_by(found[0])
        if wanted.wider_than(limit):
            return f"This server does not allow it either. {step} Then {hint[0].lower()}{hint[1:]}"
    if code == "network_policy" and caller.gates.network and "--allow-file-access" in hint:
        return "No server allows them. Use an http(s) URL."
    if code == "not_found" and not caller.root:  # Its files are the server's, where it cannot make a folder.
        if hint.startswith("Run `mkdir"):
            return f"Name a file in a folder that exists, such as {caller.cwd}."
        return hint.replace("your working folder", f"the server's files folder, {caller.cwd}")
    return hint
