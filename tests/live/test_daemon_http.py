"""The daemon's HTTP server, with real clients and with rude ones."""

import base64
import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import urllib.request
from pathlib import Path

import pytest

from support import bpfthr
from support.daemon import Daemon
from support.environment import TIMEOUT, require, wait_until
from support.synthetic import sample, write

TOKEN = "a-token-for-this-test"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture
def daemon(busy):
    with Daemon("-p", busy) as running:
        yield running
        running.stop()


@pytest.fixture
def guarded(busy):
    Path("token").write_text(TOKEN + "\n")
    with Daemon("-p", busy, "--token-file", "token", headers=BEARER) as running:
        yield running
        running.stop()


def test_promtool_accepts_the_metrics_and_prometheus_scrapes_them(guarded, spawn):
    subprocess.run([require("promtool"), "check", "metrics"], input=guarded.get("/metrics").body,
                   check=True)
    Path("prometheus.yml").write_text(json.dumps({"scrape_configs": [{
        "job_name": "bpfthr", "scrape_interval": "500ms",
        "authorization": {"credentials_file": "token"},
        "static_configs": [{"targets": [f"127.0.0.1:{guarded.port}"]}]}]}))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = "127.0.0.1:%d" % free.getsockname()[1]
    spawn([require("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=series",
           f"--web.listen-address={address}"], stderr=subprocess.DEVNULL)

    def scraped():
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with contextlib.suppress(OSError), direct.open(
                f"http://{address}/api/v1/query?query=bpfthr_samples_total%3E0") as answer:
            return json.load(answer)["data"]["result"]

    wait_until(scraped, "Prometheus has a count of samples")


def test_go_tool_pprof_fetches_the_next_second(guarded, monkeypatch):
    monkeypatch.setenv("PPROF_TMPDIR", str(Path.cwd()))
    guarded.wait_for_rise("bpfthr_samples_total")
    url = f"http://anyone:{TOKEN}@127.0.0.1:{guarded.port}/debug/pprof/profile?seconds=1"
    top = subprocess.run([require("go"), "tool", "pprof", "-top", url], capture_output=True,
                         text=True, timeout=TIMEOUT)
    assert "inner" in top.stdout and "Duration: 1s" in top.stdout, top.stdout + top.stderr


def test_an_idle_target_gives_an_empty_profile(spawn):
    with Daemon("-p", spawn(["sleep", 1000]).pid) as daemon:
        response = daemon.get("/debug/pprof/profile?seconds=1")
        assert response.status == 200 and response.body.startswith(b"\x1f\x8b"), response.body
        assert daemon.get("/?comm=sleep").status == 404
        daemon.stop()


def test_an_unreadable_folder_is_the_servers_failure_and_no_match_is_not(spawn):
    with Daemon("-p", spawn(["sleep", 1000]).pid) as daemon:
        wait_until(lambda: daemon.files[0].stat().st_size, "the file has begun")
        os.rename("profiles", "away")
        os.mkdir("profiles")
        assert daemon.get("/").status == 404
        damaged = shutil.copy(next(Path("away").iterdir()), "profiles")
        with open(damaged, "r+b") as file:
            file.seek(8)
            file.write(bytes(32))
        response = daemon.get("/")
        assert response.status == 500 and b"could be read" in response.body, response.body
        write("profiles/two.data", [sample("main;one"), sample("main;two")])
        response = daemon.get("/?since=2001-01-01&focus=one&ignore=one")
        assert response.status == 404 and b"none passes" in response.body, response.body


def test_the_view_shows_a_period_and_says_what_is_wrong_with_a_request(daemon):
    assert daemon.get("/?seconds=1").status == 200
    view = daemon.get("/?since=1m&comm=spin")
    assert view.status == 200 and view.headers["Content-Type"].startswith("text/html")
    assert view.body.lower().startswith(b"<!doctype html>") and b"inner" in view.body
    for path, status, reason in [
            ("/?since=soon", 400, b"soon"), ("/?focus=(", 400, b"("),
            ("/?seconds=301", 400, b"300"),
            ("/?output=stolen", 400, b"no parameter"), ("/?comm=a%00b", 400, b"NUL"),
            ("/?seconds=1&since=1m", 400, b"either"), ("/?" + "comm=a&" * 33, 400, b"32"),
            ("/?until=2001-01-01", 404, b"nothing from"), ("/?comm=nobody", 404, b"spin"),
            ("/?measure=off-cpu", 404, b"only CPU samples"),
            ("/profiles", 404, b"/metrics"), ("/?" + "x" * 20000, 414, b"")]:
        response = daemon.get(path)
        assert (response.status, reason in response.body) == (status, True), (path, response.body)
        assert not response.body.startswith(b"bpfthr:")
    assert daemon.get("/metrics", method="POST").status == 405
    assert daemon.get("/metrics", headers={"Host": "rebound.example"}).status == 403
    assert "cannot listen" in bpfthr.refusal("daemon", "--dir", "other", "--listen", daemon.port,
                                             "--", "true")


def test_only_the_token_opens_anything_but_health(guarded):
    assert guarded.get("/healthz", headers={}).status == 200
    for path in ("/", "/metrics", "/debug/pprof/profile"):
        for offer in ("", "Bearer ", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}{TOKEN}", "Basic !",
                      "Basic " + base64.b64encode(f"{TOKEN}:wrong".encode()).decode()):
            assert guarded.get(path, headers={"Authorization": offer}).status == 401
    assert guarded.get("/metrics").status == 200


def test_a_query_over_the_memory_budget_is_refused(busy):
    with Daemon("-p", busy, "--max-memory", "4K") as daemon:
        response = daemon.get("/?seconds=1")
        assert response.status == 422 and b"shorter period" in response.body
        daemon.stop()


def send(daemon, text):
    client = socket.create_connection(("127.0.0.1", daemon.port), timeout=TIMEOUT)
    client.sendall(text.encode())
    return client


LONG_REQUEST = "GET /debug/pprof/profile?seconds=300 HTTP/1.1\r\nHost: localhost\r\n\r\n"


def test_waiting_clients_are_limited_and_hold_up_neither_sampling_nor_the_end(busy):
    with Daemon("-p", busy) as daemon, contextlib.ExitStack() as clients:
        for text in [LONG_REQUEST] * 4 + ["GET /met"] * 20:
            clients.enter_context(send(daemon, text))
        daemon.wait_for_rise("bpfthr_samples_total", 100)
        assert daemon.get("/").status == 429
        assert daemon.stop().info["lost_samples"] == 0


def test_a_client_that_goes_away_frees_its_place(daemon):
    with contextlib.ExitStack() as clients:
        for _ in range(4):
            clients.enter_context(send(daemon, LONG_REQUEST))
        daemon.wait_for_rise("bpfthr_samples_total")
    wait_until(lambda: daemon.get("/?since=soon").status == 400, "a request is admitted")


@pytest.fixture
def stuck_query(spawn):
    """A daemon, a client, and the /proc folder of its query, which waits for a time zone file."""
    zone = Path("zone").absolute()

    def query():
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (f"PPid:\t{daemon.process.pid}\n" in (process / "status").read_text()
                        and b"export" in (process / "cmdline").read_bytes().split(b"\0")):
                    return process

    with Daemon("-p", spawn(["sleep", 1000]).pid, env=os.environ | {"TZ": f":{zone}"}) as daemon:
        os.mkfifo(zone)
        with send(daemon, "GET /?since=03:00 HTTP/1.1\r\nHost: localhost\r\n\r\n") as client:
            wait_until(query, "the query runs")
            yield daemon, client, query()
        daemon.stop()


def test_a_query_has_no_capability_but_to_reach_files(stuck_query):
    def capabilities(process):
        return int(re.search(r"CapPrm:\t(\w+)", (process / "status").read_text())[1], 16)

    daemon, _, query = stuck_query
    dac_override_and_read_search = 0b110
    own = capabilities(Path(f"/proc/{daemon.process.pid}"))
    assert own != capabilities(query) == own & dac_override_and_read_search


def test_a_query_ends_when_its_client_goes_away(stuck_query):
    _, client, query = stuck_query
    client.shutdown(socket.SHUT_WR)
    with client.makefile("rb") as answer:
        assert b" 503 " in answer.readline()
    assert not query.exists()


def test_one_address_cannot_take_every_connection(guarded):
    def connect():
        return clients.enter_context(socket.create_connection(
            ("127.0.0.1", guarded.port), TIMEOUT, source_address=("127.0.0.2", 0)))

    def is_answered(client):
        with contextlib.suppress(ConnectionError):
            client.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
            return client.recv(1)

    with contextlib.ExitStack() as clients:
        connections = [connect() for _ in range(17)]
        assert not is_answered(connections[16])
        assert guarded.get("/healthz").status == 200
        assert is_answered(connections[15])


@pytest.mark.unsanitized
def test_a_client_that_trickles_is_cut_off(spawn):
    def is_cut_off():
        try:
            client.sendall(b"x")
        except ConnectionError:
            return True

    with Daemon("-p", spawn(["sleep", 1000]).pid) as daemon, send(daemon, "GET /") as client:
        wait_until(is_cut_off, "the server hangs up")
        daemon.stop()
