"""Events that are not time: every reader shows their unit, and none adds two of them."""

import gzip
import json
import re
from pathlib import Path

import pytest

from support import bpfthr, browser, protobuf
from support.synthetic import CPU_CLOCK, event, sample, wait, write

MS = 1_000_000
FAULTS, WRITES = event("page-faults", period=10), event("syscalls:sys_enter_write", period=1)
ALLOCATED = event("allocated", "bytes", period=4096)
VIEWS = ["", "--by process", "--by function", "--tree", "--callers touch", "--callees main",
         "--lines touch", "--timeline"]


@pytest.fixture
def profile():
    """12,340 faults, 50 ms of CPU time, 7 writes, 3 MiB and 300 ms of waiting, in that order."""
    return bpfthr.Profile(write("bpfthr.data", [
        sample("main;touch", count=1000, value=10),
        sample("main;load", count=234, value=10, tid=101, comm="io"),
        sample("main;spin", count=50, event=1),
        sample("main;log", count=7, event=2, value=1),
        sample("main;touch", count=3, event=3, value=1 << 20),
        sample("main;take", wait=wait(300 * MS, "lock")),
    ], events=[FAULTS, CPU_CLOCK, WRITES, ALLOCATED], duration=2000 * MS))


def faults(path, count, value=1, **recording):
    return write(path, [sample("main;touch", count=count, value=value)],
                 events=[event("page-faults", period=value)], **recording)


def exported(kind, *options):
    bpfthr.run("export", "-f", kind, "-o", "out", *options)
    return Path("out").read_bytes()


@pytest.mark.parametrize("view", VIEWS)
def test_a_report_is_of_the_first_event_and_names_the_others(profile, view):
    text = profile.text("report", *view.split())
    assert "12,340 page-faults in 2.00 s" in text and "CPU" not in text and "cores" not in text
    assert "cpu-clock, syscalls:sys_enter_write, allocated, off-cpu" in " ".join(text.split())
    assert re.search(r"\b(10,000|12,340)\b", text.split("--event")[1])
    report = profile.text("report", "--json", *view.split())
    assert set(re.findall(r'"(\w+)_ns"', report)) <= {"from", "to", "duration", "slot"}
    expected = {"event": "page-faults", "value_unit": "count", "total_count": 12340}
    assert expected.items() <= json.loads(report).items()


@pytest.mark.parametrize("options, words, key, total", [
    ("--event cpu-clock", "50 ms of CPU time", "total_ns", 50 * MS),
    ("--on-cpu", "50 ms of CPU time", "total_ns", 50 * MS),
    ("--wall --show-idle", "350 ms of wall time", "total_ns", 350 * MS),
    ("--event off-cpu --show-idle", "300 ms of waiting time", "total_ns", 300 * MS),
    ("-e syscalls:sys_enter_write", "7 syscalls:sys_enter_write", "total_count", 7),
    ("--event Allocated", "3.0 MiB allocated", "total_bytes", 3 << 20)])
def test_an_event_is_chosen_by_name(profile, options, words, key, total):
    assert words in profile.text("report", *options.split())
    assert profile.json("report", *options.split())[key] == total


@pytest.mark.parametrize("reader", ["report", "script", "info", "threads", "export -f folded",
                                    "diff bpfthr.data bpfthr.data"])
def test_a_wrong_event_is_answered_with_those_present(profile, reader):
    assert "page-faults, cpu-clock, syscalls:sys_enter_write, allocated, off-cpu" in (
        bpfthr.refusal(*reader.split(), "--event", "faults"))


def test_time_is_not_made_of_other_events(profile):
    assert "not a time" in bpfthr.refusal("report", "--wall", "--event", "page-faults")
    assert "Choose one" in bpfthr.refusal("report", "--off-cpu", "--event", "page-faults")
    faults("bpfthr.data", 20, off_cpu=True)
    for option in "--on-cpu", "--wall":
        assert "has no CPU time" in bpfthr.refusal("report", option)
    assert profile.json("report")["warnings"] == []
    faults("bpfthr.data", 20, duration=5000 * MS)
    assert profile.json("report")["warnings"] == profile.info["warnings"] == []


def test_script_has_every_event(profile):
    sums = {}
    for each in profile.samples:
        key = each.event, each.value_unit
        sums[key] = sums.get(key, 0) + each.value
        assert each.weight_ns == (each.value if each.value_unit == "nanoseconds" else None)
    assert sums == {("page-faults", "count"): 12340, ("cpu-clock", "nanoseconds"): 50 * MS,
                    ("syscalls:sys_enter_write", "count"): 7, ("allocated", "bytes"): 3 << 20,
                    ("off-cpu", "nanoseconds"): 300 * MS}
    assert len(profile.script("--event", "allocated")) == 3
    assert profile.text("script").count("  1.0 MiB allocated\n") == 3


def test_info_and_threads_keep_events_apart(profile):
    assert [(each["event"], each["period"], each["samples"], each["value"])
            for each in profile.info["events"]] == [
        ("page-faults", 10, 1234, 12340), ("cpu-clock", None, 50, 50 * MS),
        ("syscalls:sys_enter_write", 1, 7, 7), ("allocated", 4096, 3, 3 << 20)]
    assert profile.info["cpu_ns"] == profile.info["activity_ns"]["running"] == 50 * MS
    assert "1,234: 12,340 page-faults" in profile.text("info")
    (process,) = profile.json("threads")["processes"]
    assert (process["cpu_ns"], process["value"]) == (50 * MS, 12340)
    assert [thread["value"] for thread in process["threads"]] == [10000, 2340]
    assert re.search(r" 50 .* 3\.0 MiB .*100 ", profile.text("threads", "--event", "allocated"))


def test_a_burst_of_a_count_is_a_spike():
    path = write("a", [sample("main;steady", count=2000, value=1),
                       *[sample("main;burst", time=700 * MS + i, value=1) for i in range(300)]],
                 events=[WRITES])
    (spike,) = bpfthr.Profile(path).json("report", "--timeline")["spikes"]
    assert spike["stack"][0] == "burst" and 300 <= spike["total_count"] < 400


def test_a_folder_joins_events_by_name(profile):
    write("later.data", [sample("main;spin", count=5), sample("main;touch", event=1, value=60)],
          events=[CPU_CLOCK, FAULTS], id=2, start_unix_ns=1700000100 * 10**9)
    folder = bpfthr.Profile(".")
    assert folder.json("report")["total_count"] == 12400
    assert folder.json("report", "--on-cpu")["total_ns"] == 55 * MS


def test_diff_compares_like_with_like(profile):
    before, after = faults("before", 100), faults("after", 103)
    result = json.loads(bpfthr.run("diff", before, after, "--json").stdout)
    assert result["event"] == "page-faults" and not result["total"]["within_noise"]
    assert {"before_count": 100, "after_count": 103, "noise_count": 0}.items() <= (
        result["total"].items())
    text = bpfthr.run("diff", before, after, "-o", "diff.svg").stdout
    assert text.startswith("page-faults\n") and re.search(r"\+3 +\+3\.0%", text)
    assert "100 before, 103 after: +3" in Path("diff.svg").read_text()
    sampled = bpfthr.run("diff", faults("a", 100, 50), faults("b", 103, 50), "--json").stdout
    assert json.loads(sampled)["total"]["within_noise"]

    timed = write("timed", [sample("main;spin", count=40)])
    assert re.search("page-faults.*CPU time", bpfthr.refusal("diff", before, timed))
    assert "--event" in bpfthr.refusal("diff", profile.path, timed)
    chosen = bpfthr.run("diff", profile.path, timed, "--event", "cpu-clock", "--json").stdout
    assert json.loads(chosen)["total"]["change_ns"] == -10 * MS


def test_exports_of_one_event_have_its_unit(profile):
    result = bpfthr.run("export", "-f", "folded")
    assert result.stdout == "app;main;touch 10000\nio;main;load 2340\n"
    assert "cpu-clock" in result.stderr
    assert exported("folded", "--event", "allocated") == b"app;main;touch 3145728\n"
    assert exported("folded", "--on-cpu") == b"app;main;spin 50\n"
    assert b"12,340 page-faults over" in exported("svg")
    assert b"3 samples, 3.0 MiB, 100%" in exported("svg", "--event", "allocated")
    assert exported("perf-script").count(b": 10 page-faults:\n") == 1234
    for name, units, total in [("page-faults", ("count", "none", "samples"), 12340),
                               ("allocated", ("bytes", "bytes", "bytes"), 3 << 20)]:
        pprof = protobuf.decode("pprof.Profile", gzip.decompress(exported("pprof", "-e", name)))
        assert [pprof["string_table"][kind.unit] for kind in pprof["sample_type"]] == [units[0]]
        kind = name.replace("allocated", "alloc_space")
        assert protobuf.total(protobuf.pprof_rows(pprof), kind) == total
        threads = json.loads(exported("speedscope", "-e", name))["profiles"]
        assert {thread["unit"] for thread in threads} == {units[1]}
        assert sum(sum(thread["weights"]) for thread in threads) == total
        firefox = json.loads(exported("firefox", "-e", name))
        tracks = [thread["samples"] for thread in firefox["threads"]]
        assert {track["weightType"] for track in tracks} == {units[2]}
        assert sum(sum(track["weight"]) for track in tracks) == total


def test_otlp_has_a_profile_for_each_event(profile):
    rows = protobuf.otlp_rows(protobuf.decode("otlp.Request", exported("otlp")))
    totals = {"page-faults": 12340, "cpu": 50 * MS, "syscalls:sys_enter_write": 7,
              "alloc_space": 3 << 20, "off_cpu": 300 * MS}
    assert {kind: protobuf.total(rows, kind) for kind in totals} == totals


@pytest.mark.unsanitized
def test_the_page_has_each_event_in_its_unit(profile):
    bpfthr.run("export", "-o", "page.html")
    first, cpu, allocated, waits = browser.visit(
        "page.html", ["hoverText", "flame", "touch"], ["look"], ["press", "m"], ["look"],
        ["select", "#measure", "allocated"], ["look"],
        ["select", "#measure", "Off-CPU time"], ["look"])
    assert first["total"] == "12,340 page-faults in 1,234 samples"
    assert first["tooltip"][1] == "Total 10,000 (81.0%), self 10,000 (81.0%)"
    assert any(re.fullmatch(r"up to [\d,]+/s", text) for text in first["timeline"])
    assert cpu["total"] == "50 ms of CPU time in 50 samples" and "touch" not in cpu["flame"]
    assert allocated["total"] == "3.0 MiB allocated in 3 samples"
    assert waits["total"] == "300 ms off CPU in 1 wait"
