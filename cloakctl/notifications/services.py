"""The calls into Apprise. Nothing that they return or raise holds any part of a URL."""

import contextlib
import logging
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from cloakctl.contract.extras import needs_extra
from registry.errors import Usage

_MAX_URL_CHARS = 8192
_TYPES = {"failure": "failure", "recovery": "success", "success": "success", "test": "info"}
_WORD = re.compile(r"[^\W_]+")


class _Warnings(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.seen: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.seen.append(record.getMessage())


@contextlib.contextmanager
def _captured_warnings() -> Iterator[list[str]]:
    """Apprise says why it failed only in its log, which may quote the URL."""
    logger, handler = logging.getLogger("apprise"), _Warnings()
    logger.propagate = False
    logger.addHandler(handler)
    try:
        yield handler.seen
    finally:
        logger.removeHandler(handler)


def _service(url: str) -> Any:
    with needs_extra("notify", "Sending a notification"):
        import apprise

    with _captured_warnings():
        asset = apprise.AppriseAsset(app_id="cloakctl", app_desc="cloakctl", async_mode=False)
        is_one_line = len(url) <= _MAX_URL_CHARS and url.isprintable()
        service = apprise.Apprise.instantiate(url, asset=asset) if is_one_line else None
    if service is None:
        raise Usage(
            "That is not a URL that Apprise can send to.",
            "Write it like ntfys://TOPIC, mailtos://USER:PASSWORD@HOST or, for a webhook, jsons://HOST/PATH.",
            field="url_env",
        )
    return service


def service_name(url: str) -> str:
    return str(_service(url).service_name)


def send(url: str, event: str, title: str, body: str) -> str | None:
    """Returns why it failed, if it did."""
    service = _service(url)
    import apprise

    kind = apprise.NotifyType(_TYPES.get(event, "warning"))
    with _captured_warnings() as warnings:
        try:
            if apprise.Apprise(service).notify(body, title, kind, apprise.NotifyFormat.TEXT):
                return None
        except Exception as error:
            warnings.append(f"Apprise raised {type(error).__name__}.")
    values = re.sub(r"[?&][^=&]*=", " ", url.partition("://")[2])
    private = {word.casefold() for word in _WORD.findall(f"{values} {unquote(values)}")}
    reason = " ".join(warnings[0].split()) if warnings else "The service refused the message."
    return _WORD.sub(lambda word: "*" if word[0].casefold() in private else word[0], reason)[:200]
