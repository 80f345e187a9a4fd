"""An ordering portal, in German, that can be changed under a recording. `orders` is the truth."""

import json
from html import escape
from urllib.parse import parse_qsl

from tests.support.site import Response, redirect

SIGN_IN = "<form method=post action=/anmelden><label>Kennwort <input type=password></label><button>Los</button></form>"
# With `scripted`, the form is sent by fetch and the page stays.
SEND_BY_SCRIPT = """<div id=out></div><script>document.forms[0].onsubmit = (event) => {
  event.preventDefault();
  const form = event.target, body = JSON.stringify(Object.fromEntries(new FormData(form)));
  const send = async () => {
    const answer = await (await fetch('/api/orders', {method: 'POST', body})).json();
    out.innerHTML = answer.shown;
    if (answer.clear) form.reset();
  };
  setTimeout(send, DELAY);
}</script>"""


class Portal:
    def __init__(self, site, scripted=False):
        self.orders = []
        self.extra = ""  # Markup for the end of the form.
        self.frame = ""  # Markup for the top of every page.
        self.answer = None  # In place of taking an order.
        self.signed_in = True
        self.scripted = scripted
        self.delay_ms = 0
        self._site = site
        self.url = site.route("/orders/new", self._form)
        site.route("/orders", self._order)
        site.route("/api/orders", self._order)
        site.route("/anmelden", SIGN_IN)

    def page(self, body):
        return f"<!doctype html><meta charset=utf-8><title>Portal</title>{self.frame}{body}"

    def form(self):
        script = SEND_BY_SCRIPT.replace("DELAY", str(self.delay_ms)) if self.scripted else ""
        return f"""<h1>Bestellung</h1><form method=post action=/orders><label>Kunde <input name=customer></label>
        <label>Menge <input name=quantity type=number></label>{self.extra}<button>Bestellen</button></form>{script}"""

    def _form(self, request):
        return self.page(self.form()) if self.signed_in else redirect("/anmelden")

    def _order(self, request):
        if self.answer is not None:
            return self.answer(request) if callable(self.answer) else self.answer
        sent = json.loads(request.body) if self.scripted else dict(parse_qsl(request.body.decode(), True))
        self.orders.append((sent["customer"], sent["quantity"]))
        number = 1000 + len(self.orders)
        thanks = f"Auftrag {number} für {escape(sent['customer'])} gespeichert"
        if self.scripted:
            return as_json(shown=f"<p role=alert>{thanks}</p>", clear=True)
        self._site.route(f"/orders/{number}", lambda request: self.page(f"<h1>{thanks}</h1>"))
        return redirect(f"/orders/{number}")

    def order_in(self, profile, customer="ACME", quantity="3"):
        profile.navigate(self.url)
        profile.act("fill", label="Kunde", text=customer)
        profile.act("fill", label="Menge", text=quantity)
        profile.act("click", name="Bestellen")


def as_json(status=200, **document):
    return Response(json.dumps(document), status, type="application/json")
