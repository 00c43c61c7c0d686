"""The Firefox Profiler's processed format, read by the rules of its version 70."""

import json
from collections import Counter

import pytest

from support import bpfthr
from support.synthetic import CPU_CLOCK, event, frame, sample, wait, write, write_random

MS = 1_000_000


def rows(table):
    columns = {key: column for key, column in table.items() if isinstance(column, list)}
    assert all(len(column) == table["length"] for column in columns.values())
    return [dict(zip(columns, cells)) for cells in zip(*columns.values())]


class Export:
    def __init__(self, *options):
        file = json.loads(bpfthr.run("export", "-f", "firefox", *options).stdout)
        self.meta, self.threads = file["meta"], file["threads"]
        self.strings = file["shared"].pop("stringArray")
        self.tables = {key: rows(table) for key, table in file["shared"].items()}

    def frames(self, index):
        """Root first, each with its function's columns."""
        stack = self.tables["stackTable"][index]
        own = self.tables["frameTable"][stack["frame"]]
        assert 0 <= stack["prefixOffset"] <= index
        callers = self.frames(index - stack["prefixOffset"]) if stack["prefixOffset"] else []
        return [*callers, own | self.tables["funcTable"][own["func"]]]

    def weights(self):
        sums = Counter()
        for thread in self.threads:
            for row in rows(thread["samples"]):
                names = (self.strings[each["name"]] for each in self.frames(row["stack"]))
                sums[thread["samples"]["weightType"], ";".join(names)] += row["weight"]
        return sums

    def category(self, of):
        category = self.meta["categories"][of["category"]]
        return category["name"], category["subcategories"][of["subcategory"]]


@pytest.mark.quick
def test_a_wait_weighs_its_length():
    write("bpfthr.data", [sample("main;work", count=3),
                          sample("main;long", wait=wait(10_000 * MS), value=10_000 * MS),
                          sample("main;short", wait=wait(10_000, "lock"), value=10_000)])
    work = {("tracing-ms", "main;work"): 3}
    waits = {("tracing-ms", "main;long;[waiting: sleep]"): 10_000,
             ("tracing-ms", "main;short;[waiting: lock]"): 0.01}
    assert Export().weights() == work
    assert Export("--off-cpu").weights() == waits
    wall = Export("--wall")
    assert wall.weights() == work | waits
    assert sum(wall.threads[0]["samples"]["threadCPUDelta"]) == 3 * MS


def test_frames_have_categories_modules_and_lines():
    stack = [frame("main", file="main.c", line=9), frame("hot", kind="jit", module="[jit]"),
             frame("schedule", kind="kernel")]
    write("bpfthr.data", [sample(stack, end="copy_limit", wait=wait(MS, "disk"), value=MS)])
    export = Export("--off-cpu")
    frames = export.frames(export.threads[0]["samples"]["stack"][0])
    assert [export.category(each) for each in frames] == [
        ("Other", "Other"), ("User", "Other"), ("JIT", "Other"), ("Kernel", "Other"),
        ("Waiting", "disk")]
    cut, main = frames[:2]
    assert (cut["resource"], cut["source"], cut["line"]) == (-1, None, None)
    assert export.strings[export.tables["resourceTable"][main["resource"]]["name"]] == "app"
    assert export.strings[export.tables["sources"][main["source"]]["filename"]] == "main.c"
    assert main["line"] == 9


def test_threads_come_heaviest_first_with_their_execs():
    write("bpfthr.data",
          [sample("a", exe="/bin/sh", comm="sh", count=2), sample("b", count=3),
           sample("c", tid=101, comm="io", count=9)],
          programs={(100, "/usr/bin/app"): {"from_exec": True, "exec_thread": (100, 100),
                                            "start": 2 * MS, "arguments": ["app", "-v"]}})
    export = Export()
    assert [(each["name"], each["pid"], each["tid"], each["isMainThread"])
            for each in export.threads] == [("io", "100", "101", False),
                                            ("app", "100", "100", True)]
    assert not rows(export.threads[0]["markers"])
    (marker,) = rows(export.threads[1]["markers"])
    assert (export.strings[marker["name"]], marker["startTime"]) == ("exec", 2)
    assert marker["data"] == {"type": "exec", "exe": "/usr/bin/app", "command": "app -v"}
    assert not any(rows(each["markers"]) for each in Export("--time", "3ms..9ms").threads)


def test_processes_that_had_one_pid_stay_apart(tmp_path):
    (tmp_path / "folder").mkdir()
    for number in (1, 2):
        write(f"folder/{number}.data", [sample("work")], id=number,
              start_unix_ns=number * 10**18 // 2, boot_id=str(number))
    assert [(each["pid"], each["tid"], each["isMainThread"])
            for each in Export("-i", "folder").threads] == [("100", "100", True),
                                                            ("100.1", "100.1", True)]


def test_each_event_is_weighed_in_its_own_unit():
    write("bpfthr.data", [sample("work", count=3), sample("fault", event=1, value=7, count=2),
                          sample("allocate", event=2, value=4096)],
          events=[CPU_CLOCK, event("page-faults"), event("allocations", "bytes")])
    assert Export().weights() == {("tracing-ms", "work"): 3}
    assert Export("--event", "page-faults").weights() == {("samples", "fault"): 14}
    assert Export("--event", "allocations").weights() == {("bytes", "allocate"): 4096}


def test_it_has_the_stacks_of_folded_output_in_order_of_time():
    write_random("bpfthr.data", samples=3000, stacks=200, depth=12)
    filters = ["--time", "0.5s..2.5s", "--ignore", "function_1.$"]
    folded = Counter()
    for line in bpfthr.run("export", "-f", "folded", *filters).stdout.splitlines():
        stack, count = line.split(";", 1)[1].rsplit(" ", 1)
        folded["tracing-ms", stack] += int(count)
    export = Export(*filters)
    assert len(folded) > 50 and export.weights() == folded
    assert (export.meta["profilingStartTime"], export.meta["profilingEndTime"]) == (500, 2500)
    for thread in export.threads:
        assert thread["samples"]["time"] == sorted(thread["samples"]["time"])
