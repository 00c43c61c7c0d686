"""The daemon pushing to strict receivers on loopback."""

import base64
import email.utils
import os
import signal
import ssl
import subprocess
import threading
import time
from pathlib import Path

import pytest

from support import bpfthr, protobuf
from support.environment import TIMEOUT, program, require, wait_until
from support.receivers import HANG_UP, STALL, Collector, Pyroscope, PyroscopeByOtlp
from support.synthetic import frame, sample, source_frame, wait, write_random
from support.unsent import await_delivery, daemon_starter, leave_unsent

MS = 1_000_000
HOUR = 3_600_000 * MS
POD = {"path": "/kubepods/x", "container_id": "4f2a" * 16, "container_name": "k8s_web",
       "pod": "web-7", "pod_namespace": "shop", "pod_container": "web", "image": "web:1"}
each_protocol = pytest.mark.parametrize("kind", [Pyroscope, Collector])
each_route = pytest.mark.parametrize("kind", [Pyroscope, PyroscopeByOtlp])


@pytest.fixture
def daemon(spawn, monkeypatch):
    return daemon_starter(spawn, monkeypatch)


def counter(running, name, kind=Collector):
    return running.metrics()[f'bpfthr_push_{name}{{protocol="{kind.option[2:]}"}}']


def test_real_samples_reach_both_servers_once_despite_outage_and_crash(daemon, spawn):
    busy = spawn([program("spin"), 1_000_000])
    with Pyroscope() as pyroscope, Collector() as collector:
        with daemon(pyroscope, "--otlp", collector.url, "-F", 199, "--rotate", "1s",
                    pid=busy.pid) as running:
            wait_until(lambda: pyroscope.rows and collector.rows, "both have samples")
            collector.outage = pyroscope.outage = Collector.failure(503, "down")
            wait_until(lambda: 503 in collector.statuses and 503 in pyroscope.statuses, "both fail")
        # It was killed, with closed files unsent and one still open.
        collector.outage = pyroscope.outage = None
        left = list(Path("dir/unsent").glob("*/*"))
        assert len(left) >= 4
        with daemon(pyroscope, "--otlp", collector.url) as running:
            for mark in left:
                await_delivery(mark)
            count = len(running.stop(signal.SIGTERM).script("--pid", busy.pid))
    assert protobuf.total(pyroscope.rows, "samples") == count
    assert protobuf.total(collector.rows, "cpu") == protobuf.total(pyroscope.rows, "cpu")
    assert all(row.labels["service.name"] for row in collector.rows)
    assert any("main" in row.stack for row in collector.rows)


@each_protocol
def test_machinery_is_sent_only_on_request(daemon, kind):
    stack = [source_frame("serve", "/app.py"), frame("evaluate", language="python")]
    for options, names in ([], {"serve"}), (["--all-frames"], {"serve", "evaluate"}):
        mark = leave_unsent(kind, "a", [sample(stack)])
        with kind() as receiver, daemon(receiver, *options):
            await_delivery(mark)
        assert [set(row.stack) for row in receiver.rows if "serve" in row.stack] == [names]


@each_route
def test_labels_measures_and_arguments(daemon, kind):
    samples = [sample("main;serve", count=5, cgroup=POD),
               sample("main;take", cgroup=POD, wait=wait(70 * MS, "lock"), value=70 * MS),
               sample("main;log", pid=2, cgroup={"path": "/x", "unit": "cron.service"}),
               sample("main;odd", pid=3, exe=b"/a b{,}=\xff", comm=b"\xff",
                      cgroup=POD | {"container_id": "b" * 64, "pod": b" a,b}=\xff\n",
                                    "pod_container": "a b{"})]
    programs = {(100, "/usr/bin/app"): {"arguments": ["app", "--password=" + "é" * 1500]}}
    for options in ([], ["--push-args", "--label", "service_name=all"]):
        mark = leave_unsent(kind, "a", samples, programs=programs, host="node-1")
        with kind() as receiver, daemon(receiver, "--label", "region=eu west", *options):
            await_delivery(mark)
        rows = {row.stack[1]: row for row in receiver.rows}
        assert (rows["serve"].values["cpu"], rows["take"].values) == (5 * MS, {"off_cpu": 70 * MS})
        assert {"node-1", "web", "web-7", "shop", "eu west"} <= set(rows["serve"].labels.values())
        services = [rows[name].labels[kind.service_key] for name in ("serve", "log")]
        assert services == (["all", "all"] if options else ["web", "cron.service"])
        assert ("--password" in str(receiver.rows)) == bool(options) and "odd" in rows


@pytest.mark.unsanitized
def test_pyroscopes_limits_split_a_large_profile(daemon):
    mark = leave_unsent(Pyroscope, "a", make=write_random, samples=30_000, stacks=30_000,
                        depth=6, functions=500)
    with Pyroscope() as receiver, daemon(receiver):
        await_delivery(mark)
    assert len(receiver.rows) > 16000 and set(receiver.statuses) == {200}
    assert protobuf.total(receiver.rows, "samples") == 30_000


@each_route
def test_units_with_equal_labels_are_all_kept(daemon, kind):
    samples = [sample("main", pid=pid, count=pid, cgroup={"path": f"/{pid}", "unit": unit})
               for pid, unit in enumerate(["a@b.service", "a_b.service", "c.service"], 1)]
    mark = leave_unsent(kind, "a", samples)
    with kind() as receiver, daemon(receiver, "--label", "service_name=all"):
        await_delivery(mark)
    assert protobuf.total(receiver.rows, "cpu") == 6 * MS


@each_route
def test_pyroscopes_outages_and_limits_lose_nothing(daemon, kind):
    mark = leave_unsent(kind, "a", make=write_random, samples=1000, stacks=500, processes=1)
    with kind() as receiver:
        receiver.script = [receiver.push_failure(receiver.unavailable)]
        receiver.burst, receiver.most_samples = 150_000, 100
        with daemon(receiver):
            await_delivery(mark)
    assert protobuf.total(receiver.rows, "cpu") == 1000 * MS


@each_protocol
def test_services_go_side_by_side_and_once_each_whichever_fail(daemon, kind):
    mark = leave_unsent(kind, "a", [sample(f"f{pid}", pid=pid, exe=f"/{pid}")
                                    for pid in range(1, 41)])
    together = threading.Barrier(8, timeout=TIMEOUT)
    with kind() as receiver:
        receiver.on_request = lambda: len(receiver.requests) == 1 and together.wait()
        receiver.script = [None, None, kind.failure(503, "down", {"Retry-After": 3600})]
        with daemon(receiver) as running:
            running.wait_for_message("503: down")
            running.stop()
        assert len(receiver.rows) == 8
        with daemon(receiver):
            await_delivery(mark)
    assert sorted(row.stack[0] for row in receiver.rows if row.labels[kind.service_key] != "sleep"
                  ) == sorted(f"f{pid}" for pid in range(1, 41))


def test_an_earlier_versions_mark_is_understood(daemon):
    mark = leave_unsent(Collector, "a", [sample(name, pid=ord(name), exe=f"/{name}")
                                         for name in "abc"])
    mark.write_text(f"{2:019}")
    with Collector() as receiver, daemon(receiver):
        await_delivery(mark)
    assert [row.stack for row in receiver.rows] == [["c"]]


@each_route
def test_a_long_file_is_taken_and_an_old_one_is_counted(daemon, kind):
    leave_unsent(kind, "a", [sample("old", count=3)], age=2 * HOUR)
    mark = leave_unsent(kind, "b", [sample("long")], age=24 * HOUR, duration=24 * HOUR)
    with kind() as receiver, daemon(receiver) as running:
        await_delivery(mark)
        assert counter(running, "rejected_samples_total", kind) == 3
        assert "ingestion window" in running.messages
        assert "refused 3 of the 3 samples in dir/a" in running.messages
    assert [row.stack for row in receiver.rows] == [["long"]]


def test_threads_are_sent_only_when_asked_for(daemon):
    for options, count in ([], 1), (["--otlp-threads"], 2):
        mark = leave_unsent(Collector, "a", [sample("main", tid=tid, comm=f"pool-{tid}")
                                             for tid in (100, 101)])
        with Collector() as receiver, daemon(receiver, *options):
            await_delivery(mark)
        assert len(receiver.rows) == count and protobuf.total(receiver.rows, "cpu") == 2 * MS


def test_otlps_counts_keep_the_total_when_the_rate_changes(daemon):
    mark = leave_unsent(Collector, "a", [sample("fast", value=2 * MS)] +
                        [sample(f"slow{i}", value=5 * MS) for i in range(10)])
    with Collector() as receiver, daemon(receiver):
        await_delivery(mark)
    assert protobuf.total(receiver.rows, "cpu") == 52 * MS


@each_route
def test_a_lower_limit_and_a_crash_lose_and_repeat_nothing(daemon, kind):
    mark = leave_unsent(kind, "a", make=write_random, samples=1000, stacks=500)
    with kind() as receiver:
        receiver.most_bytes = 50_000
        receiver.script = [None] * 3
        receiver.outage = kind.failure(503, "down")
        with daemon(receiver) as running:
            running.wait_for_message("503: down")
        assert 413 in receiver.statuses and 0 < protobuf.total(receiver.rows, "cpu") < 1000 * MS
        receiver.outage = None
        with daemon(receiver):
            await_delivery(mark)
    assert protobuf.total(receiver.rows, "cpu") == 1000 * MS


@each_protocol
def test_it_backs_off_and_honours_retry_after(daemon, kind):
    mark = leave_unsent(kind, "a", [sample("main")])
    date = int(time.time()) + 3
    after = "2" if kind is Pyroscope else email.utils.formatdate(date, usegmt=True)
    with kind() as receiver:
        receiver.script = [kind.failure(429, "slow", {"Retry-After": after}), (HANG_UP, {}, b"")]
        if kind is Pyroscope:
            receiver.script.reverse()
        with daemon(receiver) as running:
            await_delivery(mark)
            assert "takes profiles again" in running.messages
    times = [request.time for request in receiver.requests]
    assert len(receiver.rows) == 1 and len(times) == 3
    if kind is Pyroscope:
        assert times[1] - times[0] >= 0.5 and times[2] - times[1] >= 2
    else:
        assert times[1] + time.time() - time.monotonic() >= date - 0.1


@pytest.mark.parametrize("kind, status", [(Pyroscope, 422), (Pyroscope, 401), (Collector, 400),
                                          (Collector, 500), (Collector, 200), (Collector, 307)])
def test_a_refusal_is_reported_and_not_retried(daemon, kind, status):
    leave_unsent(kind, "a", [sample("refused")])
    mark = leave_unsent(kind, "b", [sample("taken")])
    partial = 'partial_success { rejected_profiles: 1 error_message: "no good" }'
    with kind() as receiver:
        receiver.script = [(200, {}, protobuf.encode("otlp.Response", partial)) if status == 200
                           else kind.failure(status, "no good", {"Location": receiver.url})]
        with daemon(receiver) as running:
            await_delivery(mark)
            assert f"{status}: no good" in running.messages
    assert [row.stack for row in receiver.rows] == [["taken"]] and len(receiver.requests) == 2


def test_each_fate_is_counted_and_none_blocks_the_rest(daemon):
    marks = [leave_unsent(Collector, name, [sample(name)]) for name in "abcd"]
    os.truncate("dir/d", os.path.getsize("dir/d") - 1)
    os.unlink("dir/a")
    Path("dir/b").write_text("no profile")
    with Collector() as receiver:
        receiver.script = [Collector.failure(400, "no")]
        with daemon(receiver) as running:
            await_delivery(marks[-1])
            counts = [counter(running, name) for name in (
                "dropped_files_total", "rejected_files_total", "sent_files_total", "waiting_files",
                "requests_total", "failed_requests_total", "rejected_samples_total",
                "incomplete_files_total")]
            messages = running.messages
    for words in ("1 file was deleted before", "dir/b cannot be read", "1 samples in dir/c",
                  "dir/d is incomplete"):
        assert words in messages
    assert counts == [2, 1, 1, 0, 2, 1, 1, 1] and [row.stack for row in receiver.rows] == [["d"]]
    assert not any(mark.exists() for mark in marks)


@pytest.mark.unsanitized
def test_the_folders_limits_hold_during_an_outage(daemon, spawn):
    busy = spawn([program("spin"), 1_000_000])
    with Collector() as receiver:
        receiver.outage = Collector.failure(503, "down", {"Retry-After": 3600})
        with daemon(receiver, "--rotate", "100ms", "--max-size", "16K", pid=busy.pid) as running:
            wait_until(lambda: receiver.requests, "the pause begins")
            running.wait_for_rise('bpfthr_push_dropped_files_total{protocol="otlp"}', 3)
            wait_until(lambda: counter(running, "waiting_files") <= 3, "only stored files wait")
            messages = running.stop().messages
    assert sorted(os.listdir("dir/unsent/otlp")) == [path.name for path in running.files]
    assert f"bpfthr: {len(running.files)} file" in messages


def test_the_last_message_leaves_out_a_file_deleted_by_hand(daemon):
    marks = [leave_unsent(Collector, name, [sample(name)]) for name in "abc"]
    with Collector() as receiver:
        receiver.outage = Collector.failure(503, "down", {"Retry-After": 3600})
        with daemon(receiver) as running:
            running.wait_for_message("503: down")
            os.unlink("dir/b")
            messages = running.stop().messages
    assert [mark.exists() for mark in marks] == [True, False, True]
    assert f"{2 + len(running.files)} files are not yet sent" in messages


def test_a_refusal_is_remembered_across_a_restart(daemon):
    mark = leave_unsent(Collector, "a", [sample("main", pid=pid, exe=f"/{pid}") for pid in (1, 2)])
    with Collector() as receiver:
        receiver.script = [Collector.failure(400, "no")]
        receiver.outage = Collector.failure(503, "down")
        with daemon(receiver) as running:
            running.wait_for_message("refused 1 of the 2 samples")
        receiver.outage = None
        with daemon(receiver) as running:
            await_delivery(mark)
            assert counter(running, "rejected_files_total") == 1
    assert len(receiver.rows) == 1


def test_a_file_that_cannot_be_marked_is_not_promised(daemon):
    leave_unsent(Collector, "a", [sample("main")])
    with Collector() as receiver:
        receiver.outage = Collector.failure(503, "down", {"Retry-After": 3600})
        with daemon(receiver, "--rotate", "100ms") as running:
            os.rename("dir/unsent", "aside")
            os.symlink("../aside", "dir/unsent")
            running.wait_for_message("cannot write in dir/unsent")
            assert "could not be marked as unsent" in running.stop().messages


def test_a_file_with_no_sample_does_not_count_as_sent(daemon):
    mark = leave_unsent(Collector, "a", [])
    with Collector() as receiver, daemon(receiver) as running:
        await_delivery(mark)
        assert counter(running, "sent_files_total") == counter(running, "dropped_files_total") == 0
    assert not receiver.requests


@pytest.mark.unsanitized
def test_a_silent_server_stops_neither_rotation_nor_exit(daemon):
    mark = leave_unsent(Collector, "a", [sample("main")])
    with Collector() as receiver:
        receiver.outage = (STALL, {}, b"")
        with daemon(receiver, "--rotate", "1s") as running:
            wait_until(lambda: receiver.requests and len(os.listdir(mark.parent)) > 2, "it rotates")
            assert "not yet sent" in running.stop(signal.SIGTERM).messages
    assert mark.exists() and len(receiver.requests) == 1


def test_tls_and_secrets(daemon):
    subprocess.run([require("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj",
                    "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem",
                    "-out", "ca.pem"], check=True, capture_output=True)
    Path("both.pem").write_text(Path("ca.pem").read_text() + Path("key.pem").read_text())
    Path("credentials").write_text("me:pass word\n")
    Path("headers").write_text("# The tenant\r\nX-Scope-OrgID: shop\r\n")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile="ca.pem")
    tls.load_cert_chain("both.pem")
    tls.verify_mode = ssl.CERT_REQUIRED
    mark = leave_unsent(Pyroscope, "a", [sample("main")])
    with Pyroscope(tls) as receiver, Collector() as other:
        with daemon(receiver) as running:
            running.wait_for_message("certificate")
        assert not receiver.requests
        leave_unsent(Collector, "a", [sample("main")])
        receiver.outage = Pyroscope.failure(503, "down", {"Retry-After": 1})
        with daemon(receiver, "--push-ca", "ca.pem", "--push-certificate", "both.pem",
                    "--pyroscope-credentials", "credentials", "--pyroscope-headers", "headers",
                    "--otlp", other.url):
            wait_until(lambda: receiver.requests and other.requests, "both are asked")
            Path("token").write_text("t0ken")
            Path("token").rename("credentials")
            wait_until(lambda: receiver.requests[-1].headers["Authorization"] == "Bearer t0ken",
                       "the new token is used")
    first = receiver.requests[0].headers
    assert first["Authorization"] == "Basic " + base64.b64encode(b"me:pass word").decode()
    assert first["X-Scope-OrgID"] == "shop" and mark.exists()
    assert not {"Authorization", "X-Scope-OrgID"} & set(other.requests[0].headers)


@pytest.mark.parametrize("options, words", [
    (["--otlp", "127.0.0.1:1"], "Give a URL"), (["--otlp", "file:///x"], "Give a URL"),
    (["--otlp", "http://me:hunter2@127.0.0.1:1"], "in a file"),
    (["--otlp-threads"], "Add --otlp"),
    (["--label", "a=b"], "is for pushing"), (["--otlp-headers", "headers"], "Add --otlp"),
    (["--otlp", "URL", "--label", "1=b"], "KEY=VALUE"),
    (["--otlp", "URL", "--label", "a=b", "--label", "a=c"], "twice"),
    (["--otlp", "URL", "--otlp-headers", "headers"], "line 2 is not a header"),
    (["--otlp", "URL", "--otlp-credentials", "headers"], "not one line"),
    (["--otlp", "URL", "--otlp-credentials", "none"], "No such file"),
    (["--otlp", "URL", "--otlp-credentials", "token", "--otlp-headers", "signed"], "Keep one"),
    (["--otlp", "URL", "--otlp-credentials", "user", "--otlp-headers", "signed"], "Keep one"),
    (["--otlp", "URL", "--push-ca", "none"], "No such file")])
def test_bad_options_are_refused_without_quoting_secrets(options, words):
    Path("headers").write_text("A: b\nhunter2\n")
    Path("signed").write_text("A: b\nauthorization: Key hunter2\n")
    Path("token").write_text("hunter2\n")
    Path("user").write_text("me:hunter2\n")
    with Collector() as receiver:
        options = [receiver.url if word == "URL" else word for word in options]
        error = bpfthr.refusal("daemon", "--dir", "dir", *options, "--", "true")
    assert words in error and "hunter2" not in error
