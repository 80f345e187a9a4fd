"""A verb's parameters, read from its signature and checked on every call."""

import enum
import math
import types
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from cloakctl.contract.gates import Gate
from registry.errors import Usage


class Json:
    """Stands for any JSON value. On the command line it is written as JSON text."""


class FileUse(enum.Enum):
    READ = "read"
    READ_TREE = "read tree"  # A file, or a folder with all that it holds.
    WRITE = "write"
    FOLDER = "folder"


@dataclass(frozen=True)
class Arg:
    help: str
    aliases: tuple[str, ...] = ()  # More spellings of the flag.
    flag: str | None = None  # The flag, where it is not the parameter's name.
    off: str | None = None  # For `bool | None`: the flag that means False, if not `--no-NAME`.
    shortcuts: tuple[str, ...] = ()  # Choices that are flags too: `--text` for `--format text`.
    also_flag: bool = False  # A positional that may be given as a flag instead.
    stdin: bool = False  # `-` reads standard input.
    secret: bool = False  # Kept out of the audit trail.
    env_for: str | None = None  # Names an environment variable whose value becomes that other parameter.
    file: FileUse | None = None  # Required on a Path; it resolves from the caller's folder.
    file_in_pair: bool = False  # It is NAME=PATH, where the verb reads PATH.
    size: bool = False  # A number of bytes, which the command line also takes as 512K or 50M.
    gate: Gate | None = None  # Needed in order to set it.
    min: float | None = None
    max: float | None = None
    recorded: bool = False  # Though `secret`, it is what a step is about, so a skill keeps it unless it is a password.
    skill_input: bool = False  # Each recorded value becomes an input of the skill. It implies `recorded`.
    ref_pairs: bool = False  # Each value is REF=TEXT, and is recorded as a step of its own.
    progress_file: bool = False  # Later calls continue the file, so a server keeps it between them.
    writes: bool = False  # It makes a verb that otherwise only reads change something.
    # For JSON: its schema if it has a fixed shape, and whether an MCP caller's text stays text rather than be parsed.
    schema: Mapping[str, Any] | None = field(default=None, hash=False)
    may_be_text: bool = False


REQUIRED: Any = object()
_KINDS = {str: "text", int: "a whole number", float: "a number", bool: "true or false", Path: "a path", Json: "JSON"}
_INT_LIMIT = 2**53


@dataclass(frozen=True)
class Param:
    name: str
    kind: type  # One of _KINDS.
    arg: Arg
    default: Any = REQUIRED
    choices: tuple[str, ...] = ()
    many: bool = False
    positional: bool = False

    @classmethod
    def read(cls, name: str, annotation: Any, default: Any, positional: bool = False) -> "Param":
        if get_origin(annotation) is not Annotated:
            raise TypeError(f"Parameter {name} needs Annotated[type, Arg(...)].")
        kind, arg = get_args(annotation)
        if get_origin(kind) in (Union, types.UnionType):
            (kind,) = (member for member in get_args(kind) if member is not type(None))
        many = get_origin(kind) is list
        if many:
            (kind,) = get_args(kind)
        choices = get_args(kind) if get_origin(kind) is Literal else ()
        kind = str if choices else Json if kind is Any else kind
        if kind not in _KINDS or (kind is Path) != (arg.file is not None):
            raise TypeError(f"Parameter {name} has a type that the interfaces cannot derive.")
        return cls(name, kind, arg, default, choices, many, positional)

    @property
    def required(self) -> bool:
        return self.default is REQUIRED

    @property
    def flag(self) -> str:
        return self.arg.flag or "--" + self.name.replace("_", "-")

    @property
    def label(self) -> str:
        return self.name.upper() if self.positional else self.flag

    def check(self, value: Any) -> Any:
        """Return the value as JSON would carry it, or say which rule it breaks."""
        if not self.many:
            return self._check_one(value)
        if not isinstance(value, list | tuple):
            raise self._broken("a list", value, with_help=True)
        return [self._check_one(item) for item in value]

    def _check_one(self, value: Any) -> Any:
        if self.kind is Json:
            return value
        if self.kind is Path and isinstance(value, Path):
            value = str(value)
        accepted: Any = {Path: (str,), float: (int, float)}.get(self.kind, (self.kind,))
        if not isinstance(value, accepted) or (isinstance(value, bool) and self.kind is not bool):
            raise self._broken(_KINDS[self.kind], value)
        if self.choices and value not in self.choices:
            raise self._broken("one of " + ", ".join(self.choices), value)
        if self.kind is Path and (not value or "\0" in value):
            raise self._broken("a path", value)
        if self.kind in (int, float):
            if not abs(value) < _INT_LIMIT or math.isnan(value):
                raise self._broken("a finite number", value)
            if self.arg.min is not None and value < self.arg.min:
                raise self._broken(f"at least {self.arg.min:g}", value)
            if self.arg.max is not None and value > self.arg.max:
                raise self._broken(f"at most {self.arg.max:g}", value)
        return value

    def _broken(self, rule: str, value: Any, with_help: bool = False) -> Usage:
        given = type(value).__name__ if self.arg.secret else repr(value)[:80]
        hint = f"Give {self.label} as {rule}." + (f" Its help: {self.arg.help}" if with_help else "")
        return Usage(f"{self.name} must be {rule}, not {given}.", hint, field=self.name)
