"""A bookseller's task in Django's admin, checked in its database."""

from tests.apps.steps import kill_everything, ref_after
from tests.support.aria import assert_lists_every_control
from tests.support.snapshots import outline
from tests.support.vault import contents_of, places_with
from tests.support.waiting import until

SUMMARY = "An orphan becomes a governess.\n\n  “Reader, I married him.”"


def test_add_a_book_restock_others_and_stay_signed_in(work, django_admin, tmp_path):
    app = django_admin
    (sample := tmp_path / "first-page.txt").write_text("There was no possibility of taking a walk that day.")
    work.navigate(app.url)
    work.act("fill", label="Username:", text=app.user)
    work.act("fill", label="Password:", text=app.password)
    work.act("click", role="button", name="Log in")
    work.act("click", ref=ref_after(work, "row 'Books", "link 'Add"))

    assert_lists_every_control(work)
    work.act("fill", label="Title:", text="Jane Eyre")
    # It is not among the publishers that are listed before a search.
    work.act("select", ref=ref_after(work, "Publisher:", "combobox"), value=["Willow Press"])
    work.act("select", role="listbox", name="Available authors", value=["Charlotte Brontë"])
    work.act("click", role="button", name="Choose selected authors")
    popup = work.act("click", role="link", name="Add another author")["newTab"]["id"]
    work.act("fill", label="Name:", text="Currer Bell", tab=popup)
    work.act("click", role="button", name="Save", tab=popup)
    until(lambda: "option 'Currer Bell'" in outline(work), 30)
    work.act("select", label="Binding:", value=["Hardback"])
    work.act("type", label="Published:", text="1847-10-16")
    work.act("fill", label="Price:", text="12.50")
    work.act("check", label="In stock")
    work.act("fill", label="Summary:", text=SUMMARY)
    work.upload(label="Sample:", file=[sample])
    work.act("fill", ref=ref_after(work, "heading 'Chapters'", "textbox"), text="Gateshead")
    work.act("fill", ref=ref_after(work, "heading 'Chapters'", "spinbutton"), text="14")
    work.act("click", role="button", name="Save")
    work.wait(text="was added successfully")

    (book,) = app.rows(
        "select b.*, p.name from bookshop_book b join bookshop_publisher p on p.id = publisher_id where title = ?",
        "Jane Eyre",
    )
    kept = [book[column] for column in ("name", "binding", "published", "price", "in_stock")]
    assert kept == ["Willow Press", "hard", "1847-10-16", 12.5, 1]
    assert book["summary"].replace("\r\n", "\n") == SUMMARY and app.uploaded(book["sample"]) == sample.read_bytes()
    authors = "select name from bookshop_author a join bookshop_book_authors on a.id = author_id where book_id = ?"
    assert {row["name"] for row in app.rows(authors, book["id"])} == {"Charlotte Brontë", "Currer Bell"}
    assert app.rows("select heading, pages from bookshop_chapter") == [{"heading": "Gateshead", "pages": 14}]

    assert_lists_every_control(work)
    work.act("check", role="checkbox", name="Select this object for an action - Emma")
    work.act("select", role="combobox", name="Action:", value=["Mark selected books as in stock"])
    work.act("click", role="button", name="Go")
    in_stock = app.rows("select title from bookshop_book where in_stock")
    assert {row["title"] for row in in_stock} == {"Emma", "Jane Eyre"}

    kill_everything(work)
    assert work.navigate(f"{app.url}bookshop/book/")["title"].startswith("Select book to change")
    work.act("click", role="link", name="Jane Eyre")
    saved = work.download(role="link", name=book["sample"], out_dir=tmp_path / "out")
    assert saved["bytes"] == sample.stat().st_size


def test_sign_in_with_a_password_that_the_caller_never_holds(cli, work, django_admin, tmp_path):
    app, fill = django_admin, ("act", "work", "fill", "--label")
    entry = ("admin", "--origin", app.url, "--username", app.user, "--password-env", "PW")
    said = [
        cli.ok("vault", "work", "set", *entry, env={"PW": app.password}),
        work.navigate(app.url),
        work.trace("start"),
        cli.ok(*fill, "Username:", "--secret", "admin.username"),
        cli.ok(*fill, "Password:", "--secret", "admin.password"),
        work.act("click", role="button", name="Log in"),
        work.trace("stop", out=tmp_path / "trace.zip"),
        work.close(),
    ]
    assert app.rows("select last_login from auth_user where username = ?", app.user)[0]["last_login"]
    assert places_with([app.password], cli.home, cli.home, map(str, said)) == []
    assert any(b"password=[REDACTED]" in data for _, data in contents_of(tmp_path / "trace.zip"))
