"""The view at a phone's size, worked with fingers."""

from tests.support.person import PHONE
from tests.support.processes import kill
from tests.support.waiting import until

FORM = """<style>input { display: block; margin: 30px 0; height: 40px; width: 90% }</style><body style='height: 3000px'>
<input aria-label=Name><input aria-label=Password type=password>
<input aria-label=Code inputmode=numeric autocomplete=one-time-code><input aria-label=Slide type=range value=0>
<button onclick='this.textContent = `Pressed`'>Press</button>"""
KEYBOARD = "() => document.activeElement.id === 'keys' && [keys.type, keys.inputMode, keys.autocomplete]"


def on_phone(hand_over, body):
    person = hand_over(body, PHONE)
    person.waits_for(lambda: person.picture()["pageWidth"] == 390)
    return person


def test_a_form_is_filled_with_the_phones_keyboard(page, hand_over):
    width = page.exec("innerWidth")["value"]
    person = on_phone(hand_over, FORM)
    assert person.picture()["scale"] == 1 and not person.view.evaluate(KEYBOARD)
    person.tap(label="Name")
    until(lambda: person.view.evaluate(KEYBOARD) == ["text", "text", "off"])
    person.compose("z", "zo", "zoe")
    until(lambda: page.inspect("value", label="Name")["value"] == "zoe")
    person.compose(" s", " smtih", " Smïth")  # The keyboard corrects the word.
    until(lambda: page.inspect("value", label="Name")["value"] == "zoe Smïth")

    # iOS shows its keyboard only for a focus that is given during the tap.
    person.view.evaluate(f"addEventListener('touchend', () => (window.duringTap = ({KEYBOARD})()))")
    person.tap(label="Password")
    assert person.view.evaluate("duringTap") == ["password", "text", "off"]
    person.tap(label="Code")
    assert person.view.evaluate("duringTap") == ["text", "numeric", "one-time-code"]
    person.compose("123456")  # As when a texted code is offered above the keyboard.
    until(lambda: page.inspect("value", label="Code")["value"] == "123456")

    person.view.set_viewport_size({"width": 390, "height": 330})  # The keyboard's room.
    person.waits_for(lambda: 60 < person.find(label="Code")[1] < 260)
    assert person.picture()["scale"] == 1
    person.view.set_viewport_size(PHONE["viewport"])
    person.view.locator("nav").wait_for()
    person.tap(role="button")
    page.wait(text="Pressed")
    assert not person.view.evaluate(KEYBOARD)
    person.press("Done")
    person.sees("All done")
    assert page.exec("innerWidth")["value"] == width


def test_fingers_drag_scroll_and_pinch(page, hand_over):
    person = on_phone(hand_over, FORM)
    x, y = person.find(label="Slide")
    person.touch("Start", (x, y))
    person.sees("Move your finger to drag")
    person.touch("Move", (385, y))
    person.touch("End")
    until(lambda: page.inspect("value", label="Slide")["value"] == "100")

    person.swipe([(200, 600), (200, 300)])
    until(lambda: page.inspect("box", selector="html")["value"]["y"] == -300)
    person.swipe([(200, 300), (200, 600)])
    until(lambda: page.inspect("box", selector="html")["value"]["y"] == 0)

    person.press("Fit page")
    person.waits_for(lambda: person.picture()["pageWidth"] > 1000)
    whole = person.picture()["scale"]
    person.swipe([(30, 260), (10, 260)], [(50, 260), (70, 260)])
    assert round(person.picture()["scale"] / whole, 1) == 3
    person.swipe([(100, 300), (350, 600)])
    person.tap(role="button")  # It lands where the zoomed picture shows it.
    page.wait(text="Pressed")


def test_the_page_is_fitted_again_after_the_keeper_restarts(work, site, visit):
    work.navigate(site.page(FORM))
    person = visit(work, work.handoff()["url"], PHONE)
    person.waits_for(lambda: person.picture()["pageWidth"] == 390)
    kill(work.status()["pid"], work.status()["browserPid"])
    work.handoff()
    person.sees("cloakctl stopped, and has restarted the browser")
    person.waits_for(lambda: person.box_of(selector="html")["width"] <= 390)
    person.press("Done")
    person.sees("All done")
