"""A server's limit on live profiles, kept where keepers start so that revivals and throwaway browsers count too."""

import contextlib
from collections.abc import Iterator

from cloakctl.contract.call import Call
from registry.errors import NotAllowed, Timeout
from registry.hints import Hint, command
from registry.locks import KeeperLock
from registry.profiles import Profile, all_profiles


@contextlib.contextmanager
def reserve_slot(call: Call, profile: Profile) -> Iterator[None]:
    """Under a limit, keepers start one at a time, or two calls could each take the last place."""
    if (limit := call.gates.max_live) is None:
        yield
        return
    import filelock

    try:
        turn = filelock.FileLock(call.home.folder("runtime") / ".starting").acquire(max(call.remaining(), 0))
    except filelock.Timeout:
        raise Timeout("Other profiles were still starting.", "Allow more time with --timeout.") from None
    with turn:
        live = [other for other in all_profiles(call.home) if other.name != profile.name and KeeperLock(other).holder()]
        if len(live) >= limit:
            raise NotAllowed(
                f"This server runs at most {limit} profiles at once.",
                Hint(
                    "Close one with ",
                    command("close", profile="NAME"),
                    ", or start the server with a higher `--max-live`.",
                ),
            )
        yield
