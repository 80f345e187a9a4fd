"""`wf report`, and the screenshots that failures keep for it."""

from pathlib import Path

import pytest

import cloakctl
from cloakctl.workflows.failures import by_cause
from cloakctl.workflows.library import Library
from registry import runs
from registry.home import Home
from tests.support.portal import Portal
from tests.support.site import Response, redirect
from tests.support.workflows import results, source

MARKUP = "<img src=/pixel onerror=alert(1)></h3><script>alert(2)</script>"
ORDER = """
ctx.navigate(inputs['url'])
ctx.act('fill', label='Kunde', text=inputs['customer'])
assert inputs['customer'] != 'nobody', 'No customer'
ctx.act(
    'click', name='Bestellen', expect={'requests': ['POST /orders 3xx']}
)
"""
# A secret, wherever a page can show it. Each is as wide as the other, so only its letters could differ.
PLACES = """<style>* {{ font: 16px monospace }}</style>
<input value={0}> <textarea>{0}</textarea> <select><option>{0}</select> <p>Key: <b>{0}</b> is yours
<p><i>{1}</i><u>{2}</u> <p style='color: red !important; background: none !important'>{0}</p>
<svg height=30><text y=20>{0}</text></svg> <iframe src='{3}' height=50></iframe> <div id=host></div>
<dialog style='margin-bottom: 0'>{0}</dialog>
<script>host.attachShadow({{mode: 'closed'}}).innerHTML = '<p>{0}'
document.querySelector('dialog').showModal()</script>"""


def texts(page, selector):
    return page.exec(f"[...document.querySelectorAll({selector!r})].map(each => each.textContent.trim())")["value"]


def test_a_map_s_failures_are_grouped_with_their_step_and_screenshot(shared, page, site, tmp_path):
    portal, out, report = Portal(site), tmp_path / "out.jsonl", tmp_path / "report.html"
    site.route("/thanks", "Thanks")
    refusal = f"<p role=alert>{MARKUP.replace('<', '&lt;')}</p>"
    portal.answer = lambda request: Response(refusal, 422) if b"bad" in request.body else redirect("/thanks")
    (tmp_path / "rows.csv").write_text(f"customer\nnobody\nbad-a\nAnn\nbad-b\nbad-c\nbad {MARKUP}\nlate\n")
    shared.wf_save("order", code=source(ORDER, inputs={"url": "str", "customer": "str"}))
    options = {"inputs": tmp_path / "rows.csv", "out": out, "profile": ["shared"], "set": [f"url={portal.url}"]}
    mapped = shared.wf_map("order", limit=6, **options)
    assert ["screenshot" in row for row in results(out)] == [True, True, False, True, True, False]
    out.unlink()

    shared.wf_report("order", run=mapped["stamp"], out=report)

    site.route("/report", report.read_text())
    page.navigate(f"{site.origin}/report")
    assert texts(page, ".totals dd") == ["7", "1", "5", "1"]
    assert texts(page, "article .badge") == ["4 rows", "4 may have changed the site", "1 row", "Nothing was sent"]
    assert "name='Bestellen'" in texts(page, "#cause-1 pre")[0]
    assert 'requests ["POST /orders 3xx"]' in texts(page, "#cause-1 .pair")
    assert f"customer bad {MARKUP}" in texts(page, "td .pair")
    assert any(MARKUP in text for text in texts(page, "#cause-1 .example dd"))
    assert page.exec("[...document.images].map(image => image.naturalWidth > 500)")["value"] == [True] * 4
    assert (texts(page, "script"), site.hits("/pixel")) == ([], [])


def test_a_screenshot_does_not_depend_on_a_secret(shared, page, site):
    def picture(key, is_secret):
        frame = site.page(f"<tt>{key}</tt>", other_site=True)
        url = site.page(PLACES.format(key, key[:5], key[5:], frame))
        specs = {"url": "str", "key": {"secret": is_secret}}
        shared.wf_save("leak", code=source("ctx.navigate(inputs['url'], wait_until='load')\n1 / 0", inputs=specs))
        ran = shared.wf_run("leak", profile="shared", input={"url": url, "key": key})
        assert page.exec("document.getAnimations().length")["value"] == 0
        return Path(ran["screenshot"]).read_bytes()

    assert picture("plain1text", False) != picture("other2word", False)
    assert picture("k3yAlpha91", True) == picture("zz8Omega47", True)


def test_a_password_that_was_typed_before_the_run_is_hidden_too(shared, page, show):
    shared.wf_save("later", code=source("ctx.inspect('url')\n1 / 0"))

    def picture(password):
        show("<input type=password oninput='echo.textContent = value; this.type = `text`'><p id=echo>")
        page.act("fill", selector="input", text=password)
        page.exec("document.activeElement.blur()")
        return Path(shared.wf_run("later", profile="shared")["screenshot"]).read_bytes()

    assert picture("first-pa55") == picture("a-longer-0ne")


@pytest.mark.parametrize(
    ("body", "meta"),
    [
        ("<p>Hello", {"screenshots": False}),
        ("<p style='color: red !important; opacity: 1 !important'>unmaskable", {}),
    ],
)
def test_there_is_no_screenshot_if_it_is_unwanted_or_would_show_a_secret(shared, page, show, tmp_path, body, meta):
    show(body)
    shared.wf_save("shy", code=source("ctx.inspect('url')\n1 / 0", inputs={"key": {"secret": True}}, **meta))

    ran = shared.wf_run("shy", profile="shared", input={"key": "unmaskable"})

    assert (ran["code"], "screenshot" in ran) == ("workflow_error", False)
    text = Path(shared.wf_report("shy", out=tmp_path / "report.html")["path"]).read_text()
    assert "No screenshot was taken" in text and "ZeroDivisionError" in text and "unmaskable" not in text


def test_the_latest_run_is_reported_by_default(client, save, tmp_path):
    save("echo", "return inputs", inputs={"word": "str"})
    with pytest.raises(cloakctl.NotFound, match="has not been run"):
        client.wf_report("echo", out=tmp_path / "report.html")
    for word in ("earlier", "<later>"):
        client.wf_run("echo", input={"word": word})

    text = Path(client.wf_report("echo", out=tmp_path / "report.html")["path"]).read_text()

    assert "Succeeded" in text and "&lt;later&gt;" in text and "earlier" not in text
    with pytest.raises(cloakctl.Usage, match="is HTML"):
        client.wf_report("echo", out=tmp_path / "report.pdf")


def failure(index, error, **inputs):
    return {"index": index, "ok": False, "code": "not_found", "line": 5, "error": error, "inputs": inputs}


def test_a_cause_ignores_numbers_and_the_row_s_own_values():
    failures = [
        failure(0, "Card declined", name="Ann"),
        failure(1, "No link 'Ann' after 5.1 s", name="Ann", state="in"),
        failure(2, "No link 'Bo (2)' after 12.0 s", name="Bo (2)"),
    ]

    assert [[row["index"] for row in cause["rows"]] for cause in by_cause(failures)] == [[1, 2], [0]]


def test_every_failure_is_counted_however_many_causes_there_are():
    causes = by_cause(failure(index, chr(0x4E00 + index)) for index in range(5000))

    assert (len(causes), causes[0]["count"], len(causes[0]["rows"])) == (51, 4950, 100)


def test_the_oldest_screenshots_make_room_and_pruning_deletes_them(client, save, home, monkeypatch):
    monkeypatch.setattr(runs, "KEPT_SCREENSHOT_BYTES", 25)
    save("job", "pass")
    kept = runs.Runs(store := Library(Home(home)), store.require("job"))

    paths = [kept.add_screenshot(b"0123456789") for _ in range(4)]

    assert [path.exists() for path in paths] == [False, False, True, True]
    client.wf_log_run("job")
    client.wf_prune("job", keep=0)
    assert not any(path.exists() for path in paths)
