"""One persistent browser per named profile.

with cloakctl.open("work", create=True) as profile:
    profile.navigate("https://example.com")
"""

import registry.compat  # noqa: F401
from cloakctl.version import __version__ as __version__

TYPE_CHECKING = False  # Every CLI call runs this file, and importing `typing` would double its time.
if TYPE_CHECKING:
    from cloakctl.sdk.public import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        # `from cloakctl import wire` asks here first; a submodule must not load the SDK.
        if name in ("open", "__all__") or name[0].isupper():
            from cloakctl.sdk import public

            if hasattr(public, name):
                return getattr(public, name)
        raise AttributeError(f"module 'cloakctl' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*__getattr__("__all__"), *(name for name in globals() if name.startswith("__"))})
