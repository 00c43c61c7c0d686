"""A gRPC server on loopback that takes the OpenTelemetry eBPF profiler's samples."""

import contextlib
import importlib
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator

from benchmarks.lib.bench import ROOT, require
from benchmarks.lib.process import output

SERVICE = "opentelemetry.proto.collector.profiles.v1development.ProfilesService"


@dataclass(frozen=True)
class Sample:
    pid: int
    frames: list[tuple[str, str]]  # The type and the name of each, innermost first.


@contextlib.contextmanager
def receiver(requests: list[bytes]) -> Iterator[str]:
    """Yields its address."""
    grpc = importlib.import_module("grpc")

    def export(request: bytes, _context: object) -> bytes:
        requests.append(request)
        return b""

    server = grpc.server(ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler(
        SERVICE, {"Export": grpc.unary_unary_rpc_method_handler(export)})])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        server.stop(None)


def frames_of(tables: Any, stack: int) -> Iterator[tuple[str, str]]:
    for index in tables.stack_table[stack].location_indices:
        location = tables.location_table[index]
        attributes = {tables.string_table[each.key_strindex]: each.value.string_value
                      for each in map(tables.attribute_table.__getitem__,
                                      location.attribute_indices)}
        function = tables.function_table[location.lines[0].function_index if location.lines else 0]
        yield attributes["profile.frame.type"], tables.string_table[function.name_strindex]


def samples(requests: list[bytes]) -> Iterator[Sample]:
    output([require("protoc"), "-I", ROOT / "user/export", "--python_out=.", "otlp.proto"])
    sys.path.append(str(Path.cwd()))
    for request in map(importlib.import_module("otlp_pb2").Request.FromString, requests):
        for process in request.resource_profiles:
            pid, = (each.value.int_value for each in process.resource.attributes
                    if each.key == "process.pid")
            for sample in (sample for scope in process.scope_profiles
                           for profile in scope.profiles for sample in profile.samples):
                frames = list(frames_of(request.dictionary, sample.stack_index))
                yield from [Sample(pid, frames)] * len(sample.timestamps_unix_nano)
