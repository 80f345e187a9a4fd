"""A page's unfinished requests, and which of them are worth waiting for.

Nothing marks a long poll as one, so it is known by its behaviour: it is sent again as soon as it is answered, or it is
not answered at all. A request that repeats another with no input in between is dated from the first of its run.

Nor does anything tie a WebSocket's message to its answer. Messages that follow one another closely are one run, too.
"""

import math
import re
import time
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

_LONG_POLL_SECONDS = 3.0  # A script's request, or a run of them, that lasts longer is not expected to end.
_KNOWN_POLL_SECONDS = 0.5  # For an endpoint that has lasted so long before.
_STREAM_SECONDS = 1.5  # A body of no stated length that takes longer is a stream.
_IDLE_SECONDS = 0.5
_REPEAT_SECONDS = 0.5
_TIMER_REPEATS = 2  # After so many, the same request once more is a timer's, whatever input came before it.
# Chromium reads a fetch's body ahead, unless it is `no-store`. If the page never reads that, it is never reported as
# finished. Its data is reported, unless there is too much to buffer.
_FIRST_READ_SECONDS = 3.0
_NEXT_READ_SECONDS = 0.75
_SOCKET_ANSWER_SECONDS = 0.4  # Many messages get none.
_SOCKET_GAP_SECONDS = 0.05  # An answer may come in several messages.
_TRACKED = 500
_RECENT = 50
_COMPARED_CHARS = 2000
_STREAM_TYPES = ("text/event-stream", "multipart/x-mixed-replace")
_FROM_SCRIPTS = ("fetch", "xhr")
_AWAITED = (*_FROM_SCRIPTS, "script")
_ENDLESS = ("eventsource", "websocket", "media", "ping", "beacon")
_DIGITS = re.compile(r"\d+")

_Endpoint = tuple[str, str, str]  # The method, the URL up to its query, and the body without its counters.


class RequestInfo(NamedTuple):
    kind: str  # The resource type, in lower case.
    frame_id: str
    method: str
    url: str
    body: str


@dataclass
class _Request:
    kind: str
    frame_id: str
    endpoint: _Endpoint
    query: str
    first_seq: int  # Of its run.
    first_time: float
    began: float
    max_wait: float  # How long after `first_time` an action still waits for it.
    repeats: int = 0
    ended: float | None = None
    answered: bool = False
    streams_from: float = math.inf
    unread_from: float = math.inf
    has_data: bool = False
    cut_off: "_Request | None" = None  # The end of a poll that this may continue, though an input came in between.


@dataclass
class _MessageRun:
    first_seq: int
    ends: float = 0  # Unless another message comes first.
    has_sent: bool = False


def _names(query: str) -> set[str]:
    """Of its parameters that have a value. A bare one may be a random cache buster."""
    return {pair.partition("=")[0] for pair in query.split("&") if "=" in pair}


def _follows(request: _Request, before: _Request) -> bool:
    return before.ended is not None and request.began - before.ended < _REPEAT_SECONDS


class RequestTracker:
    def __init__(self) -> None:
        self._open: dict[str, _Request] = {}
        self._latest: dict[tuple[_Endpoint, str | None], _Request] = {}  # By query, and under None for any.
        self._ended: deque[_Request] = deque(maxlen=_RECENT)
        self._long_polls: set[_Endpoint] = set()
        self._sockets: dict[str, _MessageRun] = {}
        self._last_input = self._last_activity = 0.0
        self._hovered_at = 0
        self.newest_seq = 0  # Of the last run of a script's requests, even if it has ended.

    def input_sent(self) -> None:
        self._last_input = time.monotonic()

    def hovered(self, seq: int) -> None:
        self._hovered_at = seq

    def adopt_prefetches(self, seq: int) -> None:
        """What a hover asked for may be the page that the next action shows, so that action waits for it too."""
        for request in self._open.values() if self._hovered_at else ():
            if request.first_seq > self._hovered_at and request.kind in _AWAITED:
                request.first_seq = self.newest_seq = seq
        self._hovered_at = 0

    def adopt(self, method: str, url: str, seq: int) -> None:
        """A request that was held back counts as begun now, so that its body is waited for."""
        endpoint = method, url[:_COMPARED_CHARS].partition("?")[0]
        alike = [r for r in self._open.values() if r.kind in _FROM_SCRIPTS and r.endpoint[:2] == endpoint]
        # Others like it may still be held. If its answer has not been reported yet, only a sole one is known to be it.
        for request in [r for r in alike if r.answered or len(alike) == 1]:
            request.first_seq = self.newest_seq = seq

    def began(self, request_id: str, seq: int, sent: RequestInfo) -> None:
        kind, frame_id, method, url, body = sent
        if kind in _ENDLESS or request_id in self._open:  # The second is a redirect.
            return
        now = time.monotonic()
        path, _, query = url[:_COMPARED_CHARS].partition("?")
        endpoint = method, path, _DIGITS.sub("", body[:_COMPARED_CHARS])
        max_wait = _KNOWN_POLL_SECONDS if endpoint in self._long_polls else math.inf
        request = _Request(kind, frame_id, endpoint, _DIGITS.sub("", query), seq, now, now, max_wait)
        if kind in _FROM_SCRIPTS:
            alike, last = self._latest.pop((endpoint, request.query), None), self._latest.pop((endpoint, None), None)
            if before := alike or (last if last and _names(last.query) <= _names(request.query) else None):
                self._join_run(request, before)
            self._latest[endpoint, request.query] = self._latest[endpoint, None] = request
        self._open[request_id] = request
        if kind in _AWAITED:
            self.newest_seq = max(self.newest_seq, request.first_seq)
        if len(self._open) > _TRACKED:
            del self._open[next(iter(self._open))]
        while len(self._latest) > _TRACKED:
            del self._latest[next(iter(self._latest))]

    def _join_run(self, request: _Request, before: _Request) -> None:
        """Just after an input, the next poll looks like the input's own request. It is known once it repeats too."""
        run, before.cut_off = before.cut_off or before, None
        if self._repeats(request, before):
            request.first_seq, request.first_time = run.first_seq, run.first_time
            request.repeats = run.repeats + 1
        elif run.repeats and _follows(request, before) and request.began - run.first_time > _LONG_POLL_SECONDS:
            request.cut_off = run

    def _repeats(self, request: _Request, before: _Request) -> bool:
        if before.ended is not None:
            return self._last_input < before.ended and _follows(request, before)
        return before.query == request.query and (self._last_input < before.began or before.repeats >= _TIMER_REPEATS)

    def answered(self, request_id: str, headers: dict[str, str], reports_reads: bool = False) -> None:
        """`headers` have lower-case names. With `reports_reads`, the driver calls `read` as the body comes."""
        if not (request := self._open.get(request_id)):
            return
        now, request.answered = time.monotonic(), True
        if headers.get("content-type", "").lower().startswith(_STREAM_TYPES):
            self.ended(request_id)
        elif request.kind in _FROM_SCRIPTS and "content-length" not in headers:
            request.streams_from = now + _STREAM_SECONDS
        if request.kind == "fetch" and reports_reads and "no-store" in headers.get("cache-control", "").lower():
            request.unread_from = now + _FIRST_READ_SECONDS

    def read(self, request_id: str) -> None:
        if request := self._open.get(request_id):
            if request.unread_from < math.inf and self.is_receiving(request_id):
                request.unread_from = time.monotonic() + _NEXT_READ_SECONDS
            request.has_data = True

    def is_receiving(self, request_id: str) -> bool:
        """Whether more of its answer is still to come, as far as can be told."""
        request = self._open.get(request_id)
        return request is not None and (not request.has_data or time.monotonic() < request.unread_from)

    def ended(self, request_id: str) -> None:
        if not (request := self._open.pop(request_id, None)):
            return
        request.ended = time.monotonic()
        if request.kind in _AWAITED:
            self._ended.append(request)
        if request.ended < self._busy_until(request):
            self._last_activity = request.ended
        if request.kind in _FROM_SCRIPTS and request.ended - request.began > _LONG_POLL_SECONDS:
            self._long_polls = {*list(self._long_polls)[:_TRACKED], request.endpoint}
        elif request.answered and not request.repeats:
            self._long_polls.discard(request.endpoint)

    def socket_message(self, socket_id: str, seq: int, *, is_sent: bool) -> None:
        now = time.monotonic()
        self._sockets = {key: run for key, run in self._sockets.items() if now < run.ends}
        run = self._sockets.setdefault(socket_id, _MessageRun(seq))
        run.ends = now + (_SOCKET_ANSWER_SECONDS if is_sent else _SOCKET_GAP_SECONDS)
        if is_sent:
            run.has_sent = True
            self.newest_seq = max(self.newest_seq, run.first_seq)

    def document_left(self, frame_id: str | None) -> None:
        """The browser may not report the end of that frame's requests. None is for the whole page."""
        for request_id in [key for key, request in self._open.items() if frame_id in (None, request.frame_id)]:
            self.ended(request_id)
        self._latest = {
            key: request for key, request in self._latest.items() if frame_id not in (None, request.frame_id)
        }
        if frame_id is None:
            self._sockets.clear()
            self._last_activity = time.monotonic()

    def _started_since(self, seq: int) -> list[_Request]:
        now = time.monotonic()
        return [r for r in self._open.values() if r.first_seq > seq and r.kind in _AWAITED and now < r.unread_from]

    def has_pending(self, since: int) -> bool:
        """Whether a script's request that began after that sequence number is unfinished."""
        return bool(self._started_since(since))

    def has_ended(self, since: int, after: float, *, only_data: bool = False) -> bool:
        """Whether such a request has ended after that time. `only_data` leaves out script files."""
        ended = (r for r in self._ended if r.first_seq > since and (r.ended or 0) > after)
        return any(r.kind in _FROM_SCRIPTS or not only_data for r in ended)

    def should_wait(self, since: int) -> bool:
        now = time.monotonic()
        return any(now < min(r.streams_from, r.first_time + r.max_wait) for r in self._started_since(since))

    def awaits_message(self, since: int) -> bool:
        now = time.monotonic()
        return any(run.has_sent and run.first_seq > since and now < run.ends for run in self._sockets.values())

    @staticmethod
    def _busy_until(request: _Request) -> float:
        if request.kind not in _FROM_SCRIPTS:
            return math.inf
        if request.answered and request.streams_from == math.inf and not request.repeats:  # Its length is known.
            return request.unread_from + _STREAM_SECONDS
        return min(request.first_time + _LONG_POLL_SECONDS, request.streams_from)

    def are_idle(self) -> bool:
        """Half a second without a request, apart from polls and streams."""
        busy_until = max((self._last_activity, *map(self._busy_until, self._open.values())))
        return time.monotonic() > busy_until + _IDLE_SECONDS
