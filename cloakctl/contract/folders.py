"""What a browser finds in a folder that is uploaded."""

import os
from pathlib import Path

from registry.errors import TooLarge, Usage

MAX_FILES = 10_000


def files_in(folder: Path) -> list[Path]:
    """At any depth. A link to a folder is refused, since it could lead anywhere, or in a circle."""

    def fail(error: OSError) -> None:
        raise error

    found: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=fail):
        if link := next((path for name in folders if (path := Path(parent, name)).is_symlink()), None):
            raise Usage(f"{link} is a link to a folder.", "Upload a copy that has no such links.", field="file")
        found += (Path(parent, name) for name in names)
        if len(found) > MAX_FILES:
            raise TooLarge(f"A folder to upload may hold {MAX_FILES} files.", "Upload it in parts.")
    return found
