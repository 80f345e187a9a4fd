"""Help pages and shell completion."""

import click
from click.shell_completion import get_completion_class, shell_complete

from cloakctl.contract import catalog
from cloakctl.syntax.parser import command_for

COMPLETE_VARIABLE = "_CLOAKCTL_COMPLETE"
_ABOUT = """One persistent browser per named profile. Start with `cloakctl demo`, or:

\b
  cloakctl open work --create --url https://example.com
  cloakctl snapshot work
  cloakctl act work click --ref e1

A URL in place of the profile runs a page verb once, in a throwaway browser.

Every verb takes --json or --toon, --timeout SECONDS, --request-id ID and --help."""


def _root() -> click.Group:
    options: list[click.Parameter] = [
        click.Option(["--server"], metavar="URL", help="Before the verb: run it on this `cloakctl serve`."),
        click.Option(["--version"], is_flag=True, help="Print it."),
    ]
    root = click.Group("cloakctl", help=_ABOUT, params=options)
    for verb in catalog.public_verbs():
        first, _, second = verb.name.partition(" ")
        parent = root.commands.setdefault(first, click.Group(first)) if second else root
        assert isinstance(parent, click.Group)
        parent.add_command(command_for(verb.name), second or first)
        if second:
            parent.short_help = ", ".join(parent.commands)
    return root


def overview(group: str | None) -> str | None:
    """The list of verbs, or of one group's verbs. None if `group` is no group."""
    command: click.Command | None = _root() if group is None else _root().commands.get(group)
    return _page(command, f"cloakctl {group or ''}".strip()) if isinstance(command, click.Group) else None


def verb_help(name: str) -> str:
    return _page(command_for(name), f"cloakctl {name}")


def _page(command: click.Command, name: str) -> str:
    return command.get_help(click.Context(command, info_name=name, max_content_width=110))


def completion_script(shell: str) -> str:
    kind = get_completion_class(shell)
    assert kind
    return kind(_root(), {}, "cloakctl", COMPLETE_VARIABLE).source()


def complete(instruction: str) -> int:
    return shell_complete(_root(), {}, "cloakctl", COMPLETE_VARIABLE, instruction)
