"""Python's frames, with no flag."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from support import bpfthr, languages, witness
from support.daemon import Daemon
from support.environment import IN_GUEST, ROOT, TIMEOUT, require

pytestmark = pytest.mark.language

PROGRAMS = ROOT / "tests/programs/python"
DEBIAN = "/usr/bin/python3"
VERSIONS = languages.versions("python3", DEBIAN)
ROOMY = ["--buffer", "64M", *["-F", 199] * IN_GUEST]


@pytest.fixture(autouse=True)
def finds_witness(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(PROGRAMS))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")


def script(text):
    return ["-c", "from witness import spin, testify\n" + text]


def record(command, *options, **expectations):
    """Returns the profile, and the samples that were found to be right."""
    with open("spans", "a") as spans:
        profile = bpfthr.record(command, *ROOMY, *options, stdout=spans)
    return profile, check(profile.samples, **expectations)


def check(samples, **expectations):
    return languages.assert_exact(samples, Path("spans").read_text(), "python",
                                  **{"least": 5} | expectations)


def folded(profile, *options):
    return [line.rpartition(" ")[0].split(";")
            for line in profile.text("export", "-f", "folded", *options).splitlines()]


@pytest.mark.parametrize("python", VERSIONS)
def test_every_kind_of_call(python):
    profile, right = record([languages.installed(python), PROGRAMS / "kinds.py"], least=300)
    names = {name.rpartition(".")[2] for sample in right for name in sample.names if name}
    assert names >= {"__init__", "größe_函数", "<lambda>", "numbers", "leaf", "descend", "through_c",
                     "_find_and_load", "long_function", "without_the_gil", "forked"}
    assert len({name for name in names if name.startswith("made_")}) >= 30
    assert "-X perf" not in profile.messages and "have no name" not in profile.messages


@pytest.mark.guest
@pytest.mark.arm64_guest
def test_waits_events_and_a_thread_that_is_still_waiting():
    program = script("""
import mmap, os, threading, time
def forever():
    time.sleep(1000)
threading.Thread(target=forever, daemon=True).start()
spin(300)
testify(time.sleep, 1.5)
testify(mmap.mmap(-1, 1 << 20).write, bytes(1 << 20))
os._exit(0)""")
    profile, _ = record([DEBIAN, *program], "--off-cpu", "-e", "cpu-clock,page-faults", "-c", 16)
    assert check([sample for sample in profile.samples if sample.event == "page-faults"])
    waits = [sample for sample in profile.script("--off-cpu") if sample.weight_ns > 5e8]
    assert check(waits, least=1)
    assert any("forever" in sample.names for sample in waits)


@pytest.mark.parametrize("python", VERSIONS)
def test_frames_lie_between_those_of_c(python):
    program = script("""
import ctypes
@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
def compare(left, right):
    spin(60)
    return 0
def sort():
    ctypes.CDLL(None).qsort(ctypes.create_string_buffer(2), 2, 1, compare)
sort()""")
    profile, right = record([languages.installed(python), *program])
    for sample in right:
        order = [frame["name"] if frame["language"] else Path(frame["module"]).name[:5]
                 for frame in sample.frames]
        assert witness.is_subsequence(["spin", "compare", "libc.", "libff", "sort"], order)
    machinery = "_PyEval_EvalFrameDefault"
    assert not any(machinery in stack for stack in folded(profile) if "spin" in stack)
    assert all(machinery in stack for stack in folded(profile, "--all-frames") if "spin" in stack)
    assert folded(profile, "--focus", machinery)
    hottest = max(profile.json("annotate", "spin")["lines"], key=lambda line: line["total"])
    assert "count" in (PROGRAMS / "witness.py").read_text().splitlines()[hottest["line"] - 1]


@pytest.mark.unsanitized
def test_numpy_calls_back():
    program = script("import numpy\nnumpy.frompyfunc(lambda _: spin(40), 1, 1)(numpy.ones(1))")
    for sample in record([DEBIAN, *program])[1]:
        order = [frame["name"] if frame["language"] else "numpy" * ("numpy" in frame["module"])
                 for frame in sample.frames]
        assert witness.is_subsequence(["<lambda>", "numpy", "<module>"], order)


@pytest.mark.parametrize("linking", ["shared", "static"])
def test_an_interpreter_in_another_program(linking):
    folder, archive = (sysconfig.get_config_var(name) for name in ("LIBPL", "LIBRARY"))
    library = [f"-lpython{sysconfig.get_python_version()}"] if linking == "shared" else \
        ["-no-pie", f"{folder}/{archive}", "-lm", "-lz", "-lexpat", "-Wl,--export-dynamic"]
    subprocess.run([require("gcc"), "-O2", f"-I{sysconfig.get_path('include')}", "-o", "host",
                    PROGRAMS / "host.c", *library], check=True, timeout=TIMEOUT)
    text = script("import sys\nsys.call_back(lambda: spin(100))  # python")[1]
    profile, _ = record(["./host", text])
    for stack in folded(profile):
        if "spin" in stack:
            assert witness.is_subsequence(["main", "host_calls_back", "spin"], stack)
            assert "_PyEval_EvalFrameDefault" not in stack


def test_attaching_to_a_worker_that_was_forked_in_another_root(spawn):
    os.mkdir("bin")
    shutil.copy(DEBIAN, "bin/renamed")
    program = script("import os\nif os.fork(): os.wait()\nprint(flush=True)\nwhile True: spin()")
    with open("spans", "a") as spans:
        server = spawn(["unshare", "--mount", "sh", "-c",
                        'mount --bind bin /mnt && exec /mnt/renamed "$@"', "sh", *program],
                       stdout=spans, env=os.environ | {"PYTHONHOME": "/usr"})
    languages.wait_for_spans("spans", 1)
    with bpfthr.attach("-p", server.pid) as recorder:
        os.truncate("spans", 0)
        languages.wait_for_spans("spans", 10)
        profile = recorder.stop()
    assert check(profile.samples, least=100)


def test_scripts_that_are_gone_before_the_daemon_reads_them(spawn):
    loop = 'while read -r _; do for _ in 1 2 3 4 5 6 7 8; do "$@"; done; echo; done'
    with open("spans", "a") as spans:
        shell = spawn(["sh", "-c", loop, "sh", DEBIAN, "-S", *script("spin(10)")],
                      stdin=subprocess.PIPE, stdout=spans, bufsize=0)
    with shell.stdin, Daemon("-p", shell.pid) as daemon:
        shell.stdin.write(b"\n")
        languages.wait_for_spans("spans", 8)
        os.truncate("spans", 0)  # Until the first has been met, there are only native frames.
        shell.stdin.write(b"\n")
        languages.wait_for_spans("spans", 8)
        profile = daemon.stop()
    assert check(profile.samples, least=40)


def test_a_stack_beyond_the_limit_is_marked():
    program = script("""
import sys
sys.setrecursionlimit(5000)
def descend(depth):
    return descend(depth - 1) if depth else sum(range(3000000))
descend(3000)""")
    deep = [sample for sample in bpfthr.record([DEBIAN, *program], *ROOMY).samples
            if sample.names.count("descend") > 2040]
    assert len(deep) > 5
    assert sum(sample.stack_end == "depth_limit" and "<module>" not in sample.names
               for sample in deep) >= len(deep) - 1


def test_more_code_than_is_kept():
    program = script("""
for number in range(600):
    name = f"f{number}_" + "x" * 4000
    exec(f"def {name}(): spin(1)\\n{name}()")""")
    assert record([DEBIAN, *program], least=400)


def test_an_unknown_version_is_said_and_not_read():
    contents = Path(DEBIAN).read_bytes()
    symbols = subprocess.run(["nm", "-D", DEBIAN], capture_output=True, text=True).stdout.split()
    offset = int(symbols[symbols.index("Py_Version") - 2], 16) - 0x400000 + 2
    assert contents[offset:offset + 2] == bytes([11, 3])
    Path("future").write_bytes(contents[:offset] + bytes([99]) + contents[offset + 1:])
    os.chmod("future", 0o755)
    profile = bpfthr.record(["./future", *script("spin(50)")],
                            env=os.environ | {"PYTHONHOME": "/usr"})
    assert "Python 3.99" in profile.messages
    assert "Stacks with only its native" in profile.text("info")
    assert not any(frame["language"] for sample in profile.samples for frame in sample.frames)


def test_a_program_that_breaks_its_own_frames():
    program = script("""
import ctypes, sys, time
def break_link(value):
    frame = ctypes.c_void_p.from_address(id(sys._getframe()) + 24).value
    previous = ctypes.c_void_p.from_address(frame + 48)
    true, previous.value = previous.value, value or frame
    sum(range(3000000))
    previous.value = true
break_link(8), break_link(id(sys)), break_link(0)""")
    samples = bpfthr.record([DEBIAN, *program], *ROOMY).samples
    ends = [sample.stack_end for sample in samples]
    assert ends.count("language_frames_unread") > 10 and ends.count("depth_limit") > 5
