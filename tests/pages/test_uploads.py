"""`upload`: folders, the File System Access pickers, and what the page ended up with."""

import pytest

import cloakctl
from tests.support.waiting import until

NOTE_FILES = "[...this.files].forEach(async (file) => note([file.webkitRelativePath, await file.text()]))"
ALBUM = [["album/.hidden", ""], ["album/a.txt", "one"], ["album/été/b.txt", "two"]]


@pytest.fixture
def album(tmp_path):
    for name, text in ALBUM:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path / "album"


def noted(page, count):
    page.wait(fn=f"notes.length >= {count}")
    return sorted(page.exec("notes")["value"])


@pytest.mark.parametrize("target", [{"selector": "input"}, {"name": "Pick"}], ids=["field", "chooser"])
def test_a_folder_field_takes_a_folder_and_nothing_else(show, album, target):
    page = show(
        f'<input id=f type=file webkitdirectory onchange="{NOTE_FILES}"><button onclick=f.click()>Pick</button>'
    )
    with pytest.raises(cloakctl.Usage, match="one folder") as caught:
        page.upload(file=[album / "a.txt"], **target)
    assert caught.value.details.get("acted", False) == ("name" in target)

    result = page.upload(file=[album / "été" / ".."], **target)

    assert result["uploaded"] == 3 and "verified" not in result and noted(page, 3) == ALBUM


def test_folders_that_cannot_go_in_are_refused(show, album, tmp_path):
    page = show("<input id=plain type=file multiple><input id=folder type=file webkitdirectory>")
    (tmp_path / "empty").mkdir()
    with pytest.raises(cloakctl.Usage, match="not a folder"):
        page.upload(selector="#plain", file=[album])
    with pytest.raises(cloakctl.Usage, match="no files"):
        page.upload(selector="#folder", file=[tmp_path / "empty"])
    (album / "loop").symlink_to(album)
    with pytest.raises(cloakctl.Usage, match="link to a folder"):
        page.upload(selector="#folder", file=[album])
    assert page.exec("plain.files.length + folder.files.length")["value"] == 0


def test_file_and_folder_pickers_get_the_files_and_are_the_browsers_again_afterwards(show, album):
    page = show(
        """<button onclick="showOpenFilePicker({ multiple: true }).then((all) => all.forEach((one) => walk(one, '')))">
        Files</button><button onclick="showDirectoryPicker().then((folder) => walk(folder, ''))">Folder</button>
        <button onclick="showOpenFilePicker().catch((error) => note([error.name]))">One</button>
        <script>own = showOpenFilePicker;
        async function walk(handle, path) {
          if (handle instanceof FileSystemFileHandle) note([path + handle.name, await (await handle.getFile()).text()]);
          else for await (const child of handle.values()) walk(child, `${path}${handle.name}/`);
        }</script>"""
    )
    files = [album / "a.txt", album / "été/b.txt"]
    page.upload(name="Files", file=files)
    page.upload(name="Folder", file=[album])
    with pytest.raises(cloakctl.Usage, match="one file"):
        page.upload(name="One", file=files)
    assert noted(page, 6) == [["AbortError"], ["a.txt", "one"], *ALBUM, ["b.txt", "two"]]
    assert page.exec("own === showOpenFilePicker")["value"]


def test_a_field_that_the_page_empties_is_sent_but_not_verified(show, album):
    page = show("""<input type=file onchange="this.value = ''; out.innerText = 'Too small'"><p id=out></p>""")
    result = page.upload(selector="input", file=[album / "a.txt"])
    assert result["verified"] is False and "not verified" in result["notice"] and "Too small" in result["changes"]


def test_the_same_file_again_a_link_and_a_form_that_sends_itself_are_done(show, site, album):
    site.route("/sent", "<p>Thanks")
    page = show(
        """<input id=plain type=file><form method=post action=/sent enctype=multipart/form-data>
        <input id=eager name=f type=file onchange=this.form.submit()></form>"""
    )
    (link := album / "link.txt").symlink_to("a.txt")
    for selector in ("#plain", "#plain", "#eager"):
        assert "verified" not in page.upload(selector=selector, file=[album / "été" / ".." / link.name])
    assert b'filename="link.txt"' in until(lambda: site.hits("/sent"))[0].body
