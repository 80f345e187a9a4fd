"""The ways in which a page refreshes a token in the background. Each waits for `/go`, whose answer is the new token."""

from tests.support.site import Response

_TOKEN = "fetch('/go').then((answer) => answer.text())"
_SET_BY_SERVER = f"{_TOKEN}.then((token) => fetch(`/set?token=${{token}}`))"
_SET_BY_SCRIPT = f"{_TOKEN}.then((token) => document.cookie = `token=${{token}}; path=/`)"
_STORED = f"{_TOKEN}.then((token) => localStorage.token = token)"

# What runs in the page, and what runs in the worker or the frame that it starts.
REFRESHES = {
    "a response": (_SET_BY_SERVER, ""),
    "document.cookie": (_SET_BY_SCRIPT, ""),
    "document.cookie on plain http": (_SET_BY_SCRIPT, ""),
    "localStorage": (_STORED, ""),
    "sessionStorage": (_STORED.replace("local", "session"), ""),
    "a frame of another site": ("document.write(`<iframe src=${other}/frame></iframe>`)", _STORED),
    "a worker": ("new Worker('/inner.js')", _SET_BY_SERVER),
    "a worker's worker": ("new Worker('/outer.js')", _SET_BY_SERVER),
    "a shared worker": ("shared = new SharedWorker('/inner.js')", _SET_BY_SERVER),
    "a service worker": ("navigator.serviceWorker.register('/inner.js')", _SET_BY_SERVER),
}


def refreshing_page(site, way, token):
    """Its URL, for a profile that has `site` as its proxy. It refreshes once `site.release` is set."""
    in_page, inside = REFRESHES[way]
    site.route("/go", lambda _: site.release.wait() and token)
    site.route("/set", lambda r: Response(headers=[("Set-Cookie", f"token={r.query['token']}; HttpOnly; Path=/")]))
    site.route("/inner.js", Response(inside, type="text/javascript"))
    site.route("/outer.js", Response("inner = new Worker('/inner.js')", type="text/javascript"))
    site.route("/frame", f"<script>{inside}</script>")
    site.route("/app", f"<script>other = 'http://other.test'; {in_page}</script>")
    return f"http://{token}.{'test' if 'plain http' in way else 'localhost'}/app"
