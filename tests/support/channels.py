"""Loopback services for notifications to arrive at."""

import asyncio
import contextlib
import email.policy
import json

from aiosmtpd.smtp import SMTP, AuthResult
from anyio.from_thread import start_blocking_portal

from tests.support.waiting import until


class Webhook:
    """What Apprise's `json://` posts to. The path stands for a service's token."""

    token = "hooktoken8841"

    def __init__(self, site, name="hook"):
        self._site = site
        self._path = f"/{name}/{self.token}"
        self.url = f"json://127.0.0.1:{site.port}{self._path}"
        self.answer("ok")

    def answer(self, response):
        self._site.route(self._path, response)

    @property
    def messages(self):
        return [json.loads(request.body) for request in self._site.hits(self._path)]

    def wait_for(self, count):
        until(lambda: len(self.messages) >= count)
        return self.messages


class Mailbox:
    password = "mailpassword7731"

    def __init__(self):
        self.mails = []
        self.url = None

    async def handle_DATA(self, server, session, envelope):
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@contextlib.contextmanager
def smtp_server():
    box = Mailbox()

    def session():
        def is_known(server, session, envelope, mechanism, login):
            return AuthResult(success=login.password.decode() == box.password, handled=False)

        return SMTP(box, hostname="localhost", auth_require_tls=False, authenticator=is_known)

    async def listen():
        return await asyncio.get_running_loop().create_server(session, "127.0.0.1", 0)

    with start_blocking_portal() as portal:
        server = portal.call(listen)
        port = server.sockets[0].getsockname()[1]
        box.url = f"mailto://bot:{box.password}@127.0.0.1:{port}?from=bot@example.com&to=ops@example.com"
        try:
            yield box
        finally:
            portal.call(server.close)
