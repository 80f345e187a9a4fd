"""A tab's requests, from its Network events."""

import base64
import contextlib
from dataclasses import dataclass, field

from cloakctl.contract.browser.instruments import KEPT_EXCHANGES, Exchange, Traffic
from keeper.drivers.cdp.link import CdpSession, Message
from keeper.drivers.cdp.page import CdpPage
from keeper.drivers.features import EXCHANGE_URL_CHARS
from registry.errors import CloakError


@dataclass
class _Chain:
    """A request and its redirects. Their raw headers, with the cookies, come in separate events in any order."""

    hops: list[Exchange] = field(default_factory=list)
    sent: list[dict[str, str]] = field(default_factory=list)
    received: list[dict[str, str]] = field(default_factory=list)
    began: float = 0
    session: CdpSession | None = None

    def match_up(self) -> None:
        for hop, headers in zip(self.hops, self.sent, strict=False):
            hop.request_headers = headers
        for hop, headers in zip(self.hops, self.received, strict=False):
            hop.response_headers = headers


class CdpTraffic(Traffic):
    def __init__(self, page: CdpPage) -> None:
        super().__init__()
        self._chains: dict[str, _Chain] = {}
        self._requests = page.requests
        page.for_each_session(self._follow)

    def _follow(self, session: CdpSession) -> None:
        session.on("Network.requestWillBeSent", self._began)
        session.on("Network.requestWillBeSentExtraInfo", self._sent)
        session.on("Network.responseReceivedExtraInfo", self._received)
        session.on("Network.responseReceived", self._answered)
        session.on("Network.loadingFinished", lambda event: self._ended(session, event))
        session.on("Network.loadingFailed", lambda event: self._ended(session, event))
        session.on("Network.webSocketFrameSent", self._message_sent)

    def _message_sent(self, event: Message) -> None:
        self.socket_messages += 1

    def _chain(self, event: Message) -> _Chain:
        if len(self._chains) > KEPT_EXCHANGES:
            del self._chains[next(iter(self._chains))]
        return self._chains.setdefault(event["requestId"], _Chain())

    def _began(self, event: Message) -> None:
        request = event["request"]
        if request["url"].startswith("data:"):
            return
        chain = self._chain(event)
        if chain.hops and "redirectResponse" in event:
            _note_response(chain.hops[-1], event["redirectResponse"])
            self._finish(chain, event)
        self.seen += 1
        url, kind = request["url"][:EXCHANGE_URL_CHARS], event.get("type", "Other").lower()
        hop = Exchange(
            self.seen, request["method"], url, kind, event["wallTime"], request["headers"], request.get("postData")
        )
        chain.hops.append(hop)
        chain.began = event["timestamp"]
        chain.match_up()
        self.exchanges.append(hop)

    def _sent(self, event: Message) -> None:
        chain = self._chain(event)
        chain.sent.append(event["headers"])
        chain.match_up()

    def _received(self, event: Message) -> None:
        chain = self._chain(event)
        chain.received.append(event["headers"])
        chain.match_up()

    def _answered(self, event: Message) -> None:
        if (chain := self._chains.get(event["requestId"])) and chain.hops:
            _note_response(chain.hops[-1], event["response"])

    def _ended(self, session: CdpSession, event: Message) -> None:
        if (chain := self._chains.get(event["requestId"])) and chain.hops and chain.hops[-1].ms is None:
            chain.session = session
            chain.hops[-1].size, chain.hops[-1].failure = event.get("encodedDataLength"), event.get("errorText")
            self._finish(chain, event)

    def _finish(self, chain: _Chain, event: Message) -> None:
        chain.hops[-1].ms = max(0, round((event["timestamp"] - chain.began) * 1000, 1))
        for listener in self.on_ended:
            listener(chain.hops[-1])

    def awaits_body(self, exchange: Exchange) -> bool:
        """A response that the page leaves unread may never end."""
        return exchange.ms is None and self._requests.is_receiving(self._request_id_of(exchange))

    async def body(self, exchange: Exchange) -> bytes | None:
        request_id = self._request_id_of(exchange)
        if (chain := self._chains.get(request_id)) and chain.session:
            with contextlib.suppress(CloakError):
                found = await chain.session.send("Network.getResponseBody", requestId=request_id)
                return base64.b64decode(found["body"]) if found["base64Encoded"] else str(found["body"]).encode()
        return None

    def _request_id_of(self, exchange: Exchange) -> str:
        """Empty for one that was redirected, or is no longer kept."""
        return next((key for key, chain in self._chains.items() if chain.hops and chain.hops[-1] is exchange), "")


def _note_response(hop: Exchange, response: Message) -> None:
    hop.status, hop.status_text = response["status"], response.get("statusText", "")
    hop.mime, hop.protocol = response.get("mimeType", ""), response.get("protocol", "")
    hop.response_headers = hop.response_headers or response["headers"]
