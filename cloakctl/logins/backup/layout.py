"""What a backup holds, and how much. Writing and reading go by the same rules."""

import os
import re
from pathlib import PurePosixPath

FORMAT = 1
MANIFEST = "backup.json"
JOURNAL = "logins.jsonl"

MAX_FILE_BYTES = 256 << 20  # age's passphrase mode in pyrage works on the whole file in memory.
MAX_UNPACKED_BYTES = 2 << 30
MAX_DOCUMENT_BYTES = 32 << 20
MAX_JOURNAL_BYTES = 256 << 20
MAX_FILES = 100_000

# Where the browsers keep what sites store, apart from cookies. Each child of one of these is a database of its own.
SITE_DATA_FOLDERS = (
    "chromium/Default/IndexedDB",
    "chromium/Default/WebStorage",
    "chromium/Default/File System",
    "chromium/Default/Local Storage",
    "chromium/Default/Local Extension Settings",
    "camoufox/storage/default",
)
SITE_DATA_FILES = ("camoufox/storage.sqlite",)

_DOCUMENT = re.compile(r"[a-z][a-z0-9_-]*\.json")
_OF_THIS_RUN = ("handoff.json",)  # What a keeper is in the middle of is no business of a copy.
_LEFT_OUT = re.compile(r"CacheStorage|cache|LOCK|LOG|LOG\.old|.*-shm")
_MAX_DEPTH, _MAX_NAME_BYTES = 12, 255


def is_document(name: str) -> bool:
    """One of our own files, at the top of the profile's folder."""
    return bool(_DOCUMENT.fullmatch(name)) and name not in _OF_THIS_RUN


def is_left_out(part: str) -> bool:
    """Caches, logs and locks inside the site data."""
    return bool(_LEFT_OUT.fullmatch(part))


def is_site_data(name: str) -> bool:
    parts = PurePosixPath(name).parts
    inside = name in SITE_DATA_FILES or name.startswith(tuple(f"{folder}/" for folder in SITE_DATA_FOLDERS))
    fits = len(parts) <= _MAX_DEPTH and all(len(os.fsencode(part)) <= _MAX_NAME_BYTES for part in parts)
    return inside and fits and ".." not in parts and "\0" not in name


def size_limit(name: str) -> int:
    """Our own files are parsed in memory."""
    return MAX_JOURNAL_BYTES if name == JOURNAL else MAX_DOCUMENT_BYTES if is_document(name) else MAX_UNPACKED_BYTES
