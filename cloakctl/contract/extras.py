"""Features whose libraries are installed only on request."""

import contextlib
import shlex
import sys
from collections.abc import Iterator

from registry.errors import Unsupported


def install_hint(extra: str, requirement: str | None = None) -> str:
    """`requirement` is what pip is asked for, if not the extra itself."""
    pip = shlex.join([sys.executable, "-m", "pip", "install", requirement or f"cloakctl[{extra}]"])
    return f"Run `./install.sh --with {extra}` in cloakctl's clone. If pip installed cloakctl, run `{pip}`."


@contextlib.contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Around the imports of an extra's libraries."""
    try:
        yield
    except ImportError as error:
        raise Unsupported(
            f"{purpose} needs the `{extra}` extra, and {error.name or 'it'} is not installed.",
            install_hint(extra),
            extra=extra,
        ) from None
