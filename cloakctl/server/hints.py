"""Hints are written for someone with a shell and no limits. A server's caller may be neither."""

from collections.abc import Callable
from typing import Any

from cloakctl.client.dispatch import dispatch
from cloakctl.contract.declare import Result
from cloakctl.contract.network_rules import ALLOW_FILE_ACCESS, NetworkRules
from cloakctl.contract.request import Caller, Request
from cloakctl.server.limits import opened_by
from registry.errors import CloakError, NetworkPolicy
from registry.hints import Hint, hint_document, remedy_of
from registry.home import Home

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
    if value.get("code") == NetworkPolicy.code and "remedy" in value:
        changed |= hint_document(_followable(value["code"], Hint.from_document(value), caller))
        value = {key: item for key, item in value.items() if key != "remedy"}
    if isinstance(download := value.get("download"), dict) and "path" in download:
        changed["download"] = download | {"hint": "That path is the server's. To get a file, click with `download`."}
    return value | changed


def _followable(code: str, hint: str, caller: Caller) -> str:
    """A remedy that opens the profile with a wider network policy must first get past the server's own."""
    if code != NetworkPolicy.code or not (limit := caller.gates.network):
        return hint
    options = {name: value for command in remedy_of(hint) for name, value in command.args.items()}
    if ALLOW_FILE_ACCESS in options.get("browser_arg", ()):
        return "No server allows them. Use an http(s) URL."
    if hosts := options.get("allowed_hosts"):
        refused = hosts[-1].rpartition(",")[2]  # The others were allowed already.
        flag = NetworkRules(allowed_hosts=[refused]).wider_than(limit)
        step = f"The operator can add {refused} to its `--allowed-hosts`."
    else:
        localhost, private = bool(options.get("allow_localhost")), bool(options.get("allow_private_network"))
        flag = NetworkRules(localhost, private, limit.allowed_hosts).wider_than(limit) if localhost or private else None
        step = opened_by("--allow-localhost" if localhost else "--allow-private-network")
    return Hint(f"This server does not allow it either. {step} Then: ", hint) if flag else hint
