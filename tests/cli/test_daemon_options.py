"""The daemon refuses bad options before it touches anything."""

from pathlib import Path

import pytest

from support import bpfthr


@pytest.mark.parametrize("options, reason", [
    (["--dir", ""], "--dir"),
    (["--rotate", "1ms"], "--rotate"),
    (["--rotate", "soon"], "--rotate"),
    (["--max-size", "500"], "Give a unit"),
    (["--max-age", "0"], "--max-age"),
    (["--max-age", "1M"], "ambiguous"),
    (["--max-age", "1 M"], "ambiguous"),
    (["--rotate", "5M"], "ambiguous"),
    (["--max-cpu", "nan"], "--max-cpu"),
    (["--max-cpu", "5x"], "--max-cpu"),
    (["--listen", "localhost"], "--listen"),
    (["--listen", "192.0.2.1:9410"], "--token-file"),
    (["--token-file", "blank"], "--listen"),
    (["--listen", "0", "--token-file", "missing"], "cannot read a token"),
    (["--listen", "0", "--token-file", "blank"], "must hold a token"),
])
def test_bad_options(options, reason):
    Path("blank").write_text(" \n")
    assert reason in bpfthr.refusal("daemon", "--dir", "profiles", *options, "--", "true")
    assert not Path("profiles").exists()
