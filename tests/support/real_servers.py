"""A real Pyroscope and a real OpenTelemetry Collector, on loopback and talking to nothing else."""

import contextlib
import json
import shutil
import socket
import subprocess
import time
import urllib.error
import urllib.request
from collections import Counter
from pathlib import Path

import pytest

from support.environment import TIMEOUT, TOOL_PATH, kill_group, wait_until

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_ports(count):
    with contextlib.ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0)))
                     for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


class _Server:
    def __init__(self, *names):
        """No package list has these servers, so CI too goes without them."""
        paths = [path for name in names if (path := shutil.which(name, path=TOOL_PATH))]
        if not paths:
            pytest.skip(f"{names[0]} is not installed, and neither Debian nor conda-forge has it")
        self.command = [paths[0]]
        self.folder = Path(names[0]).resolve()
        self.folder.mkdir()

    def __enter__(self):
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(self.command, cwd=self.folder, env={}, stdout=log,
                                            stderr=log, start_new_session=True)
        try:
            wait_until(self._has_started, f"{self.folder.name} is ready")
        except BaseException:
            kill_group(self.process)
            raise
        return self

    def __exit__(self, *_):
        kill_group(self.process)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def _has_started(self):
        assert self.process.poll() is None, self.log
        return self.is_ready()


class Pyroscope(_Server):
    option = "--pyroscope"

    def __init__(self, *options, has_storage=True):
        """By default it has both storages, and queries the newer only once it has compacted."""
        super().__init__("pyroscope")
        self.has_storage = has_storage
        http, grpc, gossip, raft = free_ports(4)
        self.url = f"http://127.0.0.1:{http}"
        rings = ["compactor.ring", "distributor.ring", "overrides-exporter.ring", "query-frontend",
                 "query-scheduler.ring", "store-gateway.sharding-ring"]
        addresses = [*(f"{ring}.instance-addr" for ring in rings), "ingester.lifecycler.addr",
                     "segment-writer.lifecycler.addr", "memberlist.bind-addr",
                     "memberlist.advertise-addr", "server.http-listen-address",
                     "server.grpc-listen-address"]
        self.command += [
            *(f"-{name}=127.0.0.1" for name in addresses),
            *(f"-{part}.min-ready-duration=0s"
              for part in ("ingester", "metastore", "segment-writer")),
            *(f"-{part}.address=127.0.0.1:{grpc}" for part in ("metastore", "query-backend")),
            *(f"-metastore.raft.{name}=127.0.0.1:{raft}"
              for name in ("bind-address", "advertise-address", "server-id")),
            f"-server.http-listen-port={http}", f"-server.grpc-listen-port={grpc}",
            f"-memberlist.bind-port={gossip}", f"-memberlist.advertise-port={gossip}",
            "-usage-stats.enabled=false", "-self-profiling.disable-push", "-tracing.enabled=false",
            "-symbolizer.enabled=false", f"-compaction-worker.temp-dir={self.folder}",
            "-compaction-worker.job-poll-interval=500ms",
            f"-target={'all' if has_storage else 'distributor'}",
            "-architecture.storage=v2", *options]

    def _get(self, path, question=None):
        # It otherwise hides the labels that have a dot.
        headers = {"Content-Type": "application/json", "Accept": "*/*; allow-utf8-labelnames=true"}
        body = question and json.dumps(question).encode()
        request = urllib.request.Request(self.url + path, body, headers)
        with _direct.open(request, timeout=TIMEOUT) as response:
            return response.read().decode()

    def is_ready(self):
        time.sleep(0.1)  # It logs each failure.
        try:
            return self._get("/ready")
        except urllib.error.HTTPError as error:
            return not self.has_storage and b"empty ring" in error.read()
        except OSError:
            return False

    def _ask(self, method, **question):
        now = time.time_ns() // 1_000_000
        return json.loads(self._get(f"/querier.v1.QuerierService/{method}",
                                    dict(question, start=now - 7_200_000, end=now + 600_000)))

    def series(self):
        return [{label["name"]: label["value"] for label in series["labels"]}
                for series in self._ask("Series").get("labelsSet", [])]

    def self_values(self, profile_type):
        """By function."""
        graph = self._ask("SelectMergeStacktraces", profileTypeID=profile_type, labelSelector="{}",
                          maxNodes=1_000_000)["flamegraph"]
        values = Counter()
        for level in graph["levels"]:
            numbers = [int(number) for number in level["values"]]
            for own, name in zip(numbers[2::4], numbers[3::4]):
                values[graph["names"][name]] += own
        return +values

    def has_compacted(self):
        """A job's result counts once the next poll has reported it."""
        return self.log.partition("compaction finished successfully")[2].count("polling comp") > 1


class Collector(_Server):
    option = "--otlp"

    def __init__(self):
        super().__init__("otelcol", "otelcol-contrib")
        (port,) = free_ports(1)
        self.url = f"http://127.0.0.1:{port}"
        (self.folder / "config.yaml").write_text(json.dumps({
            "receivers": {"otlp": {"protocols": {"http": {"endpoint": f"127.0.0.1:{port}"}}}},
            "exporters": {"file": {"path": "profiles.json"}},
            "service": {"pipelines": {"profiles": {"receivers": ["otlp"], "exporters": ["file"]}},
                        "telemetry": {"metrics": {"level": "none"}}}}))
        self.command += ["--config=file:config.yaml", "--feature-gates=service.profilesSupport"]

    def is_ready(self):
        return "Everything is ready" in self.log

    def self_values(self):
        """Ends it, so that its file is whole. By "type:unit", and then by function."""
        self.process.terminate()
        assert self.process.wait(TIMEOUT) == 0, self.log
        values = {}
        for request in map(json.loads, (self.folder / "profiles.json").read_text().splitlines()):
            for resource in request["resourceProfiles"]:
                for profile in resource["scopeProfiles"][0]["profiles"]:
                    self._add_profile(values, profile, request["dictionary"])
        return values

    @staticmethod
    def _add_profile(values, profile, tables):
        def name_of(kind):
            return ":".join(tables["stringTable"][kind[key]]
                            for key in ("typeStrindex", "unitStrindex"))

        kind, scale = name_of(profile["sampleType"]), 1
        if kind == "samples:count":
            kind, scale = name_of(profile["periodType"]), int(profile["period"])
        for sample in profile["samples"]:
            leaf = tables["stackTable"][sample["stackIndex"]]["locationIndices"][0]
            function = tables["locationTable"][leaf]["lines"][0]["functionIndex"]
            name = tables["stringTable"][tables["functionTable"][function]["nameStrindex"]]
            values.setdefault(kind, Counter())[name] += int(sample["values"][0]) * scale
