"""`read` on PDFs that ReportLab and Chromium made."""

import asyncio
import io
import os
import re

import psutil
import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

import cloakctl
from cloakctl.contract.untrusted import unfence
from tests.support.servers import TOKEN, listening, over_stdio
from tests.support.site import Response
from tests.support.waiting import until

ROWS = [["Item", "Qty", "Debit", "Credit"], ["Blue widget 3", "2", "1 200.00", ""], ["Rückgabe", "", "", "35.50"]]


def made(*pages, **options):
    """Each page is its text, or a function that draws it."""
    canvas = Canvas(file := io.BytesIO(), **options)
    canvas.setTitle("Bill")
    for page in pages:
        page(canvas) if callable(page) else canvas.drawString(72, 700, page)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def by_column(canvas):
    for column, cells in enumerate(zip(*ROWS, strict=True)):
        for row, cell in enumerate(cells):
            canvas.drawString(72 + 110 * column, 500 - 16 * row, cell)


def sideways(canvas):
    canvas.translate(600, 0)
    canvas.rotate(90)
    by_column(canvas)


def watermarked(canvas):
    by_column(canvas)
    canvas.translate(180, 460)
    canvas.rotate(40)
    canvas.drawString(0, 0, "PAID IN FULL")


def picture(canvas, side=8):
    canvas.drawImage(ImageReader(Image.frombytes("L", (side, side), os.urandom(side * side))), 0, 0, 500, 500)


def text_of(result):
    return unfence(result["content"])


def table_in(text):
    """Cut at the columns where the headings begin, so a value in the wrong column shows."""
    lines = [line for line in text.splitlines() if line.strip()]
    top = next(index for index, line in enumerate(lines) if "Qty" in line)
    starts = [word.start() for word in re.finditer(r"\S+", lines[top])]
    return [[line[a:b].strip() for a, b in zip(starts, [*starts[1:], None], strict=True)] for line in lines[top:][:3]]


@pytest.fixture
def read(home, tmp_path):
    def from_disk(data, **options):
        (tmp_path / "März 1.PDF").write_bytes(data)
        return cloakctl.Profile(str(tmp_path / "März 1.PDF"), home=home).read(**options)

    return from_disk


@pytest.mark.parametrize("draw", [by_column, sideways, watermarked])
def test_a_table_keeps_its_rows_and_its_empty_cells(read, draw):
    result = read(made(draw))
    assert table_in(text_of(result)) == ROWS and (result["pages"], result["title"]) == (1, "Bill")
    assert text_of(result).endswith("\n\nPAID IN FULL") == (draw is watermarked)


def test_text_is_in_the_order_of_drawing(read):
    assert text_of(read(made(by_column), format="text")).startswith("Item\nBlue widget 3\nRückgabe")


def test_what_was_filled_into_a_form_is_read(read):
    def form(canvas):
        canvas.drawString(72, 705, "Name:")
        canvas.acroForm.textfield(name="name", value="Acme Ltd", x=150, y=700, height=18)

    assert text_of(read(made(form))).split() == ["Name:", "Acme", "Ltd"]


def test_pages_are_marked_chosen_and_continued(read):
    data = made("One", picture, "Three")
    whole = read(data)
    assert text_of(whole) == "--- Page 1 ---\nOne\n\n--- Page 2 ---\n\n\n--- Page 3 ---\nThree"
    assert whole["notice"].endswith("not read: 2.") and whole["pages"] == 3
    assert text_of(read(data, pages="3-")) == "--- Page 3 ---\nThree"
    first = read(data, max_bytes=20)
    assert text_of(first) + text_of(read(data, offset=first["nextOffset"])) == text_of(whole)
    for options in ({"pages": "4"}, {"pages": "2-1"}, {"pages": "x"}, {"format": "html"}, {"selector": "p"}):
        with pytest.raises(cloakctl.Usage):
            read(data, **options)


def test_what_a_server_adds_around_a_pdf_does_no_harm(read):
    assert text_of(read(b"\xef\xbb\xbf\n" + made("Total") + b"<!-- served in 3 ms -->" + bytes(4096))) == "Total"


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: made(picture), cloakctl.Unsupported, "scan"),
        (lambda: made("Total", encrypt="secret"), cloakctl.Unsupported, "password"),
        (lambda: made("One", "Two")[:-200], cloakctl.BadFormat, "cut short"),
        (lambda: made("Old") + b"9 0 obj\n<< /Type /Pa", cloakctl.BadFormat, "cut short"),
        (lambda: b"%PDF-1.7\nnothing\n%%EOF", cloakctl.BadFormat, "damaged"),
        (lambda: b"<!doctype html><html>Sign in", cloakctl.BadFormat, "web page"),
        (lambda: b"", cloakctl.BadFormat, "empty"),
        (lambda: made(*["Row"] * 501), cloakctl.TooLarge, "501 pages"),
    ],
)
def test_a_pdf_that_cannot_be_read_says_why(read, make, error, words):
    with pytest.raises(error, match=words):
        read(make())


def test_the_cli_refuses_what_is_huge_absent_or_no_file(cli, tmp_path):
    with (tmp_path / "huge.pdf").open("wb") as file:
        file.truncate(8 << 30)
    os.mkfifo(tmp_path / "pipe.pdf")
    cli.fails("too_large", "read", "huge.pdf")
    cli.fails("not_found", "read", "absent.pdf")
    assert "regular file" in cli.run("read", "pipe.pdf").stderr


def test_without_the_extra_it_gives_the_command(cli, tmp_path):
    (tmp_path / "a.pdf").write_bytes(made("Total"))
    (tmp_path / "pypdfium2.py").write_text("raise ModuleNotFoundError(name='pypdfium2')")
    assert "install.sh --with pdf`" in cli.fails("unsupported", "read", "a.pdf", env={"PYTHONPATH": tmp_path})["hint"]


def test_a_timeout_or_a_cancelled_task_ends_the_worker(home, tmp_path):
    def dense(canvas):
        for line in range(100):
            canvas.drawString(0, 8 * line, "word " * 100)

    def workers():
        return [child for child in psutil.Process().children() if child not in before]

    (tmp_path / "long.pdf").write_bytes(made(*[dense] * 100))
    path, before = str(tmp_path / "long.pdf"), psutil.Process().children()

    async def main():
        with pytest.raises(cloakctl.Timeout):
            cloakctl.Profile(path, home=home).read(timeout=0.3)  # Inside a running loop, as in a notebook.
        assert not workers()
        reading = asyncio.create_task(cloakctl.aio.Profile(path, home=home).read(timeout=120))
        await asyncio.to_thread(until, workers)
        reading.cancel()

    asyncio.run(main())
    until(lambda: not workers(), 5)


def test_an_agent_reads_only_the_files_folder(cli, tmp_path):
    (files := tmp_path / "files").mkdir()
    for folder in (files, tmp_path):
        (folder / "a.pdf").write_bytes(made(folder.name))
    (files / "link.pdf").symlink_to(tmp_path / "a.pdf")
    with over_stdio(cli, "--files-dir", files) as agent:
        assert text_of(agent.ok("read", profile="a.pdf")) == "files"
        for outside in (str(tmp_path / "a.pdf"), "../a.pdf", "link.pdf"):
            agent.fails("not_allowed", "read", profile=outside)


def test_through_a_server_it_is_the_callers_file(cli, tmp_path):
    (tmp_path / "a b.pdf").write_bytes(made("Total"))
    with listening(cli, "serve") as http:
        result = cli.ok("--server", http.url, "read", "a b.pdf", env={"CLOAKCTL_TOKEN": TOKEN})
        assert (text_of(result), result["url"]) == ("Total", f"file://{tmp_path}/a b.pdf")
        assert http.post("read", {"profile": str(tmp_path / "a b.pdf")})[1]["code"] == "not_allowed"


def test_an_invoice_that_chromium_printed(show, tmp_path):
    rows = "".join("<tr>" + "".join(f"<td>{cell}" for cell in row) for row in ROWS)
    page = show(f"<h1>Invoice № 7</h1><p>An <i>official</i> <b>offer</b>.<table cellpadding=12>{rows}</table>")
    result = page.read(file=page.pdf(out=tmp_path / "a.pdf")["path"])
    assert table_in(text_of(result)) == ROWS and "origin=file:" in result["content"]
    assert "Invoice № 7" in text_of(result) and "An official offer." in text_of(result)


BLOB = "fetch('/bill').then((r) => r.blob()).then(window.URL.createObjectURL)"
WAYS = {
    "link": "<a href=/bill>Get</a>",
    "form": "<form method=post action=/bill><button>Get</button></form>",
    "blob": f'<button onclick="{BLOB}.then((url) => location = url)">Get</button>',
}


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_a_pdf_in_the_tab_is_read_from_its_one_answer(show, site, way):
    def bill(request):
        data = made(f"For {request.cookies.get('payer')}", by_column)
        return Response(data, headers=[("Cache-Control", "no-store")], type="application/pdf")

    site.route("/bill", bill)
    page = show(f"<script>document.cookie = 'payer=acme; path=/'</script>{way}")
    page.act("click", name="Get")
    until(lambda: re.search("/bill|blob:", page.inspect("url")["value"]))
    result = page.read()
    assert "For acme" in text_of(result) and table_in(text_of(result)) == ROWS
    assert (result["pages"], len(site.hits("/bill"))) == (2, 1)


@pytest.mark.parametrize("markup", ["<iframe src={}></iframe>", "<embed src={} type=application/pdf>"])
def test_a_page_names_the_frame_that_shows_a_pdf(show, site, markup):
    site.route("/bill", Response(made("Total"), type="application/pdf"))
    page = show("<h1>Your bill</h1>" + markup.format(f"{site.other_origin}/bill"))
    (frame,) = re.findall(r"--frame (\w+)", until(lambda: page.read().get("notice")))
    assert text_of(page.read(frame=frame)) == "Total"


def test_a_url_is_read_in_a_background_tab_and_in_several_blocks(page_cli, site):
    data = made("Total", lambda canvas: picture(canvas, 3700), pageCompression=0)
    assert len(data) > 16_000_000
    url = site.route("/big", Response(data, type="application/pdf"))
    assert "Total" in page_cli.ok("read", url, "--profile", "shared")["content"] and len(site.hits("/big")) == 1


def test_a_url_that_downloads_a_pdf_is_read(page_cli, site):
    headers = [("Content-Disposition", "attachment; filename=bill.pdf")]
    url = site.route("/bill", Response(made("Total"), headers=headers, type="application/pdf"))
    assert text_of(page_cli.ok("read", url, "--profile", "shared")) == "Total"


def test_a_pdf_that_the_viewer_cannot_show_says_why(page, site):
    for data, words in ((made("Total", encrypt="secret"), "password"), (made("Total")[:500], "cut short")):
        page.navigate(site.route(f"/{len(data)}", Response(data, type="application/pdf")))
        with pytest.raises(cloakctl.CloakError, match=words):
            page.read()


def test_with_another_viewer_it_is_requested_again_but_a_form_is_not(show, site):
    def change_viewer():
        assert text_of(page.read()) == "Total"
        page.exec("void (document.querySelector('pdf-viewer').pluginController_ = {})", frame="chrome-extension")

    site.route("/bill", Response(made("Total"), type="application/pdf"))
    (page := show(WAYS["link"])).act("click", name="Get")
    change_viewer()
    assert text_of(page.read()) == "Total" and len(site.hits("/bill")) == 2
    show(WAYS["form"]).act("click", name="Get")
    change_viewer()
    with pytest.raises(cloakctl.Unsupported, match="form"):
        page.read()
    assert len(site.hits("/bill")) == 3
