"""Apps that change pages without loading a document. A step returns once the new page has its own data."""

import time

from tests.support.npm import serve
from tests.support.waiting import until


def test_going_back_in_react_router_waits_for_its_loader(widget, site):
    site.route("/record", lambda request: time.sleep(0.3) or request.query["name"])
    page = widget("react-router")
    for name in ("Ada", "Bob"):
        page.act("click", role="link", name=name)
    page.navigate(back=True)
    assert page.exec("truth()")["value"] == ["idle", "Ada"]


def test_a_click_in_turbo_waits_for_the_page_that_a_hover_prefetched(page, site):
    head = f"""<!doctype html><head><script src={serve(site, "@hotwired/turbo/dist/turbo.es2017-umd.js")}></script>
    <script>addEventListener('turbo:click', () => navigator.sendBeacon('/clicked'))</script></head><body>"""
    site.route("/clicked", lambda _: site.release.set() or "")
    site.route("/list", f"{head}<a href=/record>Open</a>")
    site.route("/record", f"{head}<p>Old</p><a href=/list data-turbo-prefetch=false>All</a>")
    page.navigate(f"{site.origin}/record")
    page.act("click", name="All")  # Turbo keeps the record's page as a preview.
    site.release.clear()
    site.route("/record", lambda _: (site.release.wait(30) and time.sleep(0.3)) or f"{head}<p>Fresh</p>")
    page.act("hover", name="Open")
    until(lambda: len(site.hits("/record")) > 1)

    assert "+ text 'Fresh'" in page.act("click", name="Open")["changes"]
    assert len(site.hits("/record")) == 2
