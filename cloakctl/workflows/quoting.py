"""An input as part of a URL or a selector. Promoted workflows import these."""

import re
from urllib.parse import quote


def in_url(value: object) -> str:
    return quote(str(value), safe="")


def as_slug(value: object) -> str:
    return in_url("-".join(re.findall(r"[^\W_]+", str(value).lower())))


def in_css(value: object) -> str:
    """For a name or a quoted string alike."""
    return "".join(char if char.isalpha() else f"\\{ord(char):06x} " for char in str(value))
