"""PHP's frames, with no flag."""

import os
import platform
import socket
import struct
import subprocess
from pathlib import Path

import pytest

from support import bpfthr, languages, witness
from support.environment import IN_GUEST, ROOT, TIMEOUT, require, wait_until

pytestmark = pytest.mark.language

PROGRAMS = ROOT / "tests/programs/php"
DEBIAN = "/usr/bin/php"
VERSIONS = languages.versions("php", DEBIAN)
ROOMY = ["--buffer", "64M", *["-F", 199] * IN_GUEST]


@pytest.fixture(autouse=True)
def tells_witness(monkeypatch):
    monkeypatch.setenv("SPANS", str(Path("spans").absolute()))
    Path("spans").touch()


def settings(php, cache):
    """Opcache is part of the program from 8.5."""
    if not cache:
        return ["-n"]
    has_it = "OPcache" in subprocess.check_output([php, "-n", "-v"], text=True, timeout=TIMEOUT)
    chosen = ["zend_extension=opcache"] * (not has_it) + [
        "opcache.enable_cli=1", "opcache.file_update_protection=0"]
    if cache != "opcache":
        chosen += [f"opcache.jit={cache}", "opcache.jit_buffer_size=16M"]
    return ["-n", *(f"-d{setting}" for setting in chosen)]


def script(text):
    return ["-n", "-r", f"require '{PROGRAMS}/witness.php'; {text}"]


def check(samples, least=5):
    """A span begins and ends within a call of the clock, and testify runs for a moment between
    that and the function that it calls."""
    between = [sample for sample in samples
               if [name for name, *_ in languages.frames_of(sample, "php")[:1]] == ["testify"]]
    assert len(between) <= 2
    within = [sample for sample in samples
              if "hrtime" not in sample.names and sample not in between]
    return languages.assert_exact(within, Path("spans").read_text(), "php", least=least)


@pytest.mark.parametrize("cache", [None, "opcache"])
@pytest.mark.parametrize("php", VERSIONS)
def test_every_kind_of_call(php, cache):
    command = [languages.installed(php), *settings(php, cache), PROGRAMS / "kinds.php"]
    profile = bpfthr.record(command, *ROOMY)
    right = check(profile.samples, least=100)
    names = {name for sample in right for name in sample.names if name}
    assert names >= {"Shop\\Order::__construct", "Shop\\Order::price", "Shop\\Order::größe",
                     "Shop\\Order::load", "class@anonymous::run", "Shop\\middle", "usort",
                     "hash_pbkdf2", "Shop\\at_shutdown"}
    assert len({name for name in names if name.startswith("made_")}) >= 10
    for sample in right:
        if "Shop\\compare" in sample.names:
            assert witness.is_subsequence(["Shop\\compare", "execute_ex", "zend_call_function",
                                           "usort", "{main}", "execute_ex"], sample.names)
    folded = profile.text("export", "-f", "folded")
    assert ";{main} in kinds.php;usort;Shop\\compare;spin " in folded


@pytest.mark.skipif(platform.machine() != "x86_64", reason="there the native stack is cut")
@pytest.mark.parametrize("mode", ["tracing", "function"])
@pytest.mark.parametrize("php", VERSIONS)
def test_compiled_code(php, mode):
    """It does not keep its line up to date."""
    Path("hot.php").write_text("""<?php
function leaf($number) { $sum = 0; while ($number--) $sum += $number; return md5($sum); }
function middle() { for ($count = 0; $count < 200000; $count++) leaf(500); }
array_map('middle', [1]);
exit(opcache_get_status()['jit']['on'] ? 0 : 1);""")
    profile = bpfthr.record([languages.installed(php), *settings(php, mode), "hot.php"], *ROOMY)
    hot = [sample for sample in profile.samples if "leaf" in sample.names]
    assert len(hot) > 20 and sum(not sample.complete for sample in hot) <= len(hot) / 100 + 1
    for sample in hot:
        assert not sample.complete or witness.is_subsequence(
            ["leaf", "middle", "execute_ex", "array_map", "{main}", "execute_ex"], sample.names)


@pytest.mark.guest
@pytest.mark.matrix
def test_waits():
    profile = bpfthr.record([DEBIAN, *script("spin(20_000_000); testify('usleep', 1_500_000);")],
                            "--off-cpu", *ROOMY)
    assert check([sample for sample in profile.script("--off-cpu") if sample.weight_ns > 5e8], 1)


def request(path):
    """By FastCGI."""
    def record(kind, body=b""):
        return struct.pack(">BBHHH", 1, kind, 1, len(body), 0) + body

    variables = {b"SCRIPT_FILENAME": bytes(path.absolute()), b"REQUEST_METHOD": b"GET"}
    pairs = b"".join(struct.pack(">II", len(name) | 1 << 31, len(value) | 1 << 31) + name + value
                     for name, value in variables.items())
    with socket.socket(socket.AF_UNIX) as server:
        server.settimeout(TIMEOUT)
        server.connect("socket")
        server.sendall(record(1, struct.pack(">H6x", 1)) + record(4, pairs) + record(4) + record(5))
        while server.recv(4096):
            pass


@pytest.mark.parametrize("cache", [None, "opcache"])
def test_requests_that_reuse_each_others_memory(spawn, cache):
    Path("fpm.conf").write_text(f"""
error_log = /dev/null
[www]
listen = {Path("socket").absolute()}
pm = static
pm.max_children = 2
pm.max_requests = 40
clear_env = no""")
    # Names of one length get the same addresses, and these pairs have the same hash too.
    names = [f"{number}{twin}" for number in range(5) for twin in ("Ez", "FY")]
    for name in names:
        Path(f"{name}.php").write_text(f"""<?php require '{PROGRAMS}/witness.php';
class Page{name} {{ function show{name}() {{ spin(400_000); }} }}
(new Page{name})->show{name}();""")
    server = spawn([require("php-fpm8.2"), *settings(DEBIAN, cache), "-FR", "-y", "fpm.conf"])
    wait_until(Path("socket").exists, "the server listens")
    request(Path("0Ez.php"))
    with bpfthr.attach("-p", server.pid) as recorder:
        for name in names * 15:
            request(Path(f"{name}.php"))
        profile = recorder.stop()
    right = check(profile.samples, least=50)
    assert len({name for sample in right for name in sample.names if "Page" in (name or "")}) > 7


def test_an_unknown_version_is_said_and_not_read():
    contents = Path(DEBIAN).read_bytes()
    Path("future").write_bytes(contents.replace(b"X-Powered-By: PHP/8", b"X-Powered-By: PHP/9"))
    os.chmod("future", 0o755)
    profile = bpfthr.record(["./future", *script("spin(10_000_000);")])
    assert "PHP 9." in profile.messages
    assert not any(frame["language"] for sample in profile.samples for frame in sample.frames)
