"""Events that are not time, in `top`, the daemon's routes and its pushes."""

import pytest

from support import protobuf
from support.daemon import Daemon
from support.receivers import Collector, Pyroscope, PyroscopeByOtlp
from support.synthetic import CPU_CLOCK, event, sample
from support.unsent import await_delivery, leave_unsent

MS = 1_000_000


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
