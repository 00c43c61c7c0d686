"""Forged files, built from docs/format.md alone, and the file format as it was released."""

import hashlib
import os
import resource
import shutil
import struct
import subprocess
import zlib
from pathlib import Path

import pytest

from support import bpfthr, synthetic
from support.environment import ROOT, SANITIZED, require

DEFINITIONS, SAMPLES, END = 1, 2, 3
PROCESSES, THREADS, CONTEXTS, MODULES, LOCATIONS, SYMBOLS, NAMES, STACKS = 1, 2, 5, 6, 7, 8, 10, 11
RECORDING, PROGRAMS, SAMPLE_SECTION, EVENTS = 0, 3, 14, 15
BLOCK = 128 << 10


def uleb(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + uleb(value >> 7)


def section(kind, body):
    return uleb(kind) + uleb(len(body)) + body


def record(body):
    return uleb(len(body)) + body


def with_checksum(data):
    return data + struct.pack("<I", zlib.crc32(data))


def raw_block(data, last=False):
    return (len(data) << 3 | last).to_bytes(3, "little") + data


def repeat_blocks(byte, size):
    return ((BLOCK << 3 | 2).to_bytes(3, "little") + byte) * (size // BLOCK)


def frame_header(window_log=18):
    return b"\x28\xb5\x2f\xfd\x00" + bytes([window_log - 10 << 3])


class Forgery:
    def __init__(self, version=1, start=1):
        self.data = with_checksum(with_checksum(b"BPFTHR\r\n" + struct.pack("<I", version))
                                  + struct.pack("<QQq", 7, start, 10**18))
        self.stream_start = frame_header()

    def chunk(self, kind, payload, expanded=0):
        head = struct.pack("<III", kind | len(payload) << 8, expanded, zlib.crc32(payload))
        place = struct.pack("<QQ", 7, len(self.data))
        self.data += head + struct.pack("<I", zlib.crc32(place + head)) + payload
        return self

    def blocks(self, blocks, expanded):
        payload, self.stream_start = self.stream_start + blocks, b""
        return self.chunk(DEFINITIONS, payload, expanded)

    def define(self, *sections):
        data = b"".join(sections)
        return self.blocks(raw_block(data), len(data))

    def samples(self, body, extra=b""):
        data = extra + section(SAMPLE_SECTION, body)
        return self.chunk(SAMPLES, frame_header() + raw_block(data, True), len(data))

    def save(self):
        Path("forged.data").write_bytes(self.chunk(END, struct.pack("<QQ", 1, 9)).data)
        return "forged.data"


def one_function(context_tail=b"", context_mask=0b111000):
    return Forgery().define(
        section(CONTEXTS, record(uleb(context_mask) + b"\x05\x06app\0" + context_tail)),
        section(MODULES, record(b"\x03\x01/bin/app\0")), section(LOCATIONS, b"\x01\x20"),
        section(SYMBOLS, b"main\0"), section(NAMES, b"\x01\x02\x01\x00\x00"),
        section(STACKS, b"\x00\x00\x01\x00\x01"))


ONE_SAMPLE = b"\x05\x09\x01\x01\x10"


def test_the_manual_is_enough_to_write_a_profile_and_later_additions_are_skipped():
    forgery = one_function(context_tail=b"a later field\0", context_mask=0b1111000)
    forgery.define(section(99, b"a later section")).chunk(42, b"a later chunk")
    path = forgery.samples(ONE_SAMPLE, extra=section(98, b"a later column")).save()
    [sample] = bpfthr.Profile(path).samples
    assert (sample.time, sample.pid, sample.tid, sample.comm) == (9, 5, 6, "app")
    assert sample.names == ["main"] and sample.complete
    assert bpfthr.run("info", "-i", path).stderr == ""


def test_what_a_later_bpfthr_adds_to_version_2_reads_as_unknown():
    path = Forgery(version=2).define(
        section(PROCESSES, record(b"\x01\x01\x05")),
        section(THREADS, record(b"\x01\x0b\x01\x06\x30")),
        section(CONTEXTS, record(uleb(0b111001) + b"\x01\x05\x06app\0")),
        section(MODULES, record(b"\x03\x30/bin/app\0")), section(LOCATIONS, b"\x01\x20"),
        section(SYMBOLS, b"main\0"), section(NAMES, b"\x01\x02\x01\x00\x00"),
        section(STACKS, b"\x00\x30\x01\x00\x01"),
        section(EVENTS, record(b"\x03faults\0\x01") + record(b"\x03energy\0\x30")),
    ).samples(b"\x35\x09\x01\x01\x10\x01" + record(b"a label")
              + b"\x08\x01\x00" + b"\x00\x30\x30\x00\x00").save()
    profile = bpfthr.Profile(path)
    sample, wait = profile.samples
    assert (sample.event, sample.value, sample.value_unit) == ("energy", 16, "unknown")
    assert (sample.names, sample.stack_end, sample.complete) == (["main"], "unknown", False)
    assert (wait.off_cpu["state"], wait.off_cpu["waker"]) == ("other", "unknown")
    assert profile.json("threads")["processes"][0]["threads"][0]["kind"] == "unknown"
    assert "16 unknown units of energy" in profile.text("report", "--event", "energy")
    assert "something unknown" in profile.text("report", "--off-cpu", "--show-idle")


def test_a_hardware_event_of_version_1_is_neither_time_nor_a_count():
    recording = section(RECORDING, record(uleb(1 << 6) + b"cache-misses\0"))
    old = bpfthr.Profile(one_function().define(recording).samples(ONE_SAMPLE).save())
    assert "1 sample of cache-misses" in old.text("report") and old.info["cpu_ns"] == 0
    assert [(each.event, each.value, each.weight_ns) for each in old.samples] == [
        ("cache-misses", 1, None)]
    new = synthetic.write("new.data", [synthetic.sample("main", value=5000)],
                          events=[synthetic.event("cache-misses")])
    assert "different units" in bpfthr.refusal("diff", old.path, new)
    assert [(each["event"], each["value"]) for each in bpfthr.Profile(".").info["events"]] == [
        ("cache-misses", 1), ("cache-misses#2", 5000)]


def bomb(chunks=1000, start=1):
    forgery, size = Forgery(start=start), 3 << 20
    for _ in range(chunks):
        heading = uleb(STACKS) + uleb(size)
        forgery.blocks(raw_block(heading) + repeat_blocks(b"\0", size), len(heading) + size)
    return forgery


def long_arguments():
    head = b"\x01\x04" + uleb(BLOCK + 1) + b"x"
    body = uleb(len(head) + BLOCK) + head
    start = uleb(PROGRAMS) + uleb(len(body) + BLOCK) + body
    return Forgery().blocks(raw_block(start) + repeat_blocks(b"x", BLOCK), len(start) + BLOCK)


LATE = b"\x80" * 8 + b"\xc0\0"  # 2^62, signed.

REFUSED = {
    "newer": (lambda: Forgery(version=3), "newer version"),
    "large chunk": (lambda: Forgery().blocks(b"", 1 << 31), "limits"),
    "bomb": (bomb, "limits"),
    "bomb that lies": (lambda: Forgery().blocks(repeat_blocks(b"\0", 1 << 34), 10), "malformed"),
    "large window": (lambda: Forgery().chunk(1, frame_header(31) + raw_block(b"\0\0"), 2),
                     "malformed"),
    "long name": (lambda: Forgery().define(section(SYMBOLS, b"x" * 16385 + b"\0")), "limits"),
    "long arguments": (long_arguments, "limits"),
    "late sample": (lambda: one_function().samples(b"\0" + LATE + b"\0"), "malformed"),
    "deep stack": (lambda: one_function().define(section(STACKS, b"\x02" + uleb(65535))), "limits"),
    "deep inlining": (lambda: one_function().define(section(NAMES, b"\0" + uleb(2050))), "limits"),
    "many events": (lambda: Forgery(version=2).define(section(EVENTS, record(b"\0") * 65)),
                    "limits"),
    "no such event": (lambda: one_function().samples(b"\x10\x09\x01\x01"), "malformed"),
    "no such stack": (lambda: one_function().samples(b"\x00\x09\x02"), "malformed"),
    "no such location": (lambda: one_function().define(section(STACKS, b"\x01\x01\x09")),
                         "malformed"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_forged_files_are_refused_in_bounded_memory(case):
    make, reason = REFUSED[case]
    path = make().save()
    assert reason in bpfthr.refusal("info", "-i", path)
    if not SANITIZED:
        command = [require("time"), "-q", "-f", "%M", *bpfthr.command_line("info", "-i", path)]
        peak_kib = subprocess.run(command, capture_output=True, text=True).stderr.split()[-1]
        assert int(peak_kib) < 64 << 10


def test_small_files_do_not_add_up_to_a_bomb():
    for number in range(1, 9):
        Path(bomb(chunks=1, start=number).samples(b"\0\1\1").save()).rename(f"{number}.data")
    assert bpfthr.run("info", "-i", "1.data").stderr == ""
    assert "limits" in bpfthr.refusal("info", "-i", ".")


def test_a_process_that_is_its_own_parent_is_shown():
    forgery = one_function().define(section(PROCESSES, record(b"\x01\x05\x2a\x01")),
                                    section(THREADS, record(b"\x01\x07\x01\x2aloop\0")))
    assert "42" in bpfthr.run("threads", "-i", forgery.samples(ONE_SAMPLE).save()).stdout


def test_what_is_no_profile_is_named_as_such():
    Path("empty").touch()
    Path("text").write_text("main;work 12\n")
    os.mkfifo("fifo")
    for path, reason in [("empty", "not a bpfthr profile"), ("text", "not a bpfthr profile"),
                         ("fifo", "not a regular file"), ("missing", "no such file"),
                         (".", "holds no profile")]:
        assert reason in bpfthr.refusal("info", "-i", path)


def test_a_folder_is_read_without_a_file_that_is_refused():
    Path(Forgery(version=3).save()).rename("newer.data")
    one_function().samples(ONE_SAMPLE).save()
    assert "left out ./newer.data" in bpfthr.run("info", "-i", ".").stderr
    assert bpfthr.Profile(".").info["samples"] == 1


def test_a_folder_may_have_more_files_than_can_be_open():
    for number in range(30):
        synthetic.write(f"{number}.data", [synthetic.sample("main", count=2)], id=number)
    script = bpfthr.run("script", "--json", "-i", ".", preexec_fn=lambda: resource.setrlimit(
        resource.RLIMIT_NOFILE, (16, 16)))
    assert len(script.stdout.splitlines()) == 60


def test_a_folder_may_mix_versions():
    shutil.copy(ROOT / "tests/fixtures/version-1.data", "old.data")
    alone = bpfthr.Profile("old.data").info
    synthetic.write("new.data", [synthetic.sample("main", value=7),
                                 synthetic.sample("main", event=1, value=1000)],
                    events=[synthetic.event("page-faults"), synthetic.CPU_CLOCK],
                    start_unix_ns=alone["start_unix_ns"] + 100 * 10**9)
    info = bpfthr.Profile(".").info
    assert [(each["event"], each["samples"], each["value"]) for each in info["events"]] == [
        ("cpu-clock", 2741, alone["cpu_ns"] + 1000), ("page-faults", 1, 7)]
    assert info["waits"] == alone["waits"]


def test_a_recording_in_format_version_1_opens_whole():
    profile = bpfthr.Profile(ROOT / "tests/fixtures/version-1.data")
    assert bpfthr.run("info", "-i", profile.path).stderr == ""
    expected = {"format_version": 1, "finished": True, "host": "example", "samples": 2740,
                "waits": 1894, "processes": 6, "frames": 41180, "named_frames": 7886,
                "start_unix_ns": 1798191781420080747, "seen_samples": 2740}
    assert {key: profile.info[key] for key in expected} == expected
    assert "xz -1" in profile.text("threads")
    facts = [(sample.time, sample.cpu, sample.tid, sample.comm, sample.exe, sample.complete,
              sample.off_cpu and [sample.off_cpu[key] for key in ("ns", "state", "waker_tid")],
              [[frame[key] for key in ("name", "module", "line")] for frame in sample.frames])
             for sample in profile.script("--wall")]
    assert len(facts) == 2740 + 1894
    digest = hashlib.sha256(repr(sorted(facts, key=repr)).encode()).hexdigest()
    assert digest.startswith("57c626d7665e787c")


def test_a_recording_in_format_version_2_opens_whole():
    profile = bpfthr.Profile(ROOT / "tests/fixtures/version-2.data")
    assert bpfthr.run("info", "-i", profile.path).stderr == ""
    expected = {"format_version": 2, "finished": True, "host": "example", "samples": 1153,
                "waits": 20, "processes": 3, "frames": 20946}
    assert {key: profile.info[key] for key in expected} == expected
    assert [(each["event"], each["value_unit"], each["value"])
            for each in profile.info["events"]] == [
        ("page-faults", "count", 970), ("cpu-clock", "nanoseconds", 50150450),
        ("syscalls:sys_enter_write", "count", 2), ("allocated", "bytes", 11060327),
        ("held", "bytes", 1449984)]
    assert {(frame["file"], frame["line"]) for sample in profile.samples for frame in sample.frames
            if frame["name"] == "build"} == {("/tmp/fx/app.py", 3)}
    facts = [(sample.time, sample.cpu, sample.tid, sample.exe, sample.event, sample.value,
              sample.stack_end, sample.off_cpu and sample.off_cpu["waker_tid"],
              [(frame["address"], frame["module"], frame["language"]) for frame in sample.frames])
             for sample in profile.samples]
    digest = hashlib.sha256(repr(sorted(facts, key=repr)).encode()).hexdigest()
    assert digest.startswith("b1fd564fc6ea3919")
