"""`annotate`, on made-up samples of real binaries, so that each share has one right answer."""

import functools
import http.server
import json
import os
import re
import shutil
import threading
import time
from pathlib import Path

import pytest

from support import bpfthr
from support.names import SOURCES, build_id_of, judge, split_off_debug_file, tool
from support.synthetic import event, frame, sample, wait, write

MS = 1_000_000
TEXT = (SOURCES / "hot_line.c").read_text().splitlines()
DIVISION, INLINED_CALL, REAL_CALL = (
    next(number for number, text in enumerate(TEXT, 1) if f"The {mark}." in text)
    for mark in ("division", "inlined call", "real call"))


class Program:
    """Its profile has 60 samples on the division, 30 after it, and 10 in the real call."""

    def __init__(self, *flags, prefix=""):
        Path("src").mkdir()
        self.source = Path(shutil.copy(SOURCES / "hot_line.c", "src")).absolute()
        self.source.chmod(0o644)
        self.path = Path("hot").absolute()
        tool(prefix + "gcc", "-O2", "-g", *flags, "-o", self.path, self.source)
        self.build_id = build_id_of(self.path)
        self.objdump = prefix + "objdump"
        self.code = self.listing("work")
        addresses = list(self.code)
        self.division = next(at for at in addresses if "div" in self.code[at].split()[0])
        self.after = addresses[addresses.index(self.division) + 1]
        self.call = next(at for at in addresses if "<check" in self.code[at])
        returning = addresses[addresses.index(self.call) + 1] - 1
        self.check = min(self.listing("check"))
        self.write([sample(["main", self.frame(self.division)], count=60),
                    sample(["main", self.frame(self.after)], count=30),
                    sample(["main", self.frame(returning), self.frame(self.check)], count=10),
                    sample("main", count=100)])

    def listing(self, function):
        text = tool(self.objdump, "-d", "--no-show-raw-insn", self.path)
        body = re.search(rf"^\w+ <{function}[\w.]*>:\n(.*?)\n\n", text, re.M | re.S)[1]
        rows = re.findall(r"^ +(\w+):\t(.*)", body, re.M)
        while "nop" in rows[-1][1] or "xchg" in rows[-1][1]:
            rows.pop()
        return {int(address, 16): text for address, text in rows}

    def frame(self, address):
        *inlined, (name, file, line) = judge(self.path, [address])[0]
        return frame(name.split(".")[0], module=str(self.path), build_id=self.build_id, file=file,
                     line=line, inlined=inlined, address=address)

    @staticmethod
    def write(samples, **recording):
        write("bpfthr.data", samples, start_unix_ns=time.time_ns(), **recording)


def annotate(*options):
    return json.loads(bpfthr.run("annotate", "--json", *options).stdout)


def shown(*options):
    return bpfthr.run("annotate", *options).stdout


def hottest(rows):
    return max(rows, key=lambda row: row["self"])


@pytest.fixture
def program():
    return Program()


@pytest.mark.parametrize("prefix", ["x86_64-linux-gnu-", "aarch64-linux-gnu-"])
def test_instructions_are_objdump_s_and_have_their_samples(prefix):
    program = Program(prefix=prefix)
    rows = {int(row["address"], 16): row for row in annotate("work", "--asm")["instructions"]}
    assert list(rows) == list(program.code)
    assert {at: (row["self"], row["total"]) for at, row in rows.items() if row["total"]} == {
        program.division: (60 * MS, 60 * MS), program.after: (30 * MS, 30 * MS),
        program.call: (0, 10 * MS)}
    assert "div" in rows[program.division]["text"]
    for at, (innermost, *_) in zip(rows, judge(program.path, list(rows))):
        assert rows[at]["line"] == innermost[2]
        if program.code[at].startswith("j"):
            assert rows[at]["text"].split()[0] == program.code[at].split()[0]
        if jump := re.search(r"^[jbct][\w.]*\s.*?(\w+) <\w+[\w.]*(\+\w+)?>", program.code[at]):
            assert rows[at]["target"] == "0x" + jump[1]
            assert re.search(rf"<(work|check)[\w.]*{re.escape(jump[2] or '')}>$", rows[at]["text"])


@pytest.mark.parametrize("flags, callee", [([], "strtoul@plt"), (["-fno-plt"], "strtoul")])
def test_a_library_s_function_is_named_at_its_call(flags, callee):
    Program(*flags, prefix="x86_64-linux-gnu-")
    assert re.search(rf"call .* <{callee}>", shown("check", "--asm"))


def test_inlined_code_is_beneath_its_call(program):
    result = annotate("work")
    lines = {line["line"]: line for line in result["lines"]}
    assert "instructions" not in result and not result["warnings"]
    assert hottest(result["lines"]) == lines[DIVISION]
    assert lines[DIVISION]["source"] == TEXT[DIVISION - 1]
    assert [call["line"] for call in lines[DIVISION]["inlined_at"]] == [INLINED_CALL]
    assert (lines[INLINED_CALL]["self"], lines[REAL_CALL]["total"]) == (0, 10 * MS)
    assert sum(line["self"] for line in result["lines"]) == result["self"] == 90 * MS

    text = shown("work")
    assert re.search(r"hottest lines\n *\d+.*The division", text)
    assert re.search(r"The inlined call.*\n.*scale, inlined.*\n.*%.*The division", text)
    assert "work(unsigned long rounds)" in text and "return sum;" in text
    assert re.search(r"hottest instruction\n60\.0% .*div", shown("work", "--asm"))


def test_a_function_that_is_only_inlined_has_only_its_own_instructions(program):
    rows = annotate("scale", "--asm")["instructions"]
    assert {row["function"] for row in rows} == {"scale"} and 1 < len(rows) < len(program.code)
    assert int(hottest(rows)["address"], 16) == program.division


def test_skid_is_explained_for_interrupts_only(program):
    late = [sample([program.frame(program.after)], count=200)]
    program.write(late)
    assert re.search(rf"Skid: .* after `\w*div.*` at \S+ > hot_line.c:{DIVISION}\b",
                     " ".join(shown("work").split()))
    program.write([dict(late[0], value=3)], events=[event("page-faults", period=3)])
    assert "Skid" not in shown("work") and hottest(annotate("work")["lines"])["self"] == 600


def test_waits_and_recursion_count_once(program):
    twice = [program.frame(program.call)] * 2 + [frame("schedule", kind="kernel")]
    program.write([sample(twice, wait=wait(5 * MS))], duration=10 * MS)
    result = annotate("work", "--off-cpu", "--asm")
    for row in hottest(result["lines"]), hottest(result["instructions"]):
        assert (row["line"], row["self"], row["total"]) == (REAL_CALL, 5 * MS, 5 * MS)


def test_a_recursive_call_is_not_the_hottest_line(program):
    outer = program.frame(program.call)
    program.write([sample([outer, program.frame(program.division)], count=6),
                   sample([outer, program.frame(program.after)], count=4)])
    assert re.search(r"hottest lines\n.*The division", shown("work"))


def test_a_stripped_function_is_bounded_by_its_unwind_data(program):
    start = min(program.code)
    tool("strip", program.path)
    program.write([sample([frame(None, module=str(program.path), build_id=program.build_id,
                                 address=program.division, function_start=start)])])
    result = annotate(f"hot+{start:#x}", "--asm")
    assert [int(row["address"], 16) for row in result["instructions"]] == list(program.code)
    assert "No line information" in result["warnings"][0]


def test_moved_files_are_found_in_the_folders_given(program):
    Path("kept/deep").mkdir(parents=True)
    os.rename("src", "kept/src")
    os.rename("hot", "kept/deep/renamed")
    assert len(annotate("work", "--asm")["warnings"]) == 2
    result = annotate("work", "--asm", "--source-dir", "kept")
    assert not result["warnings"] and "The division" in hottest(result["lines"])["source"]
    assert "div" in hottest(result["instructions"])["text"]
    assert "nowhere" in bpfthr.refusal("annotate", "work", "--source-dir", "nowhere")


def test_a_changed_source_is_marked_and_another_build_is_refused(program):
    program.source.write_text("\n" + program.source.read_text().replace("64", "32"))
    os.utime(program.source, (time.time() + 5,) * 2)
    tool("gcc", "-O2", "-g", "-o", program.path, program.source)
    result = annotate("work", "--asm")
    assert hottest(result["lines"])["source_may_differ"]
    assert {row["text"] for row in result["instructions"]} == {None}
    assert int(hottest(result["instructions"])["address"], 16) == program.division
    assert ["changed" in warning for warning in result["warnings"]] == [True, True]
    assert f"{REAL_CALL}? " in shown("work")


def test_source_and_code_come_from_debuginfod(program, monkeypatch):
    served = Path("served/buildid", program.build_id)
    sources = served / f"source{program.source.parent}"
    sources.mkdir(parents=True)
    split_off_debug_file(program.path, served / "debuginfo")
    program.path.rename(served / "executable")
    program.source.rename(sources / program.source.name)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory="served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{server.server_port}")
        result = annotate("work", "--asm")
        server.shutdown()
    assert not result["warnings"] and "The division" in hottest(result["lines"])["source"]
    assert all(row["text"] and row["line"] for row in result["instructions"])


def write_script_profile(file, line=1):
    Program.write([sample([frame("run", kind="source", module=str(file), file=str(file),
                                 line=line)], count=5)])


def test_a_language_s_frames_have_their_source_as_plain_text():
    script = Path("job.py").absolute()
    script.write_text("def run():\r\n    print('\x1b[2J')\r\n")
    script.chmod(0o644)
    write_script_profile(script, 2)
    result = annotate("run", "--asm")
    assert hottest(result["lines"])["source"] == "    print('\x1b[2J')"
    assert result["instructions"] == [] and "only lines" in result["warnings"][0]
    assert "def run():" in shown("run", "--asm") and "\x1b" not in shown("run")


def test_a_profile_cannot_have_just_any_file_shown():
    Path("private").write_text("secret\n")
    Path("private").chmod(0o600)
    Path("binary").write_bytes(b"secret\0")
    Path("huge").touch()
    os.truncate("huge", 17 << 20)
    Path("chosen").mkdir()
    os.symlink("../private", "chosen/link")
    os.symlink(Path.cwd(), "chosen/folder")
    os.mkfifo("pipe")
    for name, why in [("private", "is private"), ("chosen/../private", "is private"),
                      ("link", "is private"), ("folder/private", "is private"),
                      ("../private", "not found"), ("binary", "not text"), ("huge", "16 MiB"),
                      ("pipe", "not a regular file"), ("/proc/self/status", "not a source")]:
        write_script_profile(name)
        text = " ".join(shown("run", "--source-dir", "chosen").split())
        assert why in text and "secret" not in text
    write_script_profile("private")
    assert "secret" in shown("run", "--source-dir", ".")


def test_a_long_function_is_abridged():
    script = Path("long.py").absolute()
    script.write_text("".join(f"step{number}()\n" for number in range(1, 301)))
    script.chmod(0o644)
    Program.write([sample([frame("run", kind="source", module=str(script), file=str(script),
                                 line=line)]) for line in range(10, 300, 12)])
    assert "step16()" not in shown("run") and "step16()" in shown("run", "--whole")


def test_mistakes_are_named(program):
    assert "work" in bpfthr.refusal("annotate", "absent")
    assert "one function" in bpfthr.refusal("annotate", "work", "bpfthr.data")
    assert "annotate FUNCTION" in bpfthr.refusal("annotate", "--stdio", "-s", "work")
