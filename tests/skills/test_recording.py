"""From verbs to a skill, and from a skill to a workflow."""

import json
from dataclasses import replace

import pytest

import cloakctl
from cloakctl.client.dispatch import dispatch
from cloakctl.contract.gates import Gate, Gates
from cloakctl.contract.request import Caller, Request
from registry.home import Home
from tests.support.processes import kill
from tests.support.snapshots import ref

FORM = """<form method=post action=/sent><label>Email <input name=email></label>
<label>Password <input name=pw type=password></label><label>Seats <input name=seats type=number></label>
<label>Plan <select name=plan><option>Free<option>Team</select></label><button>Sign up</button></form>"""


def stored_text(home):
    files = [*home.glob("skills/**/*"), *home.glob("workflows/**/*"), *home.glob("profiles/*/*.jsonl")]
    return "".join(path.read_text() for path in files if path.is_file())


def sent(site):
    return [request.body.decode() for request in site.hits("/sent")]


def test_a_task_is_recorded_across_doors_and_a_crash_and_replays_elsewhere(cli, home, work, site):
    site.route("/sent", "<p>Thanks")
    url = site.page(FORM)
    cli.ok("skill", "record", "join", "--profile", "work")
    cli.ok("navigate", "work", url)
    kill(work.status()["pid"])
    work.act("fill", field=[f"{ref(work, 'Email')}=ada@example.com", f"{ref(work, 'Password')}=pw-marker-1"])
    with pytest.raises(cloakctl.NotFound):
        work.act("click", name="No such button", timeout=2)
    assert "pw-marker-1" not in stored_text(home)
    work.batch([["act", "click", "--ref", ref(work, "Sign up")], ["wait", "--text", "thanks"]])
    stopped = cli.ok("skill", "stop")

    skill = cli.ok("skill", "show", "join")
    assert [step["cmd"][0] for step in skill["steps"]] == ["navigate", "act", "act", "act", "wait"]
    assert "--ref" not in json.dumps(skill) and skill["site"] == "127.0.0.1"
    assert stopped["variables"] == ["CLOAKCTL_SECRET_JOIN_PASSWORD"]

    cli.ok("open", "other", "--create", "--allow-localhost")
    assert "CLOAKCTL_SECRET_JOIN_PASSWORD" in cli.fails("usage", "skill", "run", "join", "--profile", "other")["hint"]
    run = cli.ok("skill", "run", "join", "--profile", "other", env={"CLOAKCTL_SECRET_JOIN_PASSWORD": "pw-marker-2"})
    assert (run["ok"], run["healed"], [step["rc"] for step in run["results"]]) == (True, [], [0] * 5)
    assert sent(site) == [f"email=ada%40example.com&pw=pw-marker-{n}&seats=&plan=Free" for n in (1, 2)]
    assert "pw-marker" not in stored_text(home) + json.dumps(run)
    assert cli.ok("skill", "list")["skills"][0]["cleanRuns"] == 1


def test_a_promoted_skill_runs_as_it_is_and_takes_typed_inputs(client, record, page, site, monkeypatch):
    site.route("/sent", "<p id=done>Thanks")
    site.route("/form", FORM)
    page.navigate(site.origin + "/form")
    monkeypatch.setenv("SIGNUP_PASSWORD", "pw-marker-3")
    hostile = "a\"'\\'''); raise SystemExit #"
    with record():
        page.act("fill", label="Email", text=hostile)
        page.act("fill", label="Password", text_env="SIGNUP_PASSWORD")
        page.act("fill", label="Seats", text="3")
        page.act("select", label="Plan", value=["Team"])
        page.act("click", name="Sign up")
        page.inspect("text", selector="#done")
    promoted = client.skill_promote("task", to="signup", overwrite=True)
    types = {name: spec["type"] for name, spec in promoted["inputs"].items()}
    assert types == {"email": "str", "password": "str", "seats": "int", "plan": "str"}
    assert promoted["inputs"]["password"]["secret"] and promoted["todos"] == []

    assert client.wf_run("signup", profile="shared")["outputs"]["inspect_7"] == "Thanks"
    site.route("/form", FORM.replace("Email ", "Your address "))
    run = client.wf_run("signup", profile="shared", set=["email=bo", "seats=12", "plan=Free"])

    assert sent(site)[1:] == [sent(site)[0], "email=bo&pw=pw-marker-3&seats=12&plan=Free"]
    assert [healing["by"] for healing in run["healed"]] == [["fieldName"]]
    with pytest.raises(cloakctl.Exists):
        client.skill_promote("task", to="signup")


def test_frames_popups_drags_and_uploads_replay(client, record, page, site, tmp_path):
    def pinger(name):
        return f"<button onclick=\"fetch('/ping?from={name}')\">OK</button>"

    popup, frame = site.page(pinger("popup")), site.page(pinger("frame"), other_site=True)
    page.navigate(
        site.page(f"""{pinger("top")}<iframe src={frame}></iframe><a target=_blank href={popup}>More</a>
        <p draggable=true>Card</p><p ondragover="return false" ondrop="fetch('/ping?from=drop'); return false">Bin</p>
        <input type=file hidden onchange="fetch('/ping?from=' + this.files[0].name)">""")
    )
    (tmp_path / "cv.txt").write_text("cv")
    with record():
        page.act("click", name="OK", nth=1)
        opened = page.act("click", name="More")["newTab"]["id"]
        page.act("click", name="OK", tab=opened)
        page.tabs("close", opened)
        page.act("drag", has_text="Card", to="p[ondrop]")
        page.upload(selector="[type=file]", file=[tmp_path / "cv.txt"])
    client.skill_promote("task", overwrite=True)

    assert client.skill_run("task", profile="shared")["ok"]
    assert client.wf_run("task-promoted", profile="shared", new_tab=True)["ok"]
    assert [hit.query["from"] for hit in site.hits("/ping")] == ["frame", "popup", "drop", "cv.txt"] * 3


def test_a_tab_that_the_task_opens_is_opened_again(client, record, page, site):
    first, second = site.page("", title="First"), site.page("", title="Second")
    with record():
        start = page.navigate(first)["tab"]
        page.tabs("new", second)
        page.inspect("title")
        page.tabs("activate", start)
        page.inspect("title")

    run = client.skill_run("task", profile="shared")
    assert [step["output"].get("value") for step in run["results"]] == [None, None, "Second", "First"]


def test_headers_and_urls_with_secrets_become_variables(client, record, show, site, shared_home, monkeypatch):
    page = show("<a href='/in?token=tk1-marker'>Enter</a>")
    site.route("/api", "fine")
    with record() as stopped:
        page.fetch(site.origin + "/api", header=["Authorization: Bearer hd-marker"])
        page.act("hover", name="Enter")
    assert "-marker" not in json.dumps(client.skill_show("task"))
    monkeypatch.setenv(*stopped["variables"], "Authorization: Bearer another")

    assert client.skill_run("task", profile="shared")["ok"]
    assert site.hits("/api")[-1].headers["Authorization"] == "Bearer another"


def test_recording_is_one_at_a_time_and_an_empty_one_saves_nothing(client, page):
    client.skill_save("task", steps=[["inspect", "title"]])
    client.skill_record("task", profile="shared")
    with pytest.raises(cloakctl.Exists):
        client.skill_record("second", profile="shared")
    page.snapshot()

    assert client.skill_stop()["saved"] is False
    assert client.skill_show("task")["steps"] == [{"cmd": ["inspect", "title"]}]


def test_steps_keep_the_gates_of_the_door(client, show, shared_home, tmp_path, monkeypatch):
    page = show("<input aria-label=Name>")
    caller = Caller(
        gates=Gates({Gate.EVAL.value: "Start it with --enable-eval."}, env_names=[], files_dir=str(tmp_path))
    )

    def gated(verb, **args):
        return dispatch(Request(verb, args, replace(caller, cwd=str(tmp_path))), Home(shared_home))

    for step in (["exec", "note(1)"], ["screenshot", "--out", str(tmp_path.parent / "out.png")]):
        client.skill_save("task", steps=[["inspect", "title"], step, ["act", "fill", "--label", "Name", "--text", "x"]])
        run = gated("skill run", name="task", profile="shared")
        assert (run["ok"], run["code"], run["failedStep"], len(run["results"])) == (False, "not_allowed", 2, 2)
    monkeypatch.setenv("PRIVATE", "value")
    client.skill_save("task", steps=[["act", "fill", "--label", "Name", "--text-env", "PRIVATE"]])
    with pytest.raises(cloakctl.NotAllowed):
        gated("skill run", name="task", profile="shared")
    with pytest.raises(cloakctl.NotAllowed):
        gated("skill save", name="planted", steps=[["exec", "1"]])
    assert page.exec("[notes, document.querySelector('input').value]")["value"] == [[], ""]


@pytest.mark.parametrize(
    "step",
    [
        ["rm", "-rf", "x"],
        ["wf", "save", "x", "--code", "1"],
        ["keeper", "stop"],
        ["batch", "[]"],
        ["act", "click", "--ref", "e3"],
        ["act", "click", "--meaning", '{"role": 5}'],
        ["act"],
        ["exec", "1", "--request-id", "once"],
        {"cmd": "navigate x"},
    ],
)
def test_a_step_that_cannot_replay_is_refused_at_save(home, step):
    client = cloakctl.Client(home=home)
    with pytest.raises(cloakctl.Usage) as caught:
        client.skill_save("bad", steps=[["inspect", "url"], step])

    assert caught.value.details["step"] == 2
    assert client.skill_list()["skills"] == []
