"""A broker's URL, which two clients read: Redis's own and Celery's. Only what both read alike is let through."""

import contextlib
import re
from urllib.parse import parse_qs, urlsplit

from registry.errors import Usage

_TLS_OPTIONS = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile", "ssl_cert_reqs", "ssl_check_hostname")


def require_redis_url(url: str) -> None:
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        is_redis = parts.scheme in ("redis", "rediss") and parts.hostname and parts.port != 0
        if is_redis and re.fullmatch(r"(/[0-9]*)?", parts.path) and not parts.fragment and "@" not in parts.query:
            if parse_qs(parts.query).keys() <= set(_TLS_OPTIONS if parts.scheme == "rediss" else ()):
                return
            hint = f"Leave it out. A password goes before the host, and rediss:// takes {', '.join(_TLS_OPTIONS)}."
            raise Usage("The broker's URL has an option that a fleet does not take.", hint, field="broker")
    hint = "Write it like redis://:PASSWORD@HOST:6379/0. In a password, write / as %2F, ? as %3F and # as %23."
    raise Usage("The broker is not a Redis URL.", hint, field="broker")
