"""From the SOURCE of `import` to an import, with the user's consent where it is their own browser."""

import sys
import time

from cloakctl.contract.call import Call
from cloakctl.contract.gates import Gate
from cloakctl.contract.params import FileUse
from cloakctl.logins import exports
from cloakctl.logins.browsers.locations import ROOTS, database_in, find_database
from cloakctl.logins.import_batch import ImportBatch
from registry.compat import keep_released_names
from registry.errors import Interrupted, NotFound, Usage

_SHOWN_DOMAINS = 15


def read_source(call: Call, source: str, incoming: ImportBatch) -> dict[str, str]:
    """Returns the `path` and `format` that were read."""
    kind, _, rest = source.partition(":")
    kind = kind.lower()
    if kind == "file" and rest:
        path = call.path(rest, FileUse.READ)
        return {"path": str(path), "format": exports.read_file(path, incoming)}
    if kind not in ROOTS:
        hint = f"Use file:PATH, or one of {', '.join(ROOTS)}, with :PROFILE for another than the usual one."
        raise Usage("SOURCE names neither a browser nor a file.", hint, field="source")
    if "/" not in rest:
        database = find_database(kind, rest)
    elif found := database_in(kind, call.path(rest, FileUse.FOLDER)):
        database = found
    else:
        raise NotFound(f"There is no {kind} cookie database in {rest}.", "Give the folder of one of its profiles.")
    if kind == "firefox":
        from cloakctl.logins.browsers import firefox

        firefox.read(database, incoming)
    else:
        from cloakctl.logins.browsers import chromium

        chromium.read(kind, database, incoming, keyring_seconds=call.remaining() / 2)
    return {"path": str(database), "format": kind}


def ask_first(call: Call, path: str, incoming: ImportBatch) -> None:
    domains = incoming.domains
    offer = f"{domains.total()} cookies of {len(domains)} domains from {path} into profile {call.profile.name!r}"
    # A server's terminal is not its caller's.
    if Gate.OPERATOR in call.gates.closed or not (sys.stdin and sys.stdin.isatty()):
        raise Usage(
            f"This would copy {offer}, and there is no terminal to ask on.",
            "Add -y to go ahead. --dry-run lists the domains, and --domain picks among them.",
            field="yes",
        )
    lines = [f"{count:>6}  {domain}" for domain, count in domains.most_common(_SHOWN_DOMAINS)]
    lines += [f"        and {len(domains) - _SHOWN_DOMAINS} more"] * (len(domains) > _SHOWN_DOMAINS)
    print(*lines, f"Copy {offer}? [y/N] ", sep="\n", end="", file=sys.stderr, flush=True)
    asked_at = time.monotonic()
    answer = sys.stdin.readline()
    call.started += time.monotonic() - asked_at  # Thinking does not count against the deadline.
    if answer.strip().lower() not in ("y", "yes"):
        raise Interrupted("Nothing was imported.", "To take only some sites, add --domain example.com.")


keep_released_names(__name__)
