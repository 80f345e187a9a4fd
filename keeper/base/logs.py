"""The keeper's log: bounded, and free of secrets."""

import logging
import os

from cloakctl.contract.secrets import Secrets
from registry.files import BoundedLog
from registry.profiles import Profile

_RECORD_CHARS = 8000
_OURS = ("keeper", "cloakctl", "bridge")


class _Handler(logging.Handler):
    def __init__(self, log: BoundedLog, secrets: Secrets) -> None:
        super().__init__()
        self._log = log
        self._secrets = secrets

    def emit(self, record: logging.LogRecord) -> None:
        self._log.append(self._secrets.redact(self.format(record))[:_RECORD_CHARS].encode(errors="replace") + b"\n")


def start(profile: Profile) -> Secrets:
    """Returns the secrets that this keeper hides, in its log as in its replies."""
    secrets = Secrets()
    handler = _Handler(BoundedLog(profile.path / "keeper.log"), secrets)
    logging.basicConfig(handlers=[handler], format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.captureWarnings(True)
    verbose = os.environ.get("CLOAKCTL_KEEPER_DEBUG", "0") not in ("", "0")
    for name in _OURS:  # Libraries stay at warnings: their debug lines hold whole messages.
        logging.getLogger(name).setLevel(logging.DEBUG if verbose else logging.INFO)
    return secrets
