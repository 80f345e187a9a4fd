"""What a page needs besides clicks and keys: the clipboard, files, and the browser's own prompts."""

import base64
import os
import subprocess

from tests.support.npm import NODE_MODULES
from tests.support.site import Response
from tests.support.waiting import until

SIX_BOXES = """
import { createRoot } from 'react-dom/client';
import { unstable_OneTimePasswordField as Code } from 'radix-ui';
createRoot(document.getElementById('root')).render(
  <Code.Root onValueChange={(code) => (document.querySelector('output').value = code)}>
    {[0, 1, 2, 3, 4, 5].map((box) => <Code.Input key={box} style={{ width: 40 }} />)}
  </Code.Root>);
"""
# The page writes what it gets into an <output>, which can be read during a handoff.
OUTPUT = "<output></output><script>say = (text) => (document.querySelector('output').value += text + ';')</script>"
# Its name, and its outline. The picture shows the focus of the field that takes the page's keys.
FOCUSED = """() => {
  const at = document.activeElement, drawn = at.id === 'keys' ? document.querySelector('canvas') : at;
  return { [at.ariaLabel ?? at.innerText]: getComputedStyle(drawn).outlineStyle };
}"""


def said(page):
    return page.inspect("text", selector="output")["value"]


def test_a_code_is_pasted_into_six_boxes_and_a_recovery_code_is_copied_out(page, site, hand_over):
    build = [NODE_MODULES / ".bin/esbuild", "--bundle", "--minify", "--loader=jsx", "--jsx=automatic"]
    script = subprocess.check_output(build, input=SIX_BOXES.encode(), cwd=NODE_MODULES.parent)
    page.clipboard("write", text="an agent's")
    person = hand_over(f"""<div id=root></div>{OUTPUT}<p><b>abcdefgh</b></p>
        <button onclick="navigator.clipboard.writeText('zoë-1 東京')">Copy the codes</button>
        <script src={site.route("/code.js", Response(script, type="text/javascript"))}></script>""")
    person.click(selector="#root input", nth=0)
    person.clipboard = "123 456"
    person.keyboard.press("Control+v")
    until(lambda: said(page) == "123456")
    person.click(selector="#root input", nth=0)
    person.clipboard = "654321"
    person.press("Paste")
    until(lambda: said(page) == "654321")
    assert page.clipboard("read")["text"].count("an agent's") == 1  # What the person pasted is not left there.
    assert person.clipboard == "654321"

    person.click(role="button")
    until(lambda: person.clipboard == "zoë-1 東京")
    person.view.mouse.dblclick(*person.find(selector="b"))
    person.keyboard.press("Control+c")
    until(lambda: person.clipboard.strip() == "abcdefgh")
    person.clipboard = "something else"
    person.press("Copy")
    until(lambda: person.clipboard.strip() == "abcdefgh")


def test_without_the_clipboards_permission_there_are_fields_for_it(page, hand_over):
    person = hand_over("<input onpaste='this.title = `pasted`'>", permissions=[])
    person.view.evaluate("delete Navigator.prototype.clipboard")  # As on a link without https.
    person.click(role="textbox")
    person.press("Paste")
    person.view.get_by_label("Paste your text here").fill("by hand")
    person.view.get_by_role("dialog").get_by_role("button", name="Paste").click()
    until(lambda: page.inspect("value", selector="[title=pasted]")["value"] == "by hand")
    person.view.get_by_role("dialog").wait_for(state="detached")
    person.keyboard.press("Control+a")
    person.keyboard.press("Control+c")
    assert person.view.get_by_label("Copied text").input_value() == "by hand"


def test_files_go_in_and_come_out_whole(page, site, hand_over, tmp_path):
    data = os.urandom(300_000)
    (scan := tmp_path / "Zoë's scan.bin").write_bytes(data)
    (empty := tmp_path / "empty.txt").touch()
    attachment = ("Content-Disposition", "attachment; filename=codes.html")
    site.route("/codes", Response(data, headers=[attachment], type="text/html"))
    site.route("/sent", "<a href=/codes>Codes</a>")
    person = hand_over(f"""{OUTPUT}<form action=/sent method=post enctype=multipart/form-data>
        <input type=file name=id multiple hidden oncancel="say('cancelled')" onchange="say(files.length)">
        <button type=button onclick=form.elements.id.click()>Attach</button><button>Submit</button></form>""")
    person.click(name="Attach")
    person.press("Cancel")
    until(lambda: said(page) == "cancelled;")
    person.click(name="Attach")
    with (large := tmp_path / "large").open("wb") as file:
        file.truncate(51 << 20)
    person.view.get_by_label("From this device").set_input_files(large)
    person.press("Send")
    person.sees("more than 50 MiB")
    person.view.get_by_label("From this device").set_input_files([scan, empty])
    person.press("Send")
    until(lambda: said(page) == "cancelled;2;")
    person.view.get_by_role("dialog").wait_for(state="detached")
    person.click(name="Submit")
    body = until(lambda: site.hits("/sent"))[0].body
    assert data in body and scan.name.encode() in body and b"empty.txt" in body

    person.click(role="link")
    with person.view.expect_download() as download:
        person.press("Save codes.html")
    assert (download.value.suggested_filename, download.value.path().read_bytes()) == ("codes.html", data)


def test_selects_and_date_fields_get_the_views_own_controls(page, site, hand_over):
    countries = "".join(f"<option>Country {number}" for number in range(30))
    inner = f"""<select aria-label=Country onchange="parent.postMessage(value, '*')">
        {countries}<option value=at>Österreich</select>"""
    person = hand_over(f"""<label>Plan <select onchange=say(selectedIndex)><option>Same<option disabled>Gone
        <optgroup label='<b>Paid'><option>Same</select></label> <label>Born <input type=date oninput=say(value)></label>
        <iframe src={site.page(inner, other_site=True)} style='margin: 40px; scale: 0.8'></iframe>
        {OUTPUT}<script>onmessage = (event) => say(event.data)</script>""")
    person.click(label="Plan")
    options = person.view.get_by_role("dialog", name="Plan")
    assert options.get_by_role("button", name="Gone").is_disabled() and options.get_by_text("<b>Paid").is_visible()
    options.get_by_role("button", name="Same").last.click()
    until(lambda: said(page) == "2;")
    options.wait_for(state="detached")
    person.keyboard.press("Space")  # The select has kept the focus.
    options.wait_for()
    person.keyboard.press("ArrowUp")
    person.keyboard.press("Enter")
    options.wait_for(state="detached")

    person.click(label="Born")
    person.view.get_by_label("Born").fill("1990-02-28")
    person.press("Set")
    person.view.get_by_role("dialog").wait_for(state="detached")
    person.click(label="Country")
    person.view.get_by_label("Filter the options").fill("oster")
    person.keyboard.press("Enter")
    until(lambda: said(page) == "2;0;1990-02-28;at;")


def test_an_http_password_is_asked_for_until_it_is_right(page, site, visit):
    def guarded(request):
        if request.headers.get("Authorization") == "Basic " + base64.b64encode("ada:pä:ss".encode()).decode():
            return "<p>inside"
        return Response("<p>refused", 401, [("WWW-Authenticate", 'Basic realm="<i>Staff", charset="UTF-8"')])

    page.navigate(site.route("/guarded", guarded))
    person = visit(page, page.handoff(until_text="inside")["url"])
    for password in ("wrong", "pä:ss"):
        person.sees(f"{site.origin} asks for a password for “<i>Staff”")
        person.waits_for(lambda: person.view.get_by_label("Username").input_value() == "")
        person.view.get_by_label("Username").fill("ada")
        person.view.get_by_label("Password").fill(password)
        person.press("Sign in")
    person.sees("That did it")


def test_the_person_answers_dialogs_whatever_the_agents_policy(page, hand_over):
    page.dialog("policy", "accept")
    person = hand_over(f"{OUTPUT}<button onclick='say([confirm(`Sure?`), confirm(`Sure?`)])'>Ask</button>")
    person.click(role="button")
    person.press("Cancel")
    person.press("OK")
    until(lambda: not page.dialog("status")["dialog"] and said(page) == "false,true;")
    person.view.get_by_role("dialog").wait_for(state="detached")
    person.press("Done")
    person.sees("All done")
    page.act("click", role="button")
    assert said(page) == "false,true;true,true;"


def test_the_keyboard_alone_does_everything(page, hand_over):
    person = hand_over("<input autofocus>")
    person.keyboard.down("Shift")
    person.keyboard.down("KeyA")
    person.keyboard.up("Shift")
    person.keyboard.up("KeyA")
    person.compose("ni", "nihao", "你好")
    until(lambda: page.inspect("value", role="textbox")["value"] == "A你好")
    assert person.view.locator("#hint").is_visible() and "F6" in person.view.inner_text("#hint")
    reached = {}
    for key, last in (("Tab", "Keyboard input for the live browser"), ("Shift+Tab", "Done")):
        person.keyboard.press("F6")
        while last not in reached:
            person.keyboard.press(key)
            reached |= person.view.evaluate(FOCUSED)
    assert {"Paste", "Copy", "Back", "New tab"} < reached.keys() and "" not in reached
    assert set(reached.values()) == {"solid"}
    person.keyboard.press("Enter")
    person.sees("All done")
