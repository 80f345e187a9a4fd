"""A page verb with a URL in place of the profile: it runs once, in a browser or tab that is then thrown away."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cloakctl.contract.declare import Effect, Scope, Verb, group_params
from cloakctl.contract.gates import Gate
from cloakctl.contract.params import Arg, FileUse, Param

SUFFIX = " URL"
_LAUNCH_SECONDS = 60


def may_be_file(profile: object) -> bool:
    """Whether what stands in place of the profile looks like a path. No profile's name does."""
    return isinstance(profile, str) and "://" not in profile and ("/" in profile or profile.lower().endswith(".pdf"))


@dataclass(frozen=True)
class OneShotOptions:
    profile: Annotated[str | None, Arg("Use a new tab of this profile, with its login.")] = None
    cookies_file: Annotated[Path | None, Arg("First import this file.", file=FileUse.READ, gate=Gate.IMPORT)] = None
    width: Annotated[int | None, Arg("The viewport's width.", min=1, max=10_000)] = None
    height: Annotated[int | None, Arg("The viewport's height.", min=1, max=10_000)] = None
    wait_selector: Annotated[str | None, Arg("First wait for an element with this CSS selector.")] = None


class OneShot(Verb):
    def __init__(self, inner: Verb) -> None:
        from cloakctl.contract.options import OpenOptions  # Every command loads this module, and few need that.

        self.__dict__.update(inner.__dict__)
        self.name, self.aliases, self.supplied, self.groups = inner.name + SUFFIX, (), {"call": object}, {}
        self.effect = Effect.WRITES if inner.effect is Effect.READS else inner.effect
        self.timeout = inner.timeout + _LAUNCH_SECONDS
        self.inner = inner
        self.scope = Scope.CALLER
        taken = ("profile", "tab", "url") if inner.loads else ("profile", "tab")
        own = [param for name, param in inner.params.items() if name not in taken]
        opening = [param for param in group_params(OpenOptions) if param.name != "ephemeral"]
        page = Param("page", str, Arg("The page's URL."), positional=True)
        self.params = {param.name: param for param in (page, *group_params(OneShotOptions), *opening, *own)}
