"""The operator's limits hold over MCP and HTTP, and inside batch and skill steps."""

import json
import re
import shlex

import pytest

import cloakctl
from cloakctl.contract import catalog
from cloakctl.contract.declare import Scope
from cloakctl.server.mcp.tools import tool_name
from cloakctl.syntax.parser import parse
from tests.support.servers import TOKEN, listening, over_stdio
from tests.support.shell import Shell
from tests.support.site import Response

ENVIRONMENT = {"OPEN_SECRET": "may-be-typed", "SHUT_SECRET": "may-not-be-typed"}
OPEN = ("--allow-code", "--allow-import", "--allow-export", "--allow-launch")
# A command, and the flag that its refusal must name. `files` links `door` and `link.txt` to the folder above it.
REFUSED = {
    "exec shared 1": "eval",
    "run shared 1": "eval",
    "wait shared --fn true": "eval",
    "inject shared script 1": "eval",
    "network shared route --filter x --body y": "eval",
    "wf save w --code pass": "--allow-code",
    "skill promote gated": "--allow-code",
    "import shared file:in.json --yes": "--allow-import",
    "state shared load in.json": "--allow-import",
    "cookies shared set --name a --value b --domain example.com": "--allow-import",
    "storage shared local set a b": "--allow-import",
    "cookies shared list --values": "--allow-export",
    "storage shared local get a": "--allow-export",
    "state shared save state.json": "--allow-export",
    "handoff shared": "--allow-export",
    "trace shared start": "--allow-export",
    "har shared start --capture full": "--allow-export",
    "network shared show --filter page --values": "--allow-export",
    "fetch shared /whoami --values": "--allow-export",
    "attach shared": "--allow-export|raw CDP",
    "act shared fill --selector #note --text-env SHUT_SECRET": "--allow-env SHUT_SECRET",
    "screenshot shared --out ../out.png": "--files-dir",
    "pdf shared --out door/out.pdf": "--files-dir",
    "upload shared --selector #doc --file link.txt": "--files-dir",
    "upload shared --selector #doc --file album": "--files-dir",
    "download shared --selector a --out-dir door/new": "--files-dir",
    "fetch shared /sent --method POST --form-file doc=link.txt": "--files-dir",
    "fetch shared /sent --method POST --data-file ../outside.txt": "--files-dir",
    "open fresh --create --browser /bin/true": "--allow-launch",
    "open fresh --create --browser-arg=--lang=de": "--allow-launch",
    "open fresh --create --proxy http://127.0.0.1:9": "--allow-launch",
    "open fresh --create --endpoint ws://127.0.0.1:9": "--allow-launch",
    "open fresh --create --allow-private-network": "--allow-private-network",
    "snapshot private": "--profiles",
    "history private": "--profiles",
    "profiles rm private": "--profiles",
    "wf run login_check --profile private": "--profiles",
}


class Mcp:
    def __init__(self, agent):
        self.agent = agent

    def call(self, verb, args):
        """The result, or the error document."""
        tool = tool_name(catalog.require(verb)).removeprefix("cloakctl_")
        text = self.agent.call(tool, **args).content[0].text
        last = text.rpartition("\n")[2]
        return json.loads(last) if last.startswith("{") else {"code": re.search("code: (.*)", text)[1], "hint": last}


class Http:
    def __init__(self, server):
        self.server = server

    def call(self, verb, args):
        return self.server.post(verb, args)[1]


def run(door, command):
    parsed = parse(shlex.split(command))
    return door.call(parsed.verb.name, parsed.args)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    above = tmp_path_factory.mktemp("gates")
    (folder := above / "files").mkdir()
    (above / "outside.txt").write_text("private")
    (folder / "in.json").write_text('{"cookies": [], "origins": []}')
    (folder / "door").symlink_to(above)
    (folder / "album").mkdir()
    for link in ("link.txt", "album/link.txt"):
        (folder / link).symlink_to(above / "outside.txt")
    return folder


@pytest.fixture(scope="module", params=["mcp", "http"])
def door(request, shared_home, files):
    shell = Shell(shared_home, files)
    flags = ("--allow-localhost", "--allow-env", "OPEN_SECRET", "--files-dir", files, "--profiles", "shared,fresh")
    if request.param == "mcp":
        with over_stdio(shell, "--toolset", "full", "--no-eval", *flags, env=ENVIRONMENT) as agent:
            yield Mcp(agent)
    else:
        with listening(shell, "serve", *flags, env=ENVIRONMENT) as server:
            yield Http(server)


@pytest.fixture
def form(show, door):
    page = show("<input id=note><input id=doc type=file><a href=/whoami download>Get</a>")
    run(door, f"tabs shared activate {page.identify()['tab']}")
    return page


def test_each_gated_call_is_refused_alone_in_a_batch_and_in_a_skill(door, form, site, files, shared_home):
    operator = cloakctl.Client(home=shared_home)
    missed = []
    for command, flag in REFUSED.items():
        answers = {"alone": run(door, command)}
        verb, profile, *rest = shlex.split(command)
        if profile == "shared" and parse([verb, profile, *rest]).verb.scope is not Scope.CALLER:
            batched = door.call("batch", {"profile": "shared", "commands": [[verb, *rest]]})
            answers["batch"] = batched.get("results", [batched])[0]
            operator.skill_save("gated", steps=[{"cmd": [verb, *rest]}])
            answers["skill"] = door.call("skill run", {"name": "gated", "profile": "shared"})
        for where, answer in answers.items():
            if answer.get("code") != "not_allowed" or not re.search(flag, answer["hint"]):
                missed.append((command, where, answer))

    assert missed == []
    assert sorted(path.name for path in files.parent.iterdir()) == ["files", "outside.txt"]
    assert not site.hits("/sent") and not (shared_home / "profiles/fresh").exists()


def test_what_is_allowed_works_and_capabilities_says_which(door, form, files):
    assert run(door, "act shared fill --selector #note --text-env OPEN_SECRET")["filled"]
    assert run(door, "screenshot shared")["path"].startswith(str(files))

    gates = run(door, "capabilities")["gates"]
    assert not any(gates[name] for name in ("eval", "code", "import", "export", "attach", "launch"))
    assert (gates["files_dir"], gates["env_names"]) == (str(files), ["OPEN_SECRET"])


def test_no_result_carries_the_login(door, form, site, files, shared_home):
    page = form
    cloakctl.Client(home=shared_home).profiles_create("private")
    run(door, "har shared start")
    site.route("/enter", Response("<p>in", headers=[("Set-Cookie", "sid=a-session-value; HttpOnly")]))
    page.navigate(f"{site.origin}/enter")
    page.navigate(site.route("/inside", "<p>inside"))
    page.exec("localStorage.token = 'a-stored-value'")
    page.cookies("list", values=True, request_id=f"guessed-{id(door)}")
    told = []
    for command in (
        *("status", "status shared", "open shared", "doctor", "profiles", "identify shared", "cookies shared list"),
        *(f"cookies shared list --request-id guessed-{id(door)}", "network shared show --filter inside"),
        *("fetch shared /enter", "storage shared local keys", "har shared stop"),
    ):
        told.append(answer := run(door, command))
        assert "code" not in answer, (command, answer)

    text = json.dumps(told) + (files / told[-1]["path"]).read_text()
    leaks = ("a-session-value", "a-stored-value", "wsEndpoint", "/devtools/", '"private"')
    assert [leak for leak in leaks if leak in text] == [] and "/inside" in text


def test_a_paused_caller_is_not_told_the_handoff_link(door, form):
    token = max(re.findall(r"[\w-]+", form.handoff()["url"]), key=len)
    try:
        told = [run(door, command) for command in ("act shared click --selector a", "status shared", "audit shared")]
        assert run(door, "handoff shared --done")["code"] == "not_allowed"
    finally:
        form.handoff(done=True)

    assert told[0]["code"] == "paused" and token not in json.dumps(told)


def test_a_full_har_that_the_operator_started_stays_the_operators(shared_home, page, tmp_path):
    page.har("start", capture="full")
    with listening(Shell(shared_home, tmp_path), "serve", "--allow-localhost") as server:
        refusal = run(Http(server), "har shared stop")

    assert "--allow-export" in refusal.get("hint", "")
    assert page.har("stop", out=tmp_path / "mine.har")["capture"] == "full"


def test_the_flags_open_the_gates_but_never_the_stored_profiles_or_raw_cdp(shared_home, page, site):
    page.navigate(f"{site.origin}/login")
    shell = Shell(shared_home, shared_home.parent)
    flags = ("--allow-localhost", "--files-dir", shared_home.parent, *OPEN)
    code = "META = {}\ndef run(ctx, inputs):\n    return {'text': 'x' * 5000}"
    with over_stdio(shell, "--toolset", "full", *flags) as agent:
        assert agent.ok("attach", profile="shared")["wsEndpoint"] == agent.ok("status", profile="shared")["wsEndpoint"]
        assert "ada" in json.dumps(agent.ok("cookies", profile="shared", action="list", values=True))
        agent.ok("wf_save", name="long", code=code)
        ran = agent.ok("wf_run", name="long")
        assert ran["truncated"] and len(ran["outputs"]) == 4000
        assert json.loads((shared_home.parent / ran["outputPath"]).read_text()) == {"text": "x" * 5000}
        for stored in ("home/profiles/shared/profile.json", "home/workflows/planted.py"):
            assert "stored profiles" in agent.fails("not_allowed", "pdf", profile="shared", out=stored, overwrite=True)
    with listening(shell, "serve", "--enable-eval", *flags) as server:
        far = cloakctl.Profile("shared", server=server.url, token=TOKEN)
        assert far.exec("1 + 1")["value"] == 2 and "wsEndpoint" not in far.status()
        with pytest.raises(cloakctl.NotAllowed):
            far.attach()
    shell.fails("usage", "mcp", "--files-dir", shared_home / "profiles")
    shell.fails("usage", "mcp", "--profiles", "")


def test_a_new_profile_gets_the_servers_network_policy_and_a_wider_one_is_refused(cli, work, site):
    with listening(cli, "serve", "--allow-localhost", "--allowed-hosts", "localhost") as server:
        door = Http(server)
        for command in ("snapshot work", "open work", f"snapshot {site.other_origin}/whoami --profile work"):
            answer = run(door, command)
            assert answer["code"] == "not_allowed" and "--allowed-hosts" in answer["hint"], command
        work.close()

        assert run(door, f"open new --create --url {site.other_origin}/whoami")["status"] == 200
        assert run(door, f"navigate new {site.origin}/login")["code"] == "network_policy"
        assert run(door, "close new")["closed"]
        assert run(door, "open new --allowed-hosts ''")["code"] == "not_allowed"
    assert not site.hits("/login")


def test_a_hint_is_one_that_the_caller_can_follow(cli, site):
    with over_stdio(cli, "--toolset", "full", "--allowed-hosts", "127.0.0.1,*.shop.test") as agent:
        agent.ok("open", profile="work", create=True)
        step = agent.fails("network_policy", "batch", profile="work", commands=[["navigate", site.origin]])
        assert step.count("start the server with `--allow-localhost`") == step.count("cloakctl close work") > 0
        assert 'call: cloakctl_open {"profile":"work","allow_localhost":true}' in step
        assert "add localhost to" in agent.fails("network_policy", "navigate", profile="work", url=site.other_origin)
        assert "No server allows" in agent.fails("network_policy", "navigate", profile="work", url="file:///none")
        assert "REF=VALUE" in agent.fails("usage", "act", profile="work", kind="fill", field={"e1": "a"})
        agent.ok("exec", profile="work", code="document.body.innerHTML = '<a download href=data:,text>Get</a>'")
        assert "with `download`" in agent.ok("act", profile="work", kind="click", selector="a")["download"]["hint"]
        assert "mkdir" not in agent.fails("not_found", "screenshot", profile="work", out="new/page.png")
        assert "files folder" in agent.fails("not_found", "upload", profile="work", selector="p", file="none.txt")
    with listening(cli, "serve", "--allow-localhost") as server:  # Now only the profile is in the way.
        assert run(Http(server), f"navigate work {site.origin}")["hint"].startswith("Run `cloakctl close work")
