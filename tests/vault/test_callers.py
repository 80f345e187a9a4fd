"""What a server's caller may do with a vault."""

import json

import pytest

from tests.support.servers import listening, over_stdio
from tests.support.vault import MARKER

FORM = "<input type=password aria-label=Password>"


@pytest.mark.parametrize(
    ("flags", "allowed"),
    [((), True), (("--enable-eval",), False), (("--enable-eval", "--allow-secret-with-eval"), True)],
)
def test_a_server_that_runs_scripts_types_no_secret_unless_told_to(show, page_cli, add_entry, flags, allowed):
    secret, page = f"{add_entry()}.password", show(FORM)
    with listening(page_cli, "serve", "--allow-localhost", *flags) as server:
        alone = server.post("act", {"profile": "shared", "kind": "fill", "label": "Password", "secret": secret})
        step = ["act", "fill", "--label", "Password", "--secret", secret]
        batched = server.post("batch", {"profile": "shared", "commands": [step]})
    assert (alone[0] == 200) == allowed == bool(page.exec("document.querySelector('input').value.length")["value"])
    assert all(("--allow-secret-with-eval" in json.dumps(reply)) != allowed for reply in (alone, batched))


def test_an_agent_can_list_and_use_the_vault_and_no_more(show, page_cli, add_entry, vault_key):
    name = add_entry()
    show(f"{FORM}<input type=file>")
    flags = ("--toolset", "full", "--allow-localhost", "--no-eval", "--allow-import", "--allow-export")
    with over_stdio(page_cli, *flags, "--files-dir", vault_key.parent) as agent:
        offered = agent.tools()["cloakctl_vault"].input_schema["properties"]
        assert offered["action"]["enum"] == ["list"] and "password_command" not in offered
        assert name in [entry["name"] for entry in agent.ok("vault", profile="shared")["entries"]]
        assert MARKER not in str(
            agent.ok("act", profile="shared", kind="fill", label="Password", secret=f"{name}.password")
        )
        for action in ("set", "import", "rm"):
            agent.fails("not_allowed", "vault", profile="shared", action=action, name=name)
        agent.fails("not_allowed", "profile_rm", profile="shared", force=True)
        assert "vault's key" in agent.fails(
            "not_allowed", "upload", profile="shared", selector="[type=file]", file=["key"]
        )
        assert "vault's key" in agent.fails("not_allowed", "screenshot", profile="shared", out="key", overwrite=True)


def test_a_keeper_takes_the_key_from_its_caller_and_then_holds_it(cli, site, secrets_in_env, tmp_path):
    cli.ok("open", "work", "--create", "--allow-localhost", "--url", site.page(FORM))
    key = {"CLOAKCTL_KEY_FILE": str(tmp_path / "key")}
    cli.ok("vault", "work", "set", "shop", "--origin", site.origin, "--password-env", "TEST_PASSWORD", env=key)
    fill = ("act", "work", "fill", "--label", "Password", "--secret", "shop.password")
    cli.fails("vault_locked", *fill)
    cli.ok("snapshot", "work")
    cli.ok(*fill, env=key)
    (tmp_path / "key").unlink()
    cli.ok(*fill)
