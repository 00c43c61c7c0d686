"""The daemon pushing to real servers, where they are installed: they must hold what `report` shows.
"""

from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from support import bpfthr
from support.environment import program, wait_until
from support.real_servers import Collector, Pyroscope
from support.synthetic import sample, write_random
from support.unsent import await_delivery, daemon_starter, leave_unsent, mark_unsent

pytestmark = pytest.mark.unsanitized

HOUR = 3600 * 10**9
CPU = "process_cpu:cpu:nanoseconds:cpu:nanoseconds"
WAITS = {"--pyroscope": "process_cpu:off_cpu:nanoseconds:off_cpu:nanoseconds",
         "--otlp": "off_cpu:off_cpu:nanoseconds::"}
each_option = pytest.mark.parametrize("option", ["--pyroscope", "--otlp"])


@pytest.fixture
def daemon(spawn, monkeypatch):
    return daemon_starter(spawn, monkeypatch)


def leave_files(route):
    """A real recording, one that must be split, a long one, and many units. The last one's mark."""
    mark_unsent(route, "a")
    bpfthr.record(["sh", "-c", f"sleep 0.1; {program('spin')} 100"], "--off-cpu", output="dir/a")
    leave_unsent(route, "b", make=write_random, samples=30_000, stacks=30_000, depth=6,
                 functions=500)
    leave_unsent(route, "c", [sample("main;long")], age=2 * HOUR, duration=2 * HOUR)
    return leave_unsent(route, "d", [
        sample(f"main;unit{pid}", pid=pid, count=pid, cgroup={"path": f"/{pid}",
                                                              "unit": f"{pid}.service"})
        for pid in range(1, 201)])


def reported(*options, names="abcd"):
    return [bpfthr.Profile(Path("dir", name)).json("report", "-n", 0, *options) for name in names]


def assert_holds_what_is_reported(cpu, waits):
    reports = reported()
    assert cpu.total() == sum(report["total_ns"] for report in reports)
    assert waits.total() == reported("--off-cpu", "--show-idle", names="a")[0]["total_ns"] > 0
    wanted = Counter()
    for report in reports[1:]:
        for row in report["functions"]:
            wanted[row["function"]] += row["self_ns"]
    assert {name: cpu[name] for name in wanted} == wanted and cpu["witness_spin"]


@each_option
@pytest.mark.parametrize("older", [[], ["-architecture.storage=v1", "-write-path=ingester"]],
                         ids=["v2", "v1"])
def test_pyroscope_holds_what_is_reported(daemon, option, older):
    with Pyroscope(*older) as server:
        route = SimpleNamespace(option=option, url=server.url)
        mark = leave_files(route)
        with daemon(route, "--label", "service_name=all"):
            await_delivery(mark)
        # The newer storage drops duplicates only now; the older one does in each query.
        wait_until(lambda: older or server.has_compacted(), "it compacts")
        assert_holds_what_is_reported(server.self_values(CPU), server.self_values(WAITS[option]))
        keys = {key for labels in server.series() for key in labels}
    if not older:  # That one lists no label with a dot.
        assert keys & {"exe", "process.executable.path"}
        assert not any("thread" in key or "pid" in key for key in keys)


@each_option
def test_pyroscopes_limits_lose_only_what_is_too_old(daemon, option):
    with Pyroscope("-distributor.ingestion-burst-size-mb=0.03",
                   "-validation.max-profile-stacktrace-samples=100") as server:
        route = SimpleNamespace(option=option, url=server.url)
        leave_unsent(route, "a", [sample("old", count=3)], age=2 * HOUR)
        mark = leave_unsent(route, "b", make=write_random, samples=1000, stacks=500)
        with daemon(route) as running:
            await_delivery(mark)
            assert "push rate limit" in running.messages and "ingestion window" in running.messages
            assert running.metrics()[
                f'bpfthr_push_rejected_samples_total{{protocol="{option[2:]}"}}'] == 3
        assert server.self_values(CPU).total() == reported(names="b")[0]["total_ns"]


@each_option
def test_pyroscopes_outage_is_waited_out(daemon, option):
    with Pyroscope(has_storage=False) as server:
        route = SimpleNamespace(option=option, url=server.url)
        mark = leave_unsent(route, "a", [sample("main")])
        with daemon(route) as running:
            running.wait_for_message("answered 422" if option == "--pyroscope" else "answered 500")
            assert "not yet sent" in running.stop().messages and mark.exists()


def leave_page_faults(route):
    """Returns its mark and its count."""
    mark = mark_unsent(route, "faults")
    profile = bpfthr.record(["/usr/bin/python3", "-c", "b'x' * 10**7"], "-e", "page-faults",
                            output="dir/faults")
    return mark, sum(fault.value for fault in profile.samples)


@each_option
def test_pyroscope_files_a_count_under_its_own_type(daemon, option):
    with Pyroscope() as server:
        route = SimpleNamespace(option=option, url=server.url)
        mark, count = leave_page_faults(route)
        with daemon(route):
            await_delivery(mark)
        kind = "page_faults:page_faults:count:page_faults:count"
        assert {labels["__profile_type__"] for labels in server.series()} == {kind}
        assert server.self_values(kind).total() == count > 0


def test_the_collector_passes_on_what_is_reported(daemon):
    with Collector() as server:
        leave_files(server)
        mark, count = leave_page_faults(server)
        with daemon(server):
            await_delivery(mark)
        values = server.self_values()
    assert_holds_what_is_reported(values["cpu:nanoseconds"], values["off_cpu:nanoseconds"])
    assert values["page_faults:count"].total() == count > 0
