"""The runner: inputs, budgets, failures, secrets, and leaving nothing behind."""

import json
import os
import signal

import psutil
import pytest

import cloakctl
from cloakctl.client.dispatch import dispatch
from cloakctl.contract.gates import Gate, Gates
from cloakctl.contract.request import Caller, Request
from registry.home import Home
from tests.support.processes import kill, running
from tests.support.waiting import until
from tests.support.workflows import source


def test_inputs_are_converted_and_print_stays_out_of_the_json(cli, save):
    types = {"s": "str", "i": "int", "f": "float", "b": "bool", "l": "list", "d": {"type": "dict", "default": {}}}
    save("echo", "print('noise'); os.system('echo more'); ctx.log('noted'); return inputs", inputs=types)
    flags = [word for pair in ("s=007", "i=7", "f=2", "b=no", "l=[1]") for word in ("--set", pair)]
    done = cli.run("--json", "wf", "run", "echo", "--input", '{"s": "overridden"}', *flags)

    report = json.loads(done.stdout)
    assert report["outputs"] == {"s": "007", "i": 7, "f": 2.0, "b": False, "l": [1], "d": {}}
    assert (report["log"], done.stderr.split()) == (["noted"], ["noise", "more"])


@pytest.mark.parametrize(
    "given", [{}, {"input": {"n": "1"}}, {"input": {"n": True}}, {"set": ["n=1.5"]}, {"set": ["m=1"]}]
)
def test_bad_inputs_are_refused_before_anything_runs(client, save, given):
    save("count", "pass", inputs={"n": "int"})
    with pytest.raises(cloakctl.Usage):
        client.wf_run("count", **given)

    assert client.wf_runs("count")["total"] == 0


def test_a_failure_gives_the_line_and_the_call_tree(cli, save):
    save("child", "x = 1\nreturn {'half': x / inputs['n']}", inputs={"n": "int"}, version="2.1")
    save("parent", "ctx.call('child', {'n': 2})\nctx.call('child', {'n': 0})", depends_on=["child"])
    report = cli.fails("workflow_error", "wf", "run", "parent")

    assert (report["ok"], report["failedIn"], report["line"], report["steps"]) == (False, "child", 5, 2)
    children = [(node["wf"], node["version"], node["inputs"], node["ok"]) for node in report["callTree"]["children"]]
    assert children == [("child", "2.1", {"n": 2}, True), ("child", "2.1", {"n": 0}, False)]
    assert "ZeroDivisionError" in report["error"] and cli.ok("wf", "show", "parent")["stale"]


@pytest.mark.parametrize(
    ("body", "meta", "code", "words"),
    [
        ("ctx.call('flow')", {"recursive": True, "max_depth": 3}, "too_large", "max_depth"),
        ("while True: ctx.checkpoint()", {"max_steps": 5}, "too_large", "max_steps"),
        ("ctx.call('flow')", {}, "usage", "not declared"),
        ("ctx.navigate('about:blank')", {}, "usage", "no profile"),
        ("ctx.navigat('x')", {}, "workflow_error", "Did you mean navigate"),
        ("return [1]", {}, "workflow_error", "list"),
        ("return {'a': {1}}", {}, "workflow_error", "not JSON"),
        ("raise SystemExit(0)", {}, "workflow_error", "SystemExit"),
        ("os._exit(0)", {}, "outcome_unknown", "died"),
    ],
)
def test_a_run_that_goes_wrong_is_a_report(client, save, body, meta, code, words):
    save("flow", body, **meta)
    report = client.wf_run("flow")

    assert (report["ok"], report["code"], report["callTree"]["ok"]) == (False, code, False)
    assert words in report["error"] and report["hint"]


def test_a_recursive_workflow_shares_one_budget(client, save):
    body = "n = inputs['n']\nreturn {'sum': n and n + ctx.call('sum', {'n': n - 1})['sum']}"
    save("sum", body, inputs={"n": "int"}, recursive=True, max_steps=5)

    assert client.wf_run("sum", input={"n": 5})["outputs"] == {"sum": 15}
    assert client.wf_run("sum", input={"n": 6})["code"] == "too_large"


@pytest.mark.parametrize(
    ("body", "line"),
    [
        ("while True: pass", 4),
        ("while True:\n    try: time.sleep(9)\n    except BaseException: pass", 5),
        ("import signal; signal.signal(signal.SIGALRM, signal.SIG_IGN); time.sleep(600)", None),
    ],
)
def test_the_timeout_stops_anything(client, save, body, line):
    save("stuck", body)
    report = client.wf_run("stuck", timeout=0.5)

    assert (report["code"], report.get("line")) == ("timeout", line)


HANGS = """
import subprocess
ctx.navigate(inputs['url'])
ctx.tab_new(inputs['url'], background=True)
helper = subprocess.Popen(['sleep', '600'])
pathlib.Path('pids.tmp').write_text(f'{os.getpid()} {helper.pid}')
os.rename('pids.tmp', 'pids')
time.sleep(600)
"""


@pytest.mark.parametrize("ending", ["Ctrl-C", "SIGKILL of the caller", "SIGKILL of the runner", "SIGKILL of both"])
def test_owned_tabs_and_processes_end_with_the_run(shared, page, page_cli, site, tmp_path, ending):
    shared.wf_save("hangs", code=source(HANGS, inputs={"url": "str"}))

    def tabs():
        return [(tab["id"], tab["url"], tab["active"]) for tab in page.tabs("list")["tabs"]]

    before = tabs()
    argv = ("--json", "wf", "run", "hangs", "--profile", "shared", "--new-tab", "--set", f"url={site.page('hi')}")
    with page_cli.start(*argv) as caller:
        until((tmp_path / "pids").exists)
        runner, helper = (psutil.Process(int(pid)) for pid in (tmp_path / "pids").read_text().split())
        assert len(tabs()) == len(before) + 2
        if ending == "Ctrl-C":
            os.kill(caller.pid, signal.SIGINT)
        else:
            kill(
                *{"caller": [caller.pid], "runner": [runner.pid], "both": [caller.pid, runner.pid]}[ending.split()[-1]]
            )
        out, _ = caller.communicate(timeout=30)

    until(lambda: not running(runner) and not running(helper))
    until(lambda: tabs() == before)
    if code := {"Ctrl-C": "interrupted", "SIGKILL of the runner": "outcome_unknown"}.get(ending):
        assert json.loads(out)["code"] == shared.wf_runs("hangs")["runs"][0]["code"] == code


LEAKS = """
secret = inputs['token']
ctx.navigate(inputs['url'] + '/' + secret)
ctx.act('fill', label='Note', text=secret)
print('token is', secret)
ctx.log(secret)
ctx.call('plain', {'text': secret})
if inputs['fail']:
    raise ValueError([secret])
return {'path': secret, secret: ctx.snapshot(), 'pin': inputs['pin']}
"""


def test_secret_inputs_appear_nowhere(shared, page_cli, shared_home, site):
    secret = "tok\\en-marker"
    site.routes["/in/tok/en-marker"] = "<input aria-label=Note>"
    specs = {"url": "str", "fail": "bool", "token": {"secret": True}, "pin": {"type": "int", "secret": True}}
    shared.wf_save("plain", code=source("return inputs", inputs={"text": "str"}))
    shared.wf_save("leaks", code=source(LEAKS, inputs=specs, depends_on=["plain"]))
    argv = ("--json", "wf", "run", "leaks", "--profile", "shared", "--set", f"url={site.origin}/in")
    environment = {"CLOAKCTL_SECRET_PIN": "73519246"}
    runs = [
        page_cli.run(*argv, "--set", f"token={secret}", "--set", f"fail={fail}", env=environment) for fail in (0, 1)
    ]

    assert [json.loads(run.stdout).get("code") for run in runs] == [None, "workflow_error"]
    files = [*shared_home.glob("workflows/leaks/runs/*"), *shared_home.glob("profiles/shared/audit.jsonl")]
    seen = "".join([*(run.stdout + run.stderr for run in runs), *(path.read_text() for path in files)])
    assert "token is [REDACTED]" in seen
    assert "73519246" not in seen and "tok\\" not in seen


def test_a_door_keeps_its_limits_but_not_its_eval_gate(shared, page, shared_home, tmp_path):
    body = "assert ctx.exec('1 + 1') == 2\nctx.screenshot(out=inputs['out'])"
    shared.wf_save("shot", code=source(body, inputs={"out": "str"}))
    caller = Caller(
        gates=Gates({Gate.EVAL.value: "closed", Gate.CODE.value: "closed"}, files_dir=str(tmp_path / "files"))
    )
    args = {"name": "shot", "profile": "shared", "input": {"out": str(tmp_path / "outside.png")}}
    report = dispatch(Request("wf run", args, caller), Home(shared_home))

    assert (report["code"], report["line"]) == ("not_allowed", 5)
    with pytest.raises(cloakctl.NotAllowed):
        dispatch(Request("wf save", {"name": "x", "code": source("pass")}, caller), Home(shared_home))
