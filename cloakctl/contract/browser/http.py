"""What `fetch` sends and gets."""

from collections.abc import AsyncIterator
from dataclasses import dataclass


@dataclass(frozen=True)
class HttpRequest:
    url: str
    method: str
    headers: list[tuple[str, str]]
    body: bytes | None


@dataclass(frozen=True)
class HttpResponse:
    url: str
    status: int
    headers: dict[str, str]  # By lower-case name.
    body: AsyncIterator[bytes]
