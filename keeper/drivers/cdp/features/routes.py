"""Abort or answer a tab's requests."""

import base64

from cloakctl.contract.browser.instruments import Route, Routes, url_matches
from keeper.drivers.cdp.link import CdpSession, Message
from keeper.drivers.cdp.page import CdpPage


class CdpRoutes(Routes):
    def __init__(self, page: CdpPage) -> None:
        self.routes = []
        self._page = page
        page.for_each_session(self._follow)

    def _follow(self, session: CdpSession) -> None:
        session.on("Fetch.requestPaused", lambda event: self._answer(session, event))
        if self.routes:
            self._intercept(session)

    def _intercept(self, session: CdpSession) -> None:
        session.post("Network.setBypassServiceWorker", bypass=bool(self.routes))  # Its requests are not the tab's.
        session.post("Fetch.enable" if self.routes else "Fetch.disable")

    async def replace(self, routes: list[Route]) -> None:
        self.routes = routes
        for session in self._page.sessions:
            self._intercept(session)
        await self._page.round_trip()

    def _answer(self, session: CdpSession, event: Message) -> None:
        request, request_id = event["request"], event["requestId"]
        route = next((route for route in self.routes if url_matches(request["url"], route.pattern)), None)
        if route is None:
            session.post("Fetch.continueRequest", requestId=request_id)
        elif route.body is None:
            session.post("Fetch.failRequest", requestId=request_id, errorReason="BlockedByClient")
        else:
            asked = {name.lower(): value for name, value in request["headers"].items()}
            headers = {  # A stubbed API on another origin must be readable too.
                "Content-Type": route.content_type,
                "Access-Control-Allow-Origin": asked.get("origin"),
                "Access-Control-Allow-Credentials": "true" if "origin" in asked else None,
                "Access-Control-Allow-Methods": asked.get("access-control-request-method"),
                "Access-Control-Allow-Headers": asked.get("access-control-request-headers"),
            }
            session.post(
                "Fetch.fulfillRequest",
                requestId=request_id,
                responseCode=200 if "access-control-request-method" in asked else route.status,
                responseHeaders=[{"name": name, "value": value} for name, value in headers.items() if value],
                body=base64.b64encode(route.body.encode()).decode(),
            )
