"""A folder in which a profile is put together, and which does not outlive the process that made it."""

import contextlib
import fcntl
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from registry.files import folder_lock, remove_tree

_PREFIX = ".restoring-"
# It waits for its input to close, which also happens if we are killed.
_REMOVE_AT_EXIT = 'read -r _; PATH=/usr/bin:/bin:$PATH; rm -rf -- "$1"'


@contextlib.contextmanager
def staging_folder(parent: Path) -> Iterator[Path]:
    folder = parent / f"{_PREFIX}{os.urandom(6).hex()}"
    argv = ["/bin/sh", "-c", _REMOVE_AT_EXIT, "sh", str(folder)]
    quiet = subprocess.DEVNULL
    with contextlib.ExitStack() as stack:
        stack.enter_context(
            subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True)
        )
        with folder_lock(parent):
            _remove_abandoned(parent)
            folder.mkdir(mode=0o700)
            stack.enter_context(folder_lock(folder))
        yield folder


def _remove_abandoned(parent: Path) -> None:
    """What a power cut has left."""
    for folder in parent.glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                remove_tree(folder)
            finally:
                os.close(descriptor)
