"""A proxy in front of a server, which notes requests, and can delay them or lose replies."""

import http.client
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Front:
    url: str = ""
    # The path and the Authorization header of each request.
    seen: list[tuple[str, str | None]] = field(default_factory=list)
    # A request that starts like this, as in "POST /api/v1/merge", is served but gets no reply.
    lose: str | None = None
    # Is given each request's method and path. The request waits for it to return.
    before: Callable[[str, str], None] | None = None


@contextmanager
def in_front_of(server_url: str) -> Iterator[Front]:
    front = Front()

    class Handler(BaseHTTPRequestHandler):
        def forward(self) -> None:
            front.seen.append((self.path, self.headers["Authorization"]))
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if front.before:
                front.before(self.command, self.path)
            with closing(http.client.HTTPConnection(server_url.removeprefix("http://"))) as server:
                server.request(self.command, self.path, body, dict(self.headers))
                reply = server.getresponse()
                content = reply.read()
            if not (front.lose and self.requestline.startswith(front.lose)):
                self.send_response(reply.status)
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_HEAD = do_POST = do_DELETE = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        front.url = f"http://127.0.0.1:{proxy.server_port}"
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        try:
            yield front
        finally:
            proxy.shutdown()
