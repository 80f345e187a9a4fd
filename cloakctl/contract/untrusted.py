"""Page text on its way to an agent: fenced, and cut to a budget."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any, NotRequired, TypedDict
from urllib.parse import quote, urlsplit

from cloakctl.contract.declare import Result
from cloakctl.contract.params import Arg
from registry.errors import Usage

PAGE_TEXT_FIELDS = ("snapshot", "content", "matches", "changes")
FENCE_START = "[UNTRUSTED_PAGE_CONTENT "


class PageResult(TypedDict, total=False):
    """What the dispatcher adds to the result of every page verb."""

    profile: str
    tab: str
    provenance: dict[str, str]
    restarted: bool
    restartReason: str
    healed: list[dict[str, Any]]
    signedInAgain: bool


class Paged(PageResult):
    truncated: bool
    nextOffset: NotRequired[int]
    totalBytes: NotRequired[int]


def fence(result: Result, url: str, keys: Iterable[str] = PAGE_TEXT_FIELDS) -> None:
    result["provenance"] = {"trust": "untrusted"}
    for name in keys:
        if isinstance(result.get(name), str):
            result[name] = fenced(result[name], url)


def fenced(text: str, url: str) -> str:
    """The nonce is drawn after the page has spoken, so the page cannot close the fence itself."""
    nonce, parts = os.urandom(8).hex(), urlsplit(url)
    origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}" if parts.netloc else url[:40]
    return (
        f"{FENCE_START}nonce={nonce} origin={quote(origin, safe=':/[]')}]\n"
        f"{text}\n[END_UNTRUSTED_PAGE_CONTENT nonce={nonce}]"
    )


def unfence(text: str) -> str:
    """The page's text without the two marker lines."""
    return text.partition("\n")[2].rpartition("\n")[0] if text.startswith(FENCE_START) else text


def without_markers(text: str) -> str:
    """For a person, where a message quotes fenced text."""
    return re.sub(r"\[(END_)?UNTRUSTED_PAGE_CONTENT nonce=\w+( origin=\S*)?\]", "", text)


def clip(text: str, max_bytes: int) -> str:
    """At most that many bytes, and never part of a character."""
    return text.encode()[:max_bytes].decode(errors="ignore")


def shorten(text: str, max_bytes: int) -> str:
    """Like `clip`, with a mark where it was cut."""
    return text if len(text.encode()) <= max_bytes else clip(text, max_bytes) + "…"


@dataclass(frozen=True)
class Budget:
    max_bytes: Annotated[int, Arg("Most bytes of page text to return; 0 returns all.", min=0, size=True)] = 20000
    offset: Annotated[int, Arg("Continue from an earlier result's nextOffset.", min=0)] = 0

    def cut(self, text: str) -> tuple[str, dict[str, Any]]:
        """One page, ending at a line break where there is one, and the `Paged` keys. Pages add up to the whole."""
        data = text.encode()
        if self.offset > len(data):
            raise Usage(f"The text has only {len(data)} bytes.", "Start again without --offset.", field="offset")
        rest = data[self.offset :].decode(errors="ignore")
        size = len(rest.encode())
        if not self.max_bytes or size <= self.max_bytes:
            return rest, {"truncated": False}
        page = clip(rest, self.max_bytes) or rest[0]
        page = page[: page.rfind("\n") + 1] or page
        end = len(data) - size + len(page.encode())
        return page, {"truncated": True, "nextOffset": end, "totalBytes": len(data)}
