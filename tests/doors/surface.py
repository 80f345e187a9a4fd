"""Prints all that a program can rely on, one thing a line with its parts: verbs, SDK methods, tools, routes, JSON keys.

It asks only the installed commands, so an earlier release can run it: `ITS_PYTHON tests/doors/surface.py`.
"""

import inspect
import json
import os
import runpy
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

import cloakctl
from cloakctl.sdk import public

COMMAND = str(Path(sys.executable).with_name("cloakctl"))
PAGE = """<h1>Hi</h1><input id=n aria-label=Name><select id=s><option>a<option>b</select><input id=c type=checkbox>
<button onclick="this.after('Sent'); console.log('x')">Send</button><a href=/whoami>Who</a><input id=f type=file>"""
SESSION = """\
profiles create p
open p --allow-localhost --url {site}/login
status p
status
profiles list
navigate p {page}
snapshot p
snapshot p -i
read p
grep p Hi
find p --role button
inspect p title
is p visible --selector h1
exec p 1
run p return
act p fill --selector #n --text Ada
act p type --selector #n --text x
act p select --selector #s --value b
act p check --selector #c
act p hover --name Send
act p click --name Send
act p key --key Tab
diff p
wait p --text Sent
upload p --selector #f --file rows.csv
screenshot p --out a.png
console p
errors p
frames p list
dialog p status
act p click --role link
navigate p --back
tabs p new
tabs p list
navigate p {page}
cookies p list
storage p local
state p save state.json
state p load state.json
validate p --url {site}/whoami
history p
audit p
session p one
capabilities p
identify p
attach p
act p click --ref e999
snapshot nobody
skill record s --profile p
navigate p {page}
skill stop --profile p
skill run s --profile p
skill show s
skill promote s
wf list
wf show scrape_list
wf run scrape_list --profile p --set url={page} --set selector=a
wf runs scrape_list
wf map scrape_list --profile p --inputs rows.csv --out out.jsonl
skill list
doctor
close p
profiles rm p"""


def cli(*argv):
    return json.loads(subprocess.run([COMMAND, *argv, "--json"], capture_output=True).stdout)


def verbs():
    for verb in cli("help")["verbs"]:
        places = [each for each in verb["arguments"] if each.get("positional")]
        parts = [*verb["aliases"], *(f"{place}={each['name']}" for place, each in enumerate(places))]
        for each in verb["arguments"]:
            parts += [*each["flags"], *(f"{each['name']}:{choice}" for choice in each.get("enum", ()))]
            parts += [f"[{each['name']}]"] * (not each.get("required"))
        yield f"verb {verb['name']}", parts


def sdk():
    names = {name: getattr(cloakctl, name) for name in dir(public) if name == "open" or name[0].isupper()}
    yield "sdk names", [f"{name}={getattr(value, 'code', '')}" for name, value in names.items()]
    for owner in (cloakctl.Profile, cloakctl.Client):
        for name, method in inspect.getmembers(owner, inspect.isfunction):
            if name == "__init__" or not name.startswith("_"):
                params = enumerate(inspect.signature(method).parameters.values())
                parts = [p.name if p.kind is p.KEYWORD_ONLY else f"{place}={p.name}" for place, p in params]
                yield f"sdk {owner.__name__}.{name}", parts


def tools():
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    for toolset in ("core", "full"):
        argv, pipe = [f"{COMMAND}-mcp", "--toolset", toolset], subprocess.PIPE
        with subprocess.Popen(argv, stdin=pipe, stdout=pipe, text=True) as server:
            for message in (
                {"id": 1, "method": "initialize", "params": hello},
                {"method": "notifications/initialized"},
                {"id": 2, "method": "tools/list"},
            ):
                print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
                answer = "id" in message and json.loads(server.stdout.readline())
        yield f"tools {toolset}", [tool["name"] for tool in answer["result"]["tools"]]


def routes():
    argv = [COMMAND, "serve", "--port", "0", "--json"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, env={**os.environ, "CLOAKCTL_TOKEN": "t" * 32}) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            request = urllib.request.Request(f"{url}/openapi.json", headers={"Authorization": "Bearer " + "t" * 32})
            paths = json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request))["paths"]
        finally:
            server.terminate()
    yield "routes", [f"{method}:{path}" for path, methods in paths.items() for method in methods]


def keys_of(value, prefix=""):
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item, prefix)}
    items = value.items() if isinstance(value, dict) else ()
    return {key for name, item in items for key in (prefix + name, *keys_of(item, f"{prefix}{name}."))}


def results():
    site = runpy.run_path(str(Path(__file__).parents[1] / "support/site.py"))["Site"]()
    page = site.page(PAGE)
    Path("rows.csv").write_text(f"url,selector\n{page},a\n")
    try:
        for line in SESSION.splitlines():
            yield f"keys {line}", keys_of(cli(*line.format(site=site.origin, page=page).split()))
    finally:
        cli("close", "--all")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.setdefault("CLOAKCTL_HOME", f"{folder}/home")
        for source in (verbs, sdk, tools, routes, results):
            for what, parts in source():
                print(f"{what}\t{' '.join(sorted(set(parts)))}")
