"""A download can always be given up, and leaves nothing that hinders the next."""

import http.server
import os
import signal
import threading
from pathlib import Path

import pytest

from support import bpfthr
from support.environment import wait_until
from support.names import build_id_path, build_layers, split_off_debug_file


class StallingServer(http.server.BaseHTTPRequestHandler):
    """Sends half of the debug file, and the rest once `server.recovered` is set."""

    def do_GET(self):
        if self.server.build_id not in self.path:
            self.send_error(404)
            return
        body = Path("symbols/layers.debug").read_bytes()
        is_well = self.server.recovered.is_set()
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body if is_well else body[:len(body) // 2])
        self.server.asked.set()
        self.server.recovered.wait()


@pytest.fixture
def server(monkeypatch):
    """For ./layers, which is stripped."""
    split_off_debug_file(build_layers(), "symbols/layers.debug")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), StallingServer) as server:
        server.build_id = "".join(Path(build_id_path("layers")).with_suffix("").parts[1:])
        server.asked, server.recovered = threading.Event(), threading.Event()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "500")
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.recovered.set()
        server.shutdown()


def interrupt_until_it_ends(recorder):
    """The first signal ends the recording, and a later one gives up on names."""
    wait_until(lambda: recorder.process.send_signal(signal.SIGINT)
               or recorder.process.poll() is not None, "it ends")
    return recorder.wait()


@pytest.mark.parametrize("variable", ["DEBUGINFOD_CACHE_PATH", "XDG_CACHE_HOME", "HOME"])
def test_an_interrupted_download_is_tried_again(server, spawn, monkeypatch, tmp_path, variable):
    monkeypatch.delenv("XDG_CACHE_HOME")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv(variable, str(tmp_path / "symbols"))
    with bpfthr.attach("-p", spawn(["./layers", 1000000]).pid) as recorder:
        wait_until(server.asked.is_set, "the download begins")
        profile = interrupt_until_it_ends(recorder)
    server.recovered.set()
    assert "innermost" in profile.text("script")


@pytest.mark.unsanitized
def test_a_timeout_of_zero_outlasts_the_default(server, monkeypatch):
    """The recorder that starts later gives up, which shows that the first one would have."""
    monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "0")
    with bpfthr.Running("record", "--", "./layers", 100) as patient:
        wait_until(server.asked.is_set, "the download begins")
        monkeypatch.delenv("DEBUGINFOD_TIMEOUT")
        assert "timed out" in bpfthr.record(["./layers", 100], output="other.data").messages
        assert patient.process.poll() is None and "timed out" not in patient.messages


def test_a_library_that_never_calls_back_is_left_behind(server, monkeypatch, tmp_path):
    """Newer ones do not until a server answers. A FIFO in the cache holds up every version."""
    entry = tmp_path / "cache" / server.build_id
    entry.mkdir(parents=True)
    os.mkfifo(entry / "debuginfo")
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(entry.parent))
    monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "1")
    assert "debuginfod timed out" in bpfthr.record(["./layers", 100]).messages
