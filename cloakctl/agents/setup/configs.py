"""A harness's config file, in any of three languages, changed one key at a time with its comments kept."""

import copy
import json
import tomllib
from collections.abc import Callable
from typing import Any

from yaml import YAMLError

from cloakctl.agents.setup import jsonc, toml_text, yaml_text

Key = tuple[str, ...]
_COMMENT_MARKS = ("#", "//", "/*")


class Unreadable(Exception):
    """Why a file must be left alone."""


def _put(document: Any, key: Key, value: Any) -> None:
    *parents, name = key
    for parent in parents:
        if document.get(parent) is None:
            document[parent] = {}
        document = document[parent]
    if value is None:
        del document[name]
    else:
        document[name] = value


_LANGUAGES: dict[str, tuple[Callable[[str], Any], Callable[[str, Key, Any], str]]] = {
    ".json": (jsonc.parse, jsonc.edited),
    ".jsonc": (jsonc.parse, jsonc.edited),
    ".toml": (tomllib.loads, toml_text.edited),
    ".yaml": (yaml_text.parse, yaml_text.edited),
}


class Config:
    def __init__(self, text: str, suffix: str) -> None:
        self.text = text
        self._parse, self._edit = _LANGUAGES[suffix]
        try:
            self.data = self._parse(text)
        except (ValueError, YAMLError, RecursionError) as error:
            raise Unreadable(f"It is not valid {suffix[1:].upper()}: {_without_excerpt(error)}") from None

    def get(self, key: Key) -> Any:
        value = self.data
        for depth, name in enumerate(key):
            if not isinstance(value, dict):
                raise Unreadable(f"{'.'.join(key[:depth]) or 'The file'} does not hold a table of names and values.")
            if (value := value.get(name)) is None:
                break
        return value

    def set(self, key: Key, value: Any) -> None:
        """None removes the key, and its table if that leaves it empty. The new text is read back before it counts."""
        if self.get(key) == value:
            return
        expected = copy.deepcopy(self.data)
        _put(expected, key, value)
        try:
            text = self._edit(self.text, key, value)
            if value is None and not expected[key[0]]:
                bare = self._edit(text, key[:1], None) if key[0] in self._parse(text) else text
                text = bare if all(bare.count(mark) == text.count(mark) for mark in _COMMENT_MARKS) else text
            data = self._parse(text)
        except (ValueError, YAMLError):
            data = None
        if _pruned(data) != _pruned(expected):
            step = "Remove it by hand." if value is None else f"Set it by hand to {json.dumps(value, default=str)}."
            raise Unreadable(f"Its layout does not let {'.'.join(key)} change alone. {step}")
        self.text, self.data = text, data


def _pruned(data: Any) -> Any:
    """A table that loses its last key is gone in TOML, and null in YAML."""
    return {name: value for name, value in data.items() if value not in ({}, None)} if isinstance(data, dict) else data


def _without_excerpt(error: Exception) -> str:
    """A YAML error quotes the line, which may hold a key to some service."""
    if mark := getattr(error, "problem_mark", None):
        return f"{getattr(error, 'problem', '')}: line {mark.line + 1}."
    return f"{error}."
