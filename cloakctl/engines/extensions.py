"""Checking the folder of `open --extension`. The browser checks the rest as it loads it."""

import re
from pathlib import Path

from registry.errors import NotAllowed, NotFound

OTHER_FOLDER = "Give `open` another --extension, or --extension '' to forget them all."
_MAX_MANIFEST_BYTES = 1 << 20
# A manifest may have comments, so it is not quite JSON.
_SETS_PROXY = re.compile(rb'"(optional_)?permissions"\s*:\s*\[[^]]*"proxy"')


def check_extension(folder: str) -> None:
    if not (manifest := Path(folder, "manifest.json")).is_file():
        hint = f"An extension is a folder, so unzip a .crx or a .zip first. {OTHER_FOLDER}"
        raise NotFound(f"There is no {manifest}.", hint)
    with manifest.open("rb") as file:
        if _SETS_PROXY.search(file.read(_MAX_MANIFEST_BYTES)):
            raise NotAllowed(
                f"The extension in {folder} may change the proxy, which would go around the network policy.",
                f"For a proxy, use --proxy. {OTHER_FOLDER}",
            )
