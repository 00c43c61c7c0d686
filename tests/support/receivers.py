"""Stand-ins on loopback for Pyroscope and an OpenTelemetry collector, strict about their rules."""

import gzip
import json
import re
import threading
import time
import traceback
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from support import protobuf

Request = namedtuple("Request", "time headers status")
# Instead of a status: close the connection, or hold it until the receiver ends.
HANG_UP, STALL = "hang up", "stall"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        receiver = self.server.receiver
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status, headers, reply = receiver.answer(urlsplit(self.path), self.headers, body)
        receiver.requests.append(Request(time.monotonic(), self.headers, status))
        if status == STALL:
            receiver.ended.wait()
        if status in (HANG_UP, STALL):
            self.close_connection = True
            return
        self.send_response(status)
        for name, value in {"Content-Length": len(reply), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


class Receiver:
    """`rows` are the samples that it accepted. A request that breaks a rule fails the test.

    `script` lists the next answers: None for the usual one, or (status, headers, body). After
    those, `outage` answers every request unless it is None.
    """

    def __init__(self, tls=None):
        self.rows, self.requests, self.script, self.faults = [], [], [], []
        self.outage = None
        self.ended = threading.Event()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self.server.receiver = self
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server.server_port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.02,)).start()
        return self

    def __exit__(self, *_):
        self.ended.set()
        self.server.shutdown()
        self.server.server_close()
        assert not self.faults, self.faults[0]

    @property
    def statuses(self):
        return [request.status for request in self.requests]

    def answer(self, url, headers, body):
        if scripted := self.script.pop(0) if self.script else self.outage:
            return scripted
        try:
            plain = gzip.decompress(body)
            if len(plain) > self.most_bytes:
                return self.failure(413, "too large")
            self.rows += self.read(url, headers, plain)
            return 200, {}, b""
        except Exception:
            self.faults.append(traceback.format_exc())
            return self.failure(400, "invalid")


class Pyroscope(Receiver):
    option, service_key, most_bytes = "--pyroscope", "service_name", 2_000_000

    @staticmethod
    def failure(status, message, headers=None):
        return status, headers or {}, json.dumps({"code": "error", "message": message}).encode()

    @staticmethod
    def series(name):
        service, listed = re.fullmatch(r"([A-Za-z0-9_./-]+)\{([^}]*)\}", name).groups()
        pairs = [pair.split("=") for pair in listed.split(",") if pair]
        assert len(dict(pairs)) == len(pairs)
        assert all(value and value == value.strip() for _, value in pairs)
        return dict(pairs, service_name=service)

    def read(self, url, headers, plain):
        query = dict(parse_qsl(url.query, strict_parsing=True, errors="strict"))
        assert (url.path, query["format"]) == ("/ingest", "pprof")
        assert "Content-Encoding" not in headers and int(query["from"]) < int(query["until"])
        profile = protobuf.decode("pprof.Profile", plain)
        assert -3600 < profile.time_nanos / 1e9 - time.time() < 600
        series = self.series(query["name"])
        rows = [row._replace(labels=series | row.labels) for row in protobuf.pprof_rows(profile)]
        assert 0 < len(rows) <= 16000
        for row in rows:
            assert len(row.labels) <= 30 and not any("-" in kind for kind in row.values)
            assert all(re.fullmatch(r"(?!__)[A-Za-z_][\w.]{,1023}", key) and
                       len(value.encode()) <= 2048 for key, value in row.labels.items())
        return rows


class Collector(Receiver):
    option, service_key, most_bytes = "--otlp", "service.name", 64 << 20

    @staticmethod
    def failure(status, message, headers=None):
        return status, headers or {}, protobuf.encode("otlp.Status", f'message: "{message}"')

    def read(self, url, headers, plain):
        assert (url.path, url.query) == ("/v1development/profiles", "")
        assert headers["Content-Type"] == "application/x-protobuf"
        assert headers["Content-Encoding"] == "gzip"
        return protobuf.otlp_rows(protobuf.decode("otlp.Request", plain))
