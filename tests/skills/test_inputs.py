"""What was typed is an example: other values lead to other records."""

import pytest

import cloakctl


def table(*rows, head=("Status", "Kunde", "Preis")):
    def line(row):
        key = next(cell for cell in row if cell[0].isupper() and cell not in ("Offen", "Bezahlt"))
        return f"<tr><td>{'<td>'.join(row)}<td><a href=#{len(key)} onclick=\"note('{key}')\">Öffnen</a>"

    return f"<table><tr><th>{'<th>'.join(head)}<th>{''.join(map(line, rows))}</table>"


NOTING = "<script>notes = []; note = (x) => notes.push(x)</script>"


@pytest.fixture
def both(client, page):
    """Run the skill with other values, and then its workflow. Returns what the page noted each time."""

    def run(*pairs):
        client.skill_promote("task", overwrite=True)
        noted = []
        for start, name in ((client.skill_run, "task"), (client.wf_run, "task-promoted")):
            report = start(name, profile="shared", set=list(pairs))
            noted.append(page.exec("notes")["value"] if report["ok"] else report["code"])
        assert noted[0] == noted[1]
        return noted[0]

    return run


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            table(("Offen", "ACME", "9,90 €"), ("Bezahlt", "Globex", "5,00 €")),
            table(("Offen", "Globex", "9,90 €"), ("Bezahlt", "ACME", "12,00 €")),
        ),
        (
            table(("ACME", "9,90 €", "Offen"), head=("Kunde", "Preis", "Stand")),
            table(("5 €", "Globex", "Offen"), ("1 €", "ACME", "Bezahlt"), head=("Preis", "Kunde", "Stand")),
        ),
    ],
    ids=["twins", "alone"],
)
def test_a_row_is_found_by_what_identifies_it(record, both, page, site, before, after):
    with record():
        page.navigate(site.route("/list", NOTING + before))
        page.act("click", selector="[onclick*=ACME]")
    site.route("/list", NOTING + after)

    assert both() == ["ACME"]


@pytest.mark.parametrize("item", ["<li role=option", "<div class=item"])
def test_an_option_is_recorded_by_its_own_name(client, record, both, page, site, item):
    def choices(*names):
        lines = (f"{item} onclick=note(this.textContent)>{name}</{item[1:].split()[0]}>" for name in names)
        return f"{NOTING}<ul role=listbox aria-label=Author>{''.join(lines)}</ul>"

    with record():
        page.navigate(site.route("/list", choices("Writer 19", "Writer 9")))
        page.act("click", selector="ul > :last-child")
    site.route("/list", choices("Writer 9", "Writer 90"))

    assert "Writer 19" not in str(client.skill_show("task")["steps"]) and both() == ["Writer 9"]


def test_a_row_an_option_a_url_and_a_wait_take_the_input(record, both, page, site):
    rows = table(("Offen", "ACME Corp", "1 €"), ("Offen", "A&B/2", "2 €"), ("Offen", "Globex", "3 €"))
    options = "".join(
        f"<p role=option onclick=note(this.textContent)>{n}" for n in ("Lot 1 (Ulm)", "Lot 19 (Hof)", "Lot 2")
    )
    start = site.route("/list", f"{NOTING}<input aria-label=Kunde><input aria-label=Los>{rows}{options}")
    site.route(
        "/show", lambda request: f"{NOTING}<script>notes = {request.query['seen']}</script>Konto {request.query['q']}."
    )
    with record():
        page.navigate(start)
        page.act("fill", label="Kunde", text="ACME Corp")
        page.act("click", selector="[onclick*=ACME]")
        page.act("fill", label="Los", text="Lot 19")
        page.wait(text="Lot 19 (Hof)", timeout=5)
        page.act("click", name="Lot 19 (Hof)")

    assert both("kunde=A&B/2", "los=Lot 1") == ["A&B/2", "Lot 1 (Ulm)"]
    with record():
        page.navigate(start)
        page.act("fill", label="Kunde", text="ACME Corp")
        page.navigate(f"{site.origin}/show?seen=1&q=ACME+Corp")
        page.wait(text="Konto ACME Corp.", timeout=5)

    assert both("kunde=A&B/2") == 1 and site.hits("/show")[-1].query["q"] == "A&B/2"


@pytest.mark.parametrize(("typed", "found"), [("ACME", "not_found"), ("acm", ["Bosch AG"])])
def test_part_of_a_word_finds_an_option_only_if_it_did_in_the_recording(record, both, page, site, typed, found):
    options = "".join(f"<p role=option onclick=note(this.textContent)>{name}" for name in ("ACME Corp", "Bosch AG"))
    with record():
        page.navigate(site.route("/list", f"{NOTING}<input aria-label=Kunde>{options}"))
        page.act("fill", label="Kunde", text=typed)
        page.act("click", name="ACME Corp", timeout=3)

    assert both("kunde=Bo") == found


@pytest.mark.parametrize(("searched", "found"), [("bob", ["Bob Lund"]), ("ann", "not_found")])
def test_a_search_in_lower_case_finds_a_link_only_by_a_whole_word(record, both, page, site, searched, found):
    people = ("Dee Lund", "Anna Lund", "Bob Lund", "Bobby Lund")
    links = "".join(f"<p><a href=# onclick=note(this.textContent)>{name}</a>" for name in people)
    with record():
        page.navigate(site.route("/list", f"{NOTING}<input aria-label=Suche>{links}"))
        page.act("fill", label="Suche", text="dee")
        page.act("click", name="Dee Lund", timeout=2)

    assert both(f"suche={searched}") == found


def test_a_search_that_found_a_record_need_not_be_in_its_form(client, record, page, site):
    for name, login in (("Dee", "dee"), ("Cy", "cyrus")):
        site.route(f"/{name}", f"<form method=post action=/save><input name=login value={login}><button>Save</button>")
    site.route("/save", "Saved")
    with record():
        page.navigate(site.route("/list", "<input aria-label=Suche><a href=/Dee>Dee Lund</a><a href=/Cy>Cy Lund</a>"))
        page.act("fill", label="Suche", text="dee")
        page.act("click", name="Dee Lund")
        page.act("click", name="Save")

    assert client.skill_run("task", profile="shared", set=["suche=Cy"])["ok"] and len(site.hits("/save")) == 2


def test_a_search_for_a_first_name_finds_the_row_that_starts_with_it(record, both, page, site):
    rows = table(("Offen", "Bob Ray", "1 €"), ("Offen", "Cy Fox", "2 €"))
    with record():
        page.navigate(site.route("/list", f"{NOTING}<input aria-label=Suche>{rows}"))
        page.act("fill", label="Suche", text="Bob")
        page.act("click", name="Öffnen", nth=0)

    assert both("suche=Cy") == ["Cy Fox"]


def test_only_what_holds_a_value_for_a_reason_takes_the_input(client, record, page, site):
    form = "<input aria-label=Nummer><input aria-label=Menge type=number><input aria-label=Wer><a href=#>Edit</a>"
    with record():
        page.navigate(site.route("/admin/2", form))
        for label, text in (("Nummer", "A-1042"), ("Menge", "2"), ("Wer", "admin"), ("Wer", "Ed")):
            page.act("fill", label=label, text=text)
        page.act("click", name="Edit")
        page.navigate(site.route("/admin/2/invoice-A-1042.html", "x"))
    site.route("/admin/2/invoice-B%207.html", "x")
    run = client.skill_run("task", profile="shared", set=["nummer=B 7", "menge=5", "wer=bo", "wer_2=Cy"])

    assert run["ok"] and site.hits("/admin/2/invoice-B%207.html"), run


def test_a_record_that_is_not_there_is_never_replaced_by_the_recorded_one(client, record, page, site):
    with record():
        page.navigate(site.route("/list", f"{NOTING}<input aria-label=Kunde><a href=#k17 onclick=note(1)>ACME</a>"))
        page.act("fill", label="Kunde", text="ACME")
        page.act("click", name="ACME", timeout=2)
    run = client.skill_run("task", profile="shared", set=["kunde=Globex"])

    assert (run["code"], page.exec("notes")["value"]) == ("not_found", [])
    with pytest.raises(cloakctl.Usage, match="no input 'kunden'"):
        client.skill_run("task", profile="shared", set=["kunden=Globex"])
