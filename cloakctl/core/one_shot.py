"""A page verb with a URL in place of the profile: it runs once, in a browser or tab that is then thrown away."""

import contextlib
import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cloakctl.core.declare import Effect, Result, Scope, Verb, group_params
from cloakctl.core.gates import Gate
from cloakctl.core.params import Arg, FileUse, Param
from cloakctl.options import OpenOptions
from registry.errors import CloakError, Usage
from registry.profiles import Profile

if TYPE_CHECKING:
    from cloakctl.core.call import Call

SUFFIX = " URL"
_LAUNCH_SECONDS = 60
_ABANDONED_SECONDS = 30  # If the caller is killed, the browser or tab still goes.
_GOES_THERE = ("navigate", "fetch")  # The URL is their own argument.


@dataclass(frozen=True)
class Visit:
    profile: Annotated[str | None, Arg("Use a new tab of this profile, with its login.")] = None
    cookies_file: Annotated[Path | None, Arg("First import this file.", file=FileUse.READ, gate=Gate.IMPORT)] = None
    width: Annotated[int | None, Arg("The viewport's width.", min=1, max=10_000)] = None
    height: Annotated[int | None, Arg("The viewport's height.", min=1, max=10_000)] = None
    wait_selector: Annotated[str | None, Arg("First wait for an element with this CSS selector.")] = None


class OneShot(Verb):
    def __init__(self, inner: Verb) -> None:
        self.__dict__.update(inner.__dict__)
        self.name, self.aliases, self.supplied, self.groups = inner.name + SUFFIX, (), {"call": object}, {}
        self.effect = Effect.WRITES if inner.effect is Effect.READS else inner.effect
        self.timeout = inner.timeout + _LAUNCH_SECONDS
        self.function = functools.update_wrapper(functools.partial(_run, inner), inner.function)
        self.scope = Scope.CALLER
        taken = ("profile", "tab", "url") if inner.name in _GOES_THERE else ("profile", "tab")
        own = [param for name, param in inner.params.items() if name not in taken]
        opening = [param for param in group_params(OpenOptions) if param.name != "ephemeral"]
        page = Param("page", str, Arg("The page's URL."), positional=True)
        self.params = {param.name: param for param in (page, *group_params(Visit), *opening, *own)}

    def bind(self, args: Mapping[str, Any]) -> dict[str, Any]:
        return {}


def _given(call: "Call", params: list[Param]) -> dict[str, Any]:
    """Where a variable was named, the next dispatcher reads it again."""
    from_variable = {param.arg.env_for for param in params if param.name in call.args}
    return {p.name: call.args[p.name] for p in params if p.name in call.args and p.name not in from_variable}


def _run(inner: Verb, call: "Call") -> Result:
    from cloakctl.core.dispatch import dispatch
    from cloakctl.core.request import Request

    page, visit = call.args["page"], Visit(**_given(call, group_params(Visit)))
    own_name = f"once-{os.urandom(4).hex()}"
    name, options = visit.profile or own_name, _given(call, group_params(OpenOptions))
    caller = replace(call.caller, owner=own_name, tab=None)
    if visit.profile and visit.cookies_file:
        raise Usage("--cookies-file would change that profile's login.", f"Run `cloakctl import {name} file:PATH`.")

    def run(verb: str, **args: Any) -> Result:
        return dispatch(
            Request(verb, {"profile": name, "timeout": max(call.remaining(), 0.001), **args}, caller), call.home
        )

    def tidy_up(verb: str, **args: Any) -> None:
        with contextlib.suppress(CloakError):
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
        if inner.name in _GOES_THERE:
            return _without_place(run(inner.name, **{"timeout": None, **args}, url=page), visit)
        arrival = run("navigate", url=page)
        if visit.wait_selector:
            run("wait", selector=visit.wait_selector, timeout=call.args.get("timeout"))
        kept: Result = {key: arrival[key] for key in ("status", "httpRecovery") if key in arrival}
        return _without_place({**kept, **run(inner.name, **{"timeout": None, **args})}, visit)


def _without_place(result: Result, visit: Visit) -> Result:
    """The tab has gone, and a throwaway profile with it."""
    return {**result, "profile": visit.profile, "tab": None}
