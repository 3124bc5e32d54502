"""Whatever is wrong with a webhook, it raises nothing and its address is not shown."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from synthgate.reports import webhook

SPEC = "name: town\nsource: {path: town.csv}\ncolumns: {age: {type: integer}}\nwebhook: $HOOK\n"


@pytest.fixture
def listener(tmp_path, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.heard.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(500 if "broken" in self.path else 204)
            self.end_headers()

        def log_message(self, *_):
            pass

    monkeypatch.setattr(webhook, "PAUSES", (0, 0, 0))
    (tmp_path / "town.yaml").write_text(SPEC)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.heard, server.at = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    "env",
    [
        {},
        {"HOOK": ""},
        {"HOOK": "SECRET"},
        {"HOOK": "http://{at}/SECRET/broken"},
        {"HOOK": "http://{at}/SECRET\udcff"},
        {"HOOK": "http://127.0.0.1:SECRET/"},
        {"HOOK": "http://SECRET..localhost/"},  # cannot be encoded, so it is never looked up
        {"HOOK": "http://127.0.0.1:$UNSET_PORT/SECRET"},
        {"HOOK": "http://{at}/SECRET", "SSL_CERT_FILE": "absent.pem"},
        {"HOOK": "http://{at}/SECRET", "HTTP_PROXY": "gopher://SECRET@{at}"},
        {"HOOK": "http://{at}/SECRET", "ALL_PROXY": "http://127.0.0.1:SECRET"},
    ],
    ids=ascii,
)
def test_a_failure_is_told_in_one_line(listener, tmp_path, monkeypatch, capsys, env):
    for name in ("HOOK", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    for name, value in env.items():
        monkeypatch.setenv(name, value.format(at=listener.at))
    webhook.notify(tmp_path / "town.yaml", "town-1", "released")
    [line] = capsys.readouterr().err.splitlines()
    assert "was not told of run town-1" in line
    assert "secret" not in line.lower() and "127.0.0.1" not in line


def test_a_line_end_in_the_variable_does_no_harm(listener, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HOOK", f"http://{listener.at}/word\n")
    webhook.notify(tmp_path / "town.yaml", "town-1", "released")
    assert (len(listener.heard), capsys.readouterr().err) == (1, "")
