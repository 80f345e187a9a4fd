"""Running a one-shot: open a browser or a tab, go to the page, run the verb, and throw them away."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from cloakctl.client.cancel import shielded
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Result, Verb, group_params
from cloakctl.contract.one_shot import OneShotOptions, may_be_file
from cloakctl.contract.options import OpenOptions
from cloakctl.contract.params import Param
from cloakctl.contract.request import Request
from registry.errors import CloakError, Usage
from registry.hints import Hint, command
from registry.home import Home
from registry.profiles import Profile

_ABANDONED_SECONDS = 30  # If the caller is killed, the browser or tab still goes.


def _given(call: Call, params: list[Param]) -> dict[str, Any]:
    """Where a variable was named, the next dispatcher reads it again."""
    from_variable = {param.arg.env_for for param in params if param.name in call.args}
    return {p.name: call.args[p.name] for p in params if p.name in call.args and p.name not in from_variable}


def run_once(call: Call, inner: Verb, dispatch: Callable[[Request, Home], Result]) -> Result:
    page, visit = call.args["page"], OneShotOptions(**_given(call, group_params(OneShotOptions)))
    own_name = f"once-{os.urandom(4).hex()}"
    name, options = visit.profile or own_name, _given(call, group_params(OpenOptions))
    caller = replace(call.caller, owner=own_name, tab=None)
    if visit.profile and visit.cookies_file:
        raise Usage(
            "--cookies-file would change that profile's login.",
            Hint("Run ", command("import", profile=name, source="file:PATH"), "."),
        )

    def run(verb: str, **args: Any) -> Result:
        return dispatch(
            Request(verb, {"profile": name, "timeout": max(call.remaining(), 0.001), **args}, caller), call.home
        )

    def tidy_up(verb: str, **args: Any) -> None:
        with shielded(), contextlib.suppress(CloakError):
            run(verb, timeout=None, **args)

    with contextlib.ExitStack() as afterwards:
        if not Profile(call.home, name).state().open:
            afterwards.callback(tidy_up, "close")
        throwaway = {} if visit.profile else {"ephemeral": True, "idle": _ABANDONED_SECONDS}
        opened = run("open", **{**throwaway, **options})
        if ignored := opened.get("ignoredOptions"):
            raise Usage(f"Profile {name!r} is open with other options.", f"Leave out {', '.join(ignored)}.")
        if visit.profile or opened["remote"]:  # Its tabs are somebody's.
            tab = run("tabs", action="new", background=True, ttl=_ABANDONED_SECONDS)["id"]
            afterwards.callback(tidy_up, "tabs", action="close", tab=tab)
        if visit.cookies_file:
            run("import", source=f"file:{visit.cookies_file}", yes=True)
        if visit.width or visit.height:
            run("emulate", viewport=f"{visit.width or 1280}x{visit.height or 720}")
        args = _given(call, [param for param in inner.params.values() if param.name not in ("profile", "request_id")])
        if inner.loads:
            return _without_place(run(inner.name, **{"timeout": None, **args}, url=page), visit)
        navigation = run("navigate", url=page)
        if visit.wait_selector:
            run("wait", selector=visit.wait_selector, timeout=call.args.get("timeout"))
        saved = navigation.get("download", {})
        if inner.file_form and "path" in saved and may_be_file(saved["name"]):  # It was saved, and not shown.
            args.setdefault("file", saved["path"])
        kept: Result = {key: navigation[key] for key in ("status", "httpRecovery") if key in navigation}
        return _without_place({**kept, **run(inner.name, **{"timeout": None, **args})}, visit)


def _without_place(result: Result, visit: OneShotOptions) -> Result:
    """The tab has gone, and a throwaway profile with it."""
    return {**result, "profile": visit.profile, "tab": None}
