"""An error's remedy is data, which each door spells in its own way."""

import ast
import pickle
import shlex
from pathlib import Path

from cloakctl.contract import catalog
from cloakctl.sdk.base import python_call
from cloakctl.syntax.parser import parse
from registry.errors import NotOpen, from_document
from registry.hints import Hint, command

ROOT = Path(__file__).parents[2]
CLOSE = command("close", profile="work")
REOPEN = command("open", profile="work").with_flags(create=True, allowed_hosts=["*.a.test"], browser_arg=["--x=a b"])


def test_the_shell_spelling_parses_back_to_the_same_arguments():
    parsed = parse(shlex.split(REOPEN.command_line())[1:])
    assert (parsed.verb.name, parsed.args) == (REOPEN.verb, REOPEN.args)


def test_commands_side_by_side_are_one_line():
    hint = Hint("Run ", CLOSE, command("open", profile="work"), ", or ", command("doctor"), ".")
    assert hint == "Run `cloakctl close work && cloakctl open work`, or `cloakctl doctor`."
    assert [each.verb for each in Hint("First: ", hint).remedy] == ["close", "open", "doctor"]


def test_a_remedy_survives_json_and_pickle():
    error = NotOpen("Closed.", Hint("Run ", REOPEN, "."), tab="t1")
    assert error.document()["remedy"] == [{"verb": "open", "args": REOPEN.args}]
    for copy in (from_document(error.document()), pickle.loads(pickle.dumps(error)), error.copy()):
        assert (copy.hint, copy.remedy, copy.details) == (error.hint, (REOPEN,), {"tab": "t1"})


def test_the_python_spelling():
    assert python_call(CLOSE) == "cloakctl.Profile('work').close()"
    stop = command("skill stop").with_flags(profile="work")
    assert python_call(stop) == "cloakctl.Client().skill_stop(profile='work')"


def written_commands():
    """Each `command(…)` in the source, as its verb, its positionals and its flags."""
    for path in (path for package in ("cloakctl", "keeper", "registry") for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            flags = []
            if isinstance(node, ast.Call) and getattr(node.func, "attr", None) == "with_flags":
                flags, node = [each.arg for each in node.keywords if each.arg], node.func.value
            match node:
                case ast.Call(ast.Name("command"), [ast.Constant(name)], keywords):
                    yield name, [each.arg for each in keywords], flags


def test_every_remedy_in_the_source_fits_its_verb():
    found = list(written_commands())
    assert len(found) > 50
    for name, positionals, flags in found:
        params = catalog.require(name).params
        assert positionals == [key for key, param in params.items() if param.positional][: len(positionals)], name
        assert [params[flag].flag for flag in flags] == ["--" + flag.replace("_", "-") for flag in flags], name
