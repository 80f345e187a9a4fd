"""What is sent, and how a page's text is made safe to send."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

from cloakctl.contract.secrets import scrub_url
from cloakctl.contract.untrusted import without_markers

Event = Literal["failure", "recovery", "needs-person", "approval", "success"]

_QUOTED_CHARS = 400
# Chat services act on these even inside code spans: @name, Slack's <!channel> and <URL|text>, and [text](URL).
_CHAT_SYNTAX = re.compile(r"(?<!\w)@(?=\w)|<(?=[!@#]|\w+:)|\](?=\()")
_ZERO_WIDTH_SPACE = "\u200b"


@dataclass(frozen=True)
class Message:
    event: Event
    title: str  # It becomes a mail header, so it never holds text from a page.
    body: str  # Text from a page goes through `quoted`.
    # Within a topic, a channel gets one message for each cause, and only a few for causes of one kind.
    kind: str | None = None
    cause: str | None = None


def quoted(text: str) -> str:
    """One short line in backticks, with no control character, mention, link markup or URL parameter."""
    start = without_markers(text[: 10 * _QUOTED_CHARS])
    shown = "".join(" " if unicodedata.category(char)[0] == "C" else char for char in start)
    line = " ".join(map(scrub_url, shown.replace("`", "'").split()))
    line = line if len(line) <= _QUOTED_CHARS else line[:_QUOTED_CHARS] + "…"
    return f"`{_CHAT_SYNTAX.sub(lambda found: found[0] + _ZERO_WIDTH_SPACE, line)}`"
