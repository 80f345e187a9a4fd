"""Sheets as people keep them. Each line is understood, or refused with its number."""

import pytest

import cloakctl
from tests.support.workflows import source

SPECS = {
    "customer": {"type": "str", "default": "ACME", "recorded": True},
    "amount": {"type": "float", "default": 3.5, "recorded": True},
}
ROWS = [{"customer": "Ann", "amount": 1234.5}, {"customer": "Bo", "amount": 20.0}]


@pytest.fixture
def read(client, tmp_path):
    def dry_run(text, specs=SPECS, **options):
        client.wf_save("order", code=source("pass", inputs=specs))
        (tmp_path / "rows.csv").write_text(text)
        return client.wf_map("order", inputs=tmp_path / "rows.csv", dry_run=True, **options)

    return dry_run


def inputs_of(preview):
    return [row["inputs"] for row in preview["rows"]]


@pytest.mark.parametrize(
    ("text", "skipped"),
    [
        ("customer;amount\nAnn;1.234,50\nBo;20\nSumme;1.254,50\n", [4]),
        ('customer,amount\nAnn,"1.234,50"\nCustomer, AMOUNT\nBo,20\n', [3]),
        ('customer,amount\nAnn,"$1,234.50"\nBo,20\nGrand total:,"$1,254.50"\n', [4]),
        ("Mai;\ncustomer;amount\nAnn;1 234,5 €\nMai;\n\ufeffcustomer;amount\nBo;20,00 €\n", [4, 5]),
        ("customer,amount,note\nAnn,1'234.5,x\nBo,20\n合計,1254.5,\n", [4]),
    ],
)
def test_totals_repeated_headers_and_grouped_numbers_are_understood(read, text, skipped):
    preview = read(text)

    assert (inputs_of(preview), [each["line"] for each in preview["skippedLines"]]) == (ROWS, skipped)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("customer,amount\nAnn,1\n,2\n", 3, "only an example"),
        ("customer,amount\nAnn,1\nBo\n", 3, "It has 1 cell, and the header has 2"),
        ("customer,amount\nAnn,1\nBo,2\nTotal,99\n", 4, "totals row"),
        ("customer,amount\nAnn,1\nBo,2\n,3\n", 4, "totals row"),
        ("customer,amount\nA,10\nB,20\nC,30\nD,5\nKopā,65\n", 6, "totals row"),
        ('customer,amount\nAnn,"1,234"\n', 2, "thousands"),
        ('customer,amount\nAnn,"2,5"\nBo,1.234\n', 3, "thousands"),
        ("customer,amount\nAnn,1\namount,customer\n2,Bo\n", 3, "another order"),
        ("Orders\ncustomr,amount\nAnn,1\n", 2, r"'customer' \(the nearest header is 'customr'\)"),
        ('{"customer": "Ann"}\n', 1, "only an example"),
    ],
)
def test_a_line_that_is_not_understood_is_refused(read, text, line, words):
    with pytest.raises(cloakctl.Usage, match=words) as caught:
        read(text)

    assert caught.value.details["line"] == line


def test_a_number_is_read_as_the_rest_of_its_file_is_written(read):
    text = "customer;amount\nA;1.234,50\nB;1.200\nC;(5,25)\nD;5,25-\nE;１２\n"

    assert [row["amount"] for row in inputs_of(read(text))] == [1234.5, 1200, -5.25, -5.25, 12]


def test_every_refused_line_is_named_at_once(read):
    with pytest.raises(cloakctl.Usage) as caught:
        read("customer,amount\nAnn,\nBo,2\nCy,many\n")

    assert [each["line"] for each in caught.value.details["refused"]] == [2, 4]


def test_data_that_only_resembles_a_total_is_kept(read):
    assert read("customer,amount\nAnn,1\nBo,2\nCy,3\nTotal Wine,7\n")["total"] == 4
    assert read("customer,amount\nAnn,1\nBo,2\nTotal,3\n", keep_totals=True)["total"] == 3


def test_columns_can_be_named_and_shared(read):
    specs = {**SPECS, "again": "str"}
    preview = read(
        "Kunde,Betrag,customer\nAnn,2,x\nBo,3,y\n",
        specs,
        column=["customer=kunde", "again=Kunde", "amount=Betrag"],
        limit=1,
    )

    assert preview["rows"] == [{"index": 0, "line": 2, "inputs": {"customer": "Ann", "again": "Ann", "amount": 2}}]
    assert (preview["total"], preview["ignoredColumns"], preview["columns"]["amount"]) == (2, ["customer"], "Betrag")
    with pytest.raises(cloakctl.Usage, match="nearest header is 'Betrag'"):
        read("customer,Betrag\nAnn,2\n", column=["amount=Betrg"])


@pytest.mark.parametrize(
    ("typed", "sent"), [("19.90", ["1234.50", "2.5", "007"]), ("19,90", ["1234,50", "2,5", "007"])]
)
def test_a_number_for_a_text_field_is_written_as_the_recording_wrote_it(read, typed, sent):
    specs = {"price": {"type": "str", "default": typed, "recorded": True}}

    assert [row["price"] for row in inputs_of(read("price;x\n1.234,50\n2.5\n007\n", specs))] == sent
