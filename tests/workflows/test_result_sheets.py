"""`wf map --out` as .xlsx or .csv. Workbooks are read back by calamine, which shares no code with the writer."""

import csv
import json
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from python_calamine import CalamineWorkbook

import cloakctl
from tests.support.workflows import results, source

BOTH = pytest.mark.parametrize("name", ["out.xlsx", "out.csv"])
CLOAKCTL = Path(sys.executable).with_name("cloakctl")


def table(path):
    if path.suffix == ".csv":
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))
    titles, *rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    return [dict(zip(titles, row, strict=True)) for row in rows]


def column(path, title):
    return [row[title] for row in table(path)]


@pytest.fixture
def run(client, tmp_path):
    def mapped(body, skus, out, specs=None, **options):
        client.wf_save("job", code=source(body, inputs={"sku": "str", **(specs or {})}))
        (tmp_path / "rows.jsonl").write_text("".join(json.dumps({"sku": sku}) + "\n" for sku in skus))
        return client.wf_map("job", inputs=tmp_path / "rows.jsonl", out=tmp_path / out, **options)

    return mapped


@BOTH
def test_each_row_has_its_inputs_outputs_and_status(run, tmp_path, name):
    body = "assert inputs['sku'] != 'bad', 'no such'\nreturn {'sku': 'é', 'status': 'paid', 'tags': [inputs['key']]}"

    mapped = run(body, ["007", "bad", "c"], name, {"key": {"secret": True}}, set=["key=hunter22"], limit=2)

    good, bad, waiting = table(tmp_path / name)
    assert list(good.items())[:6] == [
        ("sku", "007"),
        ("key", "[REDACTED]"),
        ("outputs.sku", "é"),
        ("outputs.status", "paid"),
        ("tags", '["[REDACTED]"]'),
        ("status", "ok"),
    ]
    assert (bad["status"], bad["error"], bad["code"]) == ("failed", "AssertionError: no such", "workflow_error")
    assert (waiting["sku"], waiting["status"]) == ("c", "not run")
    assert [line["ok"] for line in results(Path(mapped["record"]))] == [True, False]


def test_rows_are_in_the_order_of_the_input_however_they_finish(run, tmp_path):
    record = tmp_path / "out.csv.jsonl"
    body = f"while inputs['sku'] == 'a' and not os.path.getsize({str(record)!r}): time.sleep(0.01)"

    run(body, "ab", "out.csv", jobs=2)

    assert json.loads(record.read_text().splitlines()[0])["index"] == 1
    assert column(tmp_path / "out.csv", "sku") == ["a", "b"]


def test_text_stays_text_in_a_workbook(run, tmp_path):
    texts = ["=1+1", "+49 30", "@SUM(A1)", "#N/A", "007", "a\x01\r\nb", "_x0041_", " x "]

    mapped = run("return {'=t': inputs['sku'], 'id': 2**60 + 1, 'n': -1.5, 'long': '😀' * 20000}", texts, "out.xlsx")

    rows = table(tmp_path / "out.xlsx")
    assert [row["=t"] for row in rows] == [row["sku"] for row in rows] == texts
    assert (rows[0]["id"], rows[0]["n"], rows[0]["long"]) == (str(2**60 + 1), -1.5, "😀" * 16380 + "… [cut]")
    assert "8 of its cells were cut" in mapped["warnings"][0]
    with zipfile.ZipFile(tmp_path / "out.xlsx") as archive:
        assert b"<f>" not in archive.read("xl/worksheets/sheet1.xml")


def test_text_stays_text_in_csv(run, tmp_path):
    formulas, plain = ["=1+1", "+1", "-1+A1", "@A1", "\t=1", " =1"], ["-5.25", 'a,"b"\nc']

    run("return {'=t': inputs['sku']}", formulas + plain, "out.csv")

    assert column(tmp_path / "out.csv", "'=t") == [f"'{text}" for text in formulas] + plain


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_map_that_is_ended_loses_no_row_and_repeats_none(run, client, home, tmp_path, ending):
    out, ran = tmp_path / "out.xlsx", tmp_path / "ran"
    body = f"""
        print(inputs['sku'], file=open({str(ran)!r}, 'a'), end='', flush=True)
        if inputs['sku'] == 'c':
            os.kill(os.getppid(), {int(ending)})
            time.sleep(60)
    """
    run(body, "abcd", out, limit=1)
    argv = [CLOAKCTL, "wf", "map", "job", "--inputs", tmp_path / "rows.jsonl", "--out", out, "--resume"]

    subprocess.run(argv, env={"CLOAKCTL_HOME": str(home)}, capture_output=True)

    middle = ["not run", "not run"] if ending == signal.SIGKILL else ["ok", "unknown"]
    assert column(out, "status") == ["ok", *middle, "not run"]
    client.wf_settle(out, done=[2])
    assert run(body, "abcd", out, resume=True)["ok"]
    assert (column(out, "status"), ran.read_text()) == (["ok"] * 4, "abcd")


def test_the_record_and_not_the_sheet_says_what_has_run(run, tmp_path):
    run("return {'pid': os.getpid()}", "a", "out.csv")
    first = table(tmp_path / "out.csv")
    (tmp_path / "out.csv").unlink()

    with pytest.raises(cloakctl.Exists, match=r"out\.csv\.jsonl"):
        run("pass", "a", "out.csv")
    run("pass", "a", "out.csv", resume=True)
    (tmp_path / "out.csv.jsonl").unlink()
    with pytest.raises(cloakctl.NotFound, match="what rows have run"):
        run("pass", "a", "out.csv", resume=True)

    assert table(tmp_path / "out.csv") == first


@pytest.mark.parametrize("taken", ["out.csv", "out.csv.jsonl", "out.csv.jsonl.started"])
def test_no_file_of_the_output_replaces_the_input(client, save, tmp_path, taken):
    save("job", "pass", inputs={"sku": "str"})
    (tmp_path / taken).write_text('{"sku": "a"}\n')

    with pytest.raises(cloakctl.Usage, match="Results cannot go to"):
        client.wf_map("job", inputs=tmp_path / taken, out=tmp_path / "out.csv", overwrite=True)

    assert (tmp_path / taken).read_text() == '{"sku": "a"}\n'


def test_json_lines_that_an_earlier_release_named_csv_are_continued(run, tmp_path):
    (tmp_path / "out.csv").write_text('{"index":0,"inputs":{"sku":"a"},"ok":true}\n')

    assert run("pass", "ab", "out.csv", resume=True)["skipped"] == 1
    assert [line["index"] for line in results(tmp_path / "out.csv")] == [0, 1]


def test_without_the_extra_no_row_runs(run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)

    with pytest.raises(cloakctl.Unsupported, match="xlsx"):
        run("pass", "a", "out.xlsx")

    assert not list(tmp_path.glob("out*"))
