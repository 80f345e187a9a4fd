"""What agents are taught must be true of this release."""

import re
import shlex

import pytest
import yaml

from cloakctl.agents import SKILL
from cloakctl.agents.setup.desired import RECIPES
from cloakctl.contract.call import Call
from cloakctl.contract.request import Caller, Request
from cloakctl.syntax.click_commands import command_for
from cloakctl.syntax.parser import parse
from registry.errors import CloakError
from registry.home import Home

TAUGHT = SKILL.read_text() + "".join(advice for _, advice in RECIPES.values())
COMMANDS = re.findall(r"(?:^|`)cloakctl ([^`\n]+)", TAUGHT, re.MULTILINE)


@pytest.mark.parametrize("command", [*COMMANDS, *(shlex.join(["mcp", *flags]) for flags, _ in RECIPES.values())])
def test_each_taught_command_matches_the_declarations(command, tmp_path):
    parsed = parse(shlex.split(command))
    assert parsed.wants_help or Call(Request(parsed.verb.name, parsed.args, Caller()), Home(tmp_path)).verb


def test_the_skill_is_short_and_teaches_the_loop(cli):
    _, head, body = SKILL.read_text().split("---\n", 2)

    assert cli.run("guide").stdout.strip() == body.strip() and len(body) < 4000
    assert yaml.safe_load(head).keys() == {"name", "description"}
    assert {"snapshot", "act", "skill record", "skill promote"} <= {parse(shlex.split(c)).verb.name for c in COMMANDS}
    rows = re.findall(r"^\| (`.*?) \|", body, re.MULTILINE)
    assert rows and set(re.findall(r"\w+", " ".join(rows))) <= CloakError.by_code.keys()


def test_help_lists_every_flag_that_the_parser_takes(cli):
    listed = cli.ok("help")
    everywhere = {flag for argument in listed["everywhere"] for flag in argument["flags"]}

    assert {"open", "profiles create", "setup"} <= {verb["name"] for verb in listed["verbs"]}
    for verb in listed["verbs"]:
        options = [param for param in command_for(verb["name"]).params if param.param_type_name == "option"]
        taken = {flag for option in options for flag in (*option.opts, *option.secondary_opts)} - {"-h", "--help"}
        assert {flag for argument in verb["arguments"] for flag in argument["flags"]} | everywhere == taken | {
            "--server"
        }
    assert cli.run("help", "profiles", "rm").stdout == cli.run("profiles", "rm", "--help").stdout
    assert cli.run("help").stdout == cli.run("--help").stdout
    cli.fails("usage", "help", "keeper", "stop")
