"""Generated code, in real runtimes."""

import itertools
from pathlib import Path

import pytest

from support import bpfthr
from support.environment import require
from support.names import SOURCES, tool

JAVASCRIPT = """function hotFunction(n) {
    let sum = 0;
    for (let i = 1; i < n; i++) sum = (sum * 31 + i) % 1000003;
    return sum;
}
for (let i = 0; i < 400; i++) hotFunction(100000);
"""
# A module that exports `f`, named "countdown", whose loop counts its argument down to zero.
WEBASSEMBLY = """const bytes = Buffer.from(
    '0061736d0100000001050160017f0003020100070501016600000a10010e000340200041016b22000d000b0b' +
    '0013046e616d65010c010009636f756e74646f776e', 'hex');
const { f } = new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports;
(function caller() { f(4e8); })();
"""
PYTHON = """import os
def hot_function():
    for i in range(4000000): i * i
def start():
    os.wait() if os.fork() else hot_function()
start()
"""


def record(*command, options=()):
    return without_maps(bpfthr.record(command, *options))


def without_maps(profile):
    for pid in {sample.pid for sample in profile.samples}:
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    return profile


def assert_whole_with(profile, text):
    named = [sample for sample in profile.samples
             if any(text in (name or "") for name in sample.names)]
    cut = [sample for sample in named if not sample.complete]
    assert len(named) > 0.3 * len(profile.samples) and len(cut) <= len(named) / 100, cut[:5]


def test_names_are_right_across_execs_in_a_container():
    Path("root/tmp").mkdir(parents=True)
    tool("gcc", "-O2", "-static", "-o", "root/generated", SOURCES / "generated.c")
    profile = bpfthr.record(["unshare", "-mpf", "--root", "root", "/generated", "one", "two",
                             "three"])
    assert Path("root/tmp/perf-1.map").exists()
    leaves = [sample.names[0] for sample in profile.samples
              if sample.frames[0]["module"] == "[jit]"]
    runs = [(name, len(list(run))) for name, run in itertools.groupby(leaves)]
    assert [name for name, _ in runs] == ["one", "two", "three"]
    assert max(length for _, length in runs) < 1.15 * min(length for _, length in runs)


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node_has_each_frame_once_though_it_writes_names(flag):
    profile = record(require("node"), flag, "--interpreted-frames-native-stack", "-e", JAVASCRIPT)
    assert_whole_with(profile, "hotFunction")
    hot = [[(frame["name"], frame["line"]) for frame in sample.frames
            if "hotFunction" in (frame["name"] or "")]
           for sample in profile.samples if sample.complete]
    assert max(map(len, hot)) == 1 and hot.count([("hotFunction", 3)]) > 0.3 * len(hot)


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_webassembly_has_the_names_that_node_writes(flag):
    profile = record(require("node"), flag, "-e", WEBASSEMBLY)
    assert_whole_with(profile, "countdown")
    assert sum("countdown" in str(sample.names[:1]) and "caller" in sample.names
               for sample in profile.samples) > 0.3 * len(profile.samples)


def test_code_written_through_a_second_mapping_and_an_untidy_map():
    tool("gcc", "-O2", "-o", "twice_mapped", SOURCES / "twice_mapped.c")
    profile = record("./twice_mapped")
    leaves = [sample.frames[0] for sample in profile.samples
              if sample.frames[0]["module"] == "[jit]" or "memfd" in sample.frames[0]["module"]]
    assert len(leaves) > len(profile.samples) / 2
    assert {leaf["name"] for leaf in leaves} == {"method0", "method1", "method2"}
    note = "1 line could not be read"
    assert note in profile.messages and note in profile.text("info")


def test_python_and_the_code_that_its_child_inherits():
    profile = record(require("python3.13"), "-X", "perf", "-c", PYTHON)
    hot = [sample.names for sample in profile.samples
           if "py::hot_function:<string>" in sample.names]
    assert len(hot) > len(profile.samples) / 3
    assert_whole_with(profile, "py::hot_function")
    assert sum("py::start:<string>" in names for names in hot) > 0.9 * len(hot)
