"""The click command for each verb, built from its declaration. A command line with no flag never loads this."""

import functools
import re
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from cloakctl.contract import catalog
from cloakctl.contract.declare import Verb
from cloakctl.contract.one_shot import SUFFIX
from cloakctl.contract.params import Json, Param
from cloakctl.syntax.brief import VERBOSE_HELP
from registry.errors import Usage
from registry.home import Home
from registry.profiles import all_profiles

_KEPT_COMMANDS = 256


def given_in(verb: Verb, words: list[str], help_command: str | None = None) -> dict[str, Any]:
    """By click's names, and without defaults."""
    try:
        context = _parsed(verb.name, words)
    except click.UsageError as error:
        help_command = help_command or f"cloakctl {verb.name.removesuffix(SUFFIX)} --help"
        hint = f"See `{help_command}`."
        if isinstance(error, click.NoSuchOption) and error.option_name == "--server":
            hint = "Put it before the verb: `cloakctl --server URL VERB …`."
        raise Usage(error.format_message(), hint) from None
    return {
        key: value
        for key, value in context.params.items()
        if context.get_parameter_source(key) is ParameterSource.COMMANDLINE
    }


def _parsed(name: str, words: list[str]) -> click.Context:
    """Click spends time on every option that a command has, so only an error needs those that are not named."""
    named = _flags_of(name).intersection(word.partition("=")[0] for word in words)
    try:
        return _command_with(name, named).make_context(name, [*words])
    except click.UsageError:
        return command_for(name).make_context(name, [*words])


@functools.cache
def _flags_of(name: str) -> frozenset[str]:
    return frozenset(flag for param in command_for(name).params for flag in (*param.opts, *param.secondary_opts))


@functools.lru_cache(_KEPT_COMMANDS)
def _command_with(name: str, flags: frozenset[str]) -> click.Command:
    params = [
        param
        for param in command_for(name).params
        if isinstance(param, click.Argument) or not flags.isdisjoint((*param.opts, *param.secondary_opts))
    ]
    return click.Command(name, params=params, add_help_option=False)


@functools.cache
def command_for(name: str) -> click.Command:
    verb = catalog.require(name)
    params = [made for param in verb.params.values() for made in _click_params(verb, param)]
    params += [
        click.Option(["--json", "_json"], is_flag=True, help="Print JSON."),
        click.Option(["--toon", "_toon"], is_flag=True, help="Print TOON: the same data in fewer tokens."),
        click.Option(["--verbose", "_verbose"], is_flag=True, help=VERBOSE_HELP),
        click.Option(["-h", "--help", "_help"], is_flag=True, help="Show this help."),
    ]
    return click.Command(name, params=params, help=verb.doc, short_help=verb.summary, add_help_option=False)


class _Size(click.types.IntParamType):
    name = "bytes"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if found := re.fullmatch(r"(\d{1,15}) ?([KMG])(i?B)?", str(value), re.IGNORECASE):
            return int(found[1]) << 10 * (1 + "KMG".index(found[2].upper()))
        return super().convert(value, param, ctx)


def _click_params(verb: Verb, param: Param) -> list[click.Parameter]:
    """Nothing is required or defaulted here: the dispatcher does that alike for every interface."""
    kinds: dict[type, Any] = {int: click.INT, float: click.FLOAT, Path: click.Path(readable=False)}
    kind = click.Choice(param.choices) if param.choices else kinds.get(param.kind, click.STRING)
    kind = _Size() if param.arg.size else kind
    complete = (lambda _context, _param, start: profile_names(start)) if param.name == "profile" else None
    default = verb.timeout if param.name == "timeout" else param.default
    shows_default = not param.required and default is not None and param.kind is not bool
    text = param.arg.help + (" Repeatable." if param.many else "") + (f" [default: {default}]" if shows_default else "")
    flags = [param.flag, *param.arg.aliases]
    made: list[click.Parameter] = []
    if param.positional:
        metavar = (param.label if param.required else f"[{param.label}]") + "..." * param.many
        arity = -1 if param.many else 1
        made.append(
            click.Argument([param.name], False, type=kind, nargs=arity, metavar=metavar, shell_complete=complete)
        )
    if param.kind is bool:
        if param.default is not False:
            flags[0] += "/" + (param.arg.off or f"--no-{param.flag[2:]}")
        made.append(click.Option([*flags, param.name], is_flag=True, help=text))
    elif not param.positional or param.arg.also_flag:
        key = f"{param.name}__flag" if param.positional else param.name
        shape = "JSON" if param.kind is Json else None
        made.append(
            click.Option([*flags, key], type=kind, multiple=True, help=text, metavar=shape, shell_complete=complete)
        )
    for choice in param.arg.shortcuts:
        made.append(
            click.Option([f"--{choice}", f"{param.name}__{choice}"], is_flag=True, help=f"{param.flag} {choice}")
        )
    return made


def profile_names(start: str) -> list[str]:
    return [profile.name for profile in all_profiles(Home()) if profile.name.startswith(start)]
