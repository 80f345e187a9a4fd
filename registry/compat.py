"""Keeps the import paths of earlier releases working. It loads its table only when one is used."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

_PACKAGES = ("bridge.", "cloakctl.", "keeper.", "registry.")


class _MovedModules:
    """The last finder on `sys.meta_path`, so it is asked only for a module that is not there."""

    def find_spec(self, name: str, *_: object) -> "ModuleSpec | None":
        if not name.startswith(_PACKAGES):
            return None
        from importlib.machinery import ModuleSpec

        from registry.released_names import MOVED_MODULES

        is_package = any(old.startswith(f"{name}.") for old in MOVED_MODULES)
        return ModuleSpec(name, self, is_package=is_package) if name in MOVED_MODULES else None  # type: ignore[arg-type]

    def create_module(self, _spec: "ModuleSpec") -> None:
        return None

    def exec_module(self, stub: "ModuleType") -> None:
        from importlib import import_module

        from registry.released_names import MOVED_MODULES

        old = stub.__name__
        if hasattr(stub, "__path__") or not MOVED_MODULES[old]:  # An alias would load a package's files a second time.
            keep_released_names(old)
        else:
            sys.modules[old] = import_module(MOVED_MODULES[old])
            keep_released_names(old)


def keep_released_names(module: str) -> None:
    """Let a module answer to the names that it had in a release."""
    namespace = vars(sys.modules[module])
    earlier = namespace.get("__getattr__")

    def released(name: str) -> object:
        if not name.startswith("_"):
            from pkgutil import resolve_name

            from registry.released_names import MOVED_NAMES

            if now := MOVED_NAMES.get(module, {}).get(name):
                return resolve_name(now)
        if earlier:
            return earlier(name)
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    namespace["__getattr__"] = released


FINDER = _MovedModules()
sys.meta_path.append(FINDER)
