"""A verb is declared in one file, and everything else follows from that declaration."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cloakctl.contract.untrusted import FENCE_START, unfence
from tests.support.servers import TOKEN, listening, over_stdio

ROOT = Path(__file__).parents[2]
MODULE = '''
from pathlib import Path
from typing import Annotated

from cloakctl.contract.browser.page import Tab
from cloakctl.contract.browser.target import Target
from cloakctl.contract.declare import Effect, Result, verb
from cloakctl.contract.params import Arg, FileUse
from cloakctl.contract.traits import CORE_TOOL, InputKind


@verb(
    "sign",
    Effect.WRITES,
    acts=True,
    input_kind=lambda _: InputKind.TEXT,
    page_text=("receipt",),
    image="picture",
    output="receipt",
    mcp=CORE_TOOL,
)
async def sign(
    tab: Tab,
    *,
    target: Target,
    signer: Annotated[str, Arg("Who signs.", skill_input=True)],
    pin: Annotated[str, Arg("Their PIN.", secret=True)],
    seal: Annotated[Path, Arg("A file whose text is added.", file=FileUse.READ)],
    out: Annotated[Path, Arg("Where the picture goes.", file=FileUse.WRITE)],
    overwrite: Annotated[bool, Arg("Replace it.")] = False,
) -> Result:
    """Sign a field, and take a picture of it."""
    field = await tab.resolve(target)
    await tab.perform(lambda: field.fill(f"{signer} {len(pin)} {seal.read_text()}"))
    out.write_bytes(await tab.screenshot("png", None, None))
    return {"receipt": await field.inspect("value"), "picture": str(out)}
'''


@pytest.fixture
def with_new_verb(tmp_path_factory, monkeypatch):
    """A copy of the source with one more file in it."""
    copy = tmp_path_factory.mktemp("source")
    for package in ("bridge", "cloakctl", "keeper", "registry"):
        shutil.copytree(ROOT / package, copy / package)
    (copy / "docs").mkdir()
    (copy / "cloakctl/verbs/pages/signing.py").write_text(MODULE)
    subprocess.run([sys.executable, "-m", "cloakctl.generate"], cwd=copy, check=True, capture_output=True)
    monkeypatch.setenv("PYTHONPATH", str(copy))
    monkeypatch.setenv("CLOAKCTL_BROWSER", "chromium-headless-shell")
    return copy


def test_a_new_verb_works_through_every_door_and_in_a_skill(with_new_verb, cli, site, home, tmp_path):
    def held():
        return cli.ok("exec", "work", "document.querySelector('input').value")["value"]

    def flags(signer):
        files = ["--seal", "seal.txt", "--out", f"{signer}.png", "--overwrite"]
        return ["--label", "Signature", "--signer", signer, "--pin", "73519", *files]

    def arguments(signer):
        fixed = {"label": "Signature", "pin": "73519", "seal": "seal.txt"}
        return {"profile": "work", "signer": signer, "out": f"{signer}.png", **fixed}

    (tmp_path / "seal.txt").write_text("wax")
    url = site.page("<input aria-label=Signature>")
    cli.ok("open", "work", "--create", "--allow-localhost", "--url", url)
    assert "sign" in cli.run("--help").stdout and "--signer" in cli.run("sign", "--help").stdout
    assert "## sign" in (with_new_verb / "docs/verbs.md").read_text()

    receipt = cli.ok("sign", "work", *flags("shell"))["receipt"]
    assert receipt.startswith(FENCE_START) and unfence(receipt) == held() == "shell 5 wax"
    cli.ok("batch", "work", input=json.dumps(["sign", *flags("batch")]))
    assert held() == "batch 5 wax"
    script = f"import cloakctl; a = {arguments('python')!r}; cloakctl.Profile(a.pop('profile')).sign(**a)"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=cli.environment(), check=True)
    assert held() == "python 5 wax"

    files = tmp_path / "served"
    files.mkdir()
    (files / "seal.txt").write_text("ink")
    with over_stdio(cli, "--allow-localhost", "--files-dir", files) as agent:
        assert [part.type for part in agent.call("sign", **arguments("agent")).content] == ["text", "image"]
        assert held() == "agent 5 ink"
    with listening(cli, "serve", "--allow-localhost", "--files-dir", files) as server:
        assert server.post("sign", arguments("http"))[0] == 200 and held() == "http 5 ink"
        cli.ok("--server", server.url, "sign", "work", *flags("remote"), env={"CLOAKCTL_TOKEN": TOKEN})
        assert held() == "remote 5 wax" and (tmp_path / "remote.png").read_bytes().startswith(b"\x89PNG")

    cli.ok("skill", "record", "signing", "--profile", "work")
    cli.ok("navigate", "work", url)
    cli.ok("sign", "work", *flags("recorded"))
    cli.ok("skill", "stop", "--profile", "work")
    (variable,) = cli.ok("skill", "show", "signing")["steps"][-1]["env"].values()
    cli.ok("skill", "run", "signing", "--profile", "work", "--set", "signature=replayed", env={variable: "123456"})
    assert held() == "replayed 6 wax"
    workflow = cli.ok("skill", "promote", "signing")["workflow"]
    ran = cli.ok("wf", "run", workflow, "--profile", "work", "--set", "signature=promoted", env={variable: "1234567"})
    assert unfence(ran["outputs"]["sign_2"]) == held() == "promoted 7 wax"
    ours = [path for path in home.rglob("*.json*") if "browser" not in path.parts]
    assert ours and not [path for path in ours if b"73519" in path.read_bytes()]
