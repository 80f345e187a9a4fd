"""Keeping secret inputs out of everything that a run hands back or prints."""

import io
import re
from collections.abc import Iterator, Mapping
from typing import Any, TextIO

from cloakctl.contract.secrets import MASK, MIN_CHARS, Secrets
from cloakctl.workflows.inputs import Specs

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif value not in (None, "") and not isinstance(value, bool):
        yield str(value)


class Masker:
    def __init__(self) -> None:
        self.values: list[str] = []
        self._secrets = Secrets()

    def learn(self, specs: Specs, inputs: Mapping[str, Any]) -> None:
        for text in _leaves([value for name, value in inputs.items() if specs.get(name, {}).get("secret")]):
            if text not in self.values:
                self.values.append(text)
                for spelling in (text, repr(text)[1:-1], *text.splitlines()):  # Exceptions quote with repr.
                    self._secrets.add(spelling)

    def mask(self, value: Any) -> Any:
        """Unlike a verb's result, a workflow's may hold a secret as a key or a number, or be a very short one."""
        if not self.values:
            return value
        if isinstance(value, dict):
            return {self.mask(key): self.mask(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.mask(item) for item in value]
        if isinstance(value, str):
            return MASK if value in self.values else self._secrets.redact(value)
        return MASK if len(text := str(value)) >= MIN_CHARS and text in self.values else value


class MaskedStream(io.TextIOWrapper):
    """What `print` writes to. It holds back a line until it is whole, since a secret may come in pieces."""

    def __init__(self, stream: TextIO) -> None:
        super().__init__(stream.buffer, encoding="utf-8", errors="replace")
        self.masker = Masker()
        self._rest = ""

    def write(self, text: str) -> int:
        lines, end, self._rest = (self._rest + text).rpartition("\n")
        if end:
            super().write(_CONTROLS.sub("\ufffd", self.masker.mask(lines)) + end)
            self.flush()
        return len(text)

    def end_line(self) -> None:
        if self._rest:
            self.write("\n")
