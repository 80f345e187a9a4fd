"""The manual's examples run, with a loopback site in the place of example.com, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from cloakctl.contract.call import checked_arguments
from cloakctl.syntax.parser import parse
from tests.support.shell import CLOAKCTL
from tests.support.site import Response

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
BLOCK = re.compile(r"(<!-- not run: .+ -->\n)?```(sh|python)\n((?s:.*?))```")
SITE = """<title>Shop</title><form onsubmit='return false'><label>Product <input name=q></label>
<label>Currency <input name=c></label> <button>Search</button> <label>Password <input type=password></label>
<label>Attachment <input type=file></label></form><p data-testid=price>9.90</p>
<a href=/news>Latest</a> <a href=/invoice>Invoice</a> Sign out<script>localStorage.token = 't'</script>"""
# The examples are for public sites, and this one is not.
PRELUDE = f"""set -e
cloakctl() {{
  case "$1 $2" in "open "* | *" http://"*) {CLOAKCTL} "$@" --allow-localhost ;; *) {CLOAKCTL} "$@" ;; esac
}}
"""


def blocks(name, runs):
    found = BLOCK.findall(PAGES[name].read_text())
    return [(language, code) for skipped, language, code in found if runs != bool(skipped)]


@pytest.mark.parametrize("name", [name for name in PAGES if blocks(name, runs=True)])
def test_the_examples_run(name, cli, site, tmp_path):
    for path in ("/", "/account", "/news", "/login", "/api"):
        site.route(path, Response(SITE, headers=[("Set-Cookie", "sid=1; Path=/")]))
    site.route("/invoice", Response("1", headers=[("Content-Disposition", "attachment; filename=invoice.txt")]))
    (tmp_path / "skus.csv").write_text("sku\nA-1\nA-2\n")
    script = PRELUDE
    for profile in ("work", "other"):  # The guides take these for granted.
        if name != "README.md" and re.search(rf"\b{profile}\b", str(blocks(name, runs=True))):
            script += f"cloakctl open {profile} --create --url {site.origin}\n"
    for language, code in blocks(name, runs=True):
        code = re.sub(r"https://(\w+\.)?example\.com", site.origin, code)
        code = re.sub(r"(?<=--domain )\.?example\.com", "127.0.0.1", code)
        if language == "sh":
            script += code
        elif saved_as := re.match(r"# (\w+\.py)", code):
            (tmp_path / saved_as[1]).write_text(code)
        else:
            script += f"{sys.executable} -c {shlex.quote(code)}\n"
    places = {"HOME": str(tmp_path), "SID": "abcd", "PASSWORD": "hunter2", "PATH": os.defpath}
    done = subprocess.run(
        ["bash", "-xc", script], cwd=tmp_path, env=cli.environment(places), input="", capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-1000:] + done.stderr[-2000:]


def test_the_examples_that_cannot_run_here_at_least_parse():
    commands = []
    for language, code in (block for name in PAGES for block in blocks(name, runs=False)):
        if language == "python":
            compile(code, "example", "exec")
        commands += re.findall(r"^cloakctl (?:--server \S+ )?(.*)", code.replace("\\\n", ""), re.MULTILINE)
    assert len(commands) > 15
    for command in commands:
        parsed = parse(shlex.split(command, comments=True))
        checked_arguments(parsed.verb, parsed.args)


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for path in PAGES.values():
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
            target = path.parent / file if file else path
            assert target.exists() and (not anchor or anchor in anchors(target)), (path.name, file, anchor)
    assert [name for name in list(PAGES)[1:] if f"(docs/{name})" not in PAGES["README.md"].read_text()] == []
