"""A relay to a server, which acts at the moment when an engine first tries to commit."""

import select
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

# What a commit has in it, over REST and over Thrift.
COMMIT_WORDS = (b"add-snapshot", b"alter_table")


def is_commit(request: bytes) -> bool:
    return any(word in request for word in COMMIT_WORDS)


@dataclass
class Tripwire:
    uri: str = ""
    # Runs once, before the next request that trips the wire is passed on.
    action: Callable[[], object] | None = None
    is_tripped_by: Callable[[bytes], bool] = is_commit


@contextmanager
def in_front_of(uri: str) -> Iterator[Tripwire]:
    wire, target = Tripwire(), urlsplit(uri)

    class Relay(BaseRequestHandler):
        def handle(self) -> None:
            address = ("127.0.0.1", target.port)
            with suppress(ConnectionError), socket.create_connection(address) as server:
                while self.pass_on(server):
                    pass

        def pass_on(self, server: socket.socket) -> bool:
            sender = select.select([self.request, server], [], [])[0][0]
            data = sender.recv(1 << 20)
            if sender is server:
                self.request.sendall(data)
                return bool(data)
            if wire.action and wire.is_tripped_by(data):
                action, wire.action = wire.action, None
                action()
            server.sendall(data)
            return bool(data)

    with ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True  # engines keep their connections
        wire.uri = target._replace(netloc=f"127.0.0.1:{relay.server_address[1]}").geturl()
        threading.Thread(target=relay.serve_forever, args=(0.01,)).start()
        try:
            yield wire
        finally:
            relay.shutdown()
