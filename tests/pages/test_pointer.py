"""Real input, where it was aimed, and an account of what it did."""

import threading

import pytest

import cloakctl
from cloakctl.contract.untrusted import unfence
from tests.support.site import Response, redirect
from tests.support.snapshots import ref

GO = "<button id=go onclick='note(event.isTrusted)' {}>Go</button>"
BAR = (
    "<div style='position: fixed; {}: 0; left: 0; right: 0; height: 55%; background: red' onclick='note(`bar`)'></div>"
)
TALL = "<div style='height: 3000px'></div>"
REACHABLE = {
    "far down": TALL + GO.format(""),
    "in a scroll box": f"<div style='height: 80px; overflow: auto'>{TALL}{GO.format('')}</div>",
    "under a top bar": BAR.format("top") + TALL + GO.format("") + TALL,
    "under a bottom bar": BAR.format("bottom") + TALL + GO.format("") + TALL,
    "smooth scrolling": f"<style>html {{ scroll-behavior: smooth }}</style>{TALL}{GO.format('')}",
    "half covered": GO.format("style='width: 200px'")
    + "<p style='position: fixed; inset: 0 auto 0 0; width: 150px; margin: 0'>",
    "sliding in": "<style>@keyframes a { from { margin-left: 600px } }</style>" + GO.format("style='animation: a .8s'"),
    "enabled late": GO.format("disabled") + "<script>setTimeout(() => go.disabled = false, 700)</script>",
    "shown late": GO.format("hidden") + "<script>setTimeout(() => go.hidden = false, 700)</script>",
    "rotated": GO.format("style='margin: 90px; width: 150px; rotate: 45deg'"),
}


@pytest.mark.parametrize("body", REACHABLE.values(), ids=REACHABLE)
def test_a_click_reaches_its_target(show, body):
    page = show(body)
    page.act("click", selector="#go")
    assert page.exec("notes")["value"] == [True]


@pytest.mark.parametrize(
    ("body", "error", "words"),
    [
        (
            GO.format("") + "<div role=dialog aria-label=Cookies style='position: fixed; inset: 0'>",
            cloakctl.Covered,
            "dialog 'Cookies'",
        ),
        (GO.format("") + "<dialog id=d>Wait</dialog><script>d.showModal()</script>", cloakctl.Covered, "dialog"),
        (GO.format("disabled"), cloakctl.Disabled, "disabled"),
        (GO.format("aria-disabled=true"), cloakctl.Disabled, "disabled"),
        (f"<fieldset disabled>{GO.format('')}</fieldset>", cloakctl.Disabled, "disabled"),
        (GO.format("hidden"), cloakctl.NotVisible, "not visible"),
    ],
)
def test_a_click_that_cannot_land_says_why_and_does_nothing(show, body, error, words):
    page = show(body)
    with pytest.raises(error, match=words):
        page.act("click", selector="#go", timeout=2)
    assert page.exec("notes")["value"] == []


def test_buttons_counts_points_hover_and_keys(show):
    page = show(
        """<style>b { display: none } p:hover b { display: inline }</style><p>Menu <b>Item</b></p><input>
        <div id=pad style='height: 100px' ondblclick='note("double")' oncontextmenu='note("right"); return false'
        onclick='note([event.offsetX, event.offsetY, event.shiftKey])'>Pad</div>"""
    )
    assert "Item" in page.act("hover", selector="p")["changes"]
    page.act("click", selector="#pad", button="right")
    page.act("keydown", key="Shift")
    page.act("click", selector="#pad", x=10, y=20)
    page.act("keyup", key="Shift")
    page.act("dblclick", selector="#pad", x=5, y=5)
    assert page.exec("notes")["value"] == ["right", [10, 20, True], [5, 5, False], [5, 5, False], "double"]
    assert page.act("type", role="textbox", text="one Two")["chars"] == 7
    page.act("key", key="Backspace", count=3)
    assert page.act("type", text="é😀")["value"] == "one é😀"
    page.act("key", key="Control+a")
    page.act("key", key="x")
    assert page.inspect("value", role="textbox")["value"] == "x"


def test_scrolling_the_page_a_box_and_to_an_element(show):
    page = show(f"<div id=box style='height: 90px; overflow: auto'>{TALL}</div>{TALL}<p id=end>End</p>")
    assert page.act("scroll", dy=300)["scrolled"]["y"] == 300
    assert page.act("scroll", selector="#box", dy=50)["scrolled"]["y"] == 50
    assert page.act("scroll", selector="#end")["scrolledTo"]
    assert page.act("scroll", to="top")["scrolled"]["dy"] < -2000


def test_a_native_drag_carries_its_data(show):
    page = show(
        f"""<div id=a draggable=true ondragstart='event.dataTransfer.setData("text", "card")'>Card</div>{TALL}
        <div id=b style='height: 60px' ondragover='return false'
        ondrop='note(event.dataTransfer.getData("text"))'>Bin</div>"""
    )
    page.act("drag", selector="#a", to="#b")
    assert page.exec("notes")["value"] == ["card"]


def test_an_action_returns_when_the_page_that_it_led_to_is_usable(show, site):
    def slowly(request):
        yield b"<title>Last</title>"
        threading.Event().wait(0.3)
        yield b"<button>Here</button>"

    site.route("/last", lambda request: Response(slowly(request)))
    site.route("/post", redirect(site.page("<script>location = '/last'</script>", other_site=False)))
    page = show("<form method=post action=/post><input name=q></form>")
    result = page.act("key", role="textbox", key="Enter")
    assert (result["navigated"], result["title"], result["status"], result["url"]) == (
        True,
        "Last",
        200,
        f"{site.origin}/last",
    )
    assert page.find(role="button")["count"] == 1


def test_an_action_waits_for_its_request_and_tells_what_changed(show, site):
    site.route("/save", lambda request: threading.Event().wait(0.3) or "Card declined")
    page = show(
        "<button onclick='fetch(`/save`).then((r) => r.text()).then((t) => out.innerText = t)'>Pay</button>"
        "<p id=out role=alert>"
    )
    result = page.act("click", name="Pay")
    assert (unfence(result["changes"]), result["navigated"]) == ("+ alert 'Card declined'", False)


@pytest.mark.parametrize("then", ["", ".then((r) => r.body.getReader().read())"], ids=["unread", "half read"])
@pytest.mark.parametrize("cache", ["no-store", "no-cache"])
def test_a_request_whose_answer_is_never_read_is_not_waited_for(show, site, then, cache):
    site.route("/ping", Response("pong" * (1_000_000 if then else 1), cache=cache))
    assert "pending" not in show(f"<button onclick='fetch(`/ping`){then}'>Ping</button>").act("click", name="Ping")
    assert site.hits("/ping")


def test_replies_stay_short_on_a_large_page(show):
    rows = "".join(f"<li>Row {n} <input type=checkbox>" for n in range(1500))
    page = show(
        f"<button onclick='list.innerHTML = list.innerHTML.replaceAll(`Row`, `Line`)'>Rename</button>"
        f"<ul id=list>{rows}</ul>"
    )
    assert len(str(page.wait(text="row 1499"))) < 400
    assert len(str(page.act("check", role="checkbox", nth=700))) < 800
    renamed = page.act("click", name="Rename")
    assert len(str(renamed)) < 2500 and "more changed lines" in renamed["changes"]


def test_pages_with_many_listeners_keep_their_refs_through_navigations(page, site):
    """Listing listeners from the wrong world once mixed the page's objects into the helper's."""
    url = site.page(
        "<div id=box><button>Go</button></div><script>document.body.onclick = box.onclick = () => {}</script>"
    )
    for _ in range(5):
        page.navigate(url)
        page.exec("void Object.defineProperty(Node.prototype, 'firstChild', { get: () => null })")
        assert "button 'Go' [ref=" in page.snapshot()["snapshot"]


def test_a_form_that_the_browser_will_not_send_says_why(show):
    page = show("<form><input type=email required aria-label=Mail><button>Send</button></form>")
    assert "invalid" not in page.snapshot()["snapshot"]
    assert "(invalid='Please fill out this field.')" in page.act("click", name="Send")["changes"]
    page.act("fill", label="Mail", text="private")
    assert "private" not in page.snapshot(no_values=True)["snapshot"]


def test_a_page_that_has_drawn_nothing_yet_takes_a_click(show):
    page = show("<div onclick='note(1)' style='height: 50px; background: red'></div>")
    page.act("click", selector="div")
    assert page.exec("notes")["value"] == [1]


def test_an_inert_control_is_disabled(show):
    with pytest.raises(cloakctl.Disabled):
        show("<div inert><button>Go</button></div>").act("click", selector="button", timeout=2)


def test_the_areas_of_an_image_map_are_links(show):
    page = show(
        """<div style='height: 2000px'></div><img usemap=#m width=400 height=300 alt=Plan src="data:image/svg+xml,
        <svg xmlns='http://www.w3.org/2000/svg'/>"><map name=m><area href=#hall alt=Hall coords=10,10,30,30>
        <area href=#well alt=Well shape=circle coords=350,40,8>
        <area href=#path alt=Path shape=poly coords=50,100,60,100,60,190,150,190,150,200,50,200></map>"""
    )
    for name in ("Hall", "Well", "Path"):
        assert page.act("click", ref=ref(page, f"link '{name}'"))["url"].endswith(f"#{name.lower()}")


def test_a_native_option_points_to_select(show):
    with pytest.raises(cloakctl.Usage) as caught:
        show("<select><option>S<option>M</select>").act("click", role="option", name="M")
    assert "act select" in caught.value.hint


def test_a_pdf_says_what_it_is(show, site, tmp_path):
    show("<h1>Bill</h1>").pdf(out=tmp_path / "bill.pdf")
    url = site.route("/bill", Response((tmp_path / "bill.pdf").read_bytes(), type="application/pdf"))
    page = show("<a href=/bill>Bill</a>")
    assert "read" in page.act("click", name="Bill")["notice"] and "fetch" in page.navigate(url)["notice"]


def test_a_menu_item_is_clicked_through_the_link_that_fills_it(show):
    page = show("<ul role=menu><li role=menuitem><a href=# style='display: block' onclick=note(1)>Delete</a></ul>")
    page.act("click", role="menuitem", name="Delete")
    assert page.exec("notes")["value"] == [1]
