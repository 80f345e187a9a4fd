"""The site's own record of the writes that it got, against which every `ok` is checked."""

import threading
from collections import Counter

from tests.support.site import Response, redirect

_PAGE = """<title>Shop</title><form method=post action='{path}?id={id}'><button>By form</button></form>
<button onclick="fetch('{path}?id={id}', {{method: 'POST'}}).then(() => this.after('Done'))">By script</button>"""

# Each refresh counts up from what the browser holds, so a lost token shows as a number that went back.
_REFRESHING = """<title>App</title><button>Stay</button><script>
(async () => {{
  for (;;) {{
    const stored = Number(localStorage.r{name} ?? 0);
    const answer = await fetch(`/refresh?name={name}&stored=${{stored}}`).catch(() => null);
    const cookie = answer && Number(await answer.text().catch(() => 0));
    if (cookie) window.tokens = [cookie, localStorage.r{name} = stored + 1];
    await new Promise((resolve) => setTimeout(resolve, 200));
  }}
}})();
</script>"""

# It notes each order that it was told is done, also when the map or the schedule around it is then killed.
WORKFLOW = """META = {{"inputs": {{"id": "str"}}, "screenshots": False}}


def run(ctx, inputs):
    ctx.navigate("{origin}/shop?path=/order&id=" + inputs["id"])
    ctx.act("click", role="button", name="By form", expect={{"requests": ["POST /order 3xx"]}})
    with open({acknowledged!r}, "a") as file:
        print(inputs["id"], file=file)
    return {{}}
"""


class Shop:
    def __init__(self, site, faults: list[tuple[str, str]]) -> None:
        self.writes: Counter[str] = Counter()
        self.approved: set[str] = set()
        self.promised_tokens: dict[str, list[int]] = {}
        self.refreshes = 0
        self._faults = faults
        self._lock = threading.Lock()
        site.route("/shop", lambda request: _PAGE.format(**request.query))
        site.route("/order", self._order)
        site.route("/guarded", self._guarded)
        site.route("/thanks", "<title>Thanks</title><button>Close</button>")
        site.route("/refreshing", lambda request: _REFRESHING.format(**request.query))
        site.route("/refresh", self._refresh)

    def _order(self, request):
        order = request.query["id"]
        with self._lock:
            self.writes[order] += request.method == "POST"
            if self.writes[order] > 1:
                self._faults.append(("write sent twice", order))
        return redirect("/thanks")

    def _guarded(self, request):
        if request.method == "POST" and request.query["id"] not in self.approved:
            self._faults.append(("unapproved write", request.query["id"]))
        return self._order(request)

    def _refresh(self, request):
        name = request.query["name"]
        held = [int(request.cookies.get(f"r{name}", 0)), int(request.query["stored"])]
        promised = self.promised_tokens.get(name, [0, 0])
        self.refreshes += 1
        if any(now < least for now, least in zip(held, promised, strict=True)):
            self._faults.append(("lost login", f"{name} was promised the tokens {promised} and has {held}"))
            del self.promised_tokens[name]
        return Response(str(held[0] + 1), headers=[("Set-Cookie", f"r{name}={held[0] + 1}; HttpOnly; Path=/")])

    def require_written(self, order: str, told: object) -> None:
        if not self.writes[order]:
            self._faults.append(("untrue ok", f"{order} never came, and the caller was told {told}"))
