"""The classifier and the option checks. Nothing here resolves a name or connects."""

from ipaddress import ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloakctl import NetworkPolicy, Usage
from cloakctl.contract.network_rules import NetworkRules, classify, host_matches, navigable_url
from cloakctl.contract.options import OpenOptions
from cloakctl.contract.proxy_url import Proxy

KINDS = {
    "public": "93.184.215.14 172.32.0.1 2606:4700::1111 ::ffff:93.184.215.14 64:ff9b::5db8:d70e",
    "loopback": "127.0.0.1 127.9.9.9 0.0.0.0 ::1 :: ::ffff:127.0.0.1 64:ff9b::7f00:1 2002:7f00:1::",
    "private": "10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 198.18.0.1 255.255.255.255 fd12::1 fec0::1 ::ffff:10.0.0.1",
    "forbidden": "169.254.169.254 169.254.0.1 fe80::1 224.0.0.1 ff02::1 100.100.100.200 168.63.129.16 fd00:ec2::254"
    " ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe 2002:a9fe:a9fe::",
}
WIDEST = NetworkRules(allow_localhost=True, allow_private_network=True)


def allows(rules, host, port=80):
    try:
        rules.check_name("work", host, port)
    except NetworkPolicy:
        return False
    return True


@pytest.mark.parametrize("kind", KINDS)
def test_addresses_are_classified(kind):
    addresses = KINDS[kind].split()
    assert {text: classify(ip_address(text)) for text in addresses} == dict.fromkeys(addresses, kind)


@pytest.mark.parametrize(
    ("rules", "reached"),
    [
        (NetworkRules(), {"public"}),
        (NetworkRules(allow_localhost=True), {"public", "loopback"}),
        (NetworkRules(allow_private_network=True), {"public", "loopback", "private"}),
    ],
)
def test_each_flag_opens_only_its_kind(rules, reached):
    for kind, addresses in KINDS.items():
        assert {allows(rules, text) for text in addresses.split()} == {kind in reached}, kind


@pytest.mark.parametrize("host", ["LOCALHOST.", "app.localhost", "127.1", "0x7f000001", "2130706433", "[::1]"])
def test_other_spellings_of_this_machine_are_refused(host):
    with pytest.raises(NetworkPolicy) as caught:
        NetworkRules().check_name("work", host, 80)
    assert "--allow-localhost" in caught.value.hint


@pytest.mark.parametrize("host", ["metadata.google.internal", "Metadata.Goog.", "169.254.169.254", "2852039166"])
def test_no_flag_or_list_opens_metadata(host):
    assert not allows(WIDEST, host)
    assert not allows(NetworkRules(True, True, allowed_hosts=[host]), host)


def test_a_listed_name_is_still_judged_by_the_address_that_it_resolves_to():
    rules = NetworkRules(allowed_hosts=["example.com"])
    assert allows(rules, "example.com")
    with pytest.raises(NetworkPolicy, match="private"):
        rules.check_address("work", "example.com", ip_address("10.0.0.1"))


@given(st.ip_addresses(v=4))
def test_an_ipv4_address_keeps_its_kind_inside_ipv6(address):
    assert classify(ip_address(f"::ffff:{address}")) == classify(ip_address(f"64:ff9b::{address}")) == classify(address)


def test_a_host_covers_its_subdomains_and_no_lookalike():
    hosts = ["example.com", "a.b.Example.com.", "badexample.com", "example.com.evil.test"]
    assert [host_matches(host, "example.com") for host in hosts] == [True, True, False, False]
    assert [host_matches(host, "*.example.com") for host in hosts] == [False, True, False, False]


def test_an_origin_covers_one_host_and_port():
    rules = OpenOptions(allowed_origins=["https://Example.com/, http://api.test:8080"]).tidied().network
    asked = [("example.com", 443), ("api.test", 8080), ("example.com", 80), ("www.example.com", 443)]
    assert [allows(rules, *each) for each in asked] == [True, True, False, False]


@pytest.mark.parametrize(
    "options",
    [
        {"allowed_hosts": ["https://example.com"]},
        {"allowed_hosts": ["example.com:443"]},
        {"allowed_hosts": ["a.com b.com"]},
        {"allowed_hosts": [".example.com"]},
        {"allowed_hosts": ["*"]},
        {"allowed_origins": ["example.com"]},
        {"allowed_origins": ["https://example.com/only/here"]},
        {"allowed_origins": ["https://*.example.com"]},
        {"allowed_origins": ["https://example.com:99999"]},
        {"browser_arg": ["--proxy-server=direct://"]},
        {"browser_arg": ["--no-proxy-server"]},
        {"proxy": "http://p.test:1", "endpoint": "ws://b.test"},
    ],
)
def test_options_that_would_not_do_what_they_say_are_refused(options):
    with pytest.raises(Usage):
        OpenOptions(**options).tidied()


@pytest.mark.parametrize("url", ["file:///etc/hostname", "chrome://version", "javascript:void(0)", "data:text/html,x"])
def test_only_web_urls_are_navigable(url):
    with pytest.raises(NetworkPolicy):
        navigable_url(url)


def test_file_access_is_wider_than_any_network_rule():
    assert OpenOptions(browser_arg=["--allow-file-access"]).network.wider_than(WIDEST) == "--allow-file-access"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("p.test:3128", Proxy("http", "p.test", 3128)),
        (" HTTPS://P.test/ ", Proxy("https", "p.test", 443)),
        ("socks5h://u:p%40%25@[::1]", Proxy("socks5", "::1", 1080, (b"u", b"p@%"))),
        ("http://u:a/b#c@d:e@p.test:8", Proxy("http", "p.test", 8, (b"u", b"a/b#c@d:e"))),
        ("token@p.test:8", Proxy("http", "p.test", 8, (b"token", b""))),
    ],
)
def test_proxy_urls(text, expected):
    assert Proxy.parse(text) == expected


@pytest.mark.parametrize(
    "text", ["socks4://u:hush@p:1", "p:1:u:hush", "http://u:hush@p:70000", "http://u:hush", "hush"]
)
def test_a_bad_proxy_url_is_not_quoted_back(text):
    with pytest.raises(Usage) as caught:
        Proxy.parse(text)
    assert "hush" not in str(caught.value.document())
