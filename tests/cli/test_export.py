"""Each format, read back by its real consumer where there is one."""

import gzip
import json
import os
import pty
import re
import resource
import subprocess
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import bpfthr, browser, protobuf
from support.environment import require
from support.synthetic import frame, sample, wait, write, write_random

MS = 1_000_000
SVG = "{http://www.w3.org/2000/svg}"
FORMATS = ["folded", "pprof", "speedscope", "firefox", "perf-script", "svg", "html", "otlp"]
WEB = {"path": "/docker/4f2a", "container_id": "4f2a" * 16, "container_name": "web"}
PARSE = frame("parse", file="parse.c", line=41, inlined=[("peek", "lex.h", 7)], build_id="ab12")
HOSTILE = ["a;b", "two words", "line\nbreak", "\"it's\"\\", "</script><!--<script>", "\x1b[2Jwiped",
           b"bad\xff\xfe", "pool 2", "(anonymous)::f", "a->b", "<b>&amp;\uffff", "#", "{x", " ",
           "f (g)", "1 2/3 4.5: x:"]


@pytest.fixture
def mixed():
    """55 ms of CPU time and 300 ms of waiting."""
    write("bpfthr.data", [
        sample(["main", PARSE], count=30),
        sample(["main", "emit", frame("do_write", kind="kernel")], count=12),
        sample(["run", frame(None, address=0x1234, function_start=0x1200)], count=8, tid=101,
               comm="io"),
        sample("deep", end="copy_limit", count=5, pid=200, comm="nginx", exe="/nginx", cgroup=WEB),
        sample("main;take", wait=wait(300 * MS, "lock"), value=300 * MS),
    ])


STACKS = {("main", "parse", "peek"): 30, ("main", "emit", "do_write"): 12, ("run", "app+0x1200"): 8,
          ("[cut: copy limit]", "deep"): 5}
WAIT = ("main", "take", "[waiting: lock]")


def export(kind, *options):
    bpfthr.run("export", "-f", kind, "-o", f"out.{kind}", *options)
    return Path(f"out.{kind}")


def folded(*options):
    lines = export("folded", *options).read_text().splitlines()
    return [(tuple(stack.split(";")), int(count))
            for stack, count in (line.rsplit(" ", 1) for line in lines)]


def pprof_rows(*options):
    plain = gzip.decompress(export("pprof", *options).read_bytes())
    return protobuf.pprof_rows(protobuf.decode("pprof.Profile", plain))


def otlp_rows(*options):
    return protobuf.otlp_rows(
        protobuf.decode("otlp.Request", export("otlp", *options).read_bytes()))


def go_pprof(path, *options):
    result = subprocess.run([require("go"), "tool", "pprof", *options, path], check=True,
                            capture_output=True, text=True)
    assert all("as range" in line for line in result.stderr.splitlines())
    return result.stdout


def perf_samples(*options):
    """(header's fields, frames root first), by patterns as strict as those of its readers."""
    text = export("perf-script", *options).read_text()
    assert text.endswith("\n\n")
    for block in text[:-2].split("\n\n"):
        header, *lines = block.split("\n")
        fields = re.fullmatch(r"([^\s#{]\S+) (\d+)/(\d+) \[\d+\] ([\d.]+): (\d+) (\S+):", header)
        frames = [re.fullmatch(r"\s+[0-9a-f]+ ([^ (].*?)(\+0x\w+)? \([^\s)]+\)", line)[1]
                  for line in lines]
        yield fields.groups(), tuple(reversed(frames))


def svg_boxes(path):
    """(name, details, rectangle)"""
    return [(*group.find(SVG + "title").text.split("\n"), group.find(SVG + "rect").attrib)
            for group in ElementTree.parse(path).iter(SVG + "g")]


@pytest.mark.quick
def test_folded_counts_samples_under_thread_names(mixed):
    assert bpfthr.run("export", "-f", "folded").stdout == (
        "app;main;emit;do_write 12\n"
        "app;main;parse;peek 30\n"
        "io;run;app+0x1200 8\n"
        "nginx;[cut: copy limit];deep 5\n")


def test_folded_follows_time_where_the_rate_changed():
    write("bpfthr.data", [sample("often", count=40), sample("seldom", count=10, value=4 * MS)])
    assert folded() == [(("app", "often"), 40), (("app", "seldom"), 40)]


def test_go_reads_pprof_with_lines_inlining_and_labels(mixed):
    path = export("pprof")
    top = go_pprof(path, "-top", "-lines", "-unit=ms")
    assert "File: app" in top and "of 55ms total" in top
    assert re.search(r"30ms .* peek lex.h:7 \(inline\)", top) and "parse parse.c:41" in top
    assert "of 55 total" in go_pprof(path, "-top", "-sample_index=samples")
    for label, ms in [("pid=100", 50), ("tid=101", 8), ("thread=io", 8), ("container=web", 5)]:
        assert f"accounting for {ms}ms" in go_pprof(path, "-top", f"-tagfocus={label}")
    assert {tuple(row.stack): row.values["samples"] for row in pprof_rows()} == STACKS


def test_otlp_has_a_resource_for_each_service(mixed):
    rows = {tuple(row.stack): row for row in otlp_rows("--on-cpu")}
    assert {stack: row.values["cpu"] / MS for stack, row in rows.items()} == STACKS
    assert rows["run", "app+0x1200"].labels.items() >= {
        "service.name": "app", "process.pid": 100, "thread.id": 101, "thread.name": "io"}.items()
    assert rows["[cut: copy limit]", "deep"].labels.items() >= {
        "service.name": "web", "container.id": WEB["container_id"]}.items()


def test_perf_script_has_every_sample_in_order(mixed):
    samples = list(perf_samples())
    assert Counter(stack for _, stack in samples) == STACKS
    assert {header[4:] for header, _ in samples} == {(str(MS), "cpu-clock")}
    times = [float(header[3]) for header, _ in samples]
    assert times == sorted(times)


def test_svg_widths_follow_time(mixed):
    boxes = {name: (details, box) for name, details, box in svg_boxes(export("svg"))}
    assert boxes["all"][0].startswith("55 samples") and boxes["peek"][0].startswith("30 samples")
    left, width = ({name: float(box[key]) for name, (_, box) in boxes.items()}
                   for key in ("x", "width"))
    assert width["parse"] / width["all"] == pytest.approx(30 / 55, abs=0.002)
    assert left["parse"] == pytest.approx(left["emit"] + width["emit"], abs=1)


def test_an_svg_of_deep_recursion_is_bounded_and_marks_what_it_leaves_out():
    write("bpfthr.data", [sample([f"branch_{index}", *["recurse" * 40] * 250])
                          for index in range(200)])
    path = export("svg")
    boxes = svg_boxes(path)
    assert path.stat().st_size < 4 << 20
    assert sum(name.startswith("branch_") for name, *_ in boxes) == 200
    assert sum(name == "[1 not drawn]" for name, *_ in boxes) == 200


def test_diff_svg_colours_changes_and_keeps_what_has_gone():
    write("a", [sample("main;gone", count=500), sample("main;same", count=500)])
    write("b", [sample("main;new", count=900), sample("main;same", count=505)])
    bpfthr.run("diff", "a", "b", "-o", "diff.svg")
    boxes = {name: (details, bytes.fromhex(box["fill"][1:]))
             for name, details, box in svg_boxes("diff.svg")}
    redness = {name: colour[0] - colour[2] for name, (_, colour) in boxes.items()}
    assert redness["new"] > 100 and redness["gone"] < -100 and abs(redness["same"]) < 10
    assert "noise" in boxes["same"][0] and "+900 ms" in boxes["new"][0]


def test_waiting_is_a_separate_measure(mixed):
    assert folded("--off-cpu") == [(("app", *WAIT), 300_000)]
    assert sum(count for _, count in folded("--wall")) == 355_000
    assert "of 300ms total" in go_pprof(export("pprof", "--off-cpu"), "-top")
    both = pprof_rows("--wall")
    totals = [protobuf.total(both, kind) / MS for kind in ("cpu", "off_cpu", "wall")]
    assert totals == [55, 300, 355]
    assert [protobuf.total(otlp_rows(), kind) / MS for kind in ("cpu", "off_cpu")] == [55, 300]
    assert [(header[4:], stack) for header, stack in perf_samples("--off-cpu")] == [
        ((str(300 * MS), "off-cpu"), WAIT)]
    (profile,) = json.loads(export("speedscope", "--off-cpu").read_text())["profiles"]
    assert profile["weights"] == [300 * MS] and "waiting" in profile["name"]
    assert svg_boxes(export("svg", "--off-cpu"))[-1][0] == WAIT[-1]


def test_totals_agree_under_filters():
    write_random("bpfthr.data", samples=3000, stacks=200, depth=12)
    filters = ["--time", "0.5s..2.5s", "--ignore", "function_1.$", "--comm", "worker-[0-5]"]
    count = len(bpfthr.Profile("bpfthr.data").script(*filters))
    assert 1000 < count < 2000
    speedscope = json.loads(export("speedscope", *filters).read_text())
    assert sum(count for _, count in folded(*filters)) == count
    assert protobuf.total(pprof_rows(*filters), "samples") == count
    assert protobuf.total(otlp_rows(*filters), "cpu") == count * MS
    assert sum(sum(profile["weights"]) for profile in speedscope["profiles"]) == count * MS
    assert len(list(perf_samples(*filters))) == count
    assert svg_boxes(export("svg", *filters))[0][1].startswith(f"{count:,} samples")
    assert f'"count": {count}}}' in export("html", *filters).read_text()


def write_hostile():
    write("bpfthr.data", [
        sample([frame("main", module="/opt/my app (old)/x"), frame(name, module=name, file=name)],
               comm=name, pid=100 + index, exe=name, cgroup=WEB | {"container_name": name}, count=3)
        for index, name in enumerate(HOSTILE)], target=HOSTILE[4])


def test_hostile_names_change_no_total_or_depth():
    write_hostile()
    kept = sorted(name if isinstance(name, str) else "bad\ufffd\ufffd" for name in HOSTILE)
    assert [(len(stack), count) for stack, count in folded()] == [(3, 3)] * len(HOSTILE)
    assert not any(re.search(r" \d+$|^ | $", stack[-1]) for stack, _ in folded())
    assert [len(stack) for _, stack in perf_samples()] == [2] * 3 * len(HOSTILE)
    assert sorted(row.stack[1] for row in pprof_rows()) == kept
    assert sorted(row.labels["thread"] for row in pprof_rows()) == kept
    assert sorted(row.stack[1] for row in otlp_rows()) == kept
    assert f"of {3 * len(HOSTILE)}ms total" in go_pprof("out.pprof", "-top")
    assert len(svg_boxes(export("svg"))) == 1 + 3 * len(HOSTILE)
    for kind in ("folded", "perf-script", "svg", "speedscope", "firefox", "html"):
        assert "\x1b" not in export(kind).read_text()


@pytest.mark.unsanitized
def test_speedscope_reads_both_of_its_formats(mixed):
    own, script = (export(kind).rename(f"mixed.{kind}") for kind in ("speedscope", "perf-script"))
    write_hostile()
    own, script, *hostile = browser.read_with_speedscope(own, script, export("speedscope"),
                                                         export("perf-script"))
    assert [name.split(",")[0] for name in own] == ["app 100/100", "io 100/101", "nginx 200/200"]
    assert sum(own.values(), Counter()) == {stack: count * MS for stack, count in STACKS.items()}
    # It weighs perf's samples by the gaps between them, so each thread is short of one.
    assert set(sum(script.values(), Counter())) == set(STACKS)
    assert [round(1000 * weights.total()) for weights in script.values()] == [41, 7, 4]
    for profiles in hostile:
        depths = [len(stack) for weights in profiles.values() for stack in weights]
        assert depths == [2] * len(HOSTILE)


@pytest.mark.parametrize("kind", FORMATS)
def test_a_profile_without_samples_exports(kind):
    write("bpfthr.data", [])
    assert export(kind).stat().st_size > 0 or kind in ("folded", "perf-script")


@pytest.mark.parametrize("name, kind", [
    ("a.folded", "folded"), ("a.pb.gz", "pprof"), ("a.pprof", "pprof"), ("a.svg", "svg"),
    ("a.speedscope.json", "speedscope"), ("a.perf", "perf-script"), ("A.HTML", "html"),
    ("a.otlp.pb", "otlp"), ("a.firefox.json", "firefox")])
def test_the_extension_tells_the_format(mixed, name, kind):
    bpfthr.run("export", "-o", name)
    assert Path(name).read_bytes() == export(kind).read_bytes()


@pytest.mark.parametrize("options, words", [
    ([], "no format"), (["-f", "png"], "no format 'png'"), (["-o", "a.txt"], "does not tell"),
    (["-o", "missing/a.svg"], "No such file"), (["-f", "svg", "-o", "."], "Is a directory"),
    (["-f", "svg", "-o", "bpfthr.data"], "profile"), (["-o", "a.svg", "--focus", "("], "("),
    (["-f", "svg", "-o", "/dev/full"], "No space"), (["-o", "a.svg", "-i", "none"], "none")])
def test_refusals_write_nothing(mixed, options, words):
    assert words in bpfthr.refusal("export", *options)
    assert os.listdir() == ["bpfthr.data"]


def test_binary_formats_stay_off_terminals(mixed):
    leader, follower = pty.openpty()
    with open(leader), open(follower) as terminal:
        assert "terminal" in bpfthr.refusal("export", "-f", "pprof", stdout=terminal)


@pytest.mark.parametrize("kind", FORMATS)
def test_a_failed_write_leaves_the_earlier_file(mixed, kind):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))

    Path("out").write_text("earlier")
    assert "too large" in bpfthr.refusal("export", "-f", kind, "-o", "out", preexec_fn=limit)
    assert Path("out").read_text() == "earlier" and sorted(os.listdir()) == ["bpfthr.data", "out"]


def test_links_fifos_and_descriptors_stay_what_they_are(mixed, spawn):
    expected = export("folded").read_text()
    Path("private").touch(0o600)
    Path("link").symlink_to("private")
    bpfthr.run("export", "-f", "folded", "-o", "link")
    assert Path("link").is_symlink() and Path("private").read_text() == expected
    assert Path("private").stat().st_mode & 0o777 == 0o600

    os.mkfifo("fifo")
    reader = spawn(["cat", "fifo"], stdout=subprocess.PIPE, text=True)
    bpfthr.run("export", "-f", "folded", "-o", "fifo")
    assert reader.communicate()[0] == expected and Path("fifo").is_fifo()

    with open("log", "a") as log:
        for name in ("/dev/stdout", "/dev/fd/1"):
            bpfthr.run("export", "-f", "folded", "-o", name, stdout=log)
    assert Path("log").read_text() == 2 * expected


def test_a_closed_pipe_ends_it_quietly(mixed):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing) as pipe:
        assert bpfthr.run("export", "-f", "perf-script", stdout=pipe, status=None).stderr == ""
