"""Stacks of every shape, from every kind of build, are whole; a cut one says why."""

import itertools
import os
import platform
import random
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support import bpfthr, witness
from support.environment import (BUILD, IN_GUEST, ROOT, SANITIZED, TIMEOUT, program, require,
                                 wait_until)

X86 = platform.machine() == "x86_64"
SHAPES = ["deep", "large_frames", "realigned", "last_call", "frameless", "signals",
          "interrupted_frameless", "alternate_stack", "alternate_stack_in_frame", "allocated_stack",
          "coroutine", "vforked", "in_vdso", "generated", "assembly",
          "cloned_and_jumped_back"]
LINKINGS = ["fixed", "static", "static-pie", "no-header", "debug-frame", "no-cfi",
            "frame-pointers", "high"]
LINKINGS += ["gold", "lld", "mold", "musl", "musl-static"] if X86 else ["signed"]
# Only in a guest can an x86-64 machine try arm64's rules, which differ for each of them.
ON_ARM64_IN_GUESTS = [] if X86 else [pytest.mark.guest, pytest.mark.matrix]
# Either makes the first round so slow that the usual rings would fill.
SLOW_RECORDER = ["--buffer", "64M"] if IN_GUEST or SANITIZED else []


def if_telling(case):
    """Marks the cases in which arm64 differs most."""
    return [pytest.mark.arm64_guest] * (case in ("frameless", "signals", "in_vdso", "signed"))


def record_shapes(linking, shape):
    return bpfthr.record([program(f"stacks/shapes-{linking}"), shape], *SLOW_RECORDER)


def judged(profile):
    return [sample for sample, _ in witness.pair(profile.samples, witness.windows())]


def assert_nearly_all_whole(samples, share=0.99):
    samples = [sample for sample in samples if sample.names]
    cut = [sample for sample in samples if not sample.complete]
    assert len(samples) > 50 and len(cut) <= max(1, (1 - share) * len(samples)), cut[:5]


@pytest.mark.guest
@pytest.mark.parametrize("shape", [pytest.param(shape, marks=if_telling(shape))
                                   for shape in SHAPES])
def test_shape(shape):
    samples = record_shapes("pie", shape).samples
    witness.score(samples).assert_exact()


@pytest.mark.parametrize("linking", [pytest.param(linking,
                                                  marks=ON_ARM64_IN_GUESTS + if_telling(linking))
                                     for linking in LINKINGS])
def test_linking(linking):
    samples = record_shapes(linking, "mixture").samples
    witness.score(samples).assert_exact()


@pytest.mark.guest
@pytest.mark.matrix
@pytest.mark.parametrize("shape", ["deep_coroutine", "disarmed_stack"])
def test_more_is_copied_once_a_stack_with_no_known_top_was_cut(shape):
    profile = record_shapes("pie", shape)
    witness.score(profile.samples).assert_never_wrong()
    assert all(sample.complete for sample in judged(profile)[-20:]) and judged(profile)


@pytest.mark.guest
@pytest.mark.matrix
@pytest.mark.parametrize("shape", ["away", "away_from_deep_stack", "away_and_back", "twice_away"])
def test_a_stack_is_followed_to_the_one_that_its_unwind_data_links(shape):
    profile = bpfthr.record([program("stacks/linked"), shape], *SLOW_RECORDER,
                            *["-F", 99] * IN_GUEST)
    witness.score(profile.samples).assert_never_wrong()
    assert "copy_limit" not in {sample.stack_end for sample in judged(profile)}
    last_turn = samples_by_window(profile)[-1]
    assert last_turn and all(sample.complete for sample in last_turn)


def test_more_linked_stacks_than_a_sample_holds_say_so():
    profile = bpfthr.record([program("stacks/linked"), "far_away"], *SLOW_RECORDER)
    witness.score(profile.samples).assert_never_wrong()
    assert {sample.stack_end for sample in judged(profile)} == {"other_stack"}
    assert "stack that was not copied" in profile.messages and "too deep" not in profile.messages


def samples_by_window(profile):
    return [[sample for sample, _ in witness.pair(profile.samples, [window])]
            for window in witness.windows()]


def record_large_frames(shape, rate):
    """At the usual rate, an emulated recorder would fall far behind copies of this size."""
    return bpfthr.record([program("stacks/shapes-pie"), shape], "-F", rate, "--buffer", "64M")


@pytest.mark.guest
@pytest.mark.matrix
def test_a_large_frame_is_copied_again_once_other_frames_have_its_place():
    witness.score(record_large_frames("array_then_halves", 199).samples, rate=199).assert_exact()


@pytest.mark.guest
@pytest.mark.matrix
def test_a_frame_larger_than_any_copy_is_passed_over_once_it_was_met():
    profile = record_large_frames("huge_frames", 49)
    witness.score(profile.samples).assert_never_wrong()
    _, main, thread = samples_by_window(profile)
    assert main[-1].complete and thread[-1].complete


@pytest.mark.guest
@pytest.mark.matrix
def test_stale_words_that_pass_for_a_large_frame_cut_stacks_only_once():
    profile = record_large_frames("halves_from_the_same_call", 199)
    witness.score(profile.samples).assert_never_wrong()
    last_turn = samples_by_window(profile)[-1]
    assert last_turn and all(sample.complete for sample in last_turn)


def test_a_stack_beyond_the_copy_limit_says_so():
    profile = record_shapes("pie", "beyond_the_limit")
    witness.score(profile.samples).assert_never_wrong()
    assert judged(profile) and not any(sample.complete for sample in judged(profile))
    assert re.search(r"^[^ ]*\[.*copy limit.*\];untouched;", profile.text("export", "-f", "folded"),
                     re.MULTILINE)


@pytest.mark.parametrize("shape", ["deep", "realigned", "last_call", "alternate_stack"])
def test_gdb_sees_the_same_stack(shape, spawn):
    """The program stops in the function that then spins, so the frames above are the same."""
    target = spawn([program("stacks/shapes-pie"), shape, "stop"])
    os.waitpid(target.pid, os.WUNTRACED)
    script = ("import gdb\nframe = gdb.newest_frame()\n"
              "while frame:\n"
              " if frame.type() != gdb.TAILCALL_FRAME: print('frame', frame.name())\n"
              " frame = frame.older()")
    seen = subprocess.run([require("gdb"), "-nx", "-batch", "-p", str(target.pid),
                           "-ex", "set backtrace past-main", "-ex", f"python exec({script!r})"],
                          capture_output=True, text=True, timeout=TIMEOUT, check=True).stdout
    theirs = re.findall(r"^frame (.*)", seen, re.MULTILINE)
    with bpfthr.attach("-p", target.pid) as recorder:
        wait_until(lambda: target.send_signal(signal.SIGCONT) or target.poll() is not None,
                   "it has run")
        samples = judged(recorder.wait())

    def above_leaf(names):
        """The C library's functions have several names each; the program's own have one."""
        return [name if name in own else "libc" for name in names[names.index("leaf"):]]

    own = {"main", "_start", *witness.windows()[0].stack}
    assert samples and all(above_leaf(sample.names) == above_leaf(theirs) for sample in samples)


def test_hand_written_assembly_in_openssl():
    command = [require("openssl"), "speed", "-seconds", 1, "-bytes", 4096, "sha512"]
    assert_nearly_all_whole(bpfthr.record(command).samples)


def test_assembly_with_private_helpers_in_x264():
    Path("noise.yuv").write_bytes(random.Random(1).randbytes(176 * 144 * 3 // 2 * 40))
    command = [require("x264"), "--quiet", "--preset", "slow", "--input-res", "176x144",
               "-o", "noise.264", "noise.yuv"]
    assert_nearly_all_whole(bpfthr.record(command).samples)


def test_boost_fibers_that_do_little_but_switch():
    subprocess.run([require("g++"), "-O2", ROOT / "tests/programs/stacks/fibers.cc",
                    "-lboost_context"], check=True, timeout=TIMEOUT)
    samples = bpfthr.record(["./a.out"], *SLOW_RECORDER).samples
    assert_nearly_all_whole(samples)
    callers = {"main" in sample.names for sample in samples
               if sample.names[:1] == ["jump_fcontext"]}
    assert callers == {True, False}


def test_a_shell_loop_of_short_commands():
    loop = "i=0; while [ $i -lt 400 ]; do /bin/true; i=$((i + 1)); done"
    assert_nearly_all_whole(bpfthr.record(["sh", "-c", loop], "-F", 4999).samples)


@pytest.mark.guest
@pytest.mark.matrix
def test_go_across_its_stacks_and_through_c():
    if not (BUILD / "tests/programs/stacks/go").exists():
        require("go")
    profile = bpfthr.record([program("stacks/go"), "1s" if IN_GUEST else "200ms"],
                            *SLOW_RECORDER, *["-F", 99] * IN_GUEST)
    ends = profile.info["stacks"]
    with_user_stack = sum(ends.values()) - ends["no_user_stack"]
    assert with_user_stack > 50 and ends["whole"] >= 0.99 * with_user_stack, str(ends)
    # Folded, since these deep stacks would be a hundred times as long in JSON.
    stacks = [line.rpartition(" ")[0].split(";")[::-1]
              for line in profile.text("export", "-f", "folded").splitlines()]
    for stack in stacks:
        if "runtime.callCgoMmap" in stack:
            assert stack[stack.index("runtime.callCgoMmap") + 1].startswith("runtime.mmap"), stack
    for path in (["runtime.asmcgocall", "runtime.cgocall", "main.callC", "main.main"],
                 ["main.allocate", "runtime.cgocallback", "runtime.asmcgocall", "main.main"],
                 ["runtime.systemstack", "runtime.mallocgc", "main.allocate"],
                 ["runtime.newstack", "runtime.morestack", "main.recurse", "runtime.goexit"],
                 ["time.Now", "main.readClock", "main.main"]):
        assert any(witness.is_subsequence(path, stack) for stack in stacks), path


def test_rust():
    subprocess.run([require("rustc"), "-O", ROOT / "tests/programs/stacks/threads.rs"], check=True,
                   timeout=TIMEOUT)
    samples = bpfthr.record(["./threads", 600]).samples
    assert_nearly_all_whole(samples)
    assert len({sample.tid for sample in samples if "threads::count_words" in sample.names}) == 2


if X86:
    def test_segmented_stacks():
        """Each of the first few rounds learns of more segments, however long it takes."""
        def since_first_whole():
            spins = [each for each in bpfthr.Profile("bpfthr.data").samples
                     if each.names[:1] == ["spin"]]
            samples = list(itertools.dropwhile(lambda each: not each.complete, spins))
            return samples if len(samples) >= 100 else None

        with bpfthr.attach("-F", 199, *SLOW_RECORDER, "--", program("stacks/segmented")):
            wait_until(lambda: os.path.getsize("bpfthr.data"), "the file has begun")
            samples = wait_until(since_first_whole, "a hundred samples follow a whole one")
        for sample in samples:
            assert sample.complete and {"__morestack", "main"} <= set(sample.names), sample
            assert sample.names.count("descend") == 61

    @pytest.mark.guest
    def test_a_32_bit_program_is_named_at_its_leaf_and_marked():
        profile = bpfthr.record([program("stacks/spin32")])
        samples = [sample for sample in profile.samples if sample.names]
        assert samples and all(sample.names == ["spin"] and not sample.complete
                               for sample in samples if sample.exe.endswith("spin32"))
        assert "32-bit" in profile.text("export", "-f", "folded")
