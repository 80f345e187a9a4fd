"""The file readers: every way of saving one jar gives that jar."""

import contextlib
import json
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cloakctl import BadFormat, CloakError, TooLarge, Usage
from cloakctl.logins import exports
from cloakctl.logins.import_batch import MAX_ROWS, ImportBatch

LATER = 4102444800  # 2100-01-01.
SID = {"name": "sid", "value": "a=b c", "domain": ".example.com", "path": "/", "expires": LATER}
SID |= {"httpOnly": True, "secure": True}
THEME = {"name": "theme", "value": "", "domain": "www.example.com", "path": "/app", "expires": -1}
THEME |= {"httpOnly": False, "secure": False}
NETSCAPE = (
    "# Netscape HTTP Cookie File\n"
    f"#HttpOnly_.example.com\tTRUE\t/\tTRUE\t{LATER}\tsid\ta=b c\nwww.example.com\tFALSE\t/app\tFALSE\t0\ttheme\t\n"
)
EXTENSION = [
    {**SID, "domain": "Example.com", "hostOnly": False, "expires": None, "expirationDate": LATER, "sameSite": None},
    {**THEME, "hostOnly": True, "session": True, "sameSite": "unspecified", "storeId": "0"},
]
QUICK_MANAGER = [
    {
        "Host raw": f"https://{cookie['domain']}/",
        "Name raw": cookie["name"],
        "Content raw": cookie["value"],
        "Path raw": cookie["path"],
        "Expires raw": str(max(0, cookie["expires"])),
        "Expires": "01-01-2100 00:00:00",
        "Send for raw": str(cookie["secure"]).lower(),
        "HTTP only raw": str(cookie["httpOnly"]).lower(),
    }
    for cookie in (SID, THEME)
]
SAMPLES = {
    "netscape": NETSCAPE,
    "netscape without its title": NETSCAPE.partition("\n")[2],
    "netscape with trimmed lines": NETSCAPE.replace("\t\n", "\n"),
    "netscape pasted with spaces": NETSCAPE.replace("\t", "   "),
    "netscape from Python": NETSCAPE.replace("\t0\t", "\t\t").replace("TRUE", "true"),
    "playwright": json.dumps({"cookies": [SID, THEME], "origins": []}, indent=1),
    "puppeteer": json.dumps([{**SID, "size": 8, "session": False}, {**THEME, "session": True}]),
    "extension": json.dumps(EXTENSION, indent=1),
    "quick manager": json.dumps(QUICK_MANAGER),
}
BASH = """curl 'https://www.example.com/a?b=1&c=2' \\
  -H 'accept: */*' \\
  -H 'referer: https://other.test/' \\
  -b $'sid=it\\'s\\u0021; json={"a":"%22"}' \\
  --data-raw '-b not=this'"""
CMD = """curl ^"https://www.example.com/a?b=1^&c=2^" ^
  -H ^"accept: */*^" ^
  -H ^"cookie: sid=it's^!; json=^{^\\^"a^\\^":^\\^"^%^22^\\^"^}^" ^
  --compressed"""
FIREFOX = (
    """$ curl -e https://other.test/ --url "https://www.example.com/" -H 'Cookie: sid=it'\\''s!; json={"a":"%22"}'"""
)
SAVED_AS = {
    "clean": lambda text: text,
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "blank lines": lambda text: "\n \n" + text.replace("\n", "\n\n") + "\n\n",
}


def read(text, *domains):
    incoming = ImportBatch(list(domains))
    exports.read_text(text, incoming)
    return incoming


@pytest.fixture(params=SAVED_AS)
def from_file(request, tmp_path):
    def save_and_read(text, *domains):
        (tmp_path / "export").write_bytes(SAVED_AS[request.param](text).encode())
        incoming = ImportBatch(list(domains))
        exports.read_file(tmp_path / "export", incoming)
        assert not incoming.skipped
        return incoming.cookies

    return save_and_read


@pytest.mark.parametrize("sample", SAMPLES)
def test_every_format_gives_the_same_jar(from_file, sample):
    assert from_file(SAMPLES[sample]) == [SID, THEME]


@pytest.mark.parametrize("command", [BASH, CMD, FIREFOX])
def test_curl_commands_give_secure_cookies_of_the_requests_host(from_file, command):
    found = [(c["name"], c["value"], c["domain"], c["secure"]) for c in from_file(command)]
    assert found == [("sid", "it's!", "www.example.com", True), ("json", '{"a":"%22"}', "www.example.com", True)]


def test_several_curl_commands_keep_their_own_hosts():
    incoming = read(
        "curl http://a.test -b x=1 ;\ncurl 'http://cdn.test/x' ;\ncurl http://b.test:81/ -H 'Cookie: x=2'\n"
    )
    assert [(cookie["domain"], cookie["value"]) for cookie in incoming.cookies] == [("a.test", "1"), ("b.test", "2")]


@pytest.mark.parametrize(
    "text",
    [
        "a=1; __Host-b=x=y",
        "Cookie: a=1;__Host-b=x=y;",
        "'a=1; __Host-b=x=y'",
        "a=1;\n__Host-b=x=y",
        'COOKIE="a=1; __Host-b=x=y"',
        "export SHOP='a=1; __Host-b=x=y'",
        "document.cookie = `a=1; __Host-b=x=y`;",
        'Cookie: "a=1; __Host-b=x=y"',
        "Cookie: a=1;\n__Host-b=x=y",
        "cookie:\na=1; __Host-b=x=y",
        "GET / HTTP/1.1\nHost: example.com\nCookie: a=1; __Host-b=x=y\nAccept: text/html;q=1",
    ],
)
def test_a_header_is_scoped_by_domain(from_file, text):
    found = [(c["name"], c["value"], c["domain"], c["secure"]) for c in from_file(text, "example.com")]
    assert found == [("a", "1", ".example.com", False), ("__Host-b", "x=y", "example.com", True)]


@pytest.mark.parametrize(
    "when",
    [
        LATER,
        str(LATER),
        LATER * 1000,
        LATER * 10**6,
        (LATER + 11644473600) * 10**6,
        "2100-01-01T00:00:00.000Z",
        "2100-01-01 02:00:00+02:00",
        "2100-01-01",
        "Fri, 01-Jan-2100 00:00:00 GMT",
    ],
)
def test_expiry_in_any_unit(when):
    assert read(json.dumps([{**SID, "expires": when}])).cookies == [SID]


def test_never_is_not_mistaken_for_milliseconds():
    for never in (253402300799, 2**63 - 1):
        assert read(json.dumps([{**SID, "expires": never}])).cookies[0]["expires"] == 253402300799


def test_same_site_spellings():
    meanings = {
        "no_restriction": "None",
        "none": "None",
        "LAX": "Lax",
        "strict": "Strict",
        "unspecified": None,
        None: None,
    }
    for spelling, meaning in meanings.items():
        assert read(json.dumps([{**SID, "sameSite": spelling}])).cookies[0].get("sameSite") == meaning
    assert read(json.dumps([{**THEME, "sameSite": "no_restriction"}])).cookies == [THEME]


@pytest.mark.parametrize(
    "written",
    [
        {"partitionKey": "https://top.test", "_crHasCrossSiteAncestor": True},
        {"partitionKey": {"sourceOrigin": "https://top.test", "hasCrossSiteAncestor": True}},
        {"partitionKey": {"topLevelSite": "https://top.test"}},
    ],
)
def test_partitions(written):
    (cookie,) = read(json.dumps([SID | written])).cookies
    assert cookie["partitionKey"] == {"topLevelSite": "https://top.test", "hasCrossSiteAncestor": True}


def test_each_bad_row_is_counted_and_none_is_quoted():
    bad = [7, {"name": "x"}, {**SID, "value": ["hush"]}, {**SID, "expires": "01/02/hush"}, {**SID, "sameSite": 1}]
    incoming = read(json.dumps([*bad, {**SID, "value": "old"}, SID, {**SID, "expires": 5}, THEME]))
    assert incoming.cookies == [SID, THEME]
    assert (incoming.extracted, incoming.skipped) == (9, {"malformed": 5, "duplicate": 1, "expired": 1})
    assert "hush" not in str(incoming.problems)
    torn = read(NETSCAPE + "hush\tTRUE\n")
    assert (torn.cookies, torn.problems[0]["where"]) == ([SID, THEME], "line 4")


def test_domain_takes_subdomains_and_no_lookalike():
    hosts = [".example.com", "a.example.com", "badexample.com", "example.com.test", "com", "bücher.example.com"]
    incoming = read(json.dumps([{**SID, "domain": host} for host in hosts]), "example.com")
    assert [cookie["domain"] for cookie in incoming.cookies] == [*hosts[:2], "xn--bcher-kva.example.com"]
    assert (incoming.extracted, incoming.other_domains) == (3, 3)


@pytest.mark.parametrize(
    ("text", "error", "cause"),
    [
        ("a=hush", Usage, "which site"),
        ("a=hush; Path=/; HttpOnly", BadFormat, "Set-Cookie"),
        ("a=hu\nsh", BadFormat, "several lines"),
        ("Cookie: a=1; sid=hu\nsh; b=2", BadFormat, "Line 2"),
        ("Host: a.test\nCookie: sid=hu\nsh=; b=2\nAccept: */*", BadFormat, "Line 3"),
        ("COOKIE=sid=hush; a=1", BadFormat, "variable"),
        ("a=hush, b=2", BadFormat, "no `;`"),
        ("curl https://a.test -b 'a=hu\nsh'", BadFormat, "wrapped"),
        ("curl https://a.test -b 'a=hush…end'", BadFormat, "shortened"),
        ('[{"value": "hush"', BadFormat, "line 1"),
        ('{"data": "hush"}', BadFormat, "no list of cookies"),
        ("curl https://a.test -b 'a=hush", BadFormat, "never closed"),
        ("curl https://a.test -b jar.txt", BadFormat, "another file"),
        ("curl https://a.test -H 'Authorization: hush'", BadFormat, "no cookies"),
        ("curl -b a=hush", BadFormat, "no http"),
        ("hush, my dear", BadFormat, "no format"),
        (" \n", BadFormat, "empty"),
        pytest.param("curl http://a.test -b '" + "a=1;" * (MAX_ROWS + 1) + "'", TooLarge, "50,000", id="many"),
        pytest.param(json.dumps({"origins": [{}] * 1001}), TooLarge, "1,000 origins", id="origins"),
    ],
)
def test_a_file_that_cannot_be_read_names_its_cause(text, error, cause):
    with pytest.raises(error, match=cause) as caught:
        read(text)
    assert "hush" not in str(caught.value.document())


@pytest.mark.parametrize("text", ['X="a=hush; b=2" # mine', "Cookie: a=hush; b=2' \\", "“a=hush; b=2”"])
def test_a_header_with_stray_quotes_is_refused(text):
    with pytest.raises(BadFormat, match="stray quote"):
        read(text, "example.com")


def test_quotes_and_bytes_that_belong_to_a_value_stay():
    assert [cookie["value"] for cookie in read('sid="a=b"', "example.com").cookies] == ['"a=b"']
    found = read(r"curl http://a.test -b $'one=Jos\xe9; two=Jos\xc3\xa9'").cookies
    assert [(cookie["value"], cookie.get("encoding")) for cookie in found] == [("José", "latin-1"), ("José", None)]


def assert_accounted_for(text, *domains):
    with contextlib.suppress(CloakError):
        incoming = read(text, *domains)
        assert incoming.extracted == len(incoming.cookies) + incoming.skipped.total()
        json.dumps([incoming.cookies, incoming.storage], ensure_ascii=False, allow_nan=False).encode()


SCRAPS = st.text(max_size=4) | st.sampled_from([*"\t\n\\'\"$^;=#[]{}:,. ", "\\ud800", "nan", "1e999", "://", "-b "])
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | SCRAPS,
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["name", "value", "topLevelSite"]), inner)
    ),
    max_leaves=4,
)


@settings(max_examples=500)
@given(st.sampled_from([*SAMPLES.values(), BASH, CMD, "Cookie: a=1; b=2"]), st.data())
def test_fuzz_damaged_files(text, data):
    for _ in range(data.draw(st.integers(1, 4))):
        at = data.draw(st.integers(0, len(text)))
        text = text[:at] + data.draw(SCRAPS) + text[at + data.draw(st.integers(0, 6)) :]
    assert_accounted_for(text, "example.com")


@settings(max_examples=300)
@given(
    st.dictionaries(st.sampled_from([*SID, "url", "sameSite", "hostOnly", "partitionKey", "priority"]), ANY_JSON),
    st.dictionaries(st.sampled_from(["origin", "localStorage"]), ANY_JSON) | ANY_JSON,
)
def test_fuzz_json_fields_and_spare_the_good_row(damage, origin):
    origin = {"origin": "https://a.test", **origin} if isinstance(origin, dict) else origin
    text = json.dumps({"cookies": [SID | damage, THEME], "origins": [origin]})
    assert_accounted_for(text)
    assert THEME in read(text).cookies


@given(st.text(st.characters(codec="ascii", categories=["L", "N", "P", "S"], exclude_characters=";"), min_size=1))
def test_fuzz_shell_quoting(value):
    assert read(shlex.join(["curl", "https://a.test", "-b", f"k={value}"])).cookies[0]["value"] == value
