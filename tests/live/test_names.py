"""Names in real recordings: debug files, debuginfod, and naming a profile anew."""

import ctypes
import fcntl
import http.server
import platform
import signal
import socket
import struct
import subprocess
import threading
import urllib.request
from collections import Counter
from pathlib import Path

import pytest

from support import bpfthr
from support.environment import require, wait_until
from support.names import SOURCES, build_id_path, build_layers, split_off_debug_file, tool

INLINED = ("innermost", "middle", "outer")
CLONE_NEWNET, SIOCSIFFLAGS, IFF_UP = 0x40000000, 0x8914, 1


def commonest_leaves(samples):
    return Counter(tuple(sample.names[:3]) for sample in samples
                   if not sample.frames[0]["kernel"]).most_common(1)[0][0]


def open_files(pid):
    return tool("find", f"/proc/{pid}/fd", "-ignore_readdir_race", "-printf", "%l\n")


@pytest.fixture
def stripped():
    binary = build_layers()
    split_off_debug_file(binary, "symbols/layers.debug")
    return binary


def test_inlined_functions_are_frames_with_their_lines():
    profile = bpfthr.record([build_layers(), 200])
    source = (SOURCES / "layers.c").read_text().splitlines()
    frames = next(sample.frames for sample in profile.samples if sample.names[:1] == ["innermost"]
                  and not sample.frames[0]["kernel"])
    assert [(frame["name"], frame["inlined"], source[frame["line"] - 1].strip())
            for frame in frames[1:4]] == [("middle", True, "innermost();"),
                                          ("outer", False, "middle();"),
                                          ("main", False, "outer();")]
    assert frames[0]["file"] == str(SOURCES / "layers.c")


def test_a_debug_folder_names_a_recording_or_an_old_profile(stripped):
    named = bpfthr.record([stripped, 200], "--debug-dir", "symbols", output="named.data")
    assert commonest_leaves(named.samples) == INLINED

    old = bpfthr.record([stripped, 200])
    stripped.unlink()
    assert commonest_leaves(old.samples)[0] is None
    assert "layers+0x" in old.text("report")
    assert commonest_leaves(old.script("--debug-dir", "symbols")) == INLINED
    assert "nowhere" in bpfthr.refusal("report", "-i", old.path, "--debug-dir", "nowhere")


def test_a_killed_recorder_keeps_names(spawn):
    process = spawn([build_layers(), 10**6])
    with bpfthr.attach("-p", process.pid) as recorder:
        wait_until(lambda: "outer" in bpfthr.run("script", status=None).stdout, "a name is written")
        profile = recorder.stop(signal.SIGKILL, -signal.SIGKILL)
    assert "outer" in commonest_leaves(profile.samples)


def test_debug_files_in_a_root_are_used_and_then_let_go(spawn):
    binary = build_layers("root/app", "-static")
    by_id = build_id_path(binary)
    split_off_debug_file(binary, f"root/usr/lib/debug/{by_id}")
    shell = spawn(["sh", "-c", "read go; unshare -mpf --root root /app 300; echo; read end"],
                  stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    with bpfthr.attach("-p", shell.pid) as recorder:
        shell.stdin.write(b"\n")
        shell.stdout.readline()
        wait_until(lambda: "innermost" in bpfthr.run("script", status=None).stdout,
                   "the DWARF is read")
        wait_until(lambda: by_id not in open_files(recorder.process.pid),
                   "the debug file is closed")
        assert commonest_leaves(recorder.stop().samples) == INLINED


def answers(url):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
            return reply.status == 200
    except OSError:
        return False


@pytest.fixture
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def own_network():
    """debuginfod listens on every address, so the test gets a network with only a loopback."""
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as before:
        assert libc.unshare(CLONE_NEWNET) == 0
        try:
            with socket.socket() as control:
                fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
            yield
        finally:
            assert libc.setns(before.fileno(), CLONE_NEWNET) == 0


def test_a_real_debuginfod_serves_a_debug_file_and_its_supplement(own_network, no_proxy, spawn,
                                                                  monkeypatch, tmp_path):
    binary, twin = build_layers(), build_layers("twin", "-DNDEBUG", "-O1")
    Path("served").mkdir()
    tool("dwz", "-m", "served/shared.debug", "-M", "/nowhere/shared.debug", binary, twin)
    split_off_debug_file(binary, "served/layers.debug")
    old = bpfthr.record([binary, 200], output="old.data")
    spawn([require("debuginfod"), "-F", "-d", ":memory:", "-p", 8002, "served"],
          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    for name in "layers", "shared":
        build_id = build_id_path(f"served/{name}.debug")[10:-6].replace("/", "")
        wait_until(lambda: answers(f"http://127.0.0.1:8002/buildid/{build_id}/debuginfo"),
                   "debuginfod has indexed its files")

    monkeypatch.setenv("DEBUGINFOD_URLS", "http://127.0.0.1:8002")
    assert commonest_leaves(bpfthr.record([binary, 200]).samples) == INLINED
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "empty-cache"))
    assert commonest_leaves(old.samples) == INLINED


@pytest.fixture
def serve(monkeypatch, no_proxy):
    """Points DEBUGINFOD_URLS at a server that gives those bytes, or for None never answers."""
    over = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if server.body is None:
                over.wait()
                return
            self.send_response(200)
            self.end_headers()
            self.wfile.write(server.body)

    def start(body):
        server.body = body
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{server.server_port}")

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield start
        over.set()
        server.shutdown()


def test_a_downloaded_file_of_another_build_is_refused(stripped, serve):
    serve(build_layers("other", "-Douter=impostor").read_bytes())
    profile = bpfthr.record([stripped, 200])
    assert "another build" in profile.messages
    assert commonest_leaves(profile.samples)[0] is None


def test_a_silent_server_is_given_up(stripped, serve, monkeypatch):
    serve(None)
    monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "1")
    profile = bpfthr.record([stripped, 200])
    assert profile.messages.count("debuginfod timed out") == 1
    monkeypatch.setenv("DEBUGINFOD_URLS", "")
    assert profile.info["lost_samples"] == 0 and profile.info["samples"] > 100


def test_a_silent_server_delays_no_other_names(stripped, serve, spawn, monkeypatch):
    serve(None)
    monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "500")
    shell = spawn(["sh", "-c", f"read go; {stripped} 100; exec {build_layers('named')} 1000000"],
                  stdin=subprocess.PIPE, bufsize=0)
    with bpfthr.attach("-p", shell.pid) as recorder:
        monkeypatch.setenv("DEBUGINFOD_URLS", "")
        shell.stdin.write(b"\n")
        wait_until(lambda: "innermost" in bpfthr.run("script", status=None).stdout,
                   "the other program's DWARF is read")
        assert "debuginfod" not in recorder.messages


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is x86 assembly")
@pytest.mark.parametrize("place", ["link", "--debug-dir", "nowhere"])
def test_debug_frame_in_a_separate_debug_file_unwinds(place):
    tool("gcc", "-g", "-o", "opaque", SOURCES / "opaque_frame.s")
    split_off_debug_file("opaque", ".debug/opaque.debug", link=place == "link")
    profile = bpfthr.record(["./opaque"], *["--debug-dir", ".debug"] * (place == "--debug-dir"))
    in_main = [sample for sample in profile.samples if sample.frames
               and sample.frames[0]["module"].endswith("opaque")]
    whole = sum(sample.complete and "__libc_start_main" in sample.names for sample in in_main)
    assert len(in_main) > 10
    assert whole < len(in_main) / 2 if place == "nowhere" else whole >= len(in_main) - 1


def test_a_recording_s_hot_instruction_is_at_the_planted_division():
    tool("gcc", "-O2", "-g", "-o", "hot", SOURCES / "hot_line.c")
    result = bpfthr.record(["./hot", 50_000_000]).json("annotate", "--asm")
    rows = result["instructions"]
    division = next(index for index, row in enumerate(rows) if "div" in row["text"])
    hottest = max(range(len(rows)), key=lambda index: rows[index]["self"])
    assert result["function"] == "work" and abs(hottest - division) <= 2  # Skid, either way.
    assert sum(row["self"] for row in rows) == result["self"] > 0
