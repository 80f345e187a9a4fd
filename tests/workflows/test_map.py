"""`wf map` on one machine."""

import json
import pty
import signal

import pytest

import cloakctl
from tests.support.processes import kill
from tests.support.waiting import until
from tests.support.workflows import results, source

SPECS = {"name": "str", "unit_price": "float", "gift": {"type": "bool", "default": False}}
CLEAN = [
    {"name": "Zoë, Jr", "unit_price": 1.5, "gift": True},
    {"name": "two\nlines", "unit_price": 20.0, "gift": False},
]
SAVED_AS = {
    "clean": 'name,unit_price,gift\n"Zoë, Jr",1.5,true\n"two\nlines",20,\n',
    "German Excel": '\ufeffName;Unit Price;GIFT\r\nZoë, Jr;1,5;TRUE\r\n;;\r\n"two\r\nlines";20;FALSE\r\n\r\n',
    "title and notes": 'Orders,,,\n\nunit-price,notes, name ,gift,\n1.5,x, "Zoë, Jr",yes,\n20,,"two\nlines"',
    "tabs": 'sep=\t\nname\tunit_price\tgift\nZoë, Jr\t1.5\t1\n"two\nlines"\t20\t0\n',
    "JSON Lines": '{"name": "Zoë, Jr", "unit_price": 1.5, "gift": true}\n\n{"name": "two\\nlines", "unit_price": "20"}',
}
# It notes each start, and holds row 2 until the file `go` exists.
HOLDS = """
with open('started', 'a') as log:
    print(inputs['n'], file=log)
while inputs['n'] == 2 and not os.path.exists('go'):
    time.sleep(0.02)
return {'pid': os.getpid()}
"""


@pytest.fixture
def run_map(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(name, rows, **options):
        (tmp_path / "rows.csv").write_bytes(rows.encode() if isinstance(rows, str) else rows)
        return client.wf_map(name, inputs="rows.csv", out="out.jsonl", **options), results(tmp_path / "out.jsonl")

    return run


@pytest.mark.parametrize("rows", SAVED_AS.values(), ids=SAVED_AS)
def test_files_as_people_save_them_give_the_same_rows(save, run_map, rows):
    save("echo", "return inputs", inputs=SPECS)

    assert [line["outputs"] for line in run_map("echo", rows)[1]] == CLEAN


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("name,unit_price\na,1\nb,cheap\n", "line 3: Input 'unit_price' must be float"),
        ("name,unit_price\na,1\n,2\n", "line 3: Input 'name' is required"),
        ("name,unit_price\na,1,5\n", "line 2: It has 3 cells"),
        ("name;unit_price\na;1.234\n", "may or may not be in the thousands"),
        ('name,unit_price\n"a,1\nb,2\n', "line 2: unexpected end"),
        ("name,Name,unit_price\n", "Two columns"),
        ("name,price\na,1\n", "No header row names name, unit_price"),
        ('{"name": "a", "unit_price": 1}\n{"name"\n', "line 2"),
        ("name,unit_price\nZoë,1\n".encode("cp1252"), "not utf-8"),
        ("name,unit_price\n" + "x" * (2 << 20), "a line of over"),
        ("", "is empty"),
    ],
    ids=range(11),
)
def test_a_bad_file_is_refused_before_any_row_runs(save, run_map, tmp_path, rows, words):
    save("echo", "return inputs", inputs=SPECS)
    with pytest.raises(cloakctl.CloakError, match=words):
        run_map("echo", rows)

    assert not (tmp_path / "out.jsonl").exists()


def test_a_runner_is_reused_and_replaced_after_a_timeout(save, run_map):
    save("holds", HOLDS, inputs={"n": "int"})
    summary, lines = run_map("holds", "n\n0\n1\n2\n3\n4\n", timeout=1)

    assert (summary["ok"], summary["succeeded"], summary["failed"]) == (False, 4, 1)
    first, second, third, fourth = (line["outputs"]["pid"] for line in lines if line["ok"])
    assert lines[2]["code"] == "timeout" and first == second != third == fourth


@pytest.mark.parametrize(("ending", "idempotent"), [("SIGKILL", False), ("Ctrl-C", False), ("SIGKILL", True)])
def test_resume_repeats_no_finished_row(cli, save, tmp_path, ending, idempotent):
    save("holds", HOLDS, inputs={"n": "int"}, idempotent=idempotent)
    (tmp_path / "rows.csv").write_text("n\n0\n1\n2\n3\n")
    argv, started = ("wf", "map", "holds", "--inputs", "rows.csv", "--out", "out.jsonl"), tmp_path / "started"
    with cli.start(*argv) as first:
        until(lambda: started.exists() and "2" in started.read_text())
        cli.fails("exists", *argv, "--resume")
        kill(first.pid) if ending == "SIGKILL" else first.send_signal(signal.SIGINT)
        first.communicate(timeout=30)
    assert first.returncode == (-9 if ending == "SIGKILL" else 130)
    with (tmp_path / "out.jsonl").open("a") as out:
        out.write('{"index":2,"inp')
    (tmp_path / "go").touch()
    assert cli.fails("exists", *argv)["hint"].startswith("Add --resume")
    summary = json.loads(cli.run("--json", *argv, "--resume").stdout)

    assert (summary["skipped"], summary["inFlight"], summary["remaining"]) == (2, [2], 0)
    assert started.read_text().split() == list("01223" if idempotent else "0123")
    codes = [line.get("code") for line in results(tmp_path / "out.jsonl")]
    assert codes == [None, None, None if idempotent else "outcome_unknown", None]


def test_resume_takes_added_rows_and_refuses_changed_ones(save, run_map):
    save("echo", "return inputs", inputs={"n": "int", "key": {"secret": True}})
    run_map("echo", "n,key\n1,key-marker\n")
    summary, lines = run_map("echo", "n,key\n1,key-marker\n2,key-marker\n", resume=True)

    assert (summary["skipped"], summary["succeeded"]) == (1, 2) and "key-marker" not in str(lines)
    with pytest.raises(cloakctl.Usage, match="Row 0"):
        run_map("echo", "n,key\n5,a\n1,a\n2,a\n", resume=True)


def test_the_rate_holds_across_jobs(save, run_map):
    save("clock", "return {'at': time.time()}", inputs={"n": "int"})
    summary, _ = run_map("clock", "n\n" + "1\n" * 7, jobs=2, rate=4)

    assert summary["durationMs"] >= 1500


def test_a_terminal_gets_a_progress_bar(cli, save, tmp_path):
    save("echo", "return inputs", inputs={"n": "int"})
    (tmp_path / "rows.csv").write_text("n\n1\n2\n")
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as terminal, open(theirs, "wb") as stderr:
        with cli.start("--json", "wf", "map", "echo", "--inputs", "rows.csv", "--out", "o", stderr=stderr) as process:
            assert json.loads(process.communicate()[0])["succeeded"] == 2
        assert b"2/2" in terminal.read(4096)


def test_rows_spread_over_profiles_in_tabs_of_their_own(save, run_map, home, work, site):
    other = cloakctl.open("other", home=home, create=True, allow_localhost=True)
    for profile in (work, other):
        profile.navigate(f"{site.origin}/login?user={profile.name}")
    body = """
        ctx.navigate(inputs['url'] + '?' + inputs['n'])
        return {'saw': ctx.exec('location.search + document.body.innerText')}
    """
    save("who", body, inputs={"url": "str", "n": "str"})
    rows = "n,profile\n" + "".join(f"{n},{'other' * (n < 3)}\n" for n in range(8))
    summary, lines = run_map("who", rows, profile=["work"], jobs=2, set=[f"url={site.origin}/whoami"])

    assert summary["ok"]
    expected = [f"?{n}user={'other' if n < 3 else 'work'}" for n in range(8)]
    assert [line["outputs"]["saw"] for line in lines] == expected
    assert [tab["url"] for tab in work.tabs("list")["tabs"]] == [f"{site.origin}/login?user=work"]

    save("closes", "import cloakctl; cloakctl.Profile('work').close(); ctx.reload()", inputs={"n": "str"})
    summary, _ = run_map("closes", "n\n1\n2\n3\n", profile=["work"], overwrite=True)
    assert (summary["code"], summary["failed"], summary["remaining"]) == ("not_open", 1, 2)


def test_a_tab_that_was_closed_between_rows_is_replaced(shared, site, tmp_path):
    body = """
        title = ctx.navigate(inputs['url'])['title']
        import cloakctl; cloakctl.Profile('shared').tabs('close', ctx.tab, take_over=True)
        return {'title': title}
    """
    shared.wf_save("closing", code=source(body, inputs={"url": "str"}))
    (tmp_path / "rows.csv").write_text(f"url\n{site.page('', title='One')}\n{site.page('', title='Two')}\n")
    shared.wf_map("closing", inputs=tmp_path / "rows.csv", out=tmp_path / "out", profile=["shared"])

    assert [line.get("outputs") for line in results(tmp_path / "out")] == [{"title": "One"}, {"title": "Two"}]


def test_rows_take_turns_on_an_engine_with_one_tab(save, run_map, home, site):
    cloakctl.open("light", home=home, create=True, engine="lightpanda", allow_localhost=True)
    save("title", "ctx.navigate(inputs['url'])\nreturn {'title': ctx.inspect('title')['value']}", inputs={"url": "str"})
    rows = "url\n" + "".join(site.page("", title=str(number)) + "\n" for number in range(6))
    _, lines = run_map("title", rows, profile=["light"], jobs=2)

    assert [line.get("outputs") for line in lines] == [{"title": str(number)} for number in range(6)], lines
