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


class Refusal(Exception):
    """An answer that the real server gives too: (status, headers, body)."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        receiver = self.server.receiver
        body = self.rfile.read(int(self.headers["Content-Length"]))
        receiver.on_request()
        with receiver.lock:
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
        self.ended, self.lock = threading.Event(), threading.Lock()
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

    def on_request(self):
        """Called before each is answered, in its own thread."""

    def answer(self, url, headers, body):
        if scripted := self.script.pop(0) if self.script else self.outage:
            return scripted
        try:
            plain = gzip.decompress(body)
            if len(plain) > self.most_bytes:
                return self.failure(413, "too large")
            self.rows += self.read(url, headers, plain)
            return 200, {}, b""
        except Refusal as refusal:
            return refusal.args
        except Exception:
            self.faults.append(traceback.format_exc())
            return self.failure(400, "invalid")


class _Store:
    """What Pyroscope does with a profile by either protocol, with the limits of its defaults."""

    burst, most_samples = 2 << 20, 16000
    unavailable = "rpc error: code = Unavailable desc = service is unavailable"

    def __init__(self, tls=None):
        super().__init__(tls)
        self.kept = set()

    def store(self, kind, time_ns, rows, size):
        if size > self.burst:
            raise Refusal(*self.push_failure("resource_exhausted: push rate limit (4.0 MiB) "
                                             f"exceeded while adding {size} B"))
        invalid = "invalid_argument: the profile with labels '{}' "
        if not -3600 < time_ns / 1e9 - time.time() < 600:
            raise Refusal(*self.push_failure(invalid + "is outside of ingestion window"))
        if len(rows) > self.most_samples:
            raise Refusal(*self.push_failure(invalid + "exceeds the samples count limit"))
        for row in rows:
            assert len(row.labels) <= 26 and not any(set("-:") & set(name) for name in row.values)
            assert all(re.fullmatch(r"(?!__)[A-Za-z_][\w.]{,1023}", key) and
                       len(str(value).encode()) <= 2048 for key, value in row.labels.items())
        # It answers 200, and later keeps one profile for each series and millisecond.
        keys = [(kind, time_ns // 1_000_000, frozenset(row.labels.items())) for row in rows]
        new = [row for row, key in zip(rows, keys) if key not in self.kept]
        self.kept.update(keys)
        return new


class Pyroscope(_Store, Receiver):
    option, service_key, most_bytes = "--pyroscope", "service_name", 4 << 20

    def push_failure(self, cause):
        """Before 2.2, even a rate limit is a 422."""
        return self.failure(422, "pushing IngestInput-pprof failed push series with index 0 and "
                            f"id  failed: {cause}")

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
        series = self.series(query["name"])
        rows = [row._replace(labels=series | row.labels) for row in protobuf.pprof_rows(profile)]
        return self.store(tuple(rows[0].values), profile.time_nanos, rows, len(plain))


class Collector(Receiver):
    option, service_key, most_bytes = "--otlp", "service.name", 64 << 20

    @staticmethod
    def failure(status, message, headers=None):
        return status, headers or {}, protobuf.encode("otlp.Status", f'message: "{message}"')

    def read(self, url, headers, plain):
        assert (url.path, url.query) == ("/v1development/profiles", "")
        assert headers["Content-Type"] == "application/x-protobuf"
        assert headers["Content-Encoding"] == "gzip"
        return self.take(protobuf.decode("otlp.Request", plain), len(plain))

    def take(self, request, size):
        return protobuf.otlp_rows(request)


class PyroscopeByOtlp(_Store, Collector):
    """Its failures are plain text, and an outage is a 500, which OTLP says not to retry."""

    @staticmethod
    def failure(status, message, headers=None):
        return status, headers or {}, message.encode() + b"\n"

    def push_failure(self, cause):
        status = {"invalid_argument": 400, "resource_exhausted": 429}.get(cause.split(":")[0], 500)
        return self.failure(status, "failed to make a GRPC request: push series with index 0 and "
                            f"id 1 failed: {cause}")

    def take(self, request, size):
        profile = request.resource_profiles.scope_profiles.profiles
        rows = protobuf.otlp_rows(request)
        kind = request.dictionary["string_table"][profile.sample_type.type_strindex]
        assert kind != "cpu", "it would not be filed under process_cpu"
        return self.store(kind, profile.time_unix_nano, rows, size)
