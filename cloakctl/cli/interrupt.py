"""How an interrupted command ends."""

import contextlib
import os
import signal
import sys
from typing import NoReturn

_SHELLS = ("sh", "ash", "bash", "dash", "fish", "ksh", "mksh", "zsh")


def exit_interrupted(exit_code: int) -> NoReturn:
    """Bash goes on with a loop unless the command dies of the signal, which it then reports as 130.

    Any other parent would report that as a signal, so it gets the documented exit code.
    """
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if _parent_is_shell():
        signal.raise_signal(signal.SIGINT)
    sys.exit(exit_code)


def _parent_is_shell() -> bool:
    import psutil

    with contextlib.suppress(psutil.Error):
        return os.path.basename(psutil.Process(os.getppid()).exe()) in _SHELLS  # Its name may be its script's.
    return False
