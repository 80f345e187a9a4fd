"""JSON with comments and trailing commas, edited in place so that every other byte stays."""

import json
import re
from dataclasses import dataclass
from typing import Any

_STRING = r'"(?:[^"\\]|\\.)*+"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*|/\*.*?\*/)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[\]}}])", re.DOTALL)
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class _Member:
    name: str
    start: int
    value_start: int
    end: int


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Spaces take the place of the matches, so that positions hold."""
    return pattern.sub(lambda found: re.sub(r"[^\n]", " ", found[1]) if found[1] else found[0], text)


def parse(text: str) -> Any:
    bare = _blanked(_TRAILING_COMMA, _blanked(_COMMENT, text))
    return json.loads(bare) if bare.strip() else {}


class _Object:
    """The object that opens at `start`. `bare` is the text without its comments."""

    def __init__(self, text: str, bare: str, start: int) -> None:
        self.text, self.bare, self.start = text, bare, start
        self.members: list[_Member] = []
        strict = _blanked(_TRAILING_COMMA, bare)
        at = self._past_gap(start + 1)
        while strict[at] != "}":
            name, name_end = _DECODER.raw_decode(strict, at)
            value_start = self._past_gap(name_end)
            end = _DECODER.raw_decode(strict, value_start)[1]
            self.members.append(_Member(name, at, value_start, end))
            at = self._past_gap(end)
        self.closing = at

    def _past_gap(self, at: int) -> int:
        gap = _GAP.match(self.bare, at)
        assert gap
        return gap.end()

    def member(self, name: str) -> _Member | None:
        return next((member for member in reversed(self.members) if member.name == name), None)

    def _comma_after(self, member: _Member) -> int:
        return self.bare.find(",", member.end, self._past_gap(member.end))

    def _margin(self, at: int) -> str:
        line = self.text[self.text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip())]

    def _spelled(self, value: Any, margin: str, step: str) -> str:
        return json.dumps(value, indent=step, ensure_ascii=False).replace("\n", "\n" + margin)

    def replaced(self, member: _Member, value: Any, step: str) -> str:
        spelled = self._spelled(value, self._margin(member.start), step)
        return self.text[: member.value_start] + spelled + self.text[member.end :]

    def added(self, name: str, value: Any, step: str) -> str:
        text, outer = self.text, self._margin(self.start)
        head = text[: self.closing].rstrip()
        space = text[len(head) : self.closing]
        new = f"\n{outer}{step}{json.dumps(name)}: {self._spelled(value, outer + step, step)}"
        if self.members and self._comma_after(last := self.members[-1]) < 0:
            head = f"{head[: last.end]},{head[last.end :]}"
        elif self.members:
            new += ","
        return head + new + (space if "\n" in space else f"\n{outer}") + text[self.closing :]

    def removed(self, member: _Member) -> str:
        text, comma = self.text, self._comma_after(member)
        head = text[: member.start].rstrip()
        if comma >= 0:
            tail = text[member.end : comma] + text[comma + 1 :]
        else:
            tail = text[member.end :]
            if (index := self.members.index(member)) > 0:
                comma = self._comma_after(self.members[index - 1])
                head = head[:comma] + head[comma + 1 :]
        if not tail.startswith("\n") and "\n" in text[len(text[: member.start].rstrip()) : member.start]:
            head += "\n" + self._margin(member.start)  # The line before may end in a comment.
        return head + tail


def edited(text: str, path: tuple[str, ...], value: Any) -> str:
    """Set the member at `path`, or remove it if `value` is None."""
    if not _blanked(_COMMENT, text).strip():
        text = f"{text.rstrip()}\n{{}}\n".lstrip()
    bare = _blanked(_COMMENT, text)
    step = found[1] if (found := re.search(r'^([ \t]+)"', text, re.MULTILINE)) else "  "
    inside = _Object(text, bare, bare.index("{"))
    name, *rest = path
    while (member := inside.member(name)) and rest and bare[member.value_start] == "{":
        inside = _Object(text, bare, member.value_start)
        name, *rest = rest
    if value is None:
        return inside.removed(member) if member and not rest else text
    for key in reversed(rest):
        value = {key: value}
    return inside.replaced(member, value, step) if member else inside.added(name, value, step)
