"""Features whose libraries are installed only on request."""

import contextlib
from collections.abc import Iterator

from registry.errors import Unsupported


@contextlib.contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Around the imports of an extra's libraries."""
    try:
        yield
    except ImportError as error:
        raise Unsupported(
            f"{purpose} needs the `{extra}` extra, and {error.name or 'it'} is not installed.",
            f"Run `./install.sh --with {extra}` in a clone, or `pip install 'cloakctl[{extra}]'` where cloakctl is.",
            extra=extra,
        ) from None
