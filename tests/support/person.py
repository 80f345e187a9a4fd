"""A person at the live view, played by a browser of their own, and the tunnel that they may come through."""

import contextlib
import os
import shutil
import socket
import threading

from playwright.sync_api import sync_playwright

from tests.support.waiting import until

DESKTOP = {"viewport": {"width": 1100, "height": 860}}
PHONE = {"viewport": {"width": 390, "height": 740}, "device_scale_factor": 2, "is_mobile": True, "has_touch": True}


@contextlib.contextmanager
def own_browser():
    """Not the profile's, whose clipboard it would share."""
    with sync_playwright() as playwright:
        path = shutil.which("chromium-headless-shell")
        browser = playwright.chromium.launch(executable_path=path, chromium_sandbox=os.geteuid() != 0)
        yield browser
        browser.close()


class Person:
    """They find an element by where it is drawn, and never touch the profile's browser but through the view."""

    def __init__(self, browser, profile, url, device=DESKTOP, **options):
        self.profile = profile
        self.context = browser.new_context(**{"permissions": ["clipboard-read", "clipboard-write"]} | device | options)
        self.view = self.context.new_page()
        self.keyboard = self.view.keyboard
        self.problems = []
        self.view.on("pageerror", lambda error: self.problems.append(error))
        self.view.goto(url)
        self.view.wait_for_selector("canvas[data-pictures]")
        self._cdp = self.context.new_cdp_session(self.view)

    def picture(self):
        """Its box on the screen, and how many of the screen's pixels one of the page's takes."""
        script = "(c) => ({...c.getBoundingClientRect().toJSON(), scale: c.offsetWidth / c.width, pageWidth: c.width})"
        return self.view.eval_on_selector("canvas", script)

    def box_of(self, **target):
        return self.profile.inspect("box", **target)["value"]

    def find(self, **target):
        box, picture = self.box_of(**target), self.picture()
        x, y = box["x"] + min(box["width"] / 2, 40), box["y"] + box["height"] / 2
        return picture["x"] + x * picture["scale"], picture["y"] + y * picture["scale"]

    def click(self, **target):
        self.view.mouse.click(*self.find(**target))

    def tap(self, **target):
        self.view.touchscreen.tap(*self.find(**target))

    def press(self, name):
        """One of the view's own buttons."""
        self.view.get_by_role("button", name=name, exact=True).click()

    def sees(self, text):
        self.view.get_by_text(text).first.wait_for()

    def waits_for(self, condition):
        until(lambda: self.view.wait_for_timeout(10) or condition())

    def touch(self, kind, *points):
        fingers = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(points)]
        self._cdp.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})

    def swipe(self, *paths):
        """Each finger's path is from one point to another."""
        self.touch("Start", *(start for start, _ in paths))
        for step in range(1, 6):
            self.touch("Move", *([a + (b - a) * step / 5 for a, b in zip(*path, strict=True)] for path in paths))
        self.touch("End")

    def compose(self, *drafts):
        """As an input method does, which sends no keys. The last draft is committed."""
        for text in drafts[:-1]:
            self._cdp.send(
                "Input.imeSetComposition", {"text": text, "selectionStart": len(text), "selectionEnd": len(text)}
            )
        self._cdp.send("Input.insertText", {"text": drafts[-1]})

    @property
    def clipboard(self):
        return self.view.evaluate("navigator.clipboard.readText()")

    @clipboard.setter
    def clipboard(self, text):
        self.view.evaluate("(text) => navigator.clipboard.writeText(text)", text)


class Tunnel:
    """Forwards a loopback port to another. It can stall, or drop every connection."""

    def __init__(self):
        self.target = None
        self.flowing = threading.Event()
        self.flowing.set()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = []
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                try:
                    far = socket.create_connection(("127.0.0.1", self.target)) if self.target else None
                except OSError:
                    far = None
                if not far:
                    near.close()
                    continue
                self._sockets += [near, far]
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, sink):
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 16)) and self.flowing.wait():
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def drop(self):
        self.target = None
        while self._sockets:
            with contextlib.suppress(OSError), self._sockets.pop() as each:
                each.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.flowing.set()
        self.drop()
        with contextlib.suppress(OSError), self._listener:
            self._listener.shutdown(socket.SHUT_RDWR)
