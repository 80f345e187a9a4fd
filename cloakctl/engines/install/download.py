"""HTTP downloads whose failures name their cause."""

import contextlib
import http.client
import sys
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click
import orjson

from cloakctl.contract.secrets import scrub_url
from cloakctl.version import __version__
from registry.errors import Network, NotFound, Timeout

SecondsLeft = Callable[[], float]

_SILENCE_SECONDS = 30
_CHUNK = 1 << 18


def offline(what: str, cause: object) -> Network:
    hint = "This machine may be offline. Check its connection and HTTPS_PROXY, then run it again."
    return Network(f"Could not reach {what}: {cause}.", hint)


def out_of_time() -> Timeout:
    return Timeout("The download did not finish in time.", "Allow more time with --timeout.")


def _host_of(url: str) -> str:
    """urllib takes a user name and password for part of the host's name, and would send them to a resolver."""
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        plain = url.isascii() and " " not in url and "@" not in parts.netloc
        if plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.hostname
    raise NotFound(
        "The download's address is not a plain http(s) URL.",
        "Write CLOAKCTL_RELEASES_URL or PLAYWRIGHT_DOWNLOAD_HOST like https://HOST:PORT/PATH, with no password.",
    )


def _open(url: str, left: SecondsLeft) -> http.client.HTTPResponse:
    host = _host_of(url)
    request = urllib.request.Request(url, headers={"User-Agent": f"cloakctl/{__version__}"})
    try:
        response: http.client.HTTPResponse = urllib.request.urlopen(
            request, timeout=min(_SILENCE_SECONDS, max(left(), 1))
        )
    except urllib.error.HTTPError as error:
        if error.code == 404:
            hint = "Try again later, or install the browser yourself and pass `--browser PATH` to `open`."
            raise NotFound(f"There is no such asset: {scrub_url(url)}.", hint) from None
        hint = "It may limit how often one address asks. Wait" if error.code in (403, 429) else "Wait"
        raise Network(f"{host} answered {error.code}.", f"{hint}, then run it again.") from None
    except (OSError, http.client.HTTPException) as error:
        raise offline(host, getattr(error, "reason", error)) from None
    return response


def _chunks(response: http.client.HTTPResponse, left: SecondsLeft) -> Iterator[bytes]:
    with contextlib.suppress(OSError, http.client.HTTPException):
        while chunk := response.read1(_CHUNK):
            if left() <= 0:
                raise out_of_time()
            yield chunk
        if not response.length:
            return
    raise (
        out_of_time() if left() <= 0 else Network("The download broke off.", "Check the connection, and run it again.")
    )


def read_json(url: str, left: SecondsLeft) -> Any:
    with _open(url, left) as response:
        try:
            return orjson.loads(b"".join(_chunks(response, left)))
        except orjson.JSONDecodeError:
            raise offline(_host_of(url), "something else answered, such as a network's sign-in page") from None


def save(url: str, path: Path, left: SecondsLeft) -> None:
    with _open(url, left) as response, path.open("wb") as file:
        quiet = not (response.length and sys.stderr.isatty())
        with click.progressbar(length=response.length or 0, label=path.name, file=sys.stderr, hidden=quiet) as bar:
            for chunk in _chunks(response, left):
                file.write(chunk)
                bar.update(len(chunk))
