"""Advice follows from the cause that was recorded."""

from pathlib import Path

import pytest

from support import bpfthr
from support.synthetic import frame, sample, wait, write

MS = 1_000_000


def profile_of(*samples, **recording):
    return bpfthr.Profile(write("a.data", list(samples), **recording))


def unnamed(kind, module):
    return sample(["main", frame(None, kind=kind, module=module)], count=100)


@pytest.mark.parametrize("kind, module, words", [
    ("file", "/lib/libz.so", "Install debug symbols"), ("jit", "[jit]", "perf map"),
    ("kernel", "[kernel]", "bpfthr doctor"), ("vdso", "[vdso]", "clock"),
    ("unknown", "[unknown]", "nothing can name")])
def test_missing_names_get_the_remedy_for_their_kind_of_code(kind, module, words):
    (warning,) = profile_of(unnamed(kind, module)).info["warnings"]
    assert words in warning and ("debug symbols" in warning) == (kind == "file")


def test_two_causes_of_missing_names_get_two_remedies():
    (warning,) = profile_of(unnamed("jit", "[jit]"), unnamed("jit", "[jit]"),
                            unnamed("file", "/lib/libjvm.so")).info["warnings"]
    assert "most in [jit]" in warning and "16.7% are unnamed in files. Install" in warning


@pytest.mark.parametrize("kind, module, words", [
    ("file", "/src/app", "build with -g"), ("jit", "[jit]", "its runtime wrote no lines"),
    ("file", "/usr/bin/python3.11", "not of your script"), ("kernel", None, "by function only"),
    ("file", "/usr/lib/libruby-3.1.so", "not of your script"),
    ("file", "/src/perlin", "build with -g")])
def test_missing_lines_get_the_remedy_for_their_kind_of_code(kind, module, words):
    profile = profile_of(sample([frame("work", kind=kind, module=module)]))
    text = " ".join(profile.text("report", "--lines", "work").split())
    assert words in text and ("-g" in text) == ("-g" in words)


def test_a_line_that_was_left_out_is_not_shown_as_free():
    source = Path("w.c").absolute()
    source.write_text("first();\nsecond();\nthird();\n")
    text = profile_of(*(sample([frame("work", file=str(source), line=line)], count=count)
                        for line, count in [(1, 30), (2, 20), (3, 30)])
                      ).text("report", "--lines", "work", "-n", 2)
    assert "second" not in text and "third" in text and "1 more; -n 0 shows all" in text


def test_the_cut_stacks_of_waits_are_not_hidden_by_whole_samples():
    profile = profile_of(sample("main;work", count=1000),
                         sample("read", wait=wait(900 * MS), end="no_unwind_data", time=0))
    assert profile.info["wait_stacks"]["no_unwind_data"] == 1
    for warnings in profile.info["warnings"], profile.json("report", "--wall")["warnings"]:
        assert warnings[0].startswith("100% of the waits' stacks are cut short (no unwind data)")


@pytest.mark.parametrize("runnable_ms, options, words", [
    (10, [], "mostly idle or waiting"), (9700, [], "starved of CPU"),
    (2000, [], "2.00 s waiting for a CPU"),
    (9700, ["--since", "@1700000000.1"], "idle, waiting, or kept from a CPU")])
def test_little_cpu_time_is_put_down_to_what_the_scheduler_saw(runnable_ms, options, words):
    profile = profile_of(sample("spin", count=200), duration=10_000 * MS,
                         runnable_ns=runnable_ms * MS, start_unix_ns=1_700_000_000 * 10**9)
    (warning,) = profile.json("report", *options)["warnings"]
    assert words in warning
