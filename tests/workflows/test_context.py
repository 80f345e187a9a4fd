"""`ctx`, and the built-in workflows that stand on it."""

import pytest

from tests.support.site import Response

FORM = """<h1>Join</h1><form method=post action=/sent><label>Company name <input name=company></label>
<label>Your name <input name=name></label><input id=city name=town placeholder="Where?">
<label>Plan <select name=plan><option>Free<option>Team</select></label>
<label><input type=checkbox name=ok> Agree</label>
<label><input type=radio name=size value=s> Small</label><label><input type=radio name=size value=l> Large</label>
<button>Send</button></form>"""


@pytest.fixture
def builtin(shared):
    return lambda name, **given: shared.wf_run(name, profile="shared", new_tab=True, input=given)


def test_reading_helpers(in_page, show):
    show(f"{FORM}<a href=/a>One</a><a href=/b>Two</a>", title="Form")
    seen = in_page("""
        form = ctx.describe_form()
        return {
            'page': ctx.describe_page(), 'first': form[0], 'links': ctx.extract_list('a'), 'table': ctx.extract_table(),
            'unique': all(ctx.inspect('count', selector=field['selector'])['value'] == 1 for field in form),
            'refs': [ctx.find_ref('button', 'Send') == ctx.ref_for_selector('button') != None,
                     ctx.find_ref('tab', 'x')],
            'js': [ctx.exec('1 + 1'), ctx.run_js('return await 3'), ctx.js('(a, b) => a + b', '");', '`')],
            'state': [ctx.profile, ctx.tab == ctx.snapshot()['tab'], ctx.is_('visible', name='Send')['value']],
        }
    """)

    assert {**seen["page"], "url": ""} == {
        "url": "",
        "title": "Form",
        "headings": ["Join"],
        "linkCount": 2,
        "formCount": 1,
    }
    assert seen["first"] == {
        "tag": "input", "type": "text", "name": "company", "id": "", "label": "Company name", "text": "",
        "selector": 'input[name="company"]',
    }  # fmt: skip
    assert [(link["text"], link["href"][-2:]) for link in seen["links"]] == [("One", "/a"), ("Two", "/b")]
    assert (seen["table"]["ok"], seen["unique"], seen["refs"]) == (False, True, [True, None])
    assert (seen["js"], seen["state"]) == ([2, 3, '");`'], ["shared", True, True])


def test_tabs_and_history(in_page, page, site):
    one, two = site.page("<a href=/whoami>Who</a>", title="One"), site.page("2", title="Two")
    count = len(page.tabs("list")["tabs"])
    seen = in_page(
        """
        ctx.navigate(inputs['one'])
        home, title = ctx.tab, lambda: ctx.inspect('title')['value']
        ctx.click_name('link', 'Who')
        urls = [ctx.back()['url'], ctx.forward()['url'], ctx.reload()['url'], ctx.back()['url']]
        opened = ctx.tab_new(inputs['two'])
        titles = [title()]
        ctx.tab_activate(home)
        titles.append(title())
        ctx.tab_close(opened)
        ctx.tab_new(inputs['two'], background=True)
        return {'urls': urls, 'titles': [*titles, title()], 'count': len(ctx.tabs_list()['tabs'])}
        """,
        one=one,
        two=two,
    )

    who = site.origin + "/whoami"
    assert seen == {"urls": [one, who, who, one], "titles": ["Two", "One", "One"], "count": count + 1}
    assert (len(page.tabs("list")["tabs"]), page.inspect("url")["value"]) == (count, one)


def test_form_fill_sends_only_a_whole_form(builtin, site):
    site.route("/sent", "<p>Thanks")
    fields = {"name": "Ada", "Company name": "ACME", "Where?": "Oslo", "Plan": "Team", "Agree": True, "size": "l"}
    given = {"url": site.page(FORM), "submit_role": "button", "submit_name": "Send", "expect_text": "thanks"}
    good = builtin("form_fill", fields=fields, **given)
    bad = builtin("form_fill", fields={"size": "Small", "Plan": "Gold"}, **given)

    assert (good["outputs"]["filled"], good["outputs"]["submitClicked"]) == (list(fields), True)
    assert (bad["ok"], bad["code"], bad["filled"]) == (False, "not_found", ["size"])
    assert [hit.body for hit in site.hits("/sent")] == [b"company=ACME&name=Ada&town=Oslo&plan=Team&ok=on&size=l"]


def test_scraping_keeps_columns_aligned(builtin, site):
    url = site.page("""<table><tr><th rowspan=2>Who<th colspan=2>Sales<tr><th>Q1<th>Q2
        <tr><td rowspan=2>Ann<td>1<td>2<tr><td colspan=2>none<tr hidden><td>x</table>
        <ul><li><a href=/a>A</a><li>B</ul>""")
    table = builtin("scrape_table", url=url)["outputs"]

    assert table["headers"] == ["Who", "Sales Q1", "Sales Q2"]
    assert table["rows"] == [["Ann", "1", "2"], ["Ann", "none", "none"]]
    items = builtin("scrape_list", url=url, selector="li")["outputs"]["items"]
    assert items == [{"text": "A", "href": site.origin + "/a"}, {"text": "B", "href": None}]


def test_pagination_follows_links_and_growing_lists(builtin, site):
    def listing(request):
        number = int(request.query["p"])
        return f"<li>item {number}</li>" + f"<a class=next href=?p={number + 1}>Next</a>" * (number < 3)

    growing = site.page("""<ul><li>item 1</ul><button class=next onclick="setTimeout(() => {
        const list = document.querySelector('ul'); list.innerHTML += `<li>item ${list.children.length + 1}`;
        this.disabled = list.children.length == 3 }, 150)">More</button>""")
    linked = site.route("/list", listing) + "?p=1"
    for url, most, pages in ((linked, 5, 3), (linked, 2, 2), (growing, 5, 3)):
        found = builtin("paginate_collect", url=url, selector="li", next_selector=".next", max_pages=most)["outputs"]
        assert (found["pages"], [item["text"] for item in found["items"]]) == (
            pages,
            [f"item {n + 1}" for n in range(pages)],
        )


def test_download_collect(builtin, site, tmp_path):
    site.route("/report", Response(b"a,b", headers=[("Content-Disposition", "attachment; filename=r.csv")]))
    saved = builtin(
        "download_collect", url=site.page("<a href=/report>Report</a>"), link_text="Report", out_dir=str(tmp_path)
    )

    assert saved["outputs"]["path"] == str(tmp_path / "r.csv")
    assert (tmp_path / "r.csv").read_bytes() == b"a,b"


def test_login_check(builtin, site):
    checked = builtin("login_check", url=site.page("<p>Welcome back"))

    assert (checked["outputs"]["verdict"], checked["outputs"]["healthy"]) == ("alive", True), checked
