"""Everyday tasks in the real apps: how a person does each, and what the app's own records then say."""

import shutil

WORDS = ["Quarterly", "Zoë's", "東京", "R&D", "50% off", "new", "Müller-Lüdenscheid", "a.b_c", "(draft)", "Save"]


def title(number):
    return f"{WORDS[number % len(WORDS)]} plan {number}"


class Task:
    """`values(n)` are in the order in which they are typed. The recording uses `values(0)`."""

    write = ("POST", "")  # The method, and the start of the path, of the request that does the task.
    button = ""  # The text of the control that sends it. With none, Enter does.
    has_form = True

    def __init__(self, app, origin):
        self.app, self.origin = app, origin

    def prepare(self, values):
        """Bring the app to where the task can be done."""

    def sign_out(self, profile):
        profile.cookies("clear", domain="127.0.0.1")


class DjangoTask(Task):
    write, button, login_path = ("POST", "/admin/bookshop/book/"), "Save", "/admin/login/"

    def sign_in(self, profile):
        if "login" in profile.navigate(f"{self.origin}/admin/")["url"]:
            profile.act("fill", label="Username", text=self.app.user)
            profile.act("fill", label="Password", text=self.app.password)
            profile.act("click", name="Log in")


class AddBook(DjangoTask):
    def values(self, number):
        publisher = ("Birch Press", "Yew House", "Elm Books", "Rowan Press")[number % 4]
        return [title(number), publisher, ("Hardback", "E-book", "Paperback")[number % 3], f"{number + 9}.5"]

    def perform(self, profile, values):
        profile.navigate(f"{self.origin}/admin/")
        profile.act("click", selector=".model-book .addlink")
        profile.act("fill", label="Title", text=values[0])
        profile.act("click", selector=".field-publisher .select2-selection")
        profile.act("type", text=values[1])
        profile.wait(selector=".select2-results__option:only-child:not(.loading-results)")
        profile.act("click", role="option", name=values[1])
        profile.act("select", label="Binding", value=[values[2]])
        profile.act("fill", label="Price", text=values[3])
        profile.act("click", role="button", name="Save")

    def is_done(self, values):
        tables = "bookshop_book JOIN bookshop_publisher p ON p.id = publisher_id"
        sql = f"SELECT name, binding, price FROM {tables} WHERE title = ?"
        found = [(row["name"], row["binding"][0], row["price"]) for row in self.app.rows(sql, values[0])]
        return found == [(values[1], values[2][0].lower(), float(values[3]))]

    def refused(self, values):
        """Values that the app itself turns down."""
        return ["Emma", *values[1:]]


class Reprice(DjangoTask):
    def values(self, number):
        return [("Emma", "Frankenstein", "Middlemarch")[number % 3], f"{number + 20}.25"]

    def perform(self, profile, values):
        profile.navigate(f"{self.origin}/admin/bookshop/book/")
        profile.act("fill", selector="#searchbar", text=values[0])
        profile.act("key", key="Enter")
        profile.act("click", role="link", name=values[0])
        profile.act("fill", label="Price", text=values[1])
        profile.act("click", role="button", name="Save")

    def is_done(self, values):
        return self.app.rows("SELECT title FROM bookshop_book WHERE price = ?", values[1]) == [{"title": values[0]}]

    def refused(self, values):
        return [values[0], "123456.5"]


class AddPublisher(DjangoTask):
    def values(self, number):
        return [title(number)]

    def perform(self, profile, values):
        profile.navigate(f"{self.origin}/admin/bookshop/publisher/add/")
        profile.act("fill", label="Name", text=values[0])
        profile.act("click", role="button", name="Save and continue editing")

    def is_done(self, values):
        return bool(self.app.rows("SELECT id FROM bookshop_publisher WHERE name = ?", values[0]))

    def repeats(self):
        """Names are unique, so Django answers one that comes again with its form, and not with a redirect."""
        return (self.app.folder / "server.log").read_text().count('"POST /admin/bookshop/publisher/add/ HTTP/1.1" 200')


class GiteaTask(Task):
    login_path = "/user/login"

    def sign_in(self, profile):
        if "login" in profile.navigate(f"{self.origin}/user/settings")["url"]:
            profile.act("fill", selector="#user_name", text=self.app.user)
            profile.act("fill", selector="#password", text=self.app.password)
            profile.act("key", key="Enter")


class OpenIssue(GiteaTask):
    write, button = ("POST", "/ada/notes/issues/new"), "Create Issue"

    def values(self, number):
        return [title(number), f"Seen {number} times.\nSecond line."]

    def prepare(self, values):
        if not self.app.api("GET", "/repos/search?q=notes")["data"]:
            self.app.api("POST", "/user/repos", {"name": "notes", "private": True})

    def perform(self, profile, values):
        profile.navigate(f"{self.origin}/ada/notes/issues/new")
        profile.act("fill", selector="#issue_title", text=values[0])
        profile.act("fill", selector="textarea[name=content]", text=values[1])
        profile.act("click", role="button", name="Create Issue")

    def issues(self):
        found, page = [], 1
        while more := self.app.api("GET", f"/repos/ada/notes/issues?limit=50&page={page}"):
            found, page = found + [[each["title"], each["body"].replace("\r", "")] for each in more], page + 1
        return found

    def is_done(self, values):
        return self.issues().count(values) == 1

    def refused(self, values):
        return [" ", values[1]]


class CreateRepository(GiteaTask):
    write, button = ("POST", "/repo/create"), "Create Repository"

    def values(self, number):
        return [("ledger", "Atlas.js", "create", "my_tools")[number % 4] + f"-{number}" * bool(number), title(number)]

    def perform(self, profile, values):
        profile.navigate(f"{self.origin}/repo/create")
        profile.act("fill", selector="#repo_name", text=values[0])
        profile.act("fill", selector="#description", text=values[1])
        profile.act("click", role="button", name="Create Repository")

    def is_done(self, values):
        found = self.app.api("GET", f"/repos/search?q={values[0]}")["data"]
        return values in [[each["name"], each["description"]] for each in found]

    def refused(self, values):
        return ["ledger", values[1]]


class NewFolder(Task):
    write, has_form, login_path = ("PATCH", "/api/contents/"), False, "/login"

    def values(self, number):
        return [title(number)]

    def sign_in(self, profile):
        if "login" in profile.navigate(f"{self.origin}/lab")["url"]:
            profile.act("fill", selector="#password_input", text=self.app.password)
            profile.act("key", key="Enter")

    def prepare(self, values):
        for folder in self.app.files.iterdir():
            shutil.rmtree(folder)
        (self.app.files / "taken" / "inside").mkdir(parents=True)

    def perform(self, profile, values):
        profile.navigate(f"{self.origin}/lab")
        profile.wait(text="taken", timeout=60)
        profile.wait(selector="#jupyterlab-splash", gone=True, timeout=60)
        profile.act("click", role="button", name="New Folder")
        profile.act("fill", selector=".jp-DirListing-editor", text=values[0])
        profile.act("key", key="Enter")

    def is_done(self, values):
        return {folder.name for folder in self.app.files.glob("[!.]*")} == {"taken", values[0]}

    def refused(self, values):
        return ["a:b"]


class RenameFlow(Task):
    write, button, has_form, login_path = ("POST", "/flows"), "Deploy", False, "/"

    def values(self, number):
        return [title(number)]

    def sign_in(self, profile):
        profile.navigate(self.origin)
        profile.wait(selector="#node-dialog-login-username, .red-ui-tab", timeout=60)
        if profile.find(selector="#node-dialog-login-username")["count"]:
            profile.act("fill", selector="#node-dialog-login-username", text=self.app.user)
            profile.act("fill", selector="#node-dialog-login-password", text=self.app.password)
            profile.act("key", key="Enter")
            profile.wait(selector=".red-ui-tab", timeout=60)

    def sign_out(self, profile):
        profile.exec("localStorage.clear()")

    def prepare(self, values):
        self.app.api("POST", "/flows", [{"id": "f1", "type": "tab", "label": "Inbox"}])

    def perform(self, profile, values):
        profile.navigate(self.origin)
        profile.wait(selector="#red-ui-tab-f1", timeout=60)
        profile.wait(selector="#red-ui-loading-progress", gone=True, timeout=60)
        profile.act("dblclick", selector="#red-ui-tab-f1 a")
        profile.act("fill", selector="#node-input-name", text=values[0])
        profile.act("click", selector="#node-dialog-ok")
        profile.act("click", selector="#red-ui-header-button-deploy")

    def is_done(self, values):
        return [node["label"] for node in self.app.api("GET", "/flows")] == values

    refused = None


TASKS = {
    "django_admin": [AddBook, Reprice],
    "gitea": [OpenIssue, CreateRepository],
    "jupyterlab": [NewFolder],
    "node_red": [RenameFlow],
}
