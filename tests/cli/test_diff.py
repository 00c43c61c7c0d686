"""`diff`: times rather than shares, noise, work done, periods and the regression check."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import bpfthr
from support.synthetic import frame, sample, wait, write

MS = 1_000_000
SECOND = 1000 * MS


def profile(name, **counts):
    return write(name, [sample(f"main;{function}", count=count)
                        for function, count in counts.items()])


def compare(*arguments):
    result = json.loads(bpfthr.run("diff", "--json", *arguments).stdout)
    return result["total"], {row["function"]: row for row in result["functions"]}


def test_one_function_getting_faster_leaves_the_others_alone():
    before, after = profile("a", parse=2000, emit=1000), profile("b", parse=500, emit=1020)
    total, functions = compare(before, after)
    assert (total["change_ns"], total["within_noise"]) == (-1480 * MS, False)
    assert functions["parse"]["self"]["change_percent"] == -75
    assert functions["emit"]["self"]["within_noise"]
    assert functions["main"]["total"]["change_ns"] == -1480 * MS
    text = bpfthr.run("diff", before, after).stdout
    assert re.search(r"2000 +500 +-1500 +-75.0% +-1500 +parse .*\n +1000 +1020 +\+20.0 +~ ", text)


def test_different_rates_compare_by_time():
    slow = write("b", [sample("main;parse", count=100, value=10 * MS)], rate_hz=100)
    assert compare(profile("a", parse=1000), slow)[0]["change_ns"] == 0


def test_recursion_counts_once():
    after = write("b", [sample("main;walk;walk;walk", count=10)])
    assert compare(profile("a", walk=10), after)[1]["walk"]["total"]["after_ns"] == 10 * MS


def test_functions_match_across_rebuilds():
    def build(name, function, address):
        place = {"module": f"/{name}/app", "build_id": name * 8}
        library = frame(None, module="/lib/libz.so", build_id="11" * 8, function_start=0x40)
        return write(name, [sample([frame(function, address=address, **place)]),
                            sample([frame(None, address=address + 64, **place)]),
                            sample([frame("main.coldStart", **place)]), sample([library])])

    functions = compare(build("aa", "parse.isra.0", 0x100), build("bb", "parse.part.3", 0x900))[1]
    assert set(functions) == {"parse", "[unnamed in app]", "main.coldStart", "libz.so+0x40"}
    assert all(row["self"]["change_ns"] == 0 for row in functions.values())


def test_per_scales_by_work_done():
    arguments = profile("a", serve=1000), profile("b", serve=1500), "--per", "1000,3000"
    assert compare(*arguments)[0]["change_percent"] == -50
    assert "in us for each unit of work" in bpfthr.run("diff", *arguments).stdout


@pytest.mark.parametrize("after, options, status", [
    ({"a": 1500, "b": 1000}, ["--fail-above", "10"], 3),
    ({"a": 1500, "b": 1000}, ["--fail-above", "30%"], 0),
    ({"a": 1500, "b": 1000}, ["--fail-above", "30", "--focus", "^a$"], 3),
    ({"a": 1500, "b": 1000}, ["--fail-above", "10", "--per", "2,3"], 0),
    ({"a": 1500, "b": 1000}, [], 0),
    ({"a": 1050, "b": 1000}, ["--fail-above", "1"], 0),
    ({"a": 100}, ["--fail-above", "0"], 0),
    ({"a": 100, "fresh": 200}, ["--fail-above", "50", "--focus", "fresh"], 3)])
def test_the_regression_check(after, options, status):
    bpfthr.run("diff", profile("a", a=1000, b=1000), profile("b", **after), *options, status=status)


def runs(side, *noisy, steady):
    return [profile(f"{side}{index}", noisy=count, steady=steady)
            for index, count in enumerate(noisy)]


def test_several_runs_are_judged_by_their_spread():
    before, after = runs("a", 2000, 3000, 4000, steady=900), runs("b", 4000, 5000, steady=1200)
    assert not compare(before[1], after[0])[0]["within_noise"]
    total, functions = compare(*before, "vs", *after)
    assert (total["before_ns"], total["after_ns"]) == (3900 * MS, 5700 * MS)
    # The pooled variance is 2.5 / 3, and t for three degrees of freedom is 5.84.
    assert total["noise_ns"] == pytest.approx(5.84 * (2.5 / 3 * (1 / 3 + 1 / 2)) ** 0.5 * SECOND)
    assert functions["noisy"]["self"]["within_noise"]
    assert not functions["steady"]["self"]["within_noise"]
    result = bpfthr.run("diff", *before, "vs", *after, "--fail-above", 5)
    assert "a0 and 2 more" in result.stdout and "within the runs' spread" in result.stderr
    bpfthr.run("diff", *before, "vs", *after, "--fail-above", 5, "--focus", "steady", status=3)


def test_runs_that_happen_to_agree_still_have_sampling_noise():
    sides = *runs("a", 500, 500, steady=1), "vs", *runs("b", 510, 510, steady=1)
    assert compare(*sides)[0]["within_noise"]


def test_few_samples_are_pointed_out():
    assert "few samples (20 and 30)" in bpfthr.run("diff", profile("a", f=20),
                                                   profile("b", f=30)).stderr
    assert not bpfthr.run("diff", profile("a", f=20), profile("b", f=3000)).stderr


def test_two_periods_of_a_folder():
    Path("day").mkdir()
    for hour, count in (0, 300), (1, 900):
        write(f"day/{hour}.data", [sample("main;serve", count=count)], id=hour + 1,
              start_unix_ns=(1_700_000_000 + 3600 * hour) * SECOND)
    total, _ = compare("day", "--before", "2023-11-14 22:00Z..2023-11-14 23:00Z",
                       "--after", "2023-11-14 23:00Z..")
    assert (total["before_ns"], total["after_ns"]) == (300 * MS, 900 * MS)


def test_periods_of_unequal_length_are_pointed_out():
    day = write("a.data", [sample("main", count=9000)], start_unix_ns=1_700_000_000 * SECOND)
    periods = ["--before", "@1700000000..@1700000002", "--after", "@1700000002..@1700000008"]
    assert "add --per 2.000,6.000" in bpfthr.run("diff", day, *periods).stderr
    assert not bpfthr.run("diff", day, *periods, "--per", "2,6", "--fail-above", 5).stderr


def test_a_profile_that_was_cut_off_does_not_pass_the_check():
    before, after = profile("a", a=1000), profile("b", a=2000)
    after.write_bytes(after.read_bytes()[:60])
    bpfthr.run("diff", before, after)
    assert "cannot judge" in bpfthr.run("diff", before, after, "--fail-above", 5, status=1).stderr
    assert "only CPU samples" not in bpfthr.run("report", "--off-cpu", "-i", after).stderr


def test_nanoseconds_are_no_regression():
    before, after = (write(name, [sample("main", wait=wait(ns))])
                     for name, ns in (("a", SECOND), ("b", SECOND + 3)))
    bpfthr.run("diff", before, after, "--off-cpu", "--fail-above", 0)


def test_waiting_is_a_separate_measure():
    def run(name, ms):
        stack = ["main", "pthread_mutex_lock", frame("schedule", kind="kernel")]
        return write(name, [sample("main", count=50), sample(stack, wait=wait(ms * MS, "lock"))])

    before, after = run("a", 900), run("b", 100)
    assert compare(before, after)[0]["change_ns"] == 0
    total, functions = compare(before, after, "--off-cpu")
    assert total["change_ns"] == functions["pthread_mutex_lock"]["self"]["change_ns"] == -800 * MS
    assert not total["within_noise"]
    assert "run queue" in bpfthr.run("diff", before, after, "--off-cpu").stdout
    assert "run queue" not in bpfthr.run("diff", before, after).stdout


def test_it_draws_a_flame_graph():
    bpfthr.run("diff", profile("a", parse=9), profile("b", emit=9), "-o", "diff.svg")
    assert "emit" in "".join(ElementTree.parse("diff.svg").getroot().itertext())


def test_a_side_that_lost_samples_is_pointed_out():
    lossy = write("b", [sample("main", count=10)], lost=[10])
    assert "figures are too low" in bpfthr.run("diff", profile("a", f=20), lossy).stderr


@pytest.mark.parametrize("arguments, words", [
    ("a", "two profiles"), ("a a a", "two profiles"), ("a a vs", "two profiles"),
    ("vs a a", "two profiles"), ("a missing", "missing"),
    ("a a --per 5", '"5"'), ("a a --per 0,1", '"0,1"'), ("a a --per nan,1", '"nan,1"'),
    ("a a --fail-above lots", '"lots"'), ("a a --fail-above -5", '"-5"'),
    ("a --before 03:00 --after 04:00..", '"03:00"'), ("a a -o a", "the profile itself")])
def test_bad_input(arguments, words):
    profile("a", f=1)
    assert words in bpfthr.refusal("diff", *arguments.split())


@pytest.mark.parametrize("end", ["no_user", "copy_limit"])
def test_a_wait_without_user_code_belongs_to_the_same_function_as_in_a_report(end):
    stack = [frame("kthread", kind="kernel"), frame("schedule", kind="kernel")]
    path = write("a", [sample(stack, end=end, wait=wait(50 * MS), value=50 * MS)])
    report = bpfthr.run("report", "-i", path, "--off-cpu", "--by", "function", "--json").stdout
    first = json.loads(report)["rows"][0]
    _, functions = compare(path, path, "--off-cpu")
    assert functions[first["function"]]["self"]["after_ns"] == first["self_ns"] == 50 * MS
