"""`setup`, in a user's home of the test's own."""

import json
import os
import pty
import re
import tomllib
from collections import defaultdict
from string import Template

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from mcp import StdioServerParameters

from cloakctl.agents.setup import jsonc
from tests.support.servers import connected
from tests.support.shell import CLOAKCTL, Shell

LIVED_IN = {
    ".claude.json": '{\n  "numStartups": 3,\n  "mcpServers": {\n    "other": {"url": "http://x/*y*/"}\n  }\n}\n',
    ".codex/config.toml": '# mine\nmodel = "m" # why\n\n[mcp_servers.other]\ncommand = "o"\n\n# tui\n[tui]\nx = 1\n',
    ".gemini/settings.json": '\ufeff{\r\n\t// mine\r\n\t"theme": "dunkel ü" // why\r\n}\r\n',
    ".config/opencode/opencode.jsonc": '/* mine */\n{\n    "mcp": {\n        "other": {}, // why\n    },\n}\n',
    ".hermes/config.yaml": "# mine\nmodel: 'm'  # why\nkey: null\nplugins:\n  enabled:\n    - other\n# end\n",
}


@pytest.fixture
def user(tmp_path, monkeypatch):
    (folder := tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PATH", os.path.dirname(CLOAKCTL))
    return folder


@pytest.fixture
def shell(user, tmp_path):
    (tmp_path / "project").mkdir()
    return Shell(tmp_path / "state", tmp_path / "project")


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def setup(shell, *flags):
    done = shell.run("setup", "--json", "--yes", *flags)
    result = json.loads(done.stdout)
    assert done.returncode == (0 if result["ok"] else 1)
    return {os.path.relpath(file["path"], shell.cwd.parent): file for file in result["files"]}


def statuses(files):
    return {file["status"] for file in files.values()}


def test_each_harness_gets_its_own_paths(shell):
    ours = setup(shell, "--target", "all", "--features", "skills,mcp")
    shared = setup(shell, "--target", "all", "--scope", "project")

    skill = "skills/cloakctl/SKILL.md"
    assert ours.keys() == {
        f"user/{path}"
        for path in (
            *(".claude.json", ".codex/config.toml", ".cursor/mcp.json", ".gemini/settings.json"),
            *(".config/opencode/opencode.json", ".omp/agent/mcp.json", ".hermes/config.yaml"),
            *(f"{top}/{skill}" for top in (".claude", ".agents", ".cursor", ".gemini", ".config/opencode")),
            *(f".omp/agent/{skill}", f".hermes/{skill}"),
        )
    }
    assert shared.keys() == {
        f"project/{path}"
        for path in (
            *(".mcp.json", ".codex/config.toml", ".cursor/mcp.json", ".gemini/settings.json"),
            *("opencode.json", ".omp/mcp.json"),
            *(f"{top}/{skill}" for top in (".claude", ".agents", ".cursor", ".gemini", ".opencode", ".omp")),
        )
    }
    assert statuses(ours) == statuses(shared) == {"wrote"}
    assert json.loads((shell.cwd / "opencode.json").read_text()) == {
        "mcp": {"cloakctl": {"type": "local", "command": ["cloakctl-mcp"], "timeout": 3_600_000}}
    }
    codex = tomllib.loads((shell.cwd / ".codex/config.toml").read_text())["mcp_servers"]["cloakctl"]
    assert "CLOAKCTL_HOME" in codex.pop("env_vars")
    assert codex == {"command": "cloakctl-mcp", "args": [], "tool_timeout_sec": 3600}
    assert json.loads((shell.cwd / ".omp/mcp.json").read_text())["mcpServers"]["cloakctl"]["timeout"] == 3_600_000


def as_codex(user, outer):
    entry = tomllib.loads((user / ".codex/config.toml").read_text())["mcp_servers"]["cloakctl"]
    named = {name: outer[name] for name in entry["env_vars"] if name in outer}
    return entry["command"], named | entry["env"], entry["tool_timeout_sec"]


def as_hermes(user, outer):
    entry = yaml.safe_load((user / ".hermes/config.yaml").read_text())["mcp_servers"]["cloakctl"]
    env = {name: Template(value).safe_substitute(outer) for name, value in entry["env"].items()}
    return entry["command"], env, entry["timeout"]


def as_gemini(user, outer):
    entry = json.loads((user / ".gemini/settings.json").read_text())["mcpServers"]["cloakctl"]
    kept = {name: value for name, value in outer.items() if not re.search("KEY|AUTH|CERT|TOKEN", name)}
    env = {name: Template(value).substitute(defaultdict(str, outer)) for name, value in entry["env"].items()}
    return entry["command"], kept | env, entry["timeout"] / 1000


@pytest.mark.parametrize("harness", [as_codex, as_hermes, as_gemini])
def test_a_harness_that_strips_variables_passes_on_those_that_are_set(shell, user, harness):
    setup(shell, "--target", harness.__name__.removeprefix("as_"), "--features", "mcp")
    outer = {"DISPLAY": ":77", "XAUTHORITY": "/run/x", "CLOAKCTL_KEY_FILE": str(user / "key"), "OTHER_TOKEN": "t"}
    code = "import os\nMETA = {}\ndef run(ctx, inputs):\n    return {'env': dict(os.environ)}"
    command, env, seconds = harness(user, outer)

    with connected(StdioServerParameters(command=command, args=["--allow-code"], env=env)) as agent:
        agent.ok("wf_save", name="env", code=code)
        seen = agent.ok("wf_run", name="env")["outputs"]["env"]

    assert {name: seen.get(name) for name in outer} == outer | {"OTHER_TOKEN": None}
    assert seen.keys().isdisjoint({"SSL_CERT_FILE", "CLOAKCTL_ENGINE", "WAYLAND_DISPLAY"})
    assert seconds > 900  # A handoff's link lasts that long.


def test_the_entry_starts_a_server_with_the_recipes_limits(shell, user):
    setup(shell, "--target", "claude", "--recipe", "research")
    entry = json.loads((user / ".claude.json").read_text())["mcpServers"]["cloakctl"]
    shell.ok("profiles", "create", "research")

    with connected(StdioServerParameters(command=entry["command"], args=entry["args"], env=entry["env"])) as agent:
        assert [profile["profile"] for profile in agent.ok("profiles")["profiles"]] == ["research"]
        assert agent.tools()["cloakctl_wait"].annotations.read_only_hint  # It no longer takes JavaScript.


def test_configs_keep_every_line_and_remove_restores_them(shell, user):
    for name, text in LIVED_IN.items():
        put(user / name, text).chmod(0o640)
    (user / ".claude").mkdir()

    assert "would write" in shell.run("setup", "--dry-run").stdout
    assert shell.ok("setup", "--dry-run")["targets"] == ["claude", "codex", "gemini", "opencode", "hermes"]
    assert not shell.home.exists() and not (user / ".claude/skills").exists()
    first = setup(shell)
    for name, text in LIVED_IN.items():
        now = (user / name).read_bytes().decode()
        assert first[f"user/{name}"]["status"] == "updated" and "cloakctl-mcp" in now
        assert set(text.replace(",", "").splitlines()) <= set(now.replace(",", "").splitlines())
        assert (user / name).stat().st_mode & 0o777 == 0o640
    hermes = yaml.safe_load((user / ".hermes/config.yaml").read_text())
    assert hermes["plugins"]["enabled"] == ["other", "browser/cloakctl"]
    assert hermes["browser"] == {"cloud_provider": "cloakctl", "cloakctl_bin": CLOAKCTL}

    assert statuses(setup(shell)) == {"unchanged"}
    assert statuses(setup(shell, "--remove")) == {"removed"}
    left = {str(path.relative_to(user)): path.read_bytes().decode() for path in user.rglob("*") if path.is_file()}
    assert left == LIVED_IN


def test_a_persons_edit_needs_force_and_our_own_does_not(shell, user):
    setup(shell, "--target", "cursor")
    assert statuses(setup(shell, "--target", "cursor", "--recipe", "local-development")) == {"updated"}
    config, skill = user / ".cursor/mcp.json", user / ".cursor/skills/cloakctl/SKILL.md"
    edited = [put(path, path.read_text().replace("localhost", "import")).read_text() for path in (config, skill)]

    assert statuses(setup(shell, "--target", "cursor")) == {"needs_force"}
    assert statuses(setup(shell, "--target", "cursor", "--remove")) == {"needs_force"}
    assert [config.read_text(), skill.read_text()] == edited
    assert statuses(setup(shell, "--target", "cursor", "--force")) == {"updated"}
    assert skill.read_text() == shell.ok("guide")["guide"]


def test_a_file_that_cannot_be_parsed_is_left_alone_and_the_rest_go_on(shell, user):
    broken = {
        ".claude.json": ('{"a": 1\n"b": 2}', "line 2"),
        ".codex/config.toml": ("model = ", "not valid TOML"),
        ".cursor/mcp.json": ('{"mcpServers": []}', "mcpServers does not hold a table"),
        ".hermes/config.yaml": ("api_key: sk-private: b\n", "not valid YAML"),
    }
    for name, (text, _) in broken.items():
        put(user / name, text)
    put(user / ".gemini/settings.json", "").write_text("{}", encoding="utf-16")

    files = setup(shell, "--target", "all", "--force")

    for name, (text, why) in broken.items():
        assert (user / name).read_text() == text
        assert files[f"user/{name}"]["status"] == "skipped" and why in files[f"user/{name}"]["reason"]
    assert "UTF-8" in files["user/.gemini/settings.json"]["reason"] and "sk-private" not in str(files)
    assert files["user/.omp/agent/mcp.json"]["status"] == "wrote"


def test_a_linked_config_stays_linked_and_a_moved_one_is_found(shell, user, monkeypatch):
    real = put(user / "dotfiles/codex.toml", "")
    (user / "elsewhere").mkdir()
    (user / "elsewhere/config.toml").symlink_to(real)
    monkeypatch.setenv("CODEX_HOME", str(user / "elsewhere"))

    setup(shell, "--features", "mcp")

    assert (user / "elsewhere/config.toml").is_symlink() and "[mcp_servers.cloakctl]" in real.read_text()


@pytest.mark.parametrize(
    "text",
    [
        "# only a comment",
        "{}\n",
        "{}  # empty\n",
        "plugins:\n  enabled: []  # none\nmcp_servers: {}  # add\nbrowser:\n  cloud_provider: local  # or not\n",
        "plugins:\n  enabled: [  # mine\n    other,  # why\n  ]\nmcp_servers:  # servers\n  # off: {}\na: 'b # c'\n",
        "---\nplugins:\nbrowser: null\nmcp_servers: {}\n",
        "plugins: {enabled: [other]}\nmcp_servers:\n    other:\n        command: x\n\n# next\nnote: |\n  text\n",
        "plugins:\n  enabled:\n  - other  # why\n  # - off\nbrowser:\n  # first\n  cloud_provider: local\n  a: 1\n",
    ],
)
def test_yaml_is_merged_however_it_is_written(shell, user, text):
    config = put(user / ".hermes/config.yaml", text)

    assert statuses(setup(shell)) == {"wrote", "updated"}

    merged = yaml.safe_load(config.read_text())
    assert merged["plugins"]["enabled"] == ["other"] * ("other" in text) + ["browser/cloakctl"]
    assert config.read_text().count("#") == text.count("#")
    assert merged["browser"]["cloud_provider"] == "cloakctl" and "command" in merged["mcp_servers"]["cloakctl"]
    assert statuses(setup(shell, "--remove")) == {"removed"}
    assert "cloakctl" not in config.read_text() and config.read_text().count("#") == text.count("#")


@pytest.mark.parametrize(("provider", "flags"), [("local", ()), ("browserbase", ("--force",))])
def test_remove_gives_hermes_its_provider_back(shell, user, provider, flags):
    text = f"browser:\n  cloud_provider: {provider}  # mine\nplugins:\n  enabled: [a, b]  # why\n"
    config = put(user / ".hermes/config.yaml", text)

    setup(shell, *flags)
    assert "cloud_provider: cloakctl  # mine" in config.read_text() and statuses(setup(shell)) == {"unchanged"}
    setup(shell, "--remove")

    assert config.read_text() == text


def test_a_plugin_that_was_turned_off_needs_force(shell, user):
    config = put(user / ".hermes/config.yaml", "plugins:\n  disabled:\n  - other\n  - browser/cloakctl\n")

    assert "plugins.disabled" in setup(shell)["user/.hermes/config.yaml"]["reason"]
    setup(shell, "--force")

    assert yaml.safe_load(config.read_text())["plugins"] == {"disabled": ["other"], "enabled": ["browser/cloakctl"]}
    assert "Only hermes" in shell.ok("setup", "--target", "claude", "--features", "plugin")["notice"]


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers = { other = { command = "x" } }  # why\n',
        '[mcp_servers]\ncloakctl = { command = "old" }\nother = { command = "x" }  # why\n',
        'mcp_servers.cloakctl.command = "old"\nmcp_servers.other.command = "x"  # why\n',
    ],
)
def test_toml_is_merged_however_it_is_written(shell, user, text):
    config = put(user / ".codex/config.toml", text)

    assert statuses(setup(shell, "--features", "mcp", "--force")) == {"updated"}
    assert tomllib.loads(config.read_text())["mcp_servers"]["cloakctl"]["command"] == f"{CLOAKCTL}-mcp"
    assert statuses(setup(shell, "--features", "mcp", "--remove")) == {"removed"}

    assert tomllib.loads(config.read_text()) == {"mcp_servers": {"other": {"command": "x"}}}
    assert "# why" in config.read_text()


def test_a_recipes_limits_stay_until_they_are_lifted(shell, user):
    setup(shell, "--target", "cursor", "--recipe", "research")

    assert statuses(setup(shell)) == {"unchanged"}
    assert statuses(setup(shell, "--recipe", "none")) == {"updated"}
    assert "--no-eval" not in (user / ".cursor/mcp.json").read_text() and statuses(setup(shell)) == {"unchanged"}


def test_it_asks_first(shell, user):
    assert "--yes" in shell.fails("usage", "setup", "--target", "omp")["hint"]
    for answer in (b"\n", b"y\n"):
        assert not (user / ".omp").exists()
        keyboard, terminal = pty.openpty()
        os.write(keyboard, answer)
        assert "Go ahead?" in shell.run("setup", "--target", "omp", stdin=terminal, input=None).stderr
        os.close(keyboard)
        os.close(terminal)
    assert (user / ".omp/agent/mcp.json").exists()
    shell.fails("usage", "setup", "--target", "emacs")
    shell.fails("usage", "setup", "--target", "hermes", "--scope", "project")


GAPS = st.sampled_from(["", " ", "\n", "\n  ", " // note, }\n", '/* "note" */', "\n\t/* note\n*/ "])
VALUES = st.sampled_from(["1", '"//,}"', '[1, {"a": 2,},]', "{}", '"\\""', "null"])


@st.composite
def objects(draw, names):
    inner = objects(["x", "ours", "y"])
    members = [
        f'{draw(GAPS)}"{name}"{draw(GAPS)}:{draw(inner if name == "servers" else VALUES)}{draw(GAPS)}'
        for name in draw(st.lists(st.sampled_from(names), unique=True))
    ]
    return "{" + ",".join(members) + (draw(st.sampled_from(["", ","])) if members else "") + draw(GAPS) + "}"


@given(objects(["a", "servers", "z"]), st.sampled_from([None, {"args": ["ü"]}]))
def test_a_json_edit_changes_one_member_wherever_the_comments_are(text, value):
    expected = jsonc.parse(text)
    had = "ours" in expected.get("servers", {})
    if value:
        expected.setdefault("servers", {})["ours"] = value
    elif had:
        del expected["servers"]["ours"]

    edited = jsonc.edited(text, ("servers", "ours"), value)

    assert jsonc.parse(edited) == expected
    assert text.count("note") - edited.count("note") in ((0, 1) if had and not value else (0,))
