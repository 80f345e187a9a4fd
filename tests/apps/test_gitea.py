"""A maintainer's task in Gitea, checked through its API."""

import base64
import re

from cloakctl.contract.untrusted import unfence
from tests.apps.steps import kill_everything, ref_after
from tests.support.aria import assert_lists_every_control

README = "# Notes\n\n- one\n  - (nested [and] {open\n\n```py\nif x:\n    y = 'é'\n```\n"


def test_create_a_repository_edit_a_file_open_an_issue_and_stay_signed_in(work, gitea, tmp_path):
    repository = f"/repos/{gitea.user}/notes"

    def file_text(name):
        return base64.b64decode(gitea.api("GET", f"{repository}/contents/{name}")["content"]).decode()

    work.navigate(gitea.url)
    work.act("fill", role="textbox", name="Username or Email Address", text=gitea.user)
    work.act("fill", role="textbox", name="Password", text=gitea.password)
    work.act("click", role="button", name="Sign In")

    work.act("click", role="link", name="New Repository")
    assert_lists_every_control(work)
    work.act("fill", role="textbox", name="Repository Name", text="notes")
    work.act("check", role="checkbox", name="Make repository private")
    work.act("select", label="Issue Labels", value=["Default"])
    work.act("select", label="License", value=["MIT"])
    work.act("check", role="checkbox", name="Initialize Repository")
    work.act("click", role="button", name="Create Repository")
    assert gitea.api("GET", repository)["private"] and file_text("LICENSE").startswith("MIT License")

    assert_lists_every_control(work)
    work.act("click", ref=ref_after(work, "link 'README.md'", "link"))
    work.act("click", role="link", name="Edit File")
    work.act("fill", role="textbox", name="Editor content", text=README, timeout=90)
    assert_lists_every_control(work)
    work.act("fill", role="textbox", name="Update README.md", text="Say what this is")
    work.act("click", role="button", name="Commit Changes")
    work.wait(url="/src/branch/main/README.md")
    assert file_text("README.md") == README
    work.act("click", role="button", name="Copy path")
    assert unfence(work.clipboard("read")["text"]) == "README.md"
    with open(work.download(role="link", name="Raw", out_dir=tmp_path)["path"]) as raw:
        assert raw.read() == README

    work.act("click", ref=ref_after(work, "link 'Code", "link 'Issues"))
    filters = re.findall(r"- combobox \[ref=\w+\]\n  - text '(\w+)'", work.snapshot(interactive=True)["snapshot"])
    assert {"Label", "Milestone", "Assignee"} <= set(filters)
    work.act("click", role="link", name="New Issue")
    assert_lists_every_control(work)
    work.act("fill", role="textbox", name="Title", text="The list is cut short")
    work.act("fill", role="textbox", name="Leave a comment", text="See\n\n    the log")
    (log := tmp_path / "run.log").write_text("line 1")
    work.upload(role="button", name="Drop files or click here to upload.", file=[log])
    work.act("select", ref=ref_after(work, "No Branch/Tag Specified", "combobox"), value=["bug"])
    work.act("click", role="button", name="Create Issue")
    work.wait(url="/issues/1")
    issue = gitea.api("GET", f"{repository}/issues/1")
    assert (issue["title"], issue["body"]) == ("The list is cut short", "See\r\n\r\n    the log")
    assert [label["name"] for label in issue["labels"]] == ["bug"]
    assert [(asset["name"], asset["size"]) for asset in issue["assets"]] == [("run.log", 6)]

    kill_everything(work)
    private_page = work.navigate(f"{gitea.origin}/{gitea.user}/notes/issues/1", wait_until="networkidle")
    assert private_page["status"] == 200 and "The list is cut short" in private_page["title"]
