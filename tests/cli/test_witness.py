"""The scorer that the live tests trust tells right from vague from wrong."""

import contextlib
import subprocess

import pytest

from support import witness
from support.bpfthr import Sample
from support.environment import program

pytestmark = pytest.mark.quick


def score_of(names=("witness_spin", "inner", "outer", "main", "_start"), **changes):
    subprocess.run([program("spin"), "1"], check=True)
    [window] = witness.windows()
    truth = {"time": window.start, "pid": window.pid, "tid": window.pid, "comm": "spin",
             "exe": str(program("spin")), "complete": True,
             "frames": [{"name": name, "kernel": False} for name in names]}
    score = witness.score([Sample(truth | changes)])
    return score.right, score.vague.total(), score.wrong.total()


def test_the_truth_is_right():
    assert score_of() == (1, 0, 0)


@pytest.mark.parametrize("changes", [
    {"pid": -1}, {"exe": None}, {"complete": False}, {"names": ["inner"], "complete": False},
    {"names": [None, "outer", "main"]}])
def test_an_admitted_gap_is_vague(changes):
    assert score_of(**changes) == (0, 1, 0)


@pytest.mark.parametrize("changes", [
    {"pid": 1}, {"comm": "sh"}, {"exe": "/bin/sh"}, {"names": ["inner", "main"]},
    {"names": ["outer", "inner"], "complete": False}, {"pid": -1, "comm": "sh"}])
def test_a_false_claim_is_wrong(changes):
    assert score_of(**changes) == (0, 0, 1)


@pytest.mark.parametrize("count, passes", [(997, True), (960, True), (780, False), (500, False)])
def test_missing_samples_are_not_exact(count, passes):
    window = witness.Window(pid=7, tid=7, start=0, end=10**9, cpu_ns=10**9, comm="a", exe="/a",
                            stack=[])
    samples = [Sample({"time": time, "pid": 7, "tid": 7, "comm": "a", "exe": "/a", "frames": [],
                       "complete": True}) for time in range(count)]
    with contextlib.nullcontext() if passes else pytest.raises(AssertionError, match="were due"):
        witness.score(samples, among=[window]).assert_exact()
