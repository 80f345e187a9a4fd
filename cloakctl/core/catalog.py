"""Every declared verb. A module in `cloakctl.verbs` is found by being there."""

import difflib
import functools
import importlib
import pkgutil

from cloakctl.core.declare import DECLARED, Scope, Verb
from cloakctl.core.one_shot import SUFFIX, OneShot
from registry.errors import Usage

# Commands that must answer at once, and so cannot wait for every verb to load.
_QUICK = dict.fromkeys(("skill list", "skill search", "wf list", "wf search"), "cloakctl.verbs.automation.entries")


@functools.cache
def _load() -> dict[str, Verb]:
    package = importlib.import_module("cloakctl.verbs")
    for module in pkgutil.walk_packages(package.__path__, "cloakctl.verbs."):
        importlib.import_module(module.name)
    return {name: verb for verb in DECLARED.values() for name in (verb.name, *verb.aliases)}


def public_verbs() -> list[Verb]:
    return sorted((verb for name, verb in _load().items() if name == verb.name and not verb.hidden), key=_name)


def _name(verb: Verb) -> str:
    return verb.name


def lookup(name: str) -> Verb | None:
    if module := _QUICK.get(name):
        importlib.import_module(module)
        return DECLARED[name]
    return url_form(name.removesuffix(SUFFIX)) if name.endswith(SUFFIX) else _load().get(name)


def url_form(name: str) -> Verb | None:
    """The page verb of that name as it is with a URL in place of the profile."""
    inner = _load().get(name)
    return OneShot(inner) if inner and inner.scope is Scope.TAB and inner.queued and not inner.hidden else None


def require(name: str) -> Verb:
    if found := lookup(name):
        return found
    names = [verb.name for verb in public_verbs()]
    near = [known for known in names if known.startswith(f"{name} ")] or difflib.get_close_matches(name, names)
    suggestion = f"Did you mean {', '.join(f'`{known}`' for known in near)}? " if near else ""
    raise Usage(f"There is no verb {name[:80]!r}.", f"{suggestion}`cloakctl --help` lists the verbs.")
