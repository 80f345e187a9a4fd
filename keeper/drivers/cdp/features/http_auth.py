"""HTTP password prompts, which belong to the browser's own interface and so to no picture of the page."""

from collections.abc import Callable

from keeper.drivers.base import DocumentGone
from keeper.drivers.cdp.browser import CdpBrowser
from keeper.drivers.cdp.link import Message
from keeper.drivers.features import AuthChallenge, HttpAuth


class CdpHttpAuth(HttpAuth):
    def __init__(self, browser: CdpBrowser) -> None:
        self._link = browser.link
        self._pages = browser.pages

    async def intercept(self, take: Callable[[AuthChallenge], bool]) -> Callable[[], None]:
        """On a session of the whole browser's, since a new tab asks for its document before its own can listen."""
        link = self._link
        session = link.session((await link.root.send("Target.attachToBrowserTarget"))["sessionId"])

        def challenged(event: Message) -> None:
            def respond(**response: str) -> None:
                session.post("Fetch.continueWithAuth", requestId=event["requestId"], authChallengeResponse=response)

            def answer(login: tuple[str, str] | None) -> None:
                if login:
                    respond(response="ProvideCredentials", username=login[0], password=login[1])
                else:
                    respond(response="CancelAuth")

            asked = event["authChallenge"]
            page = next((page for page in self._pages.values() if event["frameId"] in page.frames), None)
            from_site = asked.get("source") != "Proxy"
            if not (page and from_site and take(AuthChallenge(page, asked["origin"], asked["realm"], answer))):
                respond(response="Default")

        # Only the requests that are paused get their challenges reported.
        session.on("Fetch.requestPaused", lambda e: session.post("Fetch.continueRequest", requestId=e["requestId"]))
        session.on("Fetch.authRequired", challenged)
        session.post("Fetch.enable", patterns=[{"resourceType": "Document"}], handleAuthRequests=True)
        return lambda: link.detach(session, DocumentGone())
