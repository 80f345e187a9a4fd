"""Values for the optional fields of a verb's declaration."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field

from cloakctl.contract.params import FileUse


class Loads(enum.Enum):
    """What a verb does with its `url` argument."""

    PAGE = "page"  # It navigates the tab.
    RESPONSE = "response"  # It sends a request, and leaves the tab where it is.


class InputKind(enum.Flag):
    """What a call's input is like. Recording and replay choose their checks by it."""

    NONE = 0
    SUBMIT = enum.auto()  # It can send a form.
    CHANGE = enum.auto()  # It changes a control in one go, which some pages save at once.
    OPTION = enum.auto()  # Its text is one of a list's options, and not the caller's own.
    TEXT = enum.auto()  # Its `text` goes into a field.
    AT_FOCUS = enum.auto()  # With no target, it acts on the focused element.
    KEY = enum.auto()  # It presses keys, wherever the focus is.
    DRAG = enum.auto()  # Its `to` is a second target.
    POINT = enum.auto()  # It aims at coordinates.


@dataclass(frozen=True)
class McpTool:
    """How the MCP server offers a verb, where that is more than listing it in the full toolset."""

    core: bool = True
    name: str | None = None  # By default the verb's, with underscores.
    listed: str | None = None  # The arguments that the core toolset lists. Its tools still take them all.
    aliases: Mapping[str, str] = field(default_factory=dict)  # More names for its arguments.
    destructive: bool = True  # False: it changes things, but deletes or overwrites nothing, here or on a site.
    open_world: bool = False  # It reaches the web, though it runs in the caller. A verb in the keeper always may.


CORE_TOOL = McpTool()


@dataclass(frozen=True)
class NamedFile:
    """A path in a call's arguments. For a call to a server, the file travels with it."""

    given: str
    use: FileUse
    overwrite: bool = False
    continued: bool = False  # The verb adds to what the file holds.
