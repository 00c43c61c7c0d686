"""Events that are not time, in `top`, the daemon's routes and its pushes."""

import gzip
import json
import re

import pytest

from support import bpfthr, protobuf
from support.daemon import Daemon
from support.receivers import Collector, Pyroscope, PyroscopeByOtlp
from support.synthetic import CPU_CLOCK, event, sample
from support.terminal import Terminal
from support.unsent import await_delivery, leave_unsent

MS = 1_000_000
EVENTS = ["-e", "page-faults", "-e", "cpu-clock"]
FAULTING = ["/usr/bin/python3", "-c", "import mmap\nwhile True: mmap.mmap(-1, 1 << 16).write(b'x')"]


@pytest.mark.parametrize("kind", [Pyroscope, PyroscopeByOtlp, Collector])
def test_each_event_is_pushed_as_a_type_of_its_own(spawn, monkeypatch, kind):
    monkeypatch.setenv("no_proxy", "*")
    mark = leave_unsent(kind, "a", [sample("main;touch", count=30, value=10),
                                    sample("main;touch", count=5, event=1),
                                    sample("main;touch", count=7, event=2, value=1)],
                        events=[event("page-faults"), CPU_CLOCK, event("syscalls:sys_enter_write")])
    with kind() as receiver, Daemon("-p", spawn(["sleep", "1000"]).pid, receiver.option,
                                    receiver.url, folder="dir"):
        await_delivery(mark)
    totals = {"page_faults": 300, "cpu": 5 * MS, "syscalls_sys_enter_write": 7}
    assert {name: protobuf.total(receiver.rows, name) for name in totals} == totals
    assert all("samples" not in row.values or "cpu" in row.values for row in receiver.rows)


def test_the_daemon_serves_the_event_that_is_asked_for(spawn):
    with Daemon(*EVENTS, "-p", spawn(FAULTING).pid) as daemon:
        for query, types in [("seconds=1", {"page-faults"}),
                             ("since=1m&event=cpu-clock", {"samples", "cpu"})]:
            body = daemon.get(f"/debug/pprof/profile?{query}").body
            rows = protobuf.pprof_rows(protobuf.decode("pprof.Profile", gzip.decompress(body)))
            assert set(rows[0].values) == types
        response = daemon.get("/?event=cycles")
    assert response.status == 404 and b"page-faults, cpu-clock" in response.body


def test_top_keeps_events_apart(spawn):
    pid = spawn(FAULTING).pid
    lines = bpfthr.run("top", *EVENTS, "--json", "-p", pid, "-d", 1).stdout.splitlines()
    last = json.loads(lines[-1])
    (cpu,) = last["other_events"]
    assert (last["event"], cpu["event"]) == ("page-faults", "cpu-clock")
    assert sum(row["self_count"] for row in last["threads"]) == last["total_count"] > 0
    assert sum(row["self_ns"] for row in cpu["threads"]) == cpu["total_ns"] > 0
    with Terminal("top", *EVENTS, "-p", pid) as terminal:
        terminal.wait_for(lambda text: re.search(r"Functions: page-faults.*\d/s", text, re.S))
        terminal.press("e")
        assert "CPU ms" in terminal.wait_for("Functions: CPU time")
        terminal.press("q")
        terminal.wait()
