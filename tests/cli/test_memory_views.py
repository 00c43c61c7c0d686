"""The readers, on profiles of memory."""

import gzip
import re
from pathlib import Path

import pytest

from support import bpfthr, browser, protobuf
from support.browser import LOOK, keys
from support.synthetic import CPU_CLOCK, MEMORY, block, sample, write

MS, MIB = 1_000_000, 1 << 20


def write_server(path="bpfthr.data", leaks=2):
    """A second: a table is loaded, and freed at 0.6 s. Requests leak, through operator new."""
    return bpfthr.Profile(write(path, [
        *block("main;load;malloc", 50 * MIB, 100 * MS, freed=600 * MS),
        *block("main;parse;malloc", 3 * MIB, 200 * MS, freed=210 * MS),
        *(part for i in range(leaks)
          for part in block("main;serve;_Znwm;malloc", MIB, (300 + 400 * (i % 2) + i) * MS)),
        sample("main;serve", event=2, time=MS, count=100),
    ], events=[*MEMORY, CPU_CLOCK], duration=1000 * MS))


def held(profile, *options):
    rows = profile.json("report", "--event", "held", "--by", "function", *options)["rows"]
    return {row["function"]: row["self_bytes"] // MIB for row in rows if row["self_bytes"]}


def test_the_first_screen_says_what_leaks_who_allocates_and_how_to_see_the_peak():
    profile = write_server()
    screen = profile.text("report")
    assert re.search(r"Held .* peak 53.0 MiB", screen)
    assert re.search(r"Still held at the end: 2.0 MiB\n +100% +2.0 MiB +main > serve\n", screen)
    assert re.search(r"Allocated: 55.0 MiB\n.* 50.0 MiB +main > load\n", screen)
    peak = re.search(r"--time (\S+) shows", screen)[1]
    assert held(profile, "--time", peak) == {"load": 50, "parse": 3}


def test_a_time_has_what_it_allocated_and_kept_and_a_period_all_that_is_held():
    profile = write_server()
    assert held(profile, "--time", "0.25s..0.5s") == {"serve": 1}
    assert held(profile, "--time", "0.05s..0.5s") == {"load": 50, "serve": 1}
    assert held(profile, "--since", "@1700000000.25", "--until", "@1700000000.5") == {
        "load": 50, "serve": 1}


def test_the_allocator_is_folded_away_but_can_be_asked_for():
    profile = write_server()
    assert held(profile, "--all-frames") == {"malloc": 2}
    assert held(profile, "--focus", "malloc") == {"serve": 2}
    assert "serve" in profile.text("report", "--event", "held", "--callers", "malloc")
    assert {sample.names[0] for sample in profile.script("--event", "held")} == {"malloc"}


def test_diff_shows_growth():
    write_server("before", leaks=2), write_server("after", leaks=5)
    text = bpfthr.run("diff", "--event", "held", "before", "after").stdout
    assert re.search(r"2048 +5120 +\+3072 .* serve", text), text


def test_pprof_and_otlp_have_the_usual_types():
    write_server()
    bpfthr.run("export", "-o", "heap.pb.gz"), bpfthr.run("export", "-o", "heap.otlp")
    pprof = protobuf.decode("pprof.Profile", gzip.decompress(Path("heap.pb.gz").read_bytes()))
    otlp = protobuf.decode("otlp.Request", Path("heap.otlp").read_bytes())
    for rows in protobuf.pprof_rows(pprof), protobuf.otlp_rows(otlp):
        assert protobuf.total(rows, "alloc_space") == 55 * MIB
        assert protobuf.total(rows, "inuse_space") == 2 * MIB


@pytest.mark.unsanitized
def test_the_page_shows_memory_over_time_and_what_a_period_kept():
    write_server()
    bpfthr.run("export", "-o", "page.html")
    first, at_end, at_peak = browser.visit(
        "page.html", LOOK, *keys("m"), LOOK, ["dragText", "timeline", "0.0s", "0.5s"], LOOK)
    assert first["total"].startswith("55.0 MiB allocated")
    assert {"Memory held", "up to 53.0 MiB"} <= set(first["timeline"])
    assert at_end["total"].startswith("2.0 MiB held") and at_end["table"][0][2] == "serve"
    assert at_peak["total"].startswith("51.0 MiB held") and at_peak["table"][0][2] == "load"
