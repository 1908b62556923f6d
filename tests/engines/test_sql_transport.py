"""What the procedures send, and what they say when a server fails them."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from trino.exceptions import TrinoQueryError

from harness import sql_session
from harness.spark_process import SparkError

ERRORS = (SparkError, TrinoQueryError)


class Recorder(BaseHTTPRequestHandler):
    """Answers just enough for a client to connect, and hangs up on a merge."""

    def do_GET(self):
        self.reply({"id": "abc", "defaults": {}, "overrides": {}})

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/token":
            self.reply({"access_token": "issued", "token_type": "bearer"})
        else:
            self.server.writes.append(self.headers)

    def reply(self, body):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@pytest.fixture
def recorder():
    with ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as server:
        server.writes, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def headers_of_a_lost_merge(session, recorder):
    with pytest.raises(ERRORS, match="(?s)may or may not have been made.*tarn running cancel"):
        session.call("merge", "a", "b")
    [headers] = recorder.writes
    return headers


@pytest.mark.parametrize("setting, token", [("token", "id:secret"), ("credential", "issued")])
def test_spark_sends_the_catalogs_credentials_once(spark41, recorder, unique, setting, token):
    settings = {setting: "id:secret", "header.X-Team": "sales"}
    settings["oauth2-server-uri"] = f"{recorder.url}/token"
    session = sql_session.in_spark(spark41, recorder.url, f"c_{unique}", settings)

    headers = headers_of_a_lost_merge(session, recorder)

    assert (headers["Authorization"], headers["X-Team"]) == (f"Bearer {token}", "sales")
    assert headers["Tarn-Author"]


def test_trino_sends_its_token_and_user_once(trino, recorder, unique):
    name = f"c_{unique}"
    sql_session.in_trino(trino, recorder.url, name, {"tarn.token": "secret"})
    session = sql_session.Session(trino.session(name, user="Zoë B"), "system", is_spark=False)

    headers = headers_of_a_lost_merge(session, recorder)

    assert headers["Authorization"] == "Bearer secret"
    assert headers["Tarn-Author"] == "UTF-8''Zo%C3%AB B"


@pytest.mark.parametrize("engine", ["spark41", "trino"])
def test_an_unreachable_server_is_named(request, engine, unique):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        session = sql_session.connect(request.getfixturevalue(engine), url, f"c_{unique}", {})

        with pytest.raises(ERRORS, match=f"cannot reach the Tarn server at {url}"):
            session.call("create_branch", "etl")
