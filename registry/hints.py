"""How to fix an error: a sentence for people, and the commands in it as data."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self


@dataclass(frozen=True)
class Command:
    """A verb and its arguments, under the names that the SDK, MCP and HTTP use."""

    verb: str
    args: dict[str, Any]
    flags: tuple[str, ...] = field(default=(), compare=False)  # The arguments that a command line spells as flags.

    def with_flags(self, **flags: Any) -> "Command":
        return replace(self, args={**self.args, **flags}, flags=(*self.flags, *flags))

    def document(self) -> dict[str, Any]:
        return {"verb": self.verb, "args": self.args}

    def command_line(self) -> str:
        import shlex  # Every command loads this module.

        words = ["cloakctl", *self.verb.split()]
        for name, value in self.args.items():
            flag = ["--" + name.replace("_", "-")] if name in self.flags else []
            for item in map(str, value) if isinstance(value, list) else [str(value)]:
                joined = flag and item.startswith("-")
                words += flag if value is True else [f"{flag[0]}={item}"] if joined else [*flag, item]
        return shlex.join(words)


def command(verb: str, /, **positionals: Any) -> Command:
    """`command("open", profile="work").with_flags(create=True)` is `cloakctl open work --create`."""
    return Command(verb, positionals)


class Hint(str):
    """Text in which each command is spelled for the shell. Commands that stand side by side are joined with `&&`."""

    remedy: tuple[Command, ...]

    def __new__(cls, *parts: str | Command) -> Self:
        text, remedy = "", list[Command]()
        for before, part in zip(("", *parts), parts, strict=False):
            if isinstance(part, Command):
                opening = f"{text[:-1]} && " if isinstance(before, Command) else f"{text}`"
                text = f"{opening}{part.command_line()}`"
                remedy.append(part)
            else:
                text += part
                remedy += remedy_of(part)
        hint = super().__new__(cls, text)
        hint.remedy = tuple(remedy)
        return hint

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> Self:
        hint = cls(document["hint"])
        hint.remedy = tuple(Command(each["verb"], each["args"]) for each in document.get("remedy", ()))
        return hint


def remedy_of(hint: str) -> tuple[Command, ...]:
    return hint.remedy if isinstance(hint, Hint) else ()


def hint_document(hint: str) -> dict[str, Any]:
    """The `hint` of a document, and its `remedy` if it names commands."""
    remedy = [each.document() for each in remedy_of(hint)]
    return {"hint": str(hint), **({"remedy": remedy} if remedy else {})}


def did_you_mean(given: str, known: Iterable[str]) -> str:
    """A sentence for a hint, or nothing if no name is close."""
    import difflib  # Only a failing command waits for it.

    near = difflib.get_close_matches(given, list(known), 1)
    return f"Did you mean {near[0]}?" if near else ""


def ssh_tunnel(port: int) -> str:
    """The command that brings one of this machine's loopback ports to another."""
    import getpass
    import socket

    try:
        account = f"{getpass.getuser()}@{socket.gethostname()}"
    except (KeyError, OSError):  # A container's user may have no name.
        account = socket.gethostname()
    return f"ssh -N -L {port}:127.0.0.1:{port} {account}"
