"""Debian's proxy servers on loopback, and small servers that only listen."""

import atexit
import contextlib
import socket
import socketserver
import subprocess
import threading

import psutil

from tests.support.waiting import until

USER, PASSWORD = "ada", "tr0ub4dor-and-3"
# Connections that a proxy makes come from this address, which tells them from direct ones.
EXIT_ADDRESS = "127.0.0.2"

_held_ports = contextlib.ExitStack()
atexit.register(_held_ports.close)


def free_port():
    """It refuses connections until a server asks for it by number. It stays bound, so no other test is given it."""
    holder = _held_ports.enter_context(socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder.getsockname()[1]


class ProxyServer:
    def __init__(self, scheme, port, argv):
        self.scheme, self.port = scheme, port
        self._process = subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        until(psutil.Process(self._process.pid).net_connections)

    def url(self, password=PASSWORD):
        return f"{self.scheme}://{f'{USER}:{password}@' if password else ''}127.0.0.1:{self.port}"

    def close(self):
        self._process.kill()
        self._process.wait()


def tinyproxy(folder, *settings):
    """It connects to loopback names only, whatever it is asked for."""
    port = free_port()
    (folder / "hosts").write_text("^127\\.0\\.0\\.1$\n^localhost$\n")
    lines = [f"Port {port}", "Listen 127.0.0.1", f"Bind {EXIT_ADDRESS}", f"BasicAuth {USER} {PASSWORD}", "Timeout 60"]
    lines += [f'Filter "{folder / "hosts"}"', "FilterDefaultDeny Yes", *settings]
    (folder / "tinyproxy.conf").write_text("\n".join(lines) + "\n")
    return ProxyServer("http", port, ["tinyproxy", "-d", "-c", folder / "tinyproxy.conf"])


def microsocks(_folder):
    """It has no filter, so profiles that use it list their allowed hosts."""
    port = free_port()
    argv = ["microsocks", "-i", "127.0.0.1", "-p", str(port), "-u", USER, "-P", PASSWORD, "-b", EXIT_ADDRESS]
    return ProxyServer("socks5", port, argv)


@contextlib.contextmanager
def listening(handle, kind=socketserver.ThreadingTCPServer):
    """Serve on loopback with a function of the request and its sender. Yields the port."""
    with kind(("127.0.0.1", 0), lambda request, sender, _server: handle(request, sender)) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


@contextlib.contextmanager
def echo_websocket():
    """Yields its port, and the addresses that have connected."""
    from websockets.sync.server import serve

    callers = []

    def echo(connection):
        callers.append(connection.remote_address[0])
        connection.send(connection.recv())

    with serve(echo, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.socket.getsockname()[1], callers
