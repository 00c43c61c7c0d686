"""The idle pools of real runtimes do not bury the waits that matter."""

import subprocess

import pytest

from support import bpfthr
from support.environment import ROOT, require

SOURCES = ROOT / "tests/programs/pools"


def check_ranking(profile):
    """Gives the places that are not idle."""
    places = profile.json("report", "--off-cpu")["waits"]
    assert [(place["total_ns"], place["idle"]) for place in places] == [
        (place["total_ns"], place["idle"])
        for place in profile.json("report", "--off-cpu", "--full-names")["waits"]]
    ranked = [place for place in places if not place["idle"] and place["state"] != "runnable"]
    screen = profile.text("report", "--off-cpu")
    assert ranked[0]["threads"][0]["comm"] == "client", screen
    of_pools = [place for place in places if place["state"] != "runnable"
                and place["threads"][0]["comm"].startswith("idle-")]
    assert (sum(place["total_ns"] for place in of_pools if place["idle"])
            > 0.9 * sum(place["total_ns"] for place in of_pools)), screen
    return ranked


@pytest.mark.parametrize("flag", ["-O", "-g"])
def test_rust(flag):
    subprocess.run([require("rustc"), flag, SOURCES / "pools.rs"], check=True)
    ranked = check_ranking(bpfthr.record(["./pools"], "--off-cpu"))
    assert any(place["lock_function"] and place["threads"][0]["comm"] == "client"
               for place in ranked)


@pytest.mark.parametrize("lock", ["monitor", "reentrant"])
def test_java(lock):
    subprocess.run([require("javac"), "-d", ".", SOURCES / "Pools.java"], check=True)
    check_ranking(bpfthr.record([require("java"), "Pools", lock], "--off-cpu"))
