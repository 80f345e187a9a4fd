"""Help pages and shell completion, by typer. It is slow to import, so the keeper and the hot path never load this."""

import contextlib
import inspect
import io
import textwrap
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal

import click
import typer
from typer.completion import shell_complete

from cloakctl.contract import catalog
from cloakctl.contract.declare import Verb
from cloakctl.contract.index import INDEX
from cloakctl.syntax.click_commands import command_for, profile_names

COMPLETE_VARIABLE = "_CLOAKCTL_COMPLETE"
_WIDTH = 110
_ABOUT = """One persistent browser per named profile. Try `cloakctl demo`, or:

  cloakctl open work --create --url https://example.com
  cloakctl snapshot work
  cloakctl act work click --ref e1"""
_NOTES = """`cloakctl VERB --help` explains a verb. Each takes --json or --toon, --timeout SECONDS and --request-id ID.
Text leaves out what you gave and what is unchanged; --verbose prints that too.
A URL in place of the profile runs a page verb once, in a throwaway browser."""
_OPTIONS = """Options:
  --server URL  Before the verb: run it on this `cloakctl serve`.
  --version     Print the version.
  -h, --help    Show this message and exit."""
# The modules of `cloakctl.verbs` under each heading. The last heading takes the rest.
_HEADINGS = {
    "Reading pages": ("pages.reading", "pages.snapshots", "pages.captures"),
    "Debugging pages": ("pages.console", "pages.network", "pages.recordings", "record"),
    "Driving pages": ("pages", "batch"),
    "Profiles, tabs": ("profiles", "lifecycle", "tabs", "context", "audit"),
    "Logins": ("logins",),
    "Automation": ("automation", "unattended"),
    "Other programs": ("sharing", "servers", "dashboard", "agents"),
    "Setting up": ("",),
}


def _heading(verb: Verb) -> str:
    module = verb.function.__module__.removeprefix("cloakctl.verbs.")
    return next(heading for heading, modules in _HEADINGS.items() if module.startswith(modules))


def _names(verbs: Iterable[Verb]) -> str:
    """A group's verbs are shown by their first word."""
    return ", ".join(dict.fromkeys(verb.name.split()[0] + " …" * (" " in verb.name) for verb in verbs))


def _first_sentence(verb: Verb) -> str:
    return verb.summary.split(". ")[0].removesuffix(".") + "."


def _verb_list() -> str:
    verbs = catalog.public_verbs()
    everyday = sorted((verb for verb in verbs if verb.everyday), key=lambda verb: verb.everyday or 0)
    first = (f"  {verb.name:<12}{_first_sentence(verb)}" for verb in everyday)
    rest = (
        textwrap.fill(names, _WIDTH - 4, initial_indent=f"  {heading:<17}", subsequent_indent=" " * 19)
        for heading in _HEADINGS
        if (names := _names(verb for verb in verbs if not verb.everyday and _heading(verb) == heading))
    )
    return "\n".join(("Everyday verbs:", *first, "", "More verbs:", *rest))


def _app(**settings: Any) -> typer.Typer:
    shown = {"help_option_names": ["-h", "--help"], "max_content_width": _WIDTH, "terminal_width": _WIDTH}
    return typer.Typer(rich_markup_mode=None, context_settings=shown, **settings)


def _root() -> typer.Typer:
    app = _app()

    @app.callback()
    def options(
        server: str = typer.Option(None, metavar="URL", help="Before the verb: run it on this `cloakctl serve`."),
        version: bool = typer.Option(False, "--version", help="Print the version."),
    ) -> None:
        """Typer only completes them."""

    return app


def _parameter(verb: Verb, parsed: click.Parameter) -> inspect.Parameter:
    """Made from the parser's own, so that help cannot disagree with it."""
    kinds: dict[str, Any] = {"integer": int, "bytes": int, "float": float, "path": Path, "boolean": bool}
    kind = kinds.get(parsed.type.name, str)
    if isinstance(parsed.type, click.Choice):
        kind = Literal[tuple(parsed.type.choices)]
    common: dict[str, Any] = {"show_default": False, "metavar": parsed.metavar}
    common["autocompletion"] = (lambda incomplete: profile_names(incomplete)) if parsed.name == "profile" else None
    if isinstance(parsed, click.Option):
        first = "/".join((parsed.opts[0], *parsed.secondary_opts))
        declared = typer.Option(None, first, *parsed.opts[1:], help=parsed.help, **common)
    else:
        param = verb.params[str(parsed.name)]
        common["metavar"] = param.label
        declared = typer.Argument(... if param.required else None, help=param.arg.help, **common)
        kind = list[str] if parsed.nargs == -1 else kind
    return inspect.Parameter(f"{parsed.name}_", inspect.Parameter.KEYWORD_ONLY, default=declared, annotation=kind)


def _described(verb: Verb) -> Callable[..., None]:
    def never_called() -> None: ...

    parameters = [_parameter(verb, each) for each in command_for(verb.name).params if "--help" not in each.opts]
    vars(never_called).update(__signature__=inspect.Signature(parameters))
    never_called.__annotations__ = {each.name: each.annotation for each in parameters}
    never_called.__doc__ = verb.doc
    return never_called


def _add(app: typer.Typer, name: str, verb: Verb) -> None:
    app.command(name, short_help=_first_sentence(verb))(_described(verb))


def _group(word: str) -> typer.Typer | None:
    if not any(name.startswith(f"{word} ") for name in INDEX):  # Without loading every verb.
        return None
    members = [verb for verb in catalog.public_verbs() if verb.name.startswith(f"{word} ")]
    app = _app(add_completion=False, subcommand_metavar="VERB [ARGS]...")
    app.callback()(lambda: None)
    for verb in members:
        _add(app, verb.name.partition(" ")[2], verb)
    return app if members else None


def overview(group: str | None) -> str | None:
    """The list of verbs, or of one group's verbs. None if `group` is no group."""
    if group is None:
        body = textwrap.indent(f"{_ABOUT}\n\n{_verb_list()}\n\n{_NOTES}", "  ")
        return f"Usage: cloakctl [OPTIONS] VERB [PROFILE] [ARGS]...\n\n{body}\n\n{_OPTIONS}"
    app = _group(group)
    return _page(app, f"cloakctl {group}") if app else None


def verb_help(name: str) -> str:
    app = _app(add_completion=False)
    _add(app, name, catalog.require(name))
    return _page(app, f"cloakctl {name}")


def _page(app: typer.Typer, name: str) -> str:
    command = typer.main.get_command(app)
    return command.get_help(typer.Context(command, info_name=name, **command.context_settings))


def completion_script(shell: str) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as script:
        _answer_shell(_root(), f"source_{shell}")
    return script.getvalue().strip()


def _answer_shell(app: typer.Typer, instruction: str) -> int:
    command = typer.main.get_command(app)
    # Typer sets up its shells only along with --install-completion and --show-completion, which we do not take.
    command.params = [param for param in command.params if not str(param.name).endswith("_completion")]
    return shell_complete(command, {}, "cloakctl", COMPLETE_VARIABLE, instruction)


def complete(instruction: str) -> int:
    if instruction.endswith(("_complete", "_source")):  # A script that was saved from an earlier release.
        return _complete_by_click(instruction)
    app, verbs = _root(), catalog.public_verbs()
    for word in dict.fromkeys(verb.name.split()[0] for verb in verbs):
        if group := _group(word):
            app.add_typer(group, name=word)
        else:
            _add(app, word, catalog.require(word))
    return _answer_shell(app, instruction)


def _complete_by_click(instruction: str) -> int:
    from click import shell_completion

    root = click.Group()
    for verb in catalog.public_verbs():
        first, _, second = verb.name.partition(" ")
        parent = root.commands.setdefault(first, click.Group(first)) if second else root
        assert isinstance(parent, click.Group)
        parent.add_command(command_for(verb.name), second or first)
    return shell_completion.shell_complete(root, {}, "cloakctl", COMPLETE_VARIABLE, instruction)
