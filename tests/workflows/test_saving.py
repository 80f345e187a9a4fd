"""What `wf save` checks, and what is kept about a workflow."""

import pytest

import cloakctl
from tests.support.workflows import source


def test_saving_runs_nothing(client, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')\n" + source("pass", description="Quiet", inputs={"n": "int"})
    client.wf_save("quiet", code=code, site="example.com")

    shown = client.wf_show("quiet", source=True)
    assert (shown["description"], shown["site"], shown["source"]) == ("Quiet", "example.com", code)
    assert shown["inputs"] == {"n": {"type": "int", "required": True}}
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (source("x = 1\nreturn (x"), "line 5"),
        (source("pass") + "return 1", "line 5"),
        ("META = dict(a=1)\ndef run(ctx, inputs): pass", "line 1 is not a literal"),
        ("META = {}", "no plain function"),
        ("def run(ctx): pass", "must take ctx and inputs"),
        (source("pass", depends="x"), "unknown key 'depends'"),
        (source("pass", max_steps=0), "max_steps"),
        (source("pass", inputs={"n": {"type": "number"}}), "unknown type"),
        (source("pass", inputs={"n": {"type": "int", "default": "1"}}), "must be int"),
        (source("pass", inputs={"p": {"secret": True, "default": "pw"}}), "would be stored"),
    ],
)
def test_a_bad_workflow_is_refused_and_the_good_one_stays(client, save, code, words):
    save("flow", "pass", description="good")
    with pytest.raises(cloakctl.Usage, match=words):
        client.wf_save("flow", code=code)

    assert client.wf_show("flow")["description"] == "good"


def test_a_file_from_windows_is_the_same_workflow(client, tmp_path):
    code = source("return {'word': 'café'}")
    (tmp_path / "flow.py").write_text(code, encoding="utf-8-sig", newline="\r\n")
    client.wf_save("flow", file=tmp_path / "flow.py")

    assert client.wf_show("flow", source=True)["source"] == code


def test_unknown_dependencies_and_cycles_are_refused(client, save):
    with pytest.raises(cloakctl.NotFound, match="'b'"):
        save("a", "pass", depends_on=["b"])
    save("b", "pass")
    save("a", "pass", depends_on=["b", "scrape_list"])
    with pytest.raises(cloakctl.Usage, match="b -> a -> b"):
        save("b", "pass", depends_on=["a"])
    with pytest.raises(cloakctl.Usage, match="b -> b"):
        save("b", "pass", depends_on=["b"])
    with pytest.raises(cloakctl.Usage, match="called by a"):
        client.wf_rm("b")

    assert client.wf_show("b")["revision"] == 1


def test_a_built_in_can_be_hidden_but_not_lost(client, save):
    names = [each["name"] for each in client.wf_list()["workflows"]]
    assert names == ["download_collect", "form_fill", "login_check", "paginate_collect", "scrape_list", "scrape_table"]
    with pytest.raises(cloakctl.Usage):
        client.wf_rm("form_fill")
    save("mine", "pass")
    with pytest.raises(cloakctl.Exists):
        client.wf_rename("mine", "form_fill")
    save("form_fill", "return {'mine': True}")
    assert client.wf_run("form_fill")["outputs"] == {"mine": True}
    client.wf_rm("form_fill")

    assert client.wf_show("form_fill")["builtin"]


def test_long_outputs_spill_and_prune_drops_them(client, save, home):
    save("long", "return {'text': 'x' * inputs['n']}", inputs={"n": "int"})
    first = client.wf_run("long", input={"n": 5000})
    client.wf_run("long", input={"n": 1})

    short, long = client.wf_runs("long")["runs"]
    assert len(first["outputs"]["text"]) == 5000
    assert (short["outputs"], long["truncated"], len(long["outputs"])) == ({"text": "x"}, True, 4000)
    assert client.wf_runs("long", output=first["stamp"])["outputs"] == first["outputs"]
    assert client.wf_prune("long", keep=1) == {"workflow": "long", "kept": 1, "droppedRuns": 1}
    assert [path.stem for path in home.glob("workflows/long/runs/*")] == [short["stamp"]]


def test_a_run_is_recorded_though_its_workflow_is_renamed_meanwhile(client, save):
    save("before", "import cloakctl; cloakctl.Client().wf_rename('before', 'after')")
    client.wf_run("before")

    assert client.wf_runs("after")["total"] == 1
    assert client.wf_search("before")["workflows"] == []


def test_export_keeps_text_as_text(client, save, tmp_path):
    save("doc", "return {'fence': '```'}", description="<b>Bold</b>", inputs={"q": {"description": "a | b"}})
    markdown = client.wf_export("doc", out=tmp_path / "doc.md")["markdown"]

    assert (tmp_path / "doc.md").read_text() == markdown
    assert "| q | str | required | a \\| b |" in markdown and "\\<b\\>" in markdown and "````python" in markdown
