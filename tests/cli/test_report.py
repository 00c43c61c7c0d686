"""The views of `report`, on profiles whose every number is known."""

import os
import random
import re
from collections import Counter
from pathlib import Path

import pytest

from support import bpfthr
from support.synthetic import frame, sample, write, write_random

MS = 1_000_000
WEB = {"path": "/docker/4f2a", "container_id": "4f2a" * 16, "container_name": "web",
       "image": "nginx:1.25", "runtime": "docker"}


def profile_of(*samples, **recording):
    return bpfthr.Profile(write("a.data", list(samples), **recording))


@pytest.fixture
def compiler():
    return profile_of(
        sample("main;parse;lex", count=400),
        sample("main;parse;parse;parse;lex", count=100),
        sample("main;parse", count=100),
        sample("main;emit;lex", count=150, tid=101, comm="writer"),
        sample("main;serve", count=250, pid=200, comm="nginx", exe="/usr/sbin/nginx", cgroup=WEB))


def rows_of(profile, by, *keys):
    return [tuple(row[key] for key in keys) for row in profile.json("report", "--by", by)["rows"]]


def nodes_of(profile, *options):
    return [(node["depth"], node["function"], node["total_samples"])
            for node in profile.json("report", *options)["nodes"]]


def test_the_overview_has_all_its_parts(compiler):
    text = compiler.text("report")
    assert "1.00 s of CPU time" in text and "1,000 samples" in text
    assert "app 75.0%, nginx 25.0%" in text and "web 25.0%" in text
    assert re.search(r"^CPU +█{10}", text, re.M)
    assert re.search(r"^65.0% +65.0% +650 +lex +app$", text, re.M)
    assert re.search(r"^Hottest path\n75.0%  main\n60.0%  parse\n40.0%  lex$", text, re.M)


def test_recursion_counts_once(compiler):
    assert ("parse", 100, 600) in rows_of(compiler, "function", "function", "self_samples",
                                          "total_samples")


@pytest.mark.parametrize("columns", [40, 80, 200])
def test_the_overview_is_one_screen_however_bad_the_profile(columns):
    path = write_random("a.data", samples=20000, stacks=3000, depth=200, threads=40,
                        target="make " * 200, lost=[9000, 5, 5, 5, 5, 5, 5, 5],
                        notes=[f"note {n} " * 30 for n in range(20)])
    lines = bpfthr.run("report", "-i", path,
                       env=os.environ | {"COLUMNS": str(columns)}).stdout.splitlines()
    assert 30 < len(lines) <= 40 and max(map(len, lines)) <= columns
    assert "--buffer" in "".join(lines) and "more: see `bpfthr info`" in "".join(lines)


def test_doubts_come_with_remedies():
    text = " ".join(profile_of(
        sample("a;b", count=100, end="copy_limit"),
        sample(["main", frame(None, module="/usr/lib/libz.so.1")], count=100),
        notes=["Run node with --perf-basic-prof."]).text("report").split())
    assert "50.0% of stacks are cut short (copy limit)" in text
    assert "25.0% of frames have no name, most in libz.so.1" in text and "--debug-dir" in text
    assert "Run node with --perf-basic-prof." in text


def test_time_between_recordings_is_not_called_idle():
    Path("day").mkdir()
    for run in 0, 1:
        write(f"day/{run}.data", [sample("main", count=1000)], id=run + 1, duration=1000 * MS,
              start_unix_ns=(1_700_000_000 + 13 * run) * 1000 * MS)
    text = bpfthr.Profile("day").text("report")
    assert "Nothing was being recorded for 12.00 s" in text and "mostly idle" not in text


def test_off_cpu_is_suggested_only_for_an_idle_target(compiler):
    assert "--off-cpu" not in compiler.text("report")
    idle = profile_of(sample("main", count=200), duration=10_000 * MS)
    assert "mostly idle or waiting (it used 2.0% of one core)" in idle.text("report")


def test_an_empty_profile_is_no_error():
    empty = profile_of(duration=10 * MS)
    for view in [], ["--tree"], ["--timeline"], ["--by", "thread"]:
        assert "0 samples" in empty.text("report", *view)
        assert empty.json("report", *view)["samples"] == 0


def test_tables_by_each_dimension(compiler):
    assert rows_of(compiler, "exe", "exe", "self_ns") == [("/usr/bin/app", 750 * MS),
                                                          ("/usr/sbin/nginx", 250 * MS)]
    assert rows_of(compiler, "process", "pid", "self_samples") == [(100, 750), (200, 250)]
    assert rows_of(compiler, "thread", "tid", "comm") == [(100, "app"), (200, "nginx"),
                                                          (101, "writer")]
    assert rows_of(compiler, "comm", "comm", "self_samples")[2] == ("writer", 150)
    assert rows_of(compiler, "module", "module", "total_samples")[0] == ("/usr/bin/app", 750)
    host, web = rows_of(compiler, "container", "container", "self_samples")
    assert host == (None, 750) and web[0]["image"] == "nginx:1.25"
    assert re.search(r"25.0% +250 +web +4f2a4f2a4f2a +nginx:1.25",
                     compiler.text("report", "--by", "container"))


def test_dimensions_combine(compiler):
    rows = rows_of(compiler, "thread,function", "tid", "function", "self_samples")
    assert rows[:3] == [(100, "lex", 500), (200, "serve", 250), (101, "lex", 150)]
    assert (compiler.text("report", "--by", "thread", "--by", "function")
            == compiler.text("report", "--by", "thread,function"))


def test_rows_and_their_order_can_be_chosen(compiler):
    assert [row["function"] for row in compiler.json("report", "-n", 2, "--sort", "total")[
        "functions"]] == ["main", "lex"]
    assert "5 more; -n 0 shows all" in compiler.text("report", "--by", "function", "-n", 1)


def test_trees(compiler):
    assert nodes_of(compiler, "--tree", "--pid", 100, "-n", 5) == [
        (0, "main", 750), (1, "parse", 600), (2, "lex", 400), (1, "emit", 150), (2, "lex", 150)]
    assert nodes_of(compiler, "--callers", "lex", "-n", 4) == [
        (0, "lex", 650), (1, "parse", 500), (2, "main", 400), (1, "emit", 150)]
    assert nodes_of(compiler, "--callees", "parse")[:3] == [
        (0, "parse", 600), (1, "lex", 400), (1, "parse", 100)]
    assert re.search(r"├ parse\n.*│ ├ lex\n.*│ └ parse\n", compiler.text("report", "--tree"))


@pytest.mark.parametrize("seed", range(5))
def test_random_profiles_agree_with_plain_counting(seed):
    dice = random.Random(seed)
    truth = [(dice.randint(1, 3), dice.choices("abcde", k=dice.randint(1, 9)), dice.randint(1, MS))
             for _ in range(200)]
    profile = profile_of(*(sample(stack, pid=pid, value=ns) for pid, stack, ns in truth))
    rows = rows_of(profile, "process,function", "pid", "function", "self_ns", "total_ns")
    assert len(rows) == 15
    for pid, name, self_ns, total_ns in rows:
        assert self_ns == sum(ns for who, stack, ns in truth if who == pid and stack[-1] == name)
        assert total_ns == sum(ns for who, stack, ns in truth if who == pid and name in stack)

    with_a = ["".join(stack) for _, stack, _ in truth if "a" in stack]
    for view, paths in [(["--tree"], ["".join(stack) for _, stack, _ in truth]),
                        (["--callees", "a"], [path[path.index("a"):] for path in with_a]),
                        (["--callers", "a"], [path[path.rindex("a")::-1] for path in with_a])]:
        found, path = {}, ""
        for depth, name, count in nodes_of(profile, *view):
            path = path[:depth] + name
            found[path] = count
        assert found == Counter(path[:end + 1] for path in paths for end in range(len(path)))


def test_a_cut_stack_sits_under_its_reason():
    profile = profile_of(sample("deep;leaf", count=3, end="missing_page"),
                         sample([], end="no_user"))
    assert nodes_of(profile, "--tree") == [(0, "[cut: missing page]", 3), (1, "deep", 3),
                                           (2, "leaf", 3), (0, "[no stack]", 1)]


def test_unnamed_code_is_grouped_by_its_function():
    profile = profile_of(*(sample([frame(None, address=address, function_start=0x1a2b30)])
                           for address in (0x1a2b34, 0x1a2b80)))
    assert rows_of(profile, "function", "function", "self_samples") == [("app+0x1a2b30", 2)]


def test_names_are_short_unless_asked_for_in_full():
    profile = profile_of(sample(["_ZN3Map3getIiEEvT_"]), sample(["_ZN3Map3getIlEEvT_"]))
    assert rows_of(profile, "function", "function", "self_samples") == [("Map::get", 2)]
    assert "Map::get<long>(long)" in profile.text("report", "--full-names")
    assert nodes_of(profile, "--callers", "get") == [(0, "Map::get", 2)]


def test_a_function_that_is_unknown_or_ambiguous_gets_candidates(compiler):
    assert "lex, serve, parse" in bpfthr.refusal("report", "-i", compiler.path, "--callers", "nope")
    assert "serve, parse" in bpfthr.refusal("report", "-i", compiler.path, "--lines", "se")


def test_lines_come_with_their_source(tmp_path):
    source = tmp_path / "a.c"
    source.write_text("int work()\n{\n\tx = a * b;\n\t/* \x1b[2J */\n\thelp();\n}\n")
    os.mkfifo("pipe.c")
    profile = profile_of(
        sample([frame("work", file=str(source), line=3)], count=3),
        sample([frame("work", file=str(source), line=5, inlined=[("help", "b.h", 9)])]),
        sample([frame("other", file="pipe.c", line=1)]), sample("bare"))
    assert [(line["line"], line["self_samples"], line["total_samples"], line["source"])
            for line in profile.json("report", "--lines", "work")["lines"]] == [
        (3, 3, 3, "\tx = a * b;"), (5, 0, 1, "\thelp();")]
    text = profile.text("report", "--lines", "work")
    assert re.search(r"50.0% +3.0 +3 +x = a \* b;\n +4 +/\* \\x1b", text)
    assert "changed since" in text
    assert "source not found" in profile.text("report", "--lines", "other")
    assert "No line information" in profile.text("report", "--lines", "bare")


def test_a_spike_is_found_though_cpu_use_is_flat_and_can_be_cut_out():
    steady = [sample("main;serve;parse", count=3), sample("main;serve;reply")]
    stall = [sample("main;serve;rehash;memcpy", tid=102, comm="w2"),
             sample("main;serve;rehash;malloc", tid=102, comm="w2")]
    profile = profile_of(*steady * 1575, *stall * 100, *steady * 875)
    (spike,) = profile.json("report", "--timeline")["spikes"]
    assert (spike["function"], spike["tid"], spike["total_ns"]) == ("rehash", 102, 200 * MS)
    assert f"--time {spike['time']}  200 ms in rehash" in profile.text("report", "--timeline")
    assert spike["time"] == "6.300s..6.500s"
    assert {s.comm for s in profile.script("--time", spike["time"])} == {"w2"}


def test_a_steady_profile_has_no_spikes_and_its_lanes_add_up():
    dice = random.Random(1)
    profile = profile_of(*(sample(f"main;f{int(dice.expovariate(0.1))}", pid=dice.randint(1, 3))
                           for _ in range(8000)))
    timeline = profile.json("report", "--timeline", "--by", "process")
    assert timeline["spikes"] == []
    assert [sum(column) for column in zip(*(lane["over_time_ns"] for lane in timeline["lanes"]))
            ] == timeline["over_time_ns"]
    assert sum(timeline["over_time_ns"]) == timeline["total_ns"]


@pytest.mark.parametrize("options, words", [
    (["--by", "colour"], '"colour"'), (["--tree", "--callers", "f"], "different views"),
    (["-n", "many"], '"many"'), (["--sort", "up"], '"up"'),
    (["--timeline", "--by", "function"], "lanes"), (["--wall", "--off-cpu"], "different measures"),
    (["--off-cpu"], "record with --off-cpu")])
def test_bad_options_are_named(compiler, options, words):
    assert words in bpfthr.refusal("report", "-i", compiler.path, *options)
