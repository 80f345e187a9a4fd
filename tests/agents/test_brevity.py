"""What an agent is not told twice."""

import re


def test_filling_fields_reports_only_what_the_agent_does_not_know(show):
    page = show(
        "<input aria-label=Name value=old><input type=password aria-label=Word><input aria-label=City id=city>"
        """<input aria-label=Country oninput="city.value = 'reset'; hint.textContent = 'Pick again'"><p id=hint>"""
    )
    refs = re.findall(r"ref=(e\d+)", page.snapshot()["snapshot"])

    changes = page.act("fill", field=[f"{ref}=typed {ref}" for ref in refs])["changes"]

    assert "(value='reset')" in changes and "Pick again" in changes
    assert not re.search("Name|Word|Country", changes)


def text_of(cli, *argv):
    """Without the fence's lines."""
    return [line for line in cli.run(argv[0], "shared", *argv[1:]).stdout.splitlines() if "UNTRUSTED_PAGE" not in line]


def test_text_leaves_out_what_was_said_and_what_is_unchanged(show, page_cli):
    page = show("<input aria-label=Name><button onclick=\"this.ariaPressed = true; this.after('Sent')\">Send</button>")
    field, button = re.findall(r"ref=(e\d+)", page.snapshot()["snapshot"])

    assert text_of(page_cli, "act", "fill", "--ref", field, "--text", "Ada") == ["ok"]
    assert text_of(page_cli, "act", "click", "--ref", button) == [
        "changes:",
        f"+ button 'Send' [ref={button}] [pressed]",
        "+ text 'Sent'",
    ]
    assert text_of(page_cli, "act", "hover", "--role", "button") == [f"hovered: {button}", "element: button 'Send'"]
    assert text_of(page_cli, "wait", "--text", "Sent") == ["ok"]
    assert [line.partition(":")[0] for line in text_of(page_cli, "snapshot")[:3]] == ["url", "title", "snapshot"]


def test_text_keeps_whatever_is_news(show, page_cli, site):
    dialog = "<div id=box>" + "".join(f"<p>Line {number}" for number in range(9)) + "</div>"
    show(
        "<input aria-label=Code oninput='value = value.toUpperCase()'>"
        "<input aria-label=Age oninput='ariaInvalid = true'>"
        f"<button onclick=box.remove()>Close</button><a href=/whoami>Who</a>{dialog}"
    )

    assert "value: AB" in text_of(page_cli, "act", "fill", "--label", "Code", "--text", "ab")
    assert "[invalid] (value='7')" in text_of(page_cli, "act", "fill", "--label", "Age", "--text", "7")[-1]
    assert [line[0] for line in text_of(page_cli, "act", "clear", "--label", "Code")[-2:]] == ["-", "+"]
    closed = text_of(page_cli, "act", "click", "--name", "Close")
    assert closed[-2:] == ["- text 'Line 3'", "(5 more lines left the page)"]
    followed = text_of(page_cli, "act", "click", "--name", "Who")
    assert {f"url: {site.origin}/whoami", "navigated: true", "status: 200"} <= set(followed)


def test_verbose_prints_every_key_that_json_has(show, page_cli):
    show("<input aria-label=Name>")
    keys = page_cli.ok("act", "shared", "fill", "--label", "Name", "--text", "Ada").keys() - {"profile", "provenance"}

    printed = text_of(page_cli, "act", "fill", "--label", "Name", "--text", "Bo", "--verbose")
    assert keys == {line.partition(":")[0] for line in printed if line[0] not in "+-"} and "navigated" in keys
