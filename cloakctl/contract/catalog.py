"""Every declared verb. A module in `cloakctl.verbs` is found by being there, once the index is generated."""

import importlib

from cloakctl.contract.declare import DECLARED, Scope, Verb
from cloakctl.contract.index import INDEX
from cloakctl.contract.one_shot import SUFFIX, OneShot
from registry.errors import Usage


def all_verbs() -> list[Verb]:
    """The hidden ones too."""
    import pkgutil

    package = importlib.import_module("cloakctl.verbs")
    for module in pkgutil.walk_packages(package.__path__, "cloakctl.verbs."):
        importlib.import_module(module.name)
    return [DECLARED[name] for name in sorted(DECLARED)]


def public_verbs() -> list[Verb]:
    return [verb for verb in all_verbs() if not verb.hidden]


def lookup(name: str) -> Verb | None:
    """It loads only that verb's module: loading them all would be a quarter of a command's time."""
    if name.endswith(SUFFIX):
        return url_form(name.removesuffix(SUFFIX))
    if name not in INDEX:
        return None
    declared, module = INDEX[name]
    if declared not in DECLARED:
        importlib.import_module(f"cloakctl.verbs.{module}")
    return DECLARED[declared]


def url_form(name: str) -> Verb | None:
    """The page verb of that name as it is with a URL in place of the profile."""
    inner = lookup(name)
    return OneShot(inner) if inner and inner.scope is Scope.TAB and inner.queued and not inner.hidden else None


def require(name: str) -> Verb:
    if found := lookup(name):
        return found
    import difflib

    names = [verb.name for verb in public_verbs()]
    near = [known for known in names if known.startswith(f"{name} ")] or difflib.get_close_matches(name, names)
    suggestion = f"Did you mean {', '.join(f'`{known}`' for known in near)}? " if near else ""
    raise Usage(f"There is no verb {name[:80]!r}.", f"{suggestion}`cloakctl --help` lists the verbs.")
