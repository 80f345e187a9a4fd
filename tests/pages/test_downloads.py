"""`download`, of files that the browser would show and of those that start in another tab."""

from pathlib import Path

import pytest

import cloakctl
from tests.support.site import Response, redirect

PDF = (
    b"%PDF-1.1\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
    b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]>>endobj\ntrailer<</Root 1 0 R>>\n%%EOF\n"
)
WAYS = {
    "link": "<a href=/bill>Get</a>",
    "new tab": "<a href=/bill target=_blank rel=noopener>Get</a>",
    "form": "<form method=post action=/bill><button>Get</button></form>",
    "form in a new tab": "<form method=post action=/bill target=_blank><button>Get</button></form>",
    "another site": "<a href=/away target=_blank>Get</a>",
    "frame": "<a href=/bill target=view>Get</a><iframe name=view></iframe>",
    "viewer page": "<a href=/viewer target=_blank>Get</a>",
    "waiting page": "<button onclick='window.open(`/soon`)'>Get</button>",
}


@pytest.mark.parametrize("disposition", ["inline", "attachment"])
@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_a_pdf_is_saved_from_its_one_answer_and_the_tab_stays(show, site, tmp_path, way, disposition):
    headers = [("Content-Disposition", f"{disposition}; filename*=UTF-8''M%C3%A4rz.pdf")]
    site.route("/bill", Response(PDF, headers=headers, type="application/pdf"))
    site.route("/away", redirect(f"{site.other_origin}/bill"))
    site.route("/viewer", "<iframe src=/bill></iframe>")
    site.route("/soon", "<p>Your download will begin.<script>setTimeout(() => location = '/bill', 100)</script>")
    page = show(way)
    url = page.inspect("url")["value"]

    saved = page.download(name="Get", out_dir=tmp_path)

    assert (saved["name"], Path(saved["path"]).read_bytes()) == ("März.pdf", PDF)
    assert len(site.hits("/bill")) == 1 and page.inspect("url")["value"] == url


@pytest.mark.parametrize("show_it", ["window.open(url)", "view.src = url", "location = url"])
def test_a_pdf_that_the_page_made_is_saved(show, site, tmp_path, show_it):
    site.route("/bill", Response(PDF, type="application/pdf"))
    page = show(
        f"""<button onclick="fetch('/bill').then((r) => r.blob()).then(window.URL.createObjectURL)
        .then((url) => {show_it})">Get</button><iframe id=view></iframe>"""
    )
    saved = Path(page.download(name="Get", out_dir=tmp_path)["path"])
    assert (saved.suffix, saved.read_bytes()) == (".pdf", PDF)


def test_other_files_that_the_browser_shows_are_saved_but_only_by_download(show, site, tmp_path):
    url = site.route("/notes.txt", Response("a\r\nb", type="text/plain"))
    page = show("<a href=/notes.txt>Notes</a>")
    assert Path(page.download(name="Notes", out_dir=tmp_path)["path"]).read_bytes() == b"a\r\nb"
    assert page.act("click", name="Notes")["url"] == url


def test_an_error_page_is_not_saved(show, site, tmp_path):
    site.route("/gone", Response("expired", 410, type="text/plain"))
    with pytest.raises(cloakctl.NotFound) as caught:
        show("<a href=/gone>Get</a>").download(name="Get", out_dir=tmp_path, timeout=3)
    assert caught.value.details["acted"] and not any(tmp_path.iterdir())
