"""`exec`, `run`, `wait --fn` and what stands on them, whatever a page did to its built-ins."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import cloakctl
from tests.support import npm
from tests.support.site import Response
from tests.support.workflows import source

# Every method of the language's own classes throws, and their global names lead elsewhere.
WRECKED = """<script>{
const broken = () => { throw 'replaced' };
const iterators = [[].values(), ''[Symbol.iterator]()].map(Object.getPrototypeOf);
const classes = [Array, Object, String, Number, Function, Promise, RegExp, Storage, (async () => {}).constructor];
const holders = [JSON, Reflect, Math, ...iterators, ...classes, ...classes.map((kind) => kind.prototype)];
const places = holders.flatMap((holder) => Reflect.ownKeys(holder)
  .filter((key) => typeof Object.getOwnPropertyDescriptor(holder, key).value === 'function')
  .map((key) => [holder, key]));
const names = 'eval JSON Function Promise Array Object String Symbol Map Set Node NodeList Error globalThis'.split(' ');
const define = Reflect.defineProperty;
Object.prototype.toJSON = Array.prototype.toJSON = String.prototype.toJSON = Date.prototype.toJSON = () => 'wrong';
Object.prototype.extra = 1;
const promises = Promise.prototype;
for (let i = 0; i < places.length; i++) {
  // With another `constructor`, the language itself would await through the broken `then`.
  const { 0: holder, 1: key } = places[i];
  if (holder !== promises || key !== 'constructor') define(holder, key, { value: broken });
}
for (let i = 0; i < names.length; i++) window[names[i]] = () => {};
}</script>"""
FIXTURES = """<p id=a>Hi</p><script>
kept = { map: new Map([['k', [1]]]), set: new Set([1, 'a']), day: new Date(0), error: new RangeError('far'),
  url: new URL('https://a.test/'), later: Promise.resolve(7), symbol: Symbol('s') };
library = () => 0; localStorage.clear(); localStorage.token = 't-1'; sessionStorage.step = '2';
</script>"""
VALUES = {
    "1 + 1": 2,
    "{ a: [1, 'x', null, undefined, { b: true }], f() {}, toString: 1 }": {
        "a": [1, "x", None, None, {"b": True}],
        "toString": 1,
    },
    r"'\"\\\n\x01é🙂\ud800'": '"\\\n\x01é🙂\ufffd',
    "[0 / 0, -1 / 0, 10n, 1e21, kept.symbol]": ["NaN", "-Infinity", "10", 1e21, "Symbol(s)"],
    "[kept.map, kept.set, kept.day, kept.error, kept.url]": [
        {"k": [1]},
        [1, "a"],
        "1970-01-01T00:00:00.000Z",
        "RangeError: far",
        "https://a.test/",
    ],
    "[document.querySelectorAll('p'), window]": [['<p id="a">Hi</p>'], "[Window]"],
    "kept.later": 7,
    "const loop = { twice: [kept.set, kept.set] }; loop.self = loop; loop": {
        "twice": [[1, "a"]] * 2,
        "self": "[Circular]",
    },
    "let loop = 2; var lasting = 3; loop * 2": 4,
    "lasting": 3,
    "if (1) kept.later": 7,
    "let none": None,
    "async () => await kept.later": 7,
    "(library)": None,
}


@pytest.fixture(params=["plain", "wrecked", "prototype", "strict policy"])
def patched(request, site):
    """The URL of a page whose built-ins are changed in that way."""
    markup = f"<!doctype html>{FIXTURES}<table><tr><th>Tea<tr><td>Green</table>"
    headers = []
    if request.param == "wrecked":
        markup += WRECKED
    elif request.param == "prototype":
        markup += f"<script src={npm.serve(site, 'prototype-js-core/prototype.js')}></script>"
    elif request.param == "strict policy":
        headers = [("Content-Security-Policy", "script-src 'unsafe-inline'; require-trusted-types-for 'script'")]
    return site.route("/patched", Response(markup, headers=headers))


@pytest.mark.parametrize("frame", [None, "inner"])
def test_code_gives_the_same_answers_on_any_page(page, site, patched, frame):
    page.navigate(site.page(f"<iframe name=inner src={patched}></iframe>", other_site=True) if frame else patched)

    assert {code: page.exec(code, frame=frame)["value"] for code in VALUES} == VALUES
    arg = {"__proto__": ["a\u2028'`${1}"], 'b"__proto__': 1}
    for code in ("arg", "const same = arg; same", "(given) => given"):
        assert page.exec(code, arg=arg, frame=frame)["value"] == arg
    assert page.run("const n = await kept.later; return [n, arg]", arg=1, frame=frame)["value"] == [7, 1]
    for code, message in {
        "nope()": "ReferenceError: nope is not defined",
        "0; throw kept.error": "RangeError: far",
        "throw 'plain'": "plain",
        "1 +* 2": "SyntaxError: Unexpected token '*'",
    }.items():
        with pytest.raises(cloakctl.ScriptError) as caught:
            page.exec(code, frame=frame)
        assert caught.value.message == message
    page.inject("script", "function injected() { return 5 }", frame=frame)
    assert page.exec("injected()", frame=frame)["value"] == 5


def test_wait_judges_truth_as_javascript_does(page, patched):
    page.navigate(patched)
    for code in ("library", "window.library", "(library)", "'NaN'", "[]", "window", "() => kept.later", "0; kept"):
        assert page.wait(fn=code)["matched"]
    for code in ("0 / 0", "0n", "window.missing", "() => ''", "library()"):
        assert page.wait(fn=code, gone=True)["matched"]


def test_storage_state_console_and_workflows_see_what_is_really_there(page, site, patched, shared_home, tmp_path):
    page.navigate(patched)

    page.storage("local", "set", "more", "m")
    assert page.storage("local")["items"] == {"more": "m", "token": "t-1"}
    assert page.storage("session", "clear")["cleared"] == 1
    page.state("save", str(saved := tmp_path / "state.json"))
    (stored,) = [each for each in json.loads(saved.read_text())["origins"] if each["origin"] == site.origin]
    assert {item["name"]: item["value"] for item in stored["localStorage"]} == {"more": "m", "token": "t-1"}
    page.storage("local", "clear")
    page.state("load", str(saved))
    assert page.wait(fn="localStorage.more === 'm'")["matched"]

    page.exec("console.log({ list: [1] })")
    assert page.console()["entries"][-1]["text"] == '{"list":[1]}'

    client = cloakctl.Client(home=shared_home)
    body = "return {'rows': ctx.extract_table()['rows'], 'list': ctx.extract_list('p'), 'js': ctx.js('(a) => [a]', 1)}"
    client.wf_save("patched", code=source(body))
    outputs = client.wf_run("patched", profile="shared")["outputs"]
    assert outputs == {"rows": [["Green"]], "list": [{"text": "Hi", "href": None}], "js": [1]}


def test_isolated_code_has_the_browsers_own_built_ins(page, patched):
    page.navigate(patched)
    code = "const tags = Array.from(document.querySelectorAll('p'), (p) => p.id); [JSON.stringify(tags), typeof kept]"
    assert page.exec(code, isolated=True)["value"] == ['["a"]', "undefined"]


def test_code_runs_once_even_if_it_throws_a_syntax_error(show):
    page = show("")
    with pytest.raises(cloakctl.ScriptError, match="SyntaxError"):
        page.exec("note(1), JSON.parse('{')")
    assert page.exec("notes")["value"] == [1]


def test_the_platforms_own_conversions_count_and_huge_values_are_refused(show):
    page = show("<div style='position: fixed; left: 3px'></div>")
    assert page.exec("document.querySelector('div').getBoundingClientRect()")["value"]["left"] == 3
    assert page.exec("({ toJSON() { return this }, n: new Number(1) })")["value"] == {"n": 1}
    assert page.exec("'é\\n'.repeat(1e6)")["value"] == "é\n" * 1_000_000
    for code in ("'x'.repeat(3e8)", "new Array(4e9)"):
        with pytest.raises(cloakctl.TooLarge):
            page.exec(code)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.recursive(
        st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.text(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text() | st.sampled_from(["length", "window"]), inner),
    )
)
def test_any_json_comes_back_as_it_went(page, value):
    assert page.exec("arg", arg=value)["value"] == value
