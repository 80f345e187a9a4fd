"""One persistent browser per named profile.

with cloakctl.open("work", create=True) as profile:
    profile.navigate("https://example.com")
"""

import sys

from cloakctl.version import __version__ as __version__


class _MovedModules:
    """Loads `registry.compat` only for an import that would otherwise fail, so that no command pays for it."""

    def find_spec(self, name: str, *_: object) -> "ModuleSpec | None":
        if not name.startswith("cloakctl."):
            return None
        from registry.compat import FINDER

        return FINDER.find_spec(name)


sys.meta_path.append(_MovedModules())

TYPE_CHECKING = False  # Every CLI call runs this file, and importing `typing` would double its time.
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec

    from cloakctl import aio as aio
    from cloakctl.sdk.public import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        # `from cloakctl import wire` asks here first; a submodule must not load the SDK.
        if name in ("open", "__all__") or name[0].isupper():
            from cloakctl.sdk import public

            if hasattr(public, name):
                return getattr(public, name)
        if name == "aio":
            import cloakctl.aio

            return cloakctl.aio
        raise AttributeError(f"module 'cloakctl' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*__getattr__("__all__"), *(name for name in globals() if name.startswith("__"))})
