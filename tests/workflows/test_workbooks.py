"""Workbooks as `wf map --inputs`. XlsxWriter makes them, and shares no code with the reader."""

import datetime
import sys
import zipfile

import pytest
import xlsxwriter

import cloakctl
from tests.support.workflows import source

TEXT = {"value": "str"}


@pytest.fixture
def book(tmp_path):
    return xlsxwriter.Workbook(tmp_path / "rows.xlsx")


@pytest.fixture
def read(client, book):
    def dry_run(specs=TEXT, **options):
        if not book.fileclosed:
            book.close()
        client.wf_save("order", code=source("pass", inputs=specs))
        return client.wf_map("order", inputs=book.filename, dry_run=True, limit=100, **options)

    return dry_run


def add(book, rows, name=None):
    sheet = book.add_worksheet(name)
    for number, row in enumerate(rows):
        sheet.write_row(number, 0, row)
    return sheet


def values(preview):
    return [row["inputs"]["value"] for row in preview["rows"]]


def rewrite(book, part, change):
    book.close()
    with zipfile.ZipFile(book.filename) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(book.filename, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in parts.items():
            archive.writestr(name, change(data) if name == part else data)


def test_titles_blank_rows_and_totals_are_no_data(book, read):
    sheet = book.add_worksheet()
    sheet.merge_range("B1:D1", "Orders for May")
    for cell, row in {"B4": ["Customer", "Amount", "Note"], "B5": [" Ann ", 1234.5], "B8": ["Bo", 20, "x"]}.items():
        sheet.write_row(cell, row)
    sheet.write("B9", "Total")
    sheet.write_formula("C9", "=SUM(C5:C8)", None, 1254.5)
    sheet.write_blank("B900", None, book.add_format({"bold": True}))

    preview = read({"customer": "str", "amount": "float"})

    assert [(row["line"], *row["inputs"].values()) for row in preview["rows"]] == [(5, "Ann", 1234.5), (8, "Bo", 20)]
    assert (preview["skippedLines"], preview["ignoredColumns"]) == ([{"line": 9, "reason": "totals"}], ["Note"])


@pytest.mark.parametrize("options", [{}, {"date_1904": True}, {"constant_memory": True}])
def test_a_text_input_gets_what_the_cell_means(client, tmp_path, options):
    cases = [
        ("00123", "@", "00123"),
        (123, "00000", "00123"),
        (42, '"INV-"0000', "INV-0042"),
        (1234567890123, "General", "1234567890123"),
        (0.1 + 0.2, "General", "0.3"),
        (1234.5, "#,##0.00 [$€-407]", "1234.50"),
        (datetime.date(2026, 3, 1), "dd/mm/yyyy", "2026-03-01"),
        (datetime.datetime(2026, 3, 1, 9, 30), "m/d/yy h:mm", "2026-03-01 09:30"),
        (datetime.time(23, 5, 7), "hh:mm:ss", "23:05:07"),
        (True, "General", "TRUE"),
        (False, "General", "FALSE"),
        ("a\r\nb _x0041_ 😀", "@", "a\nb _x0041_ 😀"),
    ]
    with xlsxwriter.Workbook(tmp_path / "rows.xlsx", options) as book:
        sheet = add(book, [["value"]])
        for number, (value, code, _) in enumerate(cases, 1):
            sheet.write(number, 0, value, book.add_format({"num_format": code}))
    client.wf_save("order", code=source("pass", inputs=TEXT))

    preview = client.wf_map("order", inputs=tmp_path / "rows.xlsx", dry_run=True, limit=100)

    assert values(preview) == [text for *_, text in cases]


@pytest.mark.parametrize(("recorded", "typed"), [("24.12.2025", "01.03.2026"), ("12/24/25", "03/01/26")])
def test_a_date_is_written_as_it_was_in_the_recording(book, read, recorded, typed):
    add(book, [["value"]]).write("A2", datetime.date(2026, 3, 1), book.add_format({"num_format": 14}))

    assert values(read({"value": {"default": recorded, "recorded": True}})) == [typed]


def test_a_date_that_has_lost_its_format_is_not_typed_as_a_number(book, read):
    add(book, [["value"], [46082]])

    with pytest.raises(cloakctl.Usage, match=r"Cell A2.* is a number, and a date"):
        read({"value": {"default": "2025-12-24", "recorded": True}})


def test_a_formula_gives_its_saved_value(book, read):
    sheet = add(book, [["value", "other"]])
    sheet.write_formula("A2", "=6*7", None, 42)
    sheet.write_formula("A3", '="A"&"7"', None, "A7")
    sheet.write_formula("A4", "=1-1", None, 0)
    sheet.write_formula("B5", "=1/0", None, "#DIV/0!")
    rewrite(book, "xl/workbook.xml", lambda xml: xml.replace(b' fullCalcOnLoad="1"', b""))  # As Excel saves it.

    assert values(read()) == ["42", "A7", "0"]


@pytest.mark.parametrize(
    ("method", "arguments", "words"),
    [
        ("write_formula", ["=6*7"], "formula with no saved value"),
        ("write_formula", ["=6*7", None, ""], "formula with no saved value"),
        ("write_formula", ["=1/0", None, "#DIV/0!"], "error #DIV/0!"),
        ("write_number", [4111111111111110.0], "over 15 digits"),
    ],
)
def test_a_cell_that_has_lost_its_value_is_refused(book, read, method, arguments, words):
    getattr(add(book, [["note", "value"], ["x", "fine"]]), method)("B3", *arguments)

    with pytest.raises(cloakctl.Usage, match=f"Cell B3, for input 'value', .*{words}"):
        read()


def test_the_only_sheet_that_fits_is_taken(book, read):
    add(book, [["Read me first"]], "Notes")
    add(book, [["value"], ["old"]], "Archive").hide()
    add(book, [["value"], ["new"]], "Orders")

    assert (read()["sheet"], values(read()), values(read(sheet="archive"))) == ("Orders", ["new"], ["old"])


def test_one_of_several_sheets_has_to_be_named(book, read):
    add(book, [["value"], ["a"]], "May 2026")
    add(book, [["value"], ["b"]], "June")

    with pytest.raises(cloakctl.Usage, match="Several sheets") as several:
        read()
    with pytest.raises(cloakctl.Usage, match="no sheet 'Jnue'") as missing:
        read(sheet="Jnue")

    assert "--sheet 'May 2026'" in several.value.hint
    assert "June" in missing.value.hint
    assert values(read(sheet="June")) == values(read(sheet="2")) == ["b"]


def test_a_filtered_row_is_neither_run_nor_dropped_unasked(book, read):
    add(book, [["value"], ["a"], ["b"]]).set_row(1, options={"hidden": True})

    with pytest.raises(cloakctl.Usage, match="line 2: The row is hidden"):
        read()

    assert (values(read(hidden_rows="skip")), values(read(hidden_rows="keep"))) == (["b"], ["a", "b"])


def test_a_cell_that_is_merged_downwards_feeds_each_row(book, read):
    add(book, [["value", "n"], [None, "x"], [None, "y"]]).merge_range("A2:A3", "Ann")

    preview = read({"value": "str", "n": "str"})

    assert values(preview) == ["Ann", "Ann"]
    assert "merged" in preview["warnings"][0]


@pytest.mark.parametrize(
    ("part", "change", "error"),
    [
        ("xl/worksheets/sheet1.xml", lambda xml: xml[:-60], cloakctl.BadFormat),
        ("xl/worksheets/sheet1.xml", lambda xml: xml.replace(b"<v>1</v>", b"<v>99</v>"), cloakctl.BadFormat),
        ("xl/styles.xml", lambda _: b"nonsense", cloakctl.BadFormat),
        ("[Content_Types].xml", lambda _: b"<Types/>", cloakctl.BadFormat),
        ("xl/sharedStrings.xml", lambda xml: xml + b" " * (20 << 20), cloakctl.TooLarge),
    ],
)
def test_a_damaged_workbook_is_refused(book, read, part, change, error):
    add(book, [["value"], ["a"]])
    rewrite(book, part, change)

    with pytest.raises(error, match=r"rows\.xlsx"):
        read()


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"PK\x03\x04 cut short", "damaged"),
        (b"value\na\n", "not an Excel workbook"),
        (b"<html><table>", "HTML"),
        (bytes.fromhex("d0cf11e0a1b11ae1"), r"old \.xls"),
        (b"", "empty"),
    ],
)
def test_a_file_of_another_kind_is_named(book, read, data, words):
    book.close()
    book.filename.write_bytes(data)

    with pytest.raises(cloakctl.BadFormat, match=words):
        read()


def test_without_the_extra_it_says_how_to_install_it(book, read, monkeypatch):
    for name in ("choice", "workbook"):
        monkeypatch.delitem(sys.modules, f"cloakctl.workflows.sheets.{name}", raising=False)
    monkeypatch.setitem(sys.modules, "openpyxl.cell.text", None)

    with pytest.raises(cloakctl.Unsupported) as caught:
        read()

    assert "--with xlsx" in caught.value.hint
