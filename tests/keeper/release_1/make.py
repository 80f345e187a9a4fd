"""Makes the archives beside it. In a checkout of the release that wrote format 1: `python - FOLDER < make.py`."""

import sys
import tarfile
import tempfile
from pathlib import Path

import cloakctl
from registry.journal import FORMAT
from tests.support.processes import kill, tree
from tests.support.site import Response, Site

assert FORMAT == 1
SHOP = "http://shop.test"
KEPT = ("profile.json", "logins.jsonl", "state.json", "identity.json", "chromium/Default/Cookies")


def answer(script, *cookies):
    return Response(f"<title>Shop</title><script>{script}</script>", headers=[("Set-Cookie", each) for each in cookies])


def pack(folder, name):
    with tarfile.open(Path(sys.argv[1], f"{name}.tar.xz"), "w:xz") as archive:
        for path in (*(folder / each for each in KEPT), *folder.glob("chromium/Default/Local Storage/leveldb/[!L]*")):
            archive.add(path, path.relative_to(folder))


site = Site()  # It is the profile's proxy too, so that the origin has no port.
first = r"Object.assign(localStorage, {token: 'first', other: 'gone soon', packed: '\ud800a'})"
site.route("/in", answer(first, "session=1; HttpOnly", "sid=first; Max-Age=34000000", "other=1; Max-Age=34000000"))
second = "localStorage.token = 'second'; delete localStorage.other"
site.route("/on", answer(second, "sid=second; Max-Age=34000000", "other=; Max-Age=0"))
with tempfile.TemporaryDirectory() as home:
    folder = Path(home, "profiles", "work")
    work = cloakctl.open("work", home=home, create=True, proxy=site.origin, url=f"{SHOP}/in")
    work.close()
    assert (folder / "logins.jsonl").read_text().endswith('{"clean":true}\n')
    pack(folder, "closed")
    work.open(url=f"{SHOP}/on")
    for _ in range(2):  # The second start rewrites the journal, which then has no trace of what was deleted.
        kill(*(process.pid for process in tree(work.status()["pid"])))
        pack(folder, "crashed")
        work.open()
    work.close()
